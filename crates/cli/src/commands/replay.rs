//! `replay`: runs each program in a fresh process, and prints its trace.

use std::path::{Path, PathBuf};

use eventfuzz_engine::{Standing, Target, Verdict, interrupted};

use super::Status;
use crate::detect::Detecting;
use crate::output::{headline, word};
use crate::{compile, output};

#[derive(clap::Args)]
pub struct Args {
    /// The fuzz target
    target: String,
    /// Programs as text, or as bytes such as libFuzzer's artifacts
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Step over no known defect
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    detecting: Detecting,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let (_, built) = compile::targets(&self.detecting.options(), Some(&self.target))?;
        let target = Target { strict: self.strict, echo: true, ..built.targets[0].clone() };
        let mut worst = Status::Pass;
        for file in &self.files {
            anyhow::ensure!(!interrupted(), "interrupted");
            worst = worst.max(replay(&target, file).unwrap_or_else(|error| {
                output::error(&error);
                Status::Error
            }));
        }
        Ok(worst)
    }
}

fn replay(target: &Target, file: &Path) -> anyhow::Result<Status> {
    let program = target.read(file)?;
    let (status, trace, result) = match target.for_program(&program)?.replay(program)? {
        Verdict::Passed { trace } => (Status::Pass, trace, "passes".to_owned()),
        Verdict::Known { name, trace } => {
            (Status::Pass, trace, format!("ends in the known defect `{name}`"))
        }
        Verdict::Failed(failure) => {
            let result = format!("fails with {}", headline(&failure, Standing::Confirmed));
            (Status::Fail, failure.trace, result)
        }
    };
    say!("{trace}{} {result}", word(file));
    Ok(status)
}
