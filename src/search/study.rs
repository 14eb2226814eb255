//! What the search does once to each new corpus entry.

use std::rc::Rc;

use super::{Hit, Search};
use crate::program::Tape;

/// Removes events that an entry does not need to reach what it was kept for.
pub(super) struct Trim {
    pub id: usize,
    /// The next `size` events before `end` are to go.
    end: usize,
    size: usize,
    runs: usize,
}

impl Trim {
    pub fn new(id: usize) -> Self {
        Self { id, end: 0, size: usize::MAX, runs: if without!("trimming") { 0 } else { 28 } }
    }

    /// Makes `candidate` the next shorter form of `entry` to try, unless trimming is over.
    pub fn next(&mut self, entry: &Tape, candidate: &mut Tape) -> bool {
        self.end = self.end.min(entry.len());
        if self.end == 0 {
            (self.end, self.size) = (entry.len(), (self.size / 2).min(entry.len().div_ceil(2)));
        }
        if self.runs == 0 || self.size == 0 {
            return false;
        }
        let removed = self.end.saturating_sub(self.size)..self.end;
        (self.end, self.runs) = (removed.start, self.runs - 1);
        candidate.clone_from(entry);
        candidate.remove(removed);
        true
    }
}

impl Search {
    /// Old entries have their comparisons solved again now and then.
    pub(super) fn is_study_due(&mut self) -> bool {
        self.corpus.has_unstudied()
            || self.corpus_len() > 0 && self.probe.is_some() && self.generator.one_in(8)
    }

    pub(super) fn study(&mut self) -> Result<(), Hit> {
        let Some(id) = self.corpus.next_unstudied() else {
            let id = self.generator.rng.usize(..self.corpus_len());
            return self.solve(id);
        };
        let mut trim = Trim::new(id);
        while trim.next(&self.corpus.entries[id].parent.tape, &mut self.tape) {
            self.runner.run(&self.tape);
            self.conclude(Some(id))?;
        }
        if self.corpus.entries[id].novelty.has_edges() { self.solve(id) } else { Ok(()) }
    }

    /// Writes the other side of the entry's failed comparisons into it.
    fn solve(&mut self, id: usize) -> Result<(), Hit> {
        let Some(probe) = self.probe.as_mut().filter(|_| !without!("comparisons")) else {
            return Ok(());
        };
        let entry = Rc::clone(&self.corpus.entries[id].parent.tape);
        let comparisons = probe.comparisons(&mut || self.runner.run(&entry));
        // An entry that passed before can fail now, if state outlives a run.
        self.tape.clone_from(&entry);
        self.conclude(None)?;
        for patch in self.solver.patches(&mut self.generator, &entry, comparisons) {
            self.tape.clone_from(&entry);
            patch.apply(&mut self.tape);
            self.runner.run(&self.tape);
            self.conclude(None)?;
        }
        Ok(())
    }
}
