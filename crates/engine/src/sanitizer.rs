//! Running a worker that was built with a sanitizer, and reading its report.

use std::env;
use std::path::Path;
use std::process::Command;

use eventfuzz::internal::built_in::{DATA_RACE, MEMORY_ERROR};

use crate::Symbols;

/// The first report ends the process. The user's own options come later, and so win.
pub(crate) fn configure(worker: &mut Command, memory: u64) {
    // The tool names the frames itself, and leaks have a detector of their own.
    let options = format!(
        "halt_on_error=1:abort_on_error=1:symbolize=0:print_legend=0:detect_leaks=0:\
         report_thread_leaks=0:hard_rss_limit_mb={}",
        4 * (memory >> 20)
    );
    for name in ["ASAN_OPTIONS", "TSAN_OPTIONS"] {
        worker.env(name, format!("{options}:{}", env::var(name).unwrap_or_default()));
    }
}

/// The invariant and the cause in a sanitizer's report, if that is what `words` holds.
pub(crate) fn verdict(words: &str) -> Option<(&'static str, String)> {
    let (sanitizer, summary) = words.rsplit_once("SUMMARY: ")?.1.split_once("Sanitizer: ")?;
    let cause = summary.split(['(', '\n']).next()?.trim();
    Some((if sanitizer == "Thread" { DATA_RACE } else { MEMORY_ERROR }, cause.to_owned()))
}

/// The report with the source of each frame, less the frames of the standard library and of eventfuzz.
pub(crate) fn with_sources(report: &str, binary: &Path) -> String {
    let Ok(symbols) = Symbols::open(binary) else { return report.to_owned() };
    let name = binary.file_name().unwrap_or_default().to_string_lossy();
    let is_plumbing = |frame: &String| {
        frame.contains(" at /rustc/")
            || frame.contains("/rustlib/src/")
            || frame.trim_start_matches('<').starts_with("eventfuzz::")
    };
    let mut text = String::new();
    for line in report.lines().take_while(|line| !line.starts_with("SUMMARY: ")) {
        if !line.trim_start().starts_with('#') {
            text.extend([line, "\n"]);
        } else if let Some((_, rest)) = line.split_once(&format!("{name}+0x"))
            && let Ok(address) = u64::from_str_radix(rest.split(')').next().unwrap_or_default(), 16)
        {
            let frames = symbols.describe(address).into_iter().filter(|frame| !is_plumbing(frame));
            text.extend(frames.map(|frame| format!("    {frame}\n")));
        }
    }
    text
}
