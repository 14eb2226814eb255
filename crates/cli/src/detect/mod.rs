//! Detectors: what a build watches for, beside the model's own checks.

mod calls;
mod casts;
mod macro_cast;
mod sanitizer;

use anyhow::ensure;
use clap::ValueEnum;
use eventfuzz::internal::quote;
use eventfuzz::worker::protocol::LogLevel;

pub use self::sanitizer::Sanitizer;
use crate::compile::{Built, Recipe};
use crate::options::Options;
use crate::package::FuzzPackage;

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Detectors")]
pub struct Detectors {
    /// Let arithmetic wrap, as it does in a release build
    #[arg(long)]
    no_overflow_checks: bool,
    /// Do not look for heap and threads that grow on every repeat of a program
    #[arg(long)]
    no_leak_checks: bool,
    /// Fail on an integer `as` cast that loses its value, in packages on this disk
    #[arg(long)]
    truncation: bool,
    /// Fail on a call of these functions, such as my_crate::log::*,Parser::recover
    #[arg(long, value_name = "PATH", value_delimiter = ',')]
    panic_on: Vec<String>,
    /// Fail on a record of `log` or `tracing` at this level or a graver one
    #[arg(long, value_name = "LEVEL", ignore_case = true)]
    fail_on_log: Option<Level>,
    /// Replay what a campaign keeps on a second build with this sanitizer
    #[arg(long, ignore_case = true)]
    sanitizer: Option<Sanitizer>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Level {
    Error,
    Warn,
    Info,
    Debug,
    Trace,
}

/// The options of a command that looks for findings.
#[derive(clap::Args)]
pub struct Detecting {
    #[command(flatten)]
    detectors: Detectors,
    #[command(flatten)]
    options: Options,
}

impl Detecting {
    pub fn options(&self) -> Options {
        self.options.clone().with(self.detectors.clone())
    }
}

impl Detectors {
    /// As they are written on a command line.
    pub fn flags(&self) -> Vec<String> {
        let switches = [
            (self.no_overflow_checks, "--no-overflow-checks"),
            (self.no_leak_checks, "--no-leak-checks"),
            (self.truncation, "--truncation"),
        ];
        let switches = switches.into_iter().filter(|(is_on, _)| *is_on).map(|(_, it)| it.into());
        let calls = self.panic_on.iter().map(|path| format!("--panic-on {}", quote(path)));
        let logs = self.fail_on_log.map(|level| format!("--fail-on-log {}", name(level)));
        let sanitizer = self.sanitizer.map(|it| format!("--sanitizer {}", name(it)));
        switches.chain(calls).chain(logs).chain(sanitizer).collect()
    }

    /// What to change, if a breach of `invariant` could go unseen.
    pub fn advice_to_see(&self, invariant: &str) -> Option<&'static str> {
        use eventfuzz::internal::built_in::*;
        let blind = [
            (PANIC, self.no_overflow_checks, "leave out --no-overflow-checks"),
            (HEAP_LEAK, self.no_leak_checks, "leave out --no-leak-checks"),
            (THREAD_LEAK, self.no_leak_checks, "leave out --no-leak-checks"),
            (LOSSY_CAST, !self.truncation, "pass --truncation"),
            (FORBIDDEN_CALL, self.panic_on.is_empty(), "pass the --panic-on that found it"),
            (FORBIDDEN_LOG, self.fail_on_log.is_none(), "pass the --fail-on-log that found it"),
            (
                MEMORY_ERROR,
                !matches!(self.sanitizer, Some(Sanitizer::Address)),
                "pass --sanitizer address",
            ),
            (
                DATA_RACE,
                !matches!(self.sanitizer, Some(Sanitizer::Thread)),
                "pass --sanitizer thread",
            ),
        ];
        blind.iter().find(|it| it.1 && it.0.eq_ignore_ascii_case(invariant)).map(|it| it.2)
    }
}

fn name(value: impl ValueEnum) -> String {
    value.to_possible_value().expect("none is hidden").get_name().to_owned()
}

impl FuzzPackage {
    /// Builds targets for a campaign, with the detectors that were asked for.
    pub fn build(&self, names: &[String], with_lines: bool) -> anyhow::Result<Built> {
        if self.options.detectors.truncation {
            casts::with_checks(self, names, |copy| copy.build_with_twins(names, with_lines))
        } else {
            self.build_with_twins(names, with_lines)
        }
    }

    fn build_with_twins(&self, names: &[String], with_lines: bool) -> anyhow::Result<Built> {
        let (packages, detectors) = (self.instrumented()?, &self.options.detectors);
        // First, since it may find that something has to be installed.
        let second = detectors.sanitizer.map(|it| it.recipe(packages.clone())).transpose()?;
        let recipe = Recipe::search(packages);
        let mut built =
            self.build_watching(if with_lines { recipe.with_lines() } else { recipe }, names)?;
        built.targets.iter_mut().for_each(|target| target.setup.leaks = !detectors.no_leak_checks);
        if let Some(recipe) = second {
            let twins = self.build_watching(recipe, names)?;
            for (target, mut twin) in built.targets.iter_mut().zip(twins.targets) {
                (twin.is_sanitized, twin.limits.step) = (true, 5 * twin.limits.step);
                target.twin = Some(twin.into());
            }
            built.pinned.extend(twins.pinned);
        }
        Ok(built)
    }

    fn build_watching(&self, mut recipe: Recipe, names: &[String]) -> anyhow::Result<Built> {
        let Detectors { no_overflow_checks, panic_on, fail_on_log, .. } = &self.options.detectors;
        recipe.checks_overflow = !no_overflow_checks;
        if !panic_on.is_empty() {
            recipe = recipe.with_call_counters();
        }
        if fail_on_log.is_some() {
            let linked = self.linked(&[]);
            let links = |name: &str| linked.iter().any(|package| *package.name == name);
            let features = [("log", links("log")), ("tracing", links("tracing-core"))];
            recipe.features.extend(features.iter().filter(|it| it.1).map(|it| it.0));
            ensure!(
                !recipe.features.is_empty(),
                "--fail-on-log: the harness links neither `log` nor `tracing`"
            );
        }
        let mut built = self.build_as(&recipe, names)?;
        let calls = calls::locate(panic_on, &built)?;
        for (target, calls) in built.targets.iter_mut().zip(calls) {
            use LogLevel::*;
            (target.setup.forbidden_calls, target.setup.wraps) = (calls, *no_overflow_checks);
            target.setup.forbidden_logs =
                fail_on_log.map(|level| [Error, Warn, Info, Debug, Trace][level as usize]);
        }
        Ok(built)
    }
}
