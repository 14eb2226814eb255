//! Tells whether a run reached anything new.
//!
//! Edges and features are counters. Each has a ceiling, the top of the highest bucket that any run
//! has reached, and a run is new if it passes one. That test is a plain comparison of two arrays.

use super::features::{Class, for_each_feature};
use crate::run::Signal;

const FEATURE_SLOTS: usize = 1 << 17;

/// A counter, and the count that made a run new.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    /// Features come first, then edges.
    slot: u32,
    count: u8,
}

/// What a run was the first to reach.
#[derive(Default)]
pub(super) struct Novelty {
    pub marks: Vec<Mark>,
    /// Whether any of it had never been reached, and was not only reached more often.
    pub is_first: bool,
    /// The last step at which a feature was new.
    pub step: Option<usize>,
}

pub(super) struct Feedback {
    ceilings: Vec<u8>,
    counts: Vec<u8>,
    /// The features of the last run: slot, step and class.
    touched: Vec<(u32, u32, Class)>,
    pub edges: usize,
    pub states: usize,
}

fn bucket_top(count: u8) -> u8 {
    if count <= 2 { count } else { u8::MAX >> count.leading_zeros() }
}

impl Feedback {
    pub fn new(edges: usize) -> Self {
        let (ceilings, counts) = (vec![0; FEATURE_SLOTS + edges], vec![0; FEATURE_SLOTS]);
        Self { ceilings, counts, touched: Vec::new(), edges: 0, states: 0 }
    }

    /// Counts the features of a run. `learn` must follow.
    pub fn measure(&mut self, signals: &[Signal]) {
        for_each_feature(signals, |feature| {
            let slot = feature.hash as usize % FEATURE_SLOTS;
            let count = &mut self.counts[slot];
            if *count == 0 {
                self.touched.push((slot as u32, feature.step, feature.class));
            }
            *count = if feature.class == Class::Transition {
                count.saturating_add(1)
            } else {
                1.max(*count)
            };
        });
    }

    /// Whether the measured run got as far as all of `marks`.
    pub fn reaches(&self, marks: &[Mark], edges: &[u8]) -> bool {
        marks.iter().all(|&Mark { slot, count }| {
            let slot = slot as usize;
            let reached = self.counts.get(slot).unwrap_or_else(|| &edges[slot - FEATURE_SLOTS]);
            bucket_top(*reached) >= count
        })
    }

    /// Raises the ceilings to the measured run, and clears its counters.
    pub fn learn(&mut self, edges: &mut [u8]) -> Option<Novelty> {
        let mut novelty = Novelty::default();
        let (feature_ceilings, edge_ceilings) = self.ceilings.split_at_mut(FEATURE_SLOTS);
        for (slot, step, class) in self.touched.drain(..) {
            let (count, ceiling) = (
                std::mem::take(&mut self.counts[slot as usize]),
                &mut feature_ceilings[slot as usize],
            );
            if count > *ceiling {
                if *ceiling == 0 {
                    self.states += usize::from(class == Class::State);
                    novelty.step = Some(step as usize);
                }
                novelty.raise(slot, count, ceiling);
            }
        }
        // Written without a branch, so that it compiles to vector instructions.
        let excess =
            edges.iter().zip(&*edge_ceilings).fold(0, |any, (n, top)| any | n.saturating_sub(*top));
        if excess != 0 {
            for (edge, (&count, ceiling)) in edges.iter().zip(edge_ceilings).enumerate() {
                if count > *ceiling {
                    self.edges += usize::from(*ceiling == 0);
                    novelty.raise((FEATURE_SLOTS + edge) as u32, count, ceiling);
                }
            }
        }
        edges.fill(0);
        (!novelty.marks.is_empty()).then_some(novelty)
    }
}

impl Novelty {
    fn raise(&mut self, slot: u32, count: u8, ceiling: &mut u8) {
        self.is_first |= *ceiling == 0;
        *ceiling = bucket_top(count);
        self.marks.push(Mark { slot, count });
    }
}
