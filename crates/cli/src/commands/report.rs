//! `report`: one HTML page on the campaigns so far.

use std::path::PathBuf;

use anyhow::Context;

use super::Status;
use crate::options::Options;
use crate::output::{word, write_report};
use crate::package::FuzzPackage;
use crate::report::html::{self, Dossier};

#[derive(clap::Args)]
pub struct Args {
    /// Only this target [default: each that has had a campaign]
    target: Option<String>,
    /// Where to write it [default: fuzz/campaigns/report.html]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let package = FuzzPackage::open(&self.options)?;
        let campaigns = package.project.root.join("fuzz/campaigns");
        let mut names = package.select(self.target.as_deref())?;
        let has_run = |name: &String| {
            campaigns.join(name).exists() || package.project.findings(name).exists()
        };
        if names.iter().any(has_run) {
            names.retain(has_run);
        }
        let out = self.out.unwrap_or_else(|| campaigns.join("report.html"));
        // Emptied now, so that an old report cannot pass for a new one.
        write_report(&out, "")?;
        let fast = package.build(&names, false)?;
        let counting = package.build_as(&package.lines_recipe()?, &names)?;
        let mut dossiers = Vec::new();
        for (target, counter) in fast.targets.iter().zip(&counting.targets) {
            let dossier = Dossier::gather(&package, target, (&counting, counter))
                .with_context(|| format!("cannot report on `{}`", target.name))?;
            dossier
                .warnings
                .iter()
                .for_each(|warning| note!("warning: {}: {warning}", target.name));
            dossiers.push(dossier);
        }
        write_report(&out, &html::page(&package, &dossiers))?;
        say!("wrote {}", word(&out));
        Ok(Status::Pass)
    }
}
