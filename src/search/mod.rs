//! The search for violations. Every host uses these generators, mutators and features.

mod blind;
mod bytes;
mod compare;
mod corpus;
mod features;
mod feedback;
mod generate;
mod meter;
mod mutate;
mod payload;
mod portfolio;
mod strategies;
mod strict;
mod study;
mod swarm;
mod walk;

use std::collections::BTreeMap;

use blind::Blind;
pub(crate) use compare::Comparison;
use compare::Solver;
pub(crate) use corpus::Parent;
use corpus::{Corpus, Entry, Focus, Visit};
use feedback::{Feedback, Novelty};
pub(crate) use generate::Generator;
use meter::Meter;
use portfolio::Portfolio;
use strict::Shunned;

use crate::Violation;
use crate::defects::{Auditor, Defects, Verdict};
use crate::program::Tape;
use crate::run::{Rigour, Runner};
use crate::vocabulary::shape::Shape;

/// The instrumentation of the code under test.
pub(crate) trait Probe {
    /// How often each edge has been taken since the search last cleared them.
    fn edges(&mut self) -> &mut [u8];
    /// The comparisons made during `run`.
    fn comparisons(&mut self, run: &mut dyn FnMut()) -> Vec<Comparison>;
}

fn edges_of(probe: &mut Option<Box<dyn Probe>>) -> &mut [u8] {
    probe.as_mut().map_or(&mut [], |probe| probe.edges())
}

/// A run that ended in a violation that is not known.
pub(crate) struct Hit {
    pub tape: Tape,
    pub violation: Box<Violation>,
}

/// The library's own loop. Without a probe, its course depends only on its seed and the model.
pub(crate) struct Search {
    pub runner: Box<Runner>,
    pub auditor: Auditor,
    /// How often each known defect was stepped over.
    pub stepped_over: BTreeMap<String, u64>,
    /// Edges in recently changed code, in order. Entries that reach them get more turns.
    pub focus: Vec<usize>,
    probe: Option<Box<dyn Probe>>,
    pub generator: Generator,
    feedback: Feedback,
    corpus: Corpus,
    portfolio: Portfolio,
    solver: Solver,
    meter: Meter,
    blind: Blind,
    shunned: Shunned,
    turns: usize,
    /// The program being run.
    tape: Tape,
}

impl Search {
    pub fn new(
        mut runner: Box<Runner>,
        defects: Defects,
        mut probe: Option<Box<dyn Probe>>,
        seed: u64,
    ) -> Self {
        let vocabulary = runner.subject.vocabulary();
        let has_bytes = vocabulary.shapes.all.iter().any(|shape| matches!(shape, Shape::Blob(_)));
        runner.observe();
        Self {
            runner,
            auditor: Auditor::new(defects),
            stepped_over: BTreeMap::new(),
            focus: Vec::new(),
            generator: Generator::new(vocabulary, seed),
            feedback: Feedback::new(edges_of(&mut probe).len()),
            meter: if probe.is_some() { Meter::with_clock() } else { Meter::default() },
            blind: Blind::default(),
            shunned: Shunned::default(),
            probe,
            corpus: Corpus::default(),
            portfolio: Portfolio::new(has_bytes && !without!("respelling")),
            solver: Solver::default(),
            turns: 0,
            tape: Tape::new(vocabulary),
        }
    }

    pub fn reseed(&mut self, seed: u64) {
        self.generator.rng.seed(seed);
    }

    /// Runs a program from elsewhere, and keeps it if it reaches anything new.
    pub fn add(&mut self, tape: &Tape) -> Result<(), Hit> {
        self.clear_edges();
        self.tape.clone_from(tape);
        self.runner.run(&self.tape);
        self.conclude(None)
    }

    /// Keeps a seed that is known to pass. Without edges, it may matter in ways that cannot be seen.
    pub fn plant(&mut self, seed: &Tape) {
        let entries = self.corpus_len();
        if self.add(seed).is_ok() && self.corpus_len() == entries {
            self.corpus.add(Entry {
                parent: seed.clone().into(),
                novelty: Novelty::default(),
                focus: Focus::Misses,
            });
        }
    }

    /// Forgets the edges of runs that were no part of the search.
    pub fn clear_edges(&mut self) {
        edges_of(&mut self.probe).fill(0);
    }

    pub fn corpus_len(&self) -> usize {
        self.corpus.entries.len()
    }

    pub fn entry(&self, id: usize) -> &Tape {
        &self.corpus.entries[id].parent.tape
    }

    /// A number for each feature that the newest entry was the first to reach.
    pub fn newest_features(&self) -> &[usize] {
        self.corpus.entries.last().map_or(&[], |entry| &entry.novelty.features)
    }

    /// How many edges and states have been reached.
    pub fn reach(&self) -> (usize, usize) {
        (self.feedback.edges, self.feedback.states)
    }

    /// Learns from the run that has just ended. It takes the place of the `original` entry if it
    /// passed and reached what that was kept for.
    fn conclude(&mut self, original: Option<usize>) -> Result<(), Hit> {
        /// Moving this many bytes costs about as much as one event.
        const BYTES_PER_STEP: usize = 64;
        self.runner.work += (self.tape.pool.len() / BYTES_PER_STEP) as u64;
        if !self.runner.violations().is_empty() || self.runner.turned_back.is_some() {
            return self.judge();
        }
        let edges = edges_of(&mut self.probe);
        let novelty = self.feedback.learn(&self.runner.recorder.signals, edges);
        let is_in_focus = self.focus.iter().any(|&edge| edges[edge] > 0);
        if let Some(entry) = original.map(|id| &mut self.corpus.entries[id])
            && self.feedback.reached(&entry.novelty, edges)
            && (is_in_focus || entry.focus == Focus::Misses)
        {
            entry.parent = Parent::of_run(&self.runner, &self.tape, &entry.novelty);
        }
        self.feedback.clear(edges);
        // A leak most often lies on a new path, but need not.
        let is_sampled = self.feedback.run.is_multiple_of(512);
        if self.runner.leak_check.is_some() && (novelty.is_some() || is_sampled) && self.leaks() {
            return self.judge();
        }
        if let Some(novelty) = novelty {
            let is_first = novelty.edges.iter().any(|edge| self.focus.binary_search(edge).is_ok());
            let focus = [Focus::Misses, Focus::Reaches, Focus::ReachedFirst];
            let focus = focus[usize::from(is_in_focus) + usize::from(is_first)];
            let parent = Parent::of_run(&self.runner, &self.tape, &novelty);
            self.corpus.add(Entry { parent, novelty, focus });
        }
        Ok(())
    }

    /// Makes sure of a leak, unless it looks like one that is known.
    fn leaks(&mut self) -> bool {
        let Self { runner, auditor, tape, .. } = self;
        runner.check_for_leaks(tape, Rigour::Quick);
        if runner.violations().iter().any(|hit| auditor.defects.resembled(tape, hit).is_none()) {
            runner.run(tape);
            runner.check_for_leaks(tape, Rigour::Sure);
        }
        self.clear_edges();
        !self.runner.violations().is_empty()
    }

    fn judge(&mut self) -> Result<(), Hit> {
        let verdict = self.auditor.judge(&mut self.runner, &self.tape);
        self.clear_edges();
        match verdict {
            Verdict::Broke(mut violations) => {
                let violation = violations.swap_remove(0).into();
                return Err(Hit { tape: self.tape.compacted(), violation });
            }
            Verdict::Known(name) => *self.stepped_over.entry(name).or_default() += 1,
            Verdict::Passed => {}
        }
        Ok(())
    }
}
