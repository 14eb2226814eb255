//! `cargo eventfuzz`: campaigns on LibAFL, and the commands around their findings.

#[macro_use]
mod output;

mod commands;
mod compile;
mod coverage;
mod detect;
mod display;
mod input;
#[cfg(feature = "live")]
mod live;
mod options;
mod package;
mod report;
mod sabotage;
mod scaffold;
mod scratch;
mod steer;

use std::env;
use std::process::ExitCode;

use clap::Parser;
use clap::error::{ContextKind, ErrorKind};

use crate::commands::{Command, Status, examples};

/// Fuzz protocol code with programs of events.
#[derive(Parser)]
#[command(version, bin_name = "cargo eventfuzz")]
#[command(after_help = examples(&["init", "run --time 2m", "accept model FILE"])
    + "\n\nExit status: 0 nothing found, 1 a finding or a failed check, 2 an error.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let status =
        compile::wrapper::exec_if_wrapping().and_then(|()| run()).unwrap_or_else(|error| {
            output::error(&error);
            Status::Error
        });
    ExitCode::from(status as u8)
}

fn run() -> anyhow::Result<Status> {
    let mut args: Vec<_> = env::args_os().collect();
    if options::run_by_cargo() {
        args.remove(1);
    }
    let cli = Cli::try_parse_from(&args).unwrap_or_else(|mut error| {
        // A stray word may be part of a credential that lost its quotes.
        let flags = ["-H", "--header", "--cookie", "--value"];
        if args.iter().any(|arg| flags.iter().any(|it| arg.to_string_lossy().starts_with(it))) {
            error.remove(ContextKind::Suggested);
            if error.kind() == ErrorKind::UnknownArgument {
                error.remove(ContextKind::InvalidArg);
            }
        }
        error.exit()
    });
    eventfuzz_engine::catch_interrupts()?;
    cli.command.run()
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::Cli;

    #[test]
    fn every_command_has_examples_that_parse() {
        let tool = Cli::command();
        for command in tool.get_subcommands().chain([&tool]) {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let examples: Vec<_> =
                help.lines().filter_map(|line| line.strip_prefix("  cargo ")).collect();
            assert!(!examples.is_empty(), "{} has none", command.get_name());
            for example in examples {
                let mut parts = example.split('\'');
                let words = parts.next().unwrap().split_whitespace().chain(parts.next());
                assert!(Cli::try_parse_from(words).is_ok(), "{example}");
            }
        }
    }
}
