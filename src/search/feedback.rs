//! Tells whether a run reached anything new.
//!
//! Each edge has a ceiling, the top of the highest bucket that its count has reached, and a run is
//! new if it passes one. That test is a plain comparison of two arrays. Features are only seen or
//! unseen: counting their repeats fills the corpus with programs that differ in nothing else.

use super::features::{Class, for_each_feature};
use crate::run::Signal;

const FEATURE_SLOTS: usize = 1 << 17;
/// A run takes few of a large program's edges, so counters are passed over this many at a time.
const BLOCK: usize = 512;

/// What a run was the first to reach.
#[derive(Default)]
pub(super) struct Novelty {
    pub edges: Vec<usize>,
    pub features: Vec<usize>,
    /// The last new state or level, or else the last new transition: the place to go on from.
    landmark: Option<usize>,
}

impl Novelty {
    pub fn has_edges(&self) -> bool {
        !self.edges.is_empty()
    }

    /// The step at which a run first reached the landmark.
    pub fn step_in(&self, signals: &[Signal]) -> Option<usize> {
        let (landmark, mut step) = (self.landmark?, None);
        for_each_feature(signals, |feature| {
            if feature.hash as usize % FEATURE_SLOTS == landmark {
                step.get_or_insert(feature.step as usize);
            }
        });
        step
    }

    /// Whether the run only took known edges more often.
    pub fn is_empty(&self) -> bool {
        self.edges.is_empty() && self.features.is_empty()
    }
}

pub(super) struct Feedback {
    ceilings: Vec<u8>,
    /// Where the blocks start in which the last run took an edge.
    taken: Vec<usize>,
    /// For each feature, the last run that reached it, or 0.
    last_seen: Vec<u32>,
    pub run: u32,
    /// How many more runs may be kept for a transition alone. Transitions grow as the square of
    /// the states, so each one past the first few hundred must be earned by a new state or level.
    transition_allowance: usize,
    pub edges: usize,
    pub states: usize,
}

fn bucket_top(count: u8) -> u8 {
    if count <= 2 { count } else { u8::MAX >> count.leading_zeros() }
}

impl Feedback {
    pub fn new(edges: usize) -> Self {
        Self {
            ceilings: vec![0; edges],
            taken: Vec::new(),
            last_seen: vec![0; FEATURE_SLOTS],
            run: 0,
            transition_allowance: 512,
            edges: 0,
            states: 0,
        }
    }

    /// Takes in a run, and returns what was new if it is worth keeping.
    pub fn learn(&mut self, signals: &[Signal], edges: &[u8]) -> Option<Novelty> {
        let (mut novelty, mut only_transitions) = (Novelty::default(), true);
        self.run = self.run.checked_add(1).unwrap_or(1);
        for_each_feature(signals, |feature| {
            let slot = feature.hash as usize % FEATURE_SLOTS;
            if std::mem::replace(&mut self.last_seen[slot], self.run) == 0 {
                self.states += usize::from(feature.class == Class::State);
                only_transitions &= feature.class == Class::Transition;
                novelty.features.push(slot);
                if only_transitions || feature.class != Class::Transition {
                    novelty.landmark = Some(slot);
                }
            }
        });
        if !self.raise_ceilings(edges, &mut novelty.edges) {
            if novelty.is_empty() || only_transitions && self.transition_allowance == 0 {
                return None;
            }
            self.transition_allowance = self
                .transition_allowance
                .saturating_add_signed(if only_transitions { -1 } else { 1 });
        }
        self.edges += novelty.edges.len();
        Some(novelty)
    }

    /// Returns whether any count passed its ceiling, and lists the edges that were never taken before.
    fn raise_ceilings(&mut self, edges: &[u8], new: &mut Vec<usize>) -> bool {
        self.taken.clear();
        let mut is_raised = false;
        let blocks = edges.chunks(BLOCK).zip(self.ceilings.chunks_mut(BLOCK));
        for (start, (counts, ceilings)) in (0..).step_by(BLOCK).zip(blocks) {
            // Both folds are written without a branch, so that they compile to vector instructions.
            if counts.iter().fold(0, |any, count| any | count) == 0 {
                continue;
            }
            self.taken.push(start);
            if counts.iter().zip(&*ceilings).fold(0, |any, (n, top)| any | n.saturating_sub(*top))
                == 0
            {
                continue;
            }
            is_raised = true;
            for (edge, (&count, ceiling)) in (start..).zip(counts.iter().zip(ceilings)) {
                if count > *ceiling && std::mem::replace(ceiling, bucket_top(count)) == 0 {
                    new.push(edge);
                }
            }
        }
        is_raised
    }

    /// Zeroes the counts of the run last learnt from.
    pub fn clear(&self, edges: &mut [u8]) {
        for &start in &self.taken {
            let end = edges.len().min(start + BLOCK);
            edges[start..end].fill(0);
        }
    }

    /// Whether the run last learnt from reached all of `novelty` too.
    pub fn reached(&self, novelty: &Novelty, edges: &[u8]) -> bool {
        novelty.edges.iter().all(|&edge| edges[edge] > 0)
            && novelty.features.iter().all(|&slot| self.last_seen[slot] == self.run)
    }
}
