//! What the search does in one turn.

use std::rc::Rc;

use super::mutate::MAX_GROWTH;
use super::portfolio::Strategy;
use super::walk::Walk;
use super::{Generator, Hit, Parent, Search, Visit};
use crate::program::Tape;

/// The runs that one turn makes from one parent.
const RUNS_PER_TURN: usize = 8;

/// How to vary a parent.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    /// How many of its first events stay. With `None`, even the configuration may change.
    shared: Option<usize>,
    change: Change,
}

#[derive(Clone, Copy)]
enum Change {
    /// A few new events in place of the rest.
    Branch,
    /// A long walk in place of the rest.
    Extend,
    /// A longer one, of new events only.
    Roam,
    Mutate,
    /// Edits the operands of the last event, at which the model stopped.
    Amend,
    /// Edits bytes alone.
    Respell,
}

/// The part of a program that is still to be drawn.
pub(super) struct Ending {
    lenders: [Option<Rc<Tape>>; 2],
    /// How many of its events are to take effect.
    wanted: usize,
    roams: bool,
}

impl Ending {
    pub fn walk(&self, generator: &mut Generator, work: u64) -> Option<Walk<'_>> {
        // Long runs are costly to trim and vary, so they wait until short ones have had a try.
        let allowance = 16 + (work / 256) as usize;
        let lenders = self.lenders.each_ref().map(Option::as_deref);
        let walk =
            (self.wanted > 0).then(|| Walk::new(generator, lenders, self.wanted, allowance))?;
        Some(if self.roams { walk.roaming(generator) } else { walk })
    }
}

impl Search {
    /// Makes a few runs by the strategy whose turn it is.
    pub fn turn(&mut self) -> Result<(), Hit> {
        let (strategy, entries) = (self.next_strategy(), self.corpus_len());
        self.meter.start(self.runner.work);
        let mut visit = None;
        let outcome = match strategy {
            Strategy::Study if self.is_study_due() => self.study(),
            _ if self.starts_afresh(strategy) || entries == 0 => self.fresh(strategy),
            _ => {
                visit = self.corpus.next();
                let entry = &self.corpus.entries[visit.expect("there are entries").id];
                self.vary(&entry.parent.clone(), strategy)
            }
        };
        self.settle(strategy, visit, entries);
        outcome
    }

    /// Makes a few runs from a parent that the host chose.
    pub fn turn_on(&mut self, parent: &Parent) -> Result<(), Hit> {
        self.choose_strictness();
        let strategy = if self.generator.rng.bool() { Strategy::Extend } else { Strategy::Mutate };
        self.vary(parent, strategy)
    }

    pub(super) fn next_strategy(&mut self) -> Strategy {
        self.turns += 1;
        self.choose_strictness();
        if without!("corpus") { Strategy::Fresh } else { self.portfolio.next() }
    }

    pub(super) fn starts_afresh(&mut self, strategy: Strategy) -> bool {
        strategy == Strategy::Fresh || strategy == Strategy::Roam && self.generator.rng.bool()
    }

    /// Charges a turn's work, and credits it with the entries past the first `entries`.
    pub(super) fn settle(&mut self, strategy: Strategy, visit: Option<Visit>, entries: usize) {
        let (cost, new) = (self.meter.stop(self.runner.work), &self.corpus.entries[entries..]);
        let finds = new.iter().filter(|entry| !entry.novelty.is_empty()).count();
        let was_fruitful = !new.is_empty();
        self.portfolio.record(strategy, cost + 1, finds);
        visit.into_iter().for_each(|visit| self.corpus.charge(visit, cost, was_fruitful));
    }

    fn fresh(&mut self, strategy: Strategy) -> Result<(), Hit> {
        (0..RUNS_PER_TURN).try_for_each(|_| {
            let ending = self.start_afresh(strategy);
            self.runner.begin(&self.tape);
            self.walk_and_end(&ending)
        })
    }

    /// Runs variations that share `parent`'s first events, from a snapshot if the model makes them.
    fn vary(&mut self, parent: &Parent, strategy: Strategy) -> Result<(), Hit> {
        let (plan, mut is_saved) = (self.plan(parent, strategy), false);
        let shared = plan.shared.map(|shared| shared - self.shunned.count(&parent.tape, shared));
        for run in 0..RUNS_PER_TURN {
            let ending = self.start_from(&parent.tape, plan);
            self.shunned.strip(&mut self.tape);
            if is_saved {
                self.runner.resume(&self.tape);
            } else {
                self.runner.begin(&self.tape);
            }
            if let (0, Some(shared)) = (run, shared) {
                self.runner.play(&self.tape, shared);
                is_saved = self.runner.is_live() && !without!("snapshots") && self.runner.save();
            }
            self.runner.play(&self.tape, self.tape.len());
            self.walk_and_end(&ending)?;
        }
        Ok(())
    }

    pub(super) fn plan(&mut self, parent: &Parent, strategy: Strategy) -> Plan {
        let (len, rng) = (parent.tape.len(), &mut self.generator.rng);
        let approach = Some(parent.approach.unwrap_or(len));
        let (change, shared) = match (strategy, rng.u8(..4)) {
            (Strategy::Roam, _) => (Change::Roam, approach),
            (Strategy::Respell, _) => (Change::Respell, None),
            (Strategy::Mutate, 0 | 1) => (Change::Mutate, None),
            (Strategy::Mutate, _) => (Change::Mutate, Some(rng.usize(..=len))),
            (Strategy::Branch, 0) => (Change::Branch, Some(len)),
            (Strategy::Branch, _) => (Change::Branch, approach),
            (_, 0 | 1) => (Change::Extend, approach),
            (_, 2) => (Change::Extend, Some(len.saturating_sub(rng.usize(..3)))),
            _ => (Change::Extend, Some(rng.usize(..=len))),
        };
        // Nothing that follows a stop is run.
        if parent.stops && shared == Some(len) {
            let change = if len == 1 || rng.bool() { Change::Amend } else { change };
            return Plan { shared: Some(len - 1), change };
        }
        Plan { shared, change }
    }

    pub(super) fn start_afresh(&mut self, strategy: Strategy) -> Ending {
        self.generator.restart(&mut self.tape);
        if strategy == Strategy::Roam {
            return Ending { lenders: [None, None], wanted: self.roam_length(), roams: true };
        }
        let wanted = self.length(7);
        let donor = self.donor().filter(|_| self.generator.one_in(4) && !without!("corpus"));
        Ending { lenders: [None, donor], wanted, roams: false }
    }

    pub(super) fn start_from(
        &mut self,
        parent: &Rc<Tape>,
        Plan { shared, change }: Plan,
    ) -> Ending {
        let donor = self.donor();
        let Self { generator, tape, .. } = self;
        tape.clone_from(parent);
        generator.shuffle();
        match change {
            Change::Mutate => generator.mutate(tape, donor.as_ref().unwrap_or(parent), shared),
            Change::Amend => generator.amend(tape, donor.as_ref().unwrap_or(parent)),
            Change::Respell => generator.respell(tape, donor.as_ref().unwrap_or(parent)),
            Change::Branch | Change::Extend | Change::Roam => {
                tape.truncate(shared.unwrap_or(0));
                generator.recall(tape);
            }
        }
        let lenders = [Some(Rc::clone(parent)), donor.filter(|_| generator.rng.u8(..8) < 5)];
        let (lenders, wanted) = match change {
            Change::Branch => ([None, None], generator.spread(2)),
            Change::Extend => (lenders, self.length(5)),
            Change::Respell => (lenders, 0),
            Change::Roam => ([None, None], self.roam_length()),
            _ if generator.rng.bool() => (lenders, 0),
            _ => (lenders, self.length(3)),
        };
        Ending { lenders, wanted, roams: matches!(change, Change::Roam) }
    }

    fn roam_length(&mut self) -> usize {
        self.generator.rng.usize(32..512)
    }

    fn donor(&mut self) -> Option<Rc<Tape>> {
        self.corpus.donor(&mut self.generator.rng).cloned()
    }

    /// A length for a walk: mostly up to `2^bits`, and some more once shallow bugs are unlikely.
    fn length(&mut self, bits: u32) -> usize {
        let bits = if self.generator.one_in(32) { MAX_GROWTH.ilog2() } else { bits };
        self.generator.spread(bits) + self.generator.rng.usize(..=(self.turns / 32).min(40))
    }

    /// Draws the ending on the live model, then ends the run.
    fn walk_and_end(&mut self, ending: &Ending) -> Result<(), Hit> {
        let Self { runner, generator, tape, shunned, .. } = self;
        if let Some(mut walk) = ending.walk(generator, runner.work) {
            let mut is_skipped = false;
            while runner.is_live() && walk.step(generator, tape, is_skipped) {
                let event = runner.applied();
                is_skipped = if shunned.has(tape, event) {
                    tape.truncate(event);
                    true
                } else {
                    runner.play(tape, event + 1);
                    runner.recorder.skipped
                };
            }
        }
        self.runner.end(&self.tape);
        self.conclude(None)
    }
}
