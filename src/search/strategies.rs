//! What the search does in one turn.

use std::rc::Rc;

use super::mutate::MAX_GROWTH;
use super::portfolio::Strategy;
use super::{Hit, Search};
use crate::program::Tape;

/// The runs that one turn makes from one parent.
const RUNS_PER_TURN: usize = 8;

impl Search {
    /// Makes a few runs by the strategy whose turn it is.
    pub fn turn(&mut self) -> Result<(), Hit> {
        let (work, entries) = (self.runner.work, self.corpus_len());
        let strategy = self.portfolio.next();
        let outcome = match strategy {
            Strategy::Extend | Strategy::Mutate if entries > 0 => self.revisit(strategy),
            Strategy::Study if entries > 0 => self.study(),
            _ => (0..RUNS_PER_TURN).try_for_each(|_| self.fresh()),
        };
        let finds =
            self.corpus.entries[entries..].iter().filter(|entry| !entry.novelty.is_empty()).count();
        self.portfolio.record(strategy, self.runner.work - work + 1, finds);
        outcome
    }

    /// Makes a few runs from a parent that the host chose.
    pub fn turn_on(&mut self, parent: &Tape) -> Result<(), Hit> {
        let strategy = if self.generator.rng.bool() { Strategy::Extend } else { Strategy::Mutate };
        self.vary(parent, None, strategy)
    }

    fn fresh(&mut self) -> Result<(), Hit> {
        self.generator.restart(&mut self.tape);
        self.runner.begin(&self.tape);
        let bits = if self.generator.one_in(32) { MAX_GROWTH.ilog2() } else { 7 };
        let events = self.generator.spread(bits) + self.generator.spread(3);
        self.draw_and_end(events)
    }

    fn revisit(&mut self, strategy: Strategy) -> Result<(), Hit> {
        let (work, entries) = (self.runner.work, self.corpus_len());
        let Some(turn @ (id, _)) = self.corpus.next() else { return Ok(()) };
        let entry = &self.corpus.entries[id];
        let outcome = self.vary(&Rc::clone(&entry.tape), entry.novelty.step, strategy);
        self.corpus.charge(turn, self.runner.work - work, self.corpus_len() > entries);
        outcome
    }

    /// Runs variations that share `parent`'s first events, from a snapshot if the model makes them.
    fn vary(
        &mut self,
        parent: &Tape,
        novel_step: Option<usize>,
        strategy: Strategy,
    ) -> Result<(), Hit> {
        let (len, rng) = (parent.len(), &mut self.generator.rng);
        let shared = match (strategy, rng.u8(..4)) {
            (Strategy::Extend, 0 | 1) => Some(novel_step.unwrap_or(len).min(len)),
            (Strategy::Extend, 2) => Some(len.saturating_sub(rng.usize(..3))),
            (_, 0 | 1) => None,
            _ => Some(rng.usize(..=len)),
        };
        let mut is_saved = false;
        for run in 0..RUNS_PER_TURN {
            self.tape.clone_from(parent);
            self.generator.shuffle();
            let tail = match (strategy, shared) {
                (Strategy::Extend, Some(shared)) => {
                    self.tape.truncate(shared);
                    self.generator.recall(&self.tape);
                    let bits = if self.generator.one_in(32) { 9 } else { 5 };
                    self.generator.spread(bits) + 1
                }
                _ => {
                    let donor = self.donor();
                    self.generator.mutate(
                        &mut self.tape,
                        donor.as_deref().unwrap_or(parent),
                        shared,
                    );
                    if self.generator.rng.bool() { self.generator.spread(3) } else { 0 }
                }
            };
            if is_saved {
                self.runner.resume(&self.tape);
            } else {
                self.runner.begin(&self.tape);
            }
            if let (0, Some(shared)) = (run, shared) {
                self.runner.play(&self.tape, shared);
                is_saved = self.runner.is_live() && self.runner.save();
            }
            self.runner.play(&self.tape, self.tape.len());
            self.draw_and_end(tail)?;
        }
        Ok(())
    }

    fn donor(&mut self) -> Option<Rc<Tape>> {
        self.generator.rng.choice(&self.corpus.entries).map(|entry| Rc::clone(&entry.tape))
    }

    /// Draws events on the live model until `wanted` have taken effect, then ends the run.
    fn draw_and_end(&mut self, wanted: usize) -> Result<(), Hit> {
        /// After this many skips in a row, the swarm has run out of things to do.
        const PATIENCE: usize = 8;
        let (mut taken, mut skips) = (0, 0);
        // While `period` is not 0, the last `period` events go round as a loop.
        let mut period = 0;
        while taken < wanted && skips < 4 * PATIENCE && self.runner.is_live() {
            let len = self.tape.len();
            let drawn = match self.generator.rng.u8(..64) {
                _ if period > 0 => self.tape.repeat(len - period, len),
                0 if len > 0 && wanted - taken > 8 => {
                    period = self.generator.spread(3).min(len);
                    continue;
                }
                1..5 if len > 0 => self.tape.repeat(self.generator.rng.usize(..len), len),
                5..9 => self.borrow_events(),
                _ => self.generator.event(&mut self.tape, len),
            };
            if !drawn {
                break;
            }
            self.runner.play(&self.tape, self.tape.len());
            if self.runner.recorder.skipped {
                skips += 1;
                if skips % PATIENCE == 0 {
                    self.generator.shuffle();
                    period = 0;
                }
            } else {
                (taken, skips) = (taken + self.tape.len() - len, 0);
                // A loop leaves the last few events free, to act on what it has built up.
                period = if wanted.saturating_sub(taken) > 4 { period } else { 0 };
            }
        }
        self.runner.end(&self.tape);
        self.conclude(None).map(drop)
    }

    /// Appends a run of events from the corpus, which are known to go together.
    fn borrow_events(&mut self) -> bool {
        let len = self.tape.len();
        let Some(donor) = self.donor().filter(|donor| donor.len() > 0) else {
            return self.generator.event(&mut self.tape, len);
        };
        let events = self.generator.run_of(0..donor.len());
        super::mutate::splice(&mut self.tape, len, &donor, events);
        self.tape.len() > len
    }

    fn study(&mut self) -> Result<(), Hit> {
        match self.corpus.unstudied.pop() {
            Some(id) if self.corpus.entries[id].novelty.has_edges() => {
                self.trim(id).and_then(|()| self.solve(id))
            }
            Some(id) => self.trim(id),
            None if self.generator.one_in(8) => {
                let id = self.corpus.any(&mut self.generator.rng);
                self.solve(id)
            }
            None => self.revisit(Strategy::Mutate),
        }
    }

    /// Removes events that the entry does not need to reach what it was kept for.
    fn trim(&mut self, id: usize) -> Result<(), Hit> {
        const MAX_RUNS: usize = 8;
        let mut end = self.entry(id).len();
        let mut size = end.div_ceil(2);
        for _ in 0..MAX_RUNS {
            if end == 0 {
                (end, size) = (self.entry(id).len(), size / 2);
            }
            if end == 0 || size == 0 {
                break;
            }
            let removed = end.saturating_sub(size)..end;
            end = removed.start;
            self.tape.clone_from(&self.corpus.entries[id].tape);
            self.tape.remove(removed);
            self.runner.run(&self.tape);
            if self.conclude(Some(id))? {
                let entry = &mut self.corpus.entries[id];
                (entry.tape, entry.novelty.step) = (Rc::new(self.tape.compacted()), None);
            }
        }
        Ok(())
    }

    fn solve(&mut self, id: usize) -> Result<(), Hit> {
        let entry = Rc::clone(&self.corpus.entries[id].tape);
        let mut has_run = false;
        let comparisons = self.probe.comparisons(&mut || {
            self.runner.run(&entry);
            has_run = true;
        });
        // An entry that passed before can fail now, if state outlives a run.
        if has_run && !self.runner.violations().is_empty() {
            self.tape.clone_from(&entry);
            self.conclude(None)?;
        }
        self.clear_edges();
        for patch in self.solver.patches(&mut self.generator, &entry, comparisons) {
            self.tape.clone_from(&entry);
            patch.apply(&mut self.tape);
            self.runner.run(&self.tape);
            self.conclude(None)?;
        }
        Ok(())
    }
}
