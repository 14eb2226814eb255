//! The options that every command on a fuzz package takes.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use eventfuzz::internal::quote;
use eventfuzz_engine::{Limits, Target};

use crate::detect::Detectors;
use crate::output::word;

const TIMEOUT: Duration = Duration::from_secs(1);
const MEMORY_MIB: u32 = 2048;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Package and limits")]
pub struct Options {
    /// The Cargo.toml of the fuzz package, or of a crate at or below the folder that holds fuzz/
    #[arg(long, value_name = "FILE")]
    pub manifest_path: Option<PathBuf>,
    /// A longer step is replayed with 10 times this limit, and is a hang if it outlasts that too
    /// [default: 1s]
    #[arg(long, value_name = "TIME", value_parser = timeout)]
    timeout: Option<Duration>,
    /// The most memory that a worker may allocate [default: 2048]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(64..))]
    memory_limit: Option<u32>,
    #[arg(skip)]
    pub detectors: Detectors,
}

impl Options {
    pub fn with(self, detectors: Detectors) -> Self {
        Self { detectors, ..self }
    }

    pub fn limits(&self) -> Limits {
        let memory = u64::from(self.memory_limit.unwrap_or(MEMORY_MIB)) << 20;
        Limits { step: self.timeout.unwrap_or(TIMEOUT), memory }
    }

    /// A command line for `file` with these options, which can be pasted into a shell here.
    pub fn command(&self, verb: &str, target: &Target, file: &Path) -> String {
        let mut words = vec![program(), verb.to_owned(), quote(&target.name), word(file)];
        words.extend(target.strict.then(|| "--strict".to_owned()).filter(|_| verb == "replay"));
        words.extend(self.manifest_path.iter().map(|p| format!("--manifest-path {}", word(p))));
        words.extend(self.timeout.map(|time| format!("--timeout {}ms", time.as_millis())));
        words.extend(self.memory_limit.map(|mib| format!("--memory-limit {mib}")));
        words.extend(self.detectors.flags());
        words.join(" ")
    }
}

/// Cargo passes a subcommand its own name first.
pub fn run_by_cargo() -> bool {
    env::args_os().nth(1).is_some_and(|first| first == "eventfuzz")
}

/// How the user starts this tool, which may not be installed.
pub fn program() -> String {
    match env::args_os().next() {
        Some(path) if !run_by_cargo() => quote(path),
        _ => "cargo eventfuzz".to_owned(),
    }
}

/// A time with a unit, or a number of seconds.
pub fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    text.parse()
        .map(Duration::from_secs)
        .or_else(|_| humantime::parse_duration(&text.to_lowercase()))
}

pub fn timeout(text: &str) -> anyhow::Result<Duration> {
    let time = duration(text)?;
    let allowed = Duration::from_millis(100)..=Duration::from_secs(3600);
    anyhow::ensure!(allowed.contains(&time), "it must be from 100ms to 1h");
    Ok(time)
}
