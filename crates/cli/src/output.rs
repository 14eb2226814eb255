//! Printing. Results go to standard output, and progress and problems to standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Context;
pub use eventfuzz::internal::counted;
use eventfuzz::internal::{escape, quote};
use eventfuzz_engine::{Failure, Standing};

/// Prints a line of results.
macro_rules! say {
    ($($line:tt)*) => { $crate::output::line(std::io::stdout(), format_args!($($line)*)) };
}

/// Prints a line of progress.
macro_rules! note {
    ($($line:tt)*) => { $crate::output::line(std::io::stderr(), format_args!($($line)*)) };
}

/// Escapes every control character but the line break, whatever its source.
pub fn line(mut to: impl Write, text: impl Display) {
    let text: String = text.to_string().split('\n').map(|line| escape(line) + "\n").collect();
    // A reader that has gone, such as `head`, must not cost a campaign its reports.
    let _ = to.write_all(text.as_bytes());
}

pub fn error(error: &anyhow::Error) {
    line(io::stderr(), format!("error: {error:#}").trim_end());
}

/// Writes in place and not by a rename, since it can be a pipe or a device.
pub fn write_report(path: &Path, text: &str) -> anyhow::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::write(path, text))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// A path as one shell word, relative where it lies below the current folder.
pub fn word(path: &Path) -> String {
    let here = env::current_dir().unwrap_or_default();
    let path = path.strip_prefix(here).unwrap_or(path);
    quote(if path.to_string_lossy().starts_with('-') {
        Path::new(".").join(path)
    } else {
        path.into()
    })
}

/// What broke and where, on one line.
pub fn headline(failure: &Failure, standing: Standing) -> String {
    let Failure { invariant, detail, site, .. } = failure;
    let site = if failure.is_fatal() { String::new() } else { format!(" (at {site})") };
    let caveat = match standing {
        Standing::Confirmed => "",
        Standing::Flaky => " [flaky: it did not fail again in a fresh process]",
        Standing::Unconfirmed => " [unconfirmed: interrupted before its replay]",
    };
    format!("{invariant}: {}{site}{caveat}", escape(detail))
}

/// With every link resolved, in as much of the path as exists.
pub fn canonical(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => canonical(parent).join(name),
        _ => path.to_owned(),
    })
}
