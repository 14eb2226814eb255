//! `corpus`: the committed corpus that mirrors the seeds, and the working corpus of campaigns.

use std::path::{self, PathBuf};

use super::Status;
use crate::compile;
use crate::options::{Options, program};
use crate::output::{counted, word};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Write the seeds as bytes to corpus/
    Write(Args),
    /// Fail if corpus/ does not match the seeds
    Check(Args),
    /// Delete the programs of the working corpus that add nothing
    Minimize {
        #[command(flatten)]
        args: Args,
        /// Programs to merge in first, as text or as bytes such as libFuzzer's
        #[arg(value_name = "FILE", help_heading = "Arguments")]
        files: Vec<PathBuf>,
    },
}

#[derive(clap::Args)]
pub struct Args {
    /// Only this target
    target: Option<String>,
    #[command(flatten)]
    options: Options,
}

impl Action {
    pub fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Write(args) => args.write(false),
            Self::Check(args) => args.write(true),
            Self::Minimize { args, files } => args.minimize(&files),
        }
    }
}

impl Args {
    fn write(self, check: bool) -> anyhow::Result<Status> {
        let (_, built) = compile::targets(&self.options, self.target.as_deref())?;
        let mut stale = Vec::new();
        for target in &built.targets {
            stale.extend(target.spawn()?.write_corpus(check)?);
        }
        for file in &stale {
            say!("{} {}", if check { "stale:" } else { "refreshed" }, word(file));
        }
        if check && !stale.is_empty() {
            say!("corpus/ does not match the seeds; run `{} corpus write`", program());
            return Ok(Status::Fail);
        }
        say!("corpus/ matches the seeds");
        Ok(Status::Pass)
    }

    fn minimize(self, files: &[PathBuf]) -> anyhow::Result<Status> {
        let (_, built) = compile::targets(&self.options, self.target.as_deref())?;
        let files: Vec<_> = files.iter().map(path::absolute).collect::<Result<_, _>>()?;
        for target in &built.targets {
            let done = target.minimize(&files)?;
            done.warning.iter().for_each(|warning| note!("warning: {warning}"));
            let (before, edges) = (counted(done.before, "program"), counted(done.edges, "edge"));
            say!("{}: kept {} of {before}, which reach {edges}", target.name, done.after);
        }
        Ok(Status::Pass)
    }
}
