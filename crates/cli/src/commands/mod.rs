//! One file for each command.

mod accept;
mod corpus;
mod coverage;
mod init;
mod list;
mod replay;
mod report;
mod run;
mod sabotage;
mod shrink;

use serde::Serialize;

/// Follows a complaint about an invariant. A kit brings rules that not every subject can break.
const HOW_TO_WAIVE: &str = "note: if an invariant cannot apply to this subject, call `cx.waive` on it \
                            in the model's `new`, or list it in the kit's `WAIVED`";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add a model, its test and a fuzz target to a crate
    Init(init::Args),
    /// Show the targets, with their events and invariants
    List(list::Args),
    /// Fuzz a target
    Run(Box<run::Args>),
    /// Run programs and print their traces
    Replay(replay::Args),
    /// Make a failing program as small as it can be
    Shrink(shrink::Args),
    /// Keep a program as a regression seed, or as a known defect
    Accept(accept::Args),
    /// Send malformed HTTP/1.1 requests to your own server, and judge and time its answers
    #[cfg(feature = "live")]
    Probe(Box<crate::live::probe::Args>),
    /// Submit wrong values to the forms of your own site
    #[cfg(feature = "live")]
    Forms(crate::live::forms::Args),
    /// Maintain the committed corpus and the working corpus
    #[command(subcommand)]
    Corpus(corpus::Action),
    /// Plant bugs in a scratch copy, and check that the harness catches each
    Sabotage(sabotage::Args),
    /// Show which lines of the code under test the seeds reach
    Coverage(coverage::Args),
    /// Write one HTML page on the campaigns so far
    Report(report::Args),
}

/// The exit status, from best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass = 0,
    /// A finding or a failed check.
    Fail = 1,
    #[default]
    Error = 2,
}

impl Command {
    pub fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Init(args) => args.run(),
            Self::List(args) => args.run(),
            Self::Run(args) => args.run(),
            Self::Replay(args) => args.run(),
            Self::Shrink(args) => args.run(),
            Self::Accept(args) => args.run(),
            #[cfg(feature = "live")]
            Self::Probe(args) => args.run(),
            #[cfg(feature = "live")]
            Self::Forms(args) => args.run(),
            Self::Corpus(action) => action.run(),
            Self::Sabotage(args) => args.run(),
            Self::Coverage(args) => args.run(),
            Self::Report(args) => args.run(),
        }
    }
}
