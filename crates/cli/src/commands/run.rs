//! `run`: a campaign on one target, or on each in turn.

use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::ensure;
use clap::builder::TypedValueParser;
use eventfuzz_engine::{Campaign, Network, Notice, Target, interrupted};

use super::Status;
use crate::detect::Detecting;
use crate::display::Display;
use crate::options::duration;
use crate::output;
use crate::package::FuzzPackage;
use crate::report::{Report, TargetReport};
use crate::steer::{Guides, Steering};

#[derive(clap::Args)]
pub struct Args {
    /// The fuzz target, unless there is only one
    target: Option<String>,
    /// Fuzz every target in turn
    #[arg(long, conflicts_with_all = ["target", "listen", "connect"])]
    all: bool,
    /// How long to fuzz each target, such as 90s or 2h, or `unlimited`
    #[arg(long, default_value = "30s", value_parser = time)]
    time: Time,
    /// How many workers search at once
    #[arg(long, short, value_name = "N", default_value = "1")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024).try_map(|n| NonZeroUsize::try_from(usize::from(n))))]
    jobs: NonZeroUsize,
    /// Seed the search [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Go on after a finding, and collect the distinct ones
    #[arg(long)]
    keep_going: bool,
    /// Step over no known defect
    #[arg(long)]
    strict: bool,
    /// Delete the working corpus, and start from the seeds alone
    #[arg(long)]
    clean: bool,
    /// Leave this campaign out of the history
    #[arg(long)]
    no_history: bool,
    /// Write a JSON report
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write a Markdown report
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Let other machines join. A bare port is on loopback; there is no authentication
    #[arg(long, value_name = "[IP:]PORT", value_parser = listen)]
    listen: Option<SocketAddr>,
    /// Join a campaign that listens. A bare port is on loopback
    #[arg(long, value_name = "[HOST:]PORT")]
    connect: Option<String>,
    #[command(flatten)]
    steering: Steering,
    #[command(flatten)]
    detecting: Detecting,
}

/// `None` is unlimited.
#[derive(Clone)]
struct Time(Option<Duration>);

impl Args {
    pub fn run(mut self) -> anyhow::Result<Status> {
        let package = FuzzPackage::open(&self.detecting.options())?;
        // In `run --focus-new-code NAME`, a target's name is no revision.
        if let (None, false, Some(rev)) =
            (&self.target, self.all, &mut self.steering.focus_new_code)
        {
            self.target = rev.take_if(|rev| package.targets.contains(rev));
        }
        let names = package.select(self.target.as_deref())?;
        ensure!(self.all || names.len() == 1, "pass --all or one of: {}", names.join(", "));
        ensure!(
            self.time.0.is_some() || names.len() == 1,
            "with an unlimited --time, --all would never reach the second target"
        );
        // Now, so that a bad path costs no campaign and an old report cannot pass for a new one.
        self.write_reports(None)?;
        let guides = names.iter().map(|name| self.steering.read(&package, name));
        let prepared = guides.collect::<anyhow::Result<Vec<_>>>().and_then(|guides| {
            Ok((guides, package.build(&names, self.steering.focus_new_code.is_some())?))
        });
        let (guides, built) = match prepared {
            Ok(prepared) => prepared,
            Err(error) => {
                self.write_reports(Some(&Report::new(&package, Vec::new(), &names)))?;
                return Err(error);
            }
        };

        let on_loopback = |peer: &String| match peer.parse::<u16>() {
            Ok(port) => format!("127.0.0.1:{port}"),
            Err(_) => peer.clone(),
        };
        let campaign = Campaign {
            time: self.time.0,
            jobs: self.jobs,
            // Small enough to retype, and for any reader of JSON.
            seed: self.seed.unwrap_or_else(|| fastrand::u32(..).into()),
            keep_going: self.keep_going,
            clean: self.clean,
            unseeded: false,
            network: Network {
                listen: self.listen,
                connect: self.connect.as_ref().map(on_loopback),
            },
        };
        let mut reports = Vec::new();
        for (target, guides) in built.targets.iter().zip(guides).take_while(|_| !interrupted()) {
            let target = Target { strict: self.strict, ..target.clone() };
            reports.push(self.fuzz(&package, target, guides, &campaign));
        }
        let report = Report::new(&package, reports, &names);
        if names.len() > 1 {
            say!("\n{}", report.conclusion());
        }
        self.write_reports(Some(&report))?;
        Ok(report.status)
    }

    /// An error ends this target only, and goes into its report.
    fn fuzz(
        &self,
        package: &FuzzPackage,
        mut target: Target,
        guides: Guides,
        campaign: &Campaign,
    ) -> TargetReport {
        let (warnings, target) = (guides.apply(&mut target), &target);
        let mut report = TargetReport::new(target, campaign);
        let mut display = Display::new(&package.options, target, campaign);
        let mut notify = |notice: Notice| {
            report.observe(&notice);
            display.show(notice);
        };
        let summary = warnings.and_then(|warnings| {
            warnings.iter().for_each(|warning| notify(Notice::Warning(warning)));
            campaign.run(target, &mut notify)
        });
        drop(display);
        let result = summary.and_then(|summary| {
            report.complete(&summary, |file| package.options.command("replay", target, file));
            report.print();
            summary.error.map_or(Ok(()), Err)?;
            if self.no_history {
                return Ok(());
            }
            Report::new(package, vec![report.clone()], &[]).add_to_history(target)
        });
        if let Err(error) = result {
            output::error(&error);
            report.fail(&error);
        }
        report
    }

    /// Tries both files, and with no report leaves them empty.
    fn write_reports(&self, report: Option<&Report>) -> anyhow::Result<()> {
        let write = |path: &Option<PathBuf>, format: fn(&Report) -> String| {
            let Some(path) = path else { return Ok(()) };
            output::write_report(path, &report.map(format).unwrap_or_default())
        };
        write(&self.json, Report::json).and(write(&self.markdown, Report::markdown))
    }
}

fn time(text: &str) -> Result<Time, humantime::DurationError> {
    Ok(Time(if text.eq_ignore_ascii_case("unlimited") { None } else { Some(duration(text)?) }))
}

fn listen(text: &str) -> Result<SocketAddr, std::net::AddrParseError> {
    text.parse().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into()).or_else(|_| text.parse())
}
