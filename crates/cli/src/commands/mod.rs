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
    #[command(after_help = examples(&["init", "init handshake --manifest-path crates/tls/Cargo.toml"]))]
    Init(init::Args),
    /// Show the targets, with their events and invariants
    #[command(after_help = examples(&["list", "list model"]))]
    List(list::Args),
    /// Fuzz a target
    #[command(after_help = examples(&["run", "run model --time 10m --jobs 8 --keep-going", "run --all --json report.json --focus-new-code main", "run model --truncation --panic-on 'my_crate::errors::*'"]))]
    Run(Box<run::Args>),
    /// Run programs and print their traces
    #[command(after_help = examples(&["replay model fuzz/artifacts/model/*.ron"]))]
    Replay(replay::Args),
    /// Make a failing program as small as it can be
    #[command(after_help = examples(&["shrink model fuzz/artifacts/model/crash-5ba93c9d"]))]
    Shrink(shrink::Args),
    /// Keep a program as a regression seed, or as a known defect
    #[command(after_help = examples(&["accept model FILE", "accept model FILE --known 'A CR at the end of a read is lost.'", "accept model FILE --same-as lost-cr"]))]
    Accept(accept::Args),
    /// Send malformed HTTP/1.1 requests to your own server, and judge and time its answers
    #[cfg(feature = "live")]
    #[command(after_help = examples(&["probe 127.0.0.1:8080"]))]
    Probe(Box<crate::live::probe::Args>),
    /// Submit wrong values to the forms of your own site
    #[cfg(feature = "live")]
    #[command(after_help = examples(&["forms http://127.0.0.1:8080/signup"]))]
    Forms(crate::live::forms::Args),
    /// Maintain the committed corpus and the working corpus
    #[command(subcommand)]
    #[command(after_help = examples(&["corpus write", "corpus minimize model fuzz/corpus/model/*"]))]
    Corpus(corpus::Action),
    /// Plant bugs in a scratch copy, and check that the harness catches each
    #[command(after_help = examples(&["sabotage", "sabotage model --mutants undo-fix.patch --time 30s"]))]
    Sabotage(sabotage::Args),
    /// Show which lines of the code under test the seeds reach
    #[command(after_help = examples(&["coverage --check", "coverage model --corpus --lcov lcov.info"]))]
    Coverage(coverage::Args),
    /// Write one HTML page on the campaigns so far
    #[command(after_help = examples(&["report", "report model --out model.html"]))]
    Report(report::Args),
}

/// The end of a page of help.
pub fn examples(commands: &[&str]) -> String {
    commands
        .iter()
        .fold("Examples:".to_owned(), |text, words| text + "\n  cargo eventfuzz " + words)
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
