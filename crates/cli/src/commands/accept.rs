//! `accept`: turns a finding into a regression seed or a known defect.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use eventfuzz::internal::built_in::DETECTED;
use eventfuzz::internal::{escape, save_new};
use eventfuzz::worker::protocol::Scope;
use eventfuzz_engine::{Failure, Standing, Target, Verdict};

use super::Status;
use super::shrink::shrink;
use crate::compile;
use crate::detect::Detecting;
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
    /// Widen the known defect of this name instead: the program is the same bug by another route
    #[arg(long, value_name = "DEFECT", conflicts_with = "known")]
    same_as: Option<String>,
    /// Save it under this name [default: that of FILE]
    #[arg(long, conflicts_with = "same_as")]
    name: Option<PathBuf>,
    #[command(flatten)]
    detecting: Detecting,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let (package, built) = compile::targets(&self.detecting.options(), Some(&self.target))?;
        let target = &built.targets[0];
        let defects = package.project.known_defects(&target.name);
        if let Some(name) = self.same_as {
            let name = name.strip_suffix(".ron").unwrap_or(&name);
            return widen(target, &self.file, defects.join(format!("{name}.ron")));
        }
        let (folder, Entry { mut text, effect, passes }) = match self.known {
            Some(reason) => (defects.clone(), defect(target, &self.file, reason)?),
            None => (package.project.seeds(&target.name), seed(target, &self.file)?),
        };
        let is_promoted = passes && is_within(&self.file, &defects);
        if is_promoted {
            let (invariant, remarks) = target.remarks(&self.file)?;
            if let Some(advice) = package.options.detectors.advice_to_see(&invariant) {
                bail!(
                    "{} is a known {invariant}; to see if it is fixed, {advice}",
                    word(&self.file)
                );
            }
            text.insert_str(0, &remarks);
        }
        let stem = self
            .name
            .as_ref()
            .unwrap_or(&self.file)
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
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

/// A file to save.
struct Entry {
    text: String,
    /// What it will do.
    effect: String,
    passes: bool,
}

fn seed(target: &Target, file: &Path) -> anyhow::Result<Entry> {
    let program = target.read(file)?;
    let mut text = target.spawn()?.print(program.clone(), None)?.text;
    let verdict = target.for_program(&program)?.replay(program)?;
    let effect = match &verdict {
        Verdict::Failed(Failure { invariant, detail, .. }) => {
            text = format!("// Regression for {invariant}: {}\n{text}", escape(detail));
            let needs_tool = DETECTED.contains(&invariant.as_str());
            let what = if needs_tool { "a campaign with these detectors" } else { "`cargo test`" };
            format!("{what} now fails with {invariant} until the bug is fixed")
        }
        Verdict::Known { name, .. } => format!("it ends in the known defect `{name}`"),
        Verdict::Passed { .. } => "it passes, and `cargo test` and campaigns keep it so".to_owned(),
    };
    Ok(Entry { text, effect, passes: matches!(verdict, Verdict::Passed { .. }) })
}

fn defect(target: &Target, file: &Path, reason: String) -> anyhow::Result<Entry> {
    let Failure { invariant, program, .. } = new_failure(target, file)?;
    let effect = format!("tests and campaigns now step over this {invariant}");
    let text = target.spawn()?.print(program, Some((invariant, reason)))?.text;
    Ok(Entry { text, effect, passes: false })
}

fn widen(target: &Target, file: &Path, defect: PathBuf) -> anyhow::Result<Status> {
    let defect = fs::canonicalize(&defect).with_context(|| format!("no {}", word(&defect)))?;
    let Failure { invariant, program, .. } = new_failure(target, file)?;
    let Scope { needs, says } = target.spawn()?.widen(defect.clone(), program)?;
    say!("rewrote {}", word(&defect));
    let runs = needs.chunk_by(String::eq).map(|run| match run.len() {
        1 => run[0].clone(),
        times => format!("{} {times} times", run[0]),
    });
    let which = match Vec::from_iter(runs).join(", ") {
        kinds if kinds.is_empty() => "whatever its events".to_owned(),
        kinds => format!("that needs {kinds}"),
    };
    let words = match Vec::from_iter(says.iter().map(|it| format!("{it:?}"))).join(" or ") {
        phrases if phrases.is_empty() => "whatever its message".to_owned(),
        phrases => format!("if its message has {phrases}"),
    };
    say!("tests and campaigns now step over every {invariant} at this check {which}, {words}");
    Ok(Status::Pass)
}

fn new_failure(target: &Target, file: &Path) -> anyhow::Result<Failure> {
    let (failure, standing) =
        shrink(target, file)?.map_err(|why| anyhow!("there is no new defect to record: {why}"))?;
    ensure!(standing == Standing::Confirmed, "{} does not fail every time", word(file));
    Ok(failure)
}

fn is_within(file: &Path, folder: &Path) -> bool {
    let both = fs::canonicalize(file).ok().zip(fs::canonicalize(folder).ok());
    both.is_some_and(|(file, folder)| file.parent() == Some(&folder))
}
