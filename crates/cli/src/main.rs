//! `cargo eventfuzz`: campaigns on LibAFL, and the commands around their findings.

#[macro_use]
mod output;

mod commands;
mod compile;
mod display;
mod options;
mod package;
mod report;
mod scaffold;

use std::env;
use std::process::ExitCode;

use clap::Parser;

use crate::commands::{Command, Status};

/// Fuzz protocol code with programs of events.
#[derive(Parser)]
#[command(version, bin_name = "cargo eventfuzz")]
#[command(after_help = "Exit status: 0 nothing found, 1 a finding or a failed check, 2 an error.")]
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
    let cli = Cli::parse_from(args);
    eventfuzz_engine::catch_interrupts()?;
    cli.command.run()
}
