//! The programs worth returning to, and whose turn it is.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use fastrand::Rng;

use super::feedback::Novelty;
use crate::program::Tape;

pub(super) struct Entry {
    pub tape: Rc<Tape>,
    pub novelty: Novelty,
}

#[derive(Default)]
pub(super) struct Corpus {
    pub entries: Vec<Entry>,
    /// Each entry after the work that it has been charged. Among equals the newest goes first.
    queue: BinaryHeap<(Reverse<u64>, usize)>,
    /// Entries that have not been trimmed or had their comparisons solved.
    pub unstudied: Vec<usize>,
}

impl Corpus {
    pub fn add(&mut self, tape: Tape, novelty: Novelty) -> usize {
        let id = self.entries.len();
        self.entries.push(Entry { tape: Rc::new(tape), novelty });
        self.queue.push((Reverse(0), id));
        self.unstudied.push(id);
        id
    }

    pub fn any(&self, rng: &mut Rng) -> usize {
        rng.usize(..self.entries.len())
    }

    /// Takes the entry that has had the least work, until it is given back by `charge`.
    pub fn next(&mut self) -> Option<(usize, u64)> {
        self.queue.pop().map(|(Reverse(charged), id)| (id, charged))
    }

    /// An entry that only repeated something known pays more, and one that led somewhere pays less.
    pub fn charge(&mut self, (id, charged): (usize, u64), work: u64, was_fruitful: bool) {
        let rate = if self.entries[id].novelty.is_first { 1 } else { 4 };
        let charged = (charged + rate * work) >> u32::from(was_fruitful);
        self.queue.push((Reverse(charged), id));
    }
}
