//! The report of a `run`: as JSON, as Markdown, on the terminal, and in the history.

pub mod html;
pub mod markdown;
mod target;
mod terminal;

use std::process;
use std::time::SystemTime;

use anyhow::Context;
use eventfuzz::internal::{FORMAT, write_atomic};
use eventfuzz_engine::Target;
use serde::Serialize;

pub use self::target::TargetReport;
use crate::commands::Status;
use crate::output::counted;
use crate::package::FuzzPackage;

#[derive(Serialize)]
pub struct Report {
    pub status: Status,
    #[serde(flatten)]
    header: Header,
    totals: Totals,
    targets: Vec<TargetReport>,
    /// Targets that an interruption left unfuzzed.
    skipped: Vec<String>,
}

/// What the report of every command says.
#[derive(Serialize)]
pub struct Header {
    format: u32,
    /// When the run ended.
    time: String,
    version: &'static str,
    rustc: String,
}

#[derive(Serialize)]
struct Totals {
    executions: u64,
    events: u64,
    seconds: f64,
    findings: usize,
}

impl Header {
    pub fn new(rustc: String) -> Self {
        let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        Self { format: FORMAT, time, version: env!("CARGO_PKG_VERSION"), rustc }
    }
}

pub fn json(report: &impl Serialize) -> String {
    serde_json::to_string_pretty(report).expect("every key is a string") + "\n"
}

impl Report {
    /// Sums up `targets`, which are the first of those `wanted`.
    pub fn new(package: &FuzzPackage, targets: Vec<TargetReport>, wanted: &[String]) -> Self {
        let skipped: Vec<_> = wanted.iter().skip(targets.len()).cloned().collect();
        // With targets left out, finding nothing is no all-clear.
        let clear = if skipped.is_empty() { Status::Pass } else { Status::Error };
        let worst = targets.iter().map(|target| target.status).max();
        Self {
            status: worst.filter(|worst| *worst != Status::Pass).unwrap_or(clear),
            header: Header::new(package.rustc.short_version_string.clone()),
            totals: Totals {
                executions: targets.iter().map(|target| target.executions).sum(),
                events: targets.iter().map(|target| target.events).sum(),
                seconds: targets.iter().map(|target| target.seconds).sum(),
                findings: targets.iter().map(|target| target.findings.len()).sum(),
            },
            targets,
            skipped,
        }
    }

    pub fn json(&self) -> String {
        json(self)
    }

    /// The whole run in one line.
    pub fn conclusion(&self) -> String {
        let findings = counted(self.totals.findings, "finding");
        let mut line = format!("{findings} in {}", counted(self.targets.len(), "target"));
        let with = |status| {
            let targets = self.targets.iter().filter(|target| target.status == status);
            targets.map(|target| target.name.clone()).collect::<Vec<_>>()
        };
        let lists = [
            ("failed", with(Status::Fail)),
            ("errors", with(Status::Error)),
            ("skipped", self.skipped.clone()),
        ];
        for (label, names) in lists.iter().filter(|(_, names)| !names.is_empty()) {
            line += &format!("; {label}: {}", names.join(", "));
        }
        line
    }

    /// Saves it under a name that sorts by time.
    pub fn add_to_history(&self, target: &Target) -> anyhow::Result<()> {
        let name = format!("{}-{}.json", self.header.time.replace(':', "-"), process::id());
        let path = target.campaigns.join("history").join(name);
        write_atomic(&path, self.json().as_bytes())
            .with_context(|| format!("cannot write {}", path.display()))
    }
}
