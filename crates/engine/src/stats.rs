//! What a campaign has done so far.

use std::collections::BTreeMap;
use std::time::Duration;

use eventfuzz::worker::protocol::{Hello, Progress};
use serde::Serialize;

/// Counts summed over all jobs. `edges`, `states` and `corpus` are those of the leading job.
#[derive(Clone, Debug, Default)]
pub struct Stats {
    /// Time since the first run.
    pub elapsed: Duration,
    /// When something new was last reached.
    pub last_new: Duration,
    /// Runs.
    pub executions: u64,
    /// How often each kind of event took effect.
    pub kinds: Vec<u64>,
    /// How often each invariant was checked.
    pub checks: Vec<u64>,
    /// Whether the model has waived each invariant in every run that was looked at.
    pub waived: Vec<bool>,
    /// What the model counted.
    pub counts: BTreeMap<String, u64>,
    /// How often each known defect was stepped over.
    pub known: BTreeMap<String, u64>,
    /// Edges reached.
    pub edges: usize,
    /// States reached.
    pub states: usize,
    /// Programs that the search builds on.
    pub corpus: usize,
    /// Payloads of seeds and saved programs that became trees of a grammar.
    pub parsed_payloads: usize,
    /// Distinct findings.
    pub findings: usize,
    /// What went through the broker.
    pub traffic: Traffic,
}

/// Programs that went through the broker, summed over this node's jobs.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Traffic {
    /// Programs sent.
    pub sent: u64,
    /// Their size, without LLMP's headers.
    pub sent_bytes: u64,
    /// Programs received.
    pub received: u64,
    /// Programs dropped because their node has another vocabulary.
    pub foreign: u64,
}

impl Stats {
    pub(crate) fn new(hello: &Hello) -> Self {
        let (kinds, checks) = (vec![0; hello.kinds.len()], vec![0; hello.invariants.len()]);
        Self { kinds, waived: vec![true; checks.len()], checks, ..Self::default() }
    }

    /// Events that took effect.
    pub fn events(&self) -> u64 {
        self.kinds.iter().sum()
    }

    pub(crate) fn add(&mut self, batch: &Progress, corpus: usize, now: Duration) {
        if batch.edges > self.edges || batch.states > self.states || corpus > self.corpus {
            self.last_new = now;
        }
        self.executions += batch.executions;
        self.edges = self.edges.max(batch.edges);
        self.states = self.states.max(batch.states);
        self.corpus = self.corpus.max(corpus);
        for (totals, more) in [(&mut self.kinds, &batch.kinds), (&mut self.checks, &batch.checks)] {
            totals.iter_mut().zip(more).for_each(|(total, more)| *total += more);
        }
        self.waived.iter_mut().zip(&batch.waived).for_each(|(so_far, now)| *so_far &= now);
        for (totals, more) in [(&mut self.counts, &batch.counts), (&mut self.known, &batch.known)] {
            for (name, count) in more {
                *totals.entry(name.clone()).or_default() += count;
            }
        }
    }
}
