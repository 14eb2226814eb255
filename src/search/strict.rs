//! Keeps the events that turn rules off out of half of the programs.
//!
//! After junk or a reset, a subject may do almost anything. A long program all but always holds
//! such an event, and then few rules are left to judge it.

use super::Search;
use crate::program::Tape;
use crate::vocabulary::KindId;

/// The kinds of event that this turn's programs do without.
#[derive(Default)]
pub(super) struct Shunned(Vec<KindId>);

impl Shunned {
    pub fn has(&self, tape: &Tape, event: usize) -> bool {
        !self.0.is_empty() && self.0.contains(&tape.kind(event))
    }

    /// How many of the first `events` are shunned.
    pub fn count(&self, tape: &Tape, events: usize) -> usize {
        (0..events).filter(|&event| self.has(tape, event)).count()
    }

    pub fn strip(&self, tape: &mut Tape) {
        if self.count(tape, tape.len()) > 0 {
            *tape = tape.only(&Vec::from_iter((0..tape.len()).filter(|&it| !self.has(tape, it))));
        }
    }
}

impl Search {
    /// Decides whether the next turn shuns the kinds that waive rules.
    pub(super) fn choose_strictness(&mut self) {
        let (Shunned(kinds), waivers) = (&mut self.shunned, &self.runner.recorder.waivers);
        kinds.clear();
        kinds.extend(waivers.habitual());
        // Without most of its kinds, a program would reach little.
        let is_minority = 2 * kinds.len() <= self.tape.vocabulary.kinds.all.len();
        if !kinds.is_empty()
            && (!is_minority || without!("strictness") || self.generator.rng.bool())
        {
            kinds.clear();
        }
    }
}
