//! One target's part of a report.

use std::collections::BTreeMap;
use std::path::Path;

use eventfuzz::internal::built_in::{DATA_RACE, HEAP_LEAK, MEMORY_ERROR, THREAD_LEAK};
use eventfuzz::worker::protocol::Described;
use eventfuzz_engine::{Campaign, Notice, Standing, Stats, Stop, Summary, Target, Traffic};
use serde::{Deserialize, Serialize};

use crate::commands::Status;
use crate::output::{counted, headline};

#[derive(Clone, Default, Serialize)]
pub struct TargetReport {
    pub name: String,
    pub status: Status,
    /// `None` if it never started.
    pub stopped: Option<Stop>,
    pub error: Option<String>,
    pub seed: u64,
    pub jobs: usize,
    pub executions: u64,
    pub events: u64,
    pub seconds: f64,
    pub edges: usize,
    pub instrumented_edges: usize,
    pub states: usize,
    pub corpus: usize,
    pub resumed: usize,
    pub set_aside: usize,
    pub parsed_payloads: usize,
    pub shared: Traffic,
    pub findings: Vec<FindingReport>,
    pub kinds: Vec<KindReport>,
    pub invariants: Vec<InvariantReport>,
    pub known_defects: BTreeMap<String, u64>,
    pub counts: BTreeMap<String, u64>,
    pub warnings: Vec<String>,
    pub timeline: Vec<Sample>,
}

#[derive(Clone, Serialize)]
pub struct FindingReport {
    pub invariant: String,
    pub detail: String,
    pub site: String,
    pub standing: Standing,
    pub file: String,
    pub steps: usize,
    pub found_after_seconds: f64,
    pub replay: String,
    pub program: String,
    pub trace: String,
    pub variants: Vec<String>,
    #[serde(skip)]
    pub headline: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct KindReport {
    pub name: String,
    pub applied: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct InvariantReport {
    pub name: String,
    pub description: String,
    pub checks: u64,
    #[serde(default)]
    pub waived: bool,
    pub findings: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Sample {
    pub seconds: f64,
    pub executions: u64,
    pub edges: usize,
    states: usize,
    corpus: usize,
}

impl TargetReport {
    pub fn new(target: &Target, campaign: &Campaign) -> Self {
        let (name, seed, jobs) = (target.name.clone(), campaign.seed, campaign.jobs.get());
        Self { name, seed, jobs, ..Self::default() }
    }

    pub fn observe(&mut self, notice: &Notice) {
        match notice {
            Notice::Warning(warning) => self.warnings.push((*warning).to_owned()),
            Notice::Tick(stats) => {
                // Ever sparser, so that a month needs only a few hundred samples.
                let due = self.timeline.last().map_or(0.0, |last| last.seconds * 1.05);
                if stats.elapsed.as_secs_f64() >= due {
                    self.sample(stats);
                }
            }
            _ => {}
        }
    }

    pub fn complete(&mut self, summary: &Summary, replay: impl Fn(&Path) -> String) {
        let Summary { hello, stats, findings, .. } = summary;
        self.status = if findings.is_empty() { Status::Pass } else { Status::Fail };
        (self.stopped, self.seconds) = (Some(summary.stop), stats.elapsed.as_secs_f64());
        (self.executions, self.events) = (stats.executions, stats.events());
        (self.edges, self.instrumented_edges) = (stats.edges, hello.edges);
        (self.states, self.corpus, self.shared) = (stats.states, stats.corpus, stats.traffic);
        (self.resumed, self.set_aside) = (summary.resumed, summary.set_aside);
        self.parsed_payloads = stats.parsed_payloads;
        (self.known_defects, self.counts) = (stats.known.clone(), stats.counts.clone());
        self.timeline.retain(|sample| sample.seconds < self.seconds);
        self.sample(stats);

        self.findings.extend(findings.iter().map(|finding| FindingReport {
            invariant: finding.failure.invariant.clone(),
            detail: finding.failure.detail.clone(),
            site: finding.failure.site.clone(),
            standing: finding.standing,
            file: finding.file.display().to_string(),
            steps: finding.failure.kinds.len(),
            found_after_seconds: finding.found_after.as_secs_f64(),
            replay: replay(&finding.file),
            program: finding.failure.text.clone(),
            trace: finding.failure.trace.clone(),
            variants: finding.variants.iter().map(|file| file.display().to_string()).collect(),
            headline: headline(&finding.failure, finding.standing),
        }));
        for (kind, &applied) in hello.kinds.iter().zip(&stats.kinds) {
            self.kinds.push(KindReport { name: kind.name.clone(), applied });
        }
        for (rule, Described { name, description }) in hello.invariants.iter().enumerate() {
            self.add_invariant(name, description, stats.checks[rule], stats.waived[rule]);
        }
        for name in findings.iter().map(|finding| &finding.failure.invariant) {
            // These are looked for in only some runs.
            let is_sampled = [HEAP_LEAK, THREAD_LEAK, MEMORY_ERROR, DATA_RACE].contains(&&**name);
            if !is_sampled && self.invariants.iter().all(|rule| rule.name != *name) {
                self.add_invariant(name, "Built in.", stats.executions, false);
            }
        }
        self.warnings.extend(self.gaps());
    }

    pub fn fail(&mut self, error: &anyhow::Error) {
        (self.status, self.error) = (Status::Error, Some(format!("{error:#}")));
    }

    /// Why it stopped, and with what.
    pub fn outcome(&self) -> String {
        let why = match self.stopped {
            Some(Stop::Time) => "its time was up (--time sets it)",
            Some(Stop::Finding) => "it made a finding (--keep-going goes on)",
            Some(Stop::Interrupted) => "it was interrupted",
            Some(Stop::Error) | None => "of an error",
        };
        let findings = counted(self.findings.len(), "finding");
        format!("{findings}; stopped after {:.1}s because {why}", self.seconds)
    }

    /// What the campaign cannot vouch for, unless a finding cut it short.
    pub fn gaps(&self) -> Vec<String> {
        if self.stopped == Some(Stop::Finding) {
            return Vec::new();
        }
        let idle = self.kinds.iter().filter(|kind| kind.applied == 0);
        let unchecked = self.invariants.iter().filter(|rule| rule.checks == 0 && !rule.waived);
        let mut gaps: Vec<_> =
            idle.map(|k| format!("event {} never took effect", k.name)).collect();
        gaps.extend(unchecked.map(|i| format!("invariant {} was never checked", i.name)));
        gaps
    }

    fn add_invariant(&mut self, name: &str, description: &str, checks: u64, waived: bool) {
        let findings = self.findings.iter().filter(|finding| finding.invariant == name).count();
        let (name, description) = (name.to_owned(), description.to_owned());
        self.invariants.push(InvariantReport { name, description, checks, waived, findings });
    }

    fn sample(&mut self, &Stats { elapsed, executions, edges, states, corpus, .. }: &Stats) {
        self.timeline.push(Sample {
            seconds: elapsed.as_secs_f64(),
            executions,
            edges,
            states,
            corpus,
        });
    }
}
