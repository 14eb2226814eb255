//! `shrink`: saves the smallest form of a failing program as a finding.

use std::path::{Path, PathBuf};

use anyhow::bail;
use eventfuzz_engine::{Examined, Failure, Standing, Target, Verdict};

use super::Status;
use crate::compile;
use crate::detect::Detecting;
use crate::output::{counted, headline, word};

#[derive(clap::Args)]
pub struct Args {
    /// The fuzz target
    target: String,
    /// A failing program as text, or as bytes such as a libFuzzer artifact
    file: PathBuf,
    /// Step over no known defect
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    detecting: Detecting,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let (package, built) = compile::targets(&self.detecting.options(), Some(&self.target))?;
        let target = Target { strict: self.strict, ..built.targets[0].clone() };
        let (failure, standing) = match shrink(&target, &self.file)? {
            Ok(found) => found,
            Err(why) => {
                say!("nothing to shrink: {why}");
                return Ok(Status::Pass);
            }
        };
        say!("{}\n\n{}", headline(&failure, standing), failure.trace);
        let file = target.save(&failure, standing)?;
        say!("saved {} as {}", counted(failure.kinds.len(), "event"), word(&file));
        say!("replay: {}", package.options.command("replay", &target, &file));
        Ok(Status::Fail)
    }
}

/// The shrunk failure of the program in `file`, or why it has none.
pub fn shrink(target: &Target, file: &Path) -> anyhow::Result<Result<(Failure, Standing), String>> {
    let known = |name| Err(format!("{} is the known defect `{name}`", word(file)));
    let program = target.read(file)?;
    let target = target.for_program(&program)?;
    Ok(match target.replay(program)? {
        Verdict::Passed { .. } => Err(format!("{} passes", word(file))),
        Verdict::Known { name, .. } => known(name),
        Verdict::Failed(failure) => match target.examine(failure, &[])? {
            Examined::Found(_, Standing::Unconfirmed) => bail!("interrupted"),
            Examined::Found(failure, standing) => Ok((failure, standing)),
            Examined::Known(name) => known(name),
        },
    })
}
