//! All that is known of one target: its history, findings, states and lines.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use eventfuzz::internal::check_format;
use eventfuzz_engine::{Halt, Loaded, Target};
use serde::Deserialize;

use super::graph::Machine;
use crate::compile::Built;
use crate::coverage::{Measured, measure_target};
use crate::input;
use crate::output::{counted, word};
use crate::package::FuzzPackage;
use crate::report::target::{InvariantReport, KindReport, Sample};

/// Lines are slow to count. Of a larger corpus, only the programs that each add something are run.
const MOST_MEASURED: usize = 3000;
const MAX_FILE_MIB: u64 = 256;
const PROGRAMS_PER_SURVEY: usize = 1024;

pub struct Dossier {
    pub(super) name: String,
    /// Oldest first.
    pub(super) campaigns: Vec<Campaign>,
    /// Each file, and its text.
    pub(super) findings: Vec<(PathBuf, String)>,
    pub(super) corpus: usize,
    /// By the call site of `Context::state`.
    pub(super) machines: BTreeMap<String, Machine>,
    pub(super) lines: Option<Measured>,
    pub warnings: Vec<String>,
}

/// The part of a saved report that the page shows.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Campaign {
    pub executions: u64,
    pub seconds: f64,
    pub edges: usize,
    pub kinds: Vec<KindReport>,
    pub invariants: Vec<InvariantReport>,
    pub timeline: Vec<Sample>,
    pub findings: Vec<Sighting>,
}

#[derive(Deserialize)]
pub(super) struct Sighting {
    pub file: PathBuf,
    pub site: String,
    pub replay: String,
    pub found_after_seconds: f64,
}

/// A report in the history. Its campaigns are read only once its format is known.
#[derive(Deserialize)]
struct Saved {
    #[serde(default)]
    format: u32,
    #[serde(default)]
    targets: serde_json::Value,
}

impl Saved {
    fn campaigns(text: &str) -> anyhow::Result<Vec<Campaign>> {
        let Self { format, targets } = serde_json::from_str(text)?;
        check_format(format).map_err(anyhow::Error::msg)?;
        Ok(serde_json::from_value(targets)?)
    }
}

impl Dossier {
    /// `counter` is the target as it was built to count lines.
    pub fn gather(
        package: &FuzzPackage,
        target: &Target,
        (counting, counter): (&Built, &Target),
    ) -> anyhow::Result<Self> {
        let Loaded { entries, warning, .. } = target.working_corpus()?;
        let mut dossier = Self {
            name: target.name.clone(),
            campaigns: Vec::new(),
            findings: Vec::new(),
            corpus: entries.len(),
            machines: BTreeMap::new(),
            lines: None,
            warnings: warning.into_iter().collect(),
        };
        for (file, text) in dossier.read_all(&target.campaigns.join("history"), "json") {
            match Saved::campaigns(&text) {
                Ok(campaigns) => dossier.campaigns.extend(campaigns),
                Err(error) => {
                    dossier.warnings.push(format!("{} is left out: {error}", word(&file)))
                }
            }
        }
        dossier.findings = dossier.read_all(&target.findings, "ron");

        let seeds = target.spawn()?.seeds()?.into_iter().map(|(_, seed)| seed);
        let programs: Vec<_> = seeds.chain(entries.iter().map(|(_, it)| it.clone())).collect();
        let telling = dossier.survey(target, &programs)?;
        let is_measured =
            |(_, it): &(_, Bytes)| dossier.corpus <= MOST_MEASURED || telling.contains(it);
        let saved = entries.into_iter().filter(is_measured).map(|(file, it)| (word(&file), it));
        match measure_target(package, counting, counter, saved.collect()) {
            Ok(measured) => dossier.lines = Some(measured),
            Err(error) => dossier.warnings.push(format!("no source is shown: {error:#}")),
        }
        Ok(dossier)
    }

    /// In the order of their names.
    fn read_all(&mut self, folder: &Path, extension: &str) -> Vec<(PathBuf, String)> {
        let files = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut files: Vec<_> =
            files.filter(|it| it.extension() == Some(extension.as_ref())).collect();
        files.sort();
        let mut texts = Vec::new();
        for file in files {
            match input::text(&file, MAX_FILE_MIB) {
                Ok(text) => texts.push((file, text)),
                Err(error) => self.warnings.push(format!("{error:#}; it is left out")),
            }
        }
        texts
    }

    /// Fills in the machines, and returns the programs that each reach something new.
    fn survey(&mut self, target: &Target, programs: &[Bytes]) -> anyhow::Result<HashSet<Bytes>> {
        let mut target = Target { strict: true, ..target.clone() };
        target.setup.leaks = false;
        let (mut worker, mut telling, mut deaths) = (target.start(0)?, HashSet::new(), 0);
        let mut batches: Vec<_> = programs.chunks(PROGRAMS_PER_SURVEY).rev().collect();
        while let Some(batch) = batches.pop() {
            match worker.survey(batch.to_vec()) {
                Ok((kept, transitions)) => {
                    telling.extend(kept);
                    for transition in transitions {
                        let machine = self.machines.entry(transition.site.clone()).or_default();
                        machine.add(transition, &worker.hello.kinds);
                    }
                }
                Err(Halt::Died(_)) => {
                    worker = target.start(0)?;
                    deaths += usize::from(batch.len() == 1);
                    batches
                        .extend(batch.chunks(batch.len().div_ceil(32)).filter(|_| batch.len() > 1));
                }
                Err(halt) => return Err(halt.into()),
            }
        }
        if deaths > 0 {
            self.warnings.push(format!(
                "the states leave out {} that kill the worker",
                counted(deaths, "program")
            ));
        }
        Ok(telling)
    }
}
