//! `list`: the targets, with their events and invariants.

use eventfuzz::worker::protocol::Described;

use super::Status;
use crate::compile;
use crate::options::Options;

#[derive(clap::Args)]
pub struct Args {
    /// Only this target
    target: Option<String>,
    #[command(flatten)]
    options: Options,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let (package, built) = compile::targets(&self.options, self.target.as_deref())?;
        for target in &built.targets {
            let hello = target.spawn()?.hello;
            say!("{}", target.name);
            section("events", &hello.kinds);
            section("invariants", &hello.invariants);
            if !hello.payloads.is_empty() {
                say!("  fields for a grammar\n    {}", hello.payloads.join(", "));
            }
        }
        let instrumented = package.instrumented()?;
        let names: Vec<_> = instrumented.iter().map(|package| package.name.as_str()).collect();
        say!("\ncoverage comes from: {}", names.join(", "));
        Ok(Status::Pass)
    }
}

fn section(title: &str, items: &[Described]) {
    if items.is_empty() {
        return;
    }
    say!("  {title}");
    let width = items.iter().map(|item| item.name.chars().count()).max().unwrap_or(0);
    for Described { name, description } in items {
        say!("{}", format!("    {name:width$}  {description}").trim_end());
    }
}
