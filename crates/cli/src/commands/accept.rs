//! `accept`: turns a finding into a regression seed or a known defect.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use eventfuzz::internal::escape;
use eventfuzz_engine::{Standing, Target, Verdict, save_new};

use super::Status;
use super::shrink::shrink;
use crate::compile;
use crate::options::Options;
use crate::output::word;

#[derive(clap::Args)]
pub struct Args {
    /// The fuzz target
    target: String,
    /// A program as text, or as bytes such as a libFuzzer artifact
    file: PathBuf,
    /// Keep it as an open defect that tests and campaigns step over, for this reason
    #[arg(long, value_name = "REASON", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    known: Option<String>,
    #[command(flatten)]
    options: Options,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let (package, built) = compile::targets(&self.options, Some(&self.target))?;
        let target = &built.targets[0];
        let defects = fs::canonicalize(package.project.known_defects(&target.name)).ok();
        let home =
            fs::canonicalize(&self.file).ok().and_then(|file| Some(file.parent()?.to_owned()));
        let is_promoted = self.known.is_none()
            && home.is_some_and(|home| Some(home) == defects)
            && matches!(target.replay(target.read(&self.file)?)?, Verdict::Passed { .. });
        let (folder, (text, effect)) = match self.known {
            Some(reason) => {
                (package.project.known_defects(&target.name), defect(target, &self.file, reason)?)
            }
            None => (package.project.seeds(&target.name), seed(target, &self.file)?),
        };
        let stem = self.file.file_stem().unwrap_or_default().to_string_lossy();
        // The library passes over hidden files.
        let stem = stem.trim_start_matches('.').replace('\\', "-");
        // Comments aside, so that accepting a program again after its fix makes no second file.
        let program = |text: &str| {
            text.lines()
                .filter(|line| !line.starts_with("//"))
                .map(String::from)
                .collect::<Vec<_>>()
        };
        let file = save_new(&folder, &stem, &text, |old| program(old) == program(&text))?;
        say!("wrote {}", word(&file));
        if is_promoted {
            fs::remove_file(&self.file)
                .with_context(|| format!("cannot remove {}", word(&self.file)))?;
            say!("removed {}", word(&self.file));
        }
        for refreshed in target.spawn()?.write_corpus(false)? {
            say!("refreshed {}", word(&refreshed));
        }
        say!("{effect}");
        Ok(Status::Pass)
    }
}

/// The text to save, and what it will do.
fn seed(target: &Target, file: &Path) -> anyhow::Result<(String, String)> {
    let program = target.read(file)?;
    let text = target.spawn()?.print(program.clone(), None)?.text;
    Ok(match target.replay(program)? {
        Verdict::Failed(failure) => {
            let (invariant, detail) = (failure.invariant, escape(&failure.detail));
            let effect = format!("`cargo test` now fails with {invariant} until the bug is fixed");
            (format!("// Regression for {invariant}: {detail}\n{text}"), effect)
        }
        Verdict::Known { name, .. } => (text, format!("it ends in the known defect `{name}`")),
        Verdict::Passed { .. } => (text, "it passes, and `cargo test` keeps it so".to_owned()),
    })
}

fn defect(target: &Target, file: &Path, reason: String) -> anyhow::Result<(String, String)> {
    let (failure, standing) =
        shrink(target, file)?.map_err(|why| anyhow!("there is no new defect to record: {why}"))?;
    ensure!(standing == Standing::Confirmed, "{} does not fail every time", word(file));
    let effect = format!("tests and campaigns now step over this {}", failure.invariant);
    Ok((target.spawn()?.print(failure.program, Some((failure.invariant, reason)))?.text, effect))
}
