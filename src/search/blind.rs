//! The search for a host that runs each program itself, so that none is drawn on a live model.

use super::portfolio::Strategy;
use super::study::Trim;
use super::{Hit, Search, Visit};
use crate::program::Tape;

/// Why the program that the host is about to run was proposed.
pub(super) struct Proposal {
    strategy: Strategy,
    visit: Option<Visit>,
    /// The entry that it is a shorter form of.
    trims: Option<usize>,
}

/// What is carried from one proposal to the next.
#[derive(Default)]
pub(super) struct Blind {
    proposal: Option<Proposal>,
    trim: Option<Trim>,
}

impl Search {
    /// The program that the search would run next.
    pub fn propose(&mut self) -> Tape {
        self.withdraw(self.corpus_len());
        self.meter.start(self.runner.work);
        let strategy = self.next_strategy();
        let trims = if strategy == Strategy::Study { self.propose_trim() } else { None };
        let visit = (trims.is_none() && !self.starts_afresh(strategy)).then(|| self.corpus.next());
        let visit = visit.flatten();
        if trims.is_none() {
            let ending = match visit.map(|visit| &self.corpus.entries[visit.id]) {
                Some(entry) => {
                    let parent = entry.parent.clone();
                    let plan = self.plan(&parent, strategy);
                    self.start_from(&parent.tape, plan)
                }
                None => self.start_afresh(strategy),
            };
            if let Some(mut walk) = ending.walk(&mut self.generator, self.runner.work) {
                while walk.step(&mut self.generator, &mut self.tape, false) {}
            }
            self.shunned.strip(&mut self.tape);
        }
        self.blind.proposal = Some(Proposal { strategy, visit, trims });
        self.tape.clone()
    }

    /// Runs a program for the host, and returns whether the search has kept it.
    pub fn run_for_host(&mut self, tape: &Tape) -> Result<bool, Hit> {
        let entries = self.corpus_len();
        // The host may have cut the proposal short, or put a program of its own in its place.
        let trims = self.blind.proposal.as_ref().and_then(|proposal| proposal.trims);
        let trims = trims.filter(|_| *tape == self.tape);
        self.tape.clone_from(tape);
        self.runner.run(tape);
        let outcome = self.conclude(trims);
        self.withdraw(entries);
        outcome.map(|()| self.corpus_len() > entries)
    }

    fn withdraw(&mut self, entries: usize) {
        if let Some(Proposal { strategy, visit, .. }) = self.blind.proposal.take() {
            self.settle(strategy, visit, entries);
        }
    }

    fn propose_trim(&mut self) -> Option<usize> {
        let mut trim =
            self.blind.trim.take().or_else(|| self.corpus.next_unstudied().map(Trim::new))?;
        let id = trim.id;
        if !trim.next(&self.corpus.entries[id].parent.tape, &mut self.tape) {
            return None;
        }
        self.blind.trim = Some(trim);
        Some(id)
    }
}
