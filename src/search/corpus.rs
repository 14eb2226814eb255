//! The programs worth returning to, and whose turn it is.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use fastrand::Rng;

use super::feedback::Novelty;
use crate::program::Tape;
use crate::run::Runner;

pub(super) struct Entry {
    pub parent: Parent,
    pub novelty: Novelty,
    pub focus: Focus,
}

/// How an entry stands to recently changed code.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Focus {
    Misses,
    Reaches,
    /// It was kept for an edge there.
    ReachedFirst,
}

/// A program to vary, and what its run showed of it.
#[derive(Clone)]
pub(crate) struct Parent {
    pub(super) tape: Rc<Tape>,
    /// How many of its events lead to its landmark.
    pub(super) approach: Option<usize>,
    /// Whether the model stopped at its last event.
    pub(super) stops: bool,
}

impl From<Tape> for Parent {
    fn from(tape: Tape) -> Self {
        Self { tape: tape.into(), approach: None, stops: false }
    }
}

impl Parent {
    /// The run of `tape` that `runner` has just ended, less the events that it skipped.
    pub(super) fn of_run(runner: &Runner, tape: &Tape, novelty: &Novelty) -> Self {
        let effective = runner.effective_events();
        let step = novelty.step_in(&runner.recorder.signals);
        let approach = step.map(|step| effective.partition_point(|&event| event < step));
        let stops = runner.recorder.progress.stopped && !effective.is_empty() && !without!("stops");
        Self { tape: Rc::new(tape.only(&effective)), approach, stops }
    }
}

/// An entry that has left the queue for one turn.
#[derive(Clone, Copy)]
pub(super) struct Visit {
    pub id: usize,
    charged: u64,
    is_for_focus: bool,
}

#[derive(Default)]
pub(super) struct Corpus {
    pub entries: Vec<Entry>,
    /// Each entry after the work that it has been charged. Among equals the newest goes first.
    queue: BinaryHeap<(Reverse<u64>, usize)>,
    /// The same for those in focus, which get every other turn on top.
    in_focus: BinaryHeap<(Reverse<u64>, usize)>,
    is_turn_of_focus: bool,
    /// Entries that reached an edge or a feature first.
    novel: Vec<usize>,
    /// Those that have not been trimmed or had their comparisons solved, by whether it was an edge.
    unstudied: BinaryHeap<(bool, usize)>,
}

impl Corpus {
    /// An entry that only repeats known edges waits as if it had had this much work.
    const REPETITION_HANDICAP: u64 = 2000;
    /// It also pays this many times over for its work.
    const REPETITION_RATE: u64 = 16;

    pub fn add(&mut self, entry: Entry) {
        let (id, novelty) = (self.entries.len(), &entry.novelty);
        if novelty.is_empty() {
            self.queue.push((Reverse(Self::REPETITION_HANDICAP), id));
        } else {
            self.queue.push((Reverse(0), id));
            self.novel.push(id);
            self.unstudied.push((novelty.has_edges(), id));
        }
        match entry.focus {
            Focus::Misses => {}
            Focus::Reaches => self.in_focus.push((Reverse(Self::REPETITION_HANDICAP), id)),
            Focus::ReachedFirst => self.in_focus.push((Reverse(0), id)),
        }
        self.entries.push(entry);
    }

    pub fn has_unstudied(&self) -> bool {
        !self.unstudied.is_empty()
    }

    pub fn next_unstudied(&mut self) -> Option<usize> {
        self.unstudied.pop().map(|(_, id)| id)
    }

    /// An entry to take events from. Later ones come more often, since what they reach is rarer.
    pub fn donor(&self, rng: &mut Rng) -> Option<&Rc<Tape>> {
        if self.novel.is_empty() || rng.u8(..4) == 0 {
            return rng.choice(&self.entries).map(|entry| &entry.parent.tape);
        }
        let latest = rng.usize(..self.novel.len()).max(rng.usize(..self.novel.len()));
        Some(&self.entries[self.novel[latest]].parent.tape)
    }

    /// Takes the entry that has had the least work, until it is given back by `charge`.
    pub fn next(&mut self) -> Option<Visit> {
        self.is_turn_of_focus ^= true;
        let is_for_focus = self.is_turn_of_focus && !self.in_focus.is_empty();
        let queue = if is_for_focus { &mut self.in_focus } else { &mut self.queue };
        queue.pop().map(|(Reverse(charged), id)| Visit { id, charged, is_for_focus })
    }

    /// An entry that led somewhere gets half of its charges back.
    pub fn charge(&mut self, visit: Visit, work: u64, was_fruitful: bool) {
        let Entry { novelty, focus, .. } = &self.entries[visit.id];
        let (queue, repeats) = if visit.is_for_focus {
            (&mut self.in_focus, *focus != Focus::ReachedFirst)
        } else {
            (&mut self.queue, novelty.is_empty())
        };
        let rate = if repeats { Self::REPETITION_RATE } else { 1 };
        queue.push((Reverse((visit.charged + rate * work) >> u32::from(was_fruitful)), visit.id));
    }
}
