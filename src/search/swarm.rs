//! Swarm testing: each program favours its own random few of the variants and values.
//!
//! An even mix keeps undoing its own work: closes cancel opens, reads drain what writes fill.

use fastrand::Rng;

use crate::vocabulary::shape::ShapeId;

pub(super) struct Swarm {
    /// For each shape, the round that its weights were drawn in, and their running totals.
    weights: Vec<(u32, Vec<u32>)>,
    round: u32,
    /// Whether this mix all but leaves out a quarter of the options, and is even otherwise.
    is_narrow: bool,
}

impl Swarm {
    pub fn new(shapes: usize) -> Self {
        Self { weights: vec![Default::default(); shapes], round: 1, is_narrow: false }
    }

    /// Starts a new mix. Weights are drawn only for the shapes that the program uses.
    pub fn shuffle(&mut self) {
        (self.round, self.is_narrow) = (self.round.wrapping_add(1), false);
    }

    /// Starts a mix for a long walk, which even a rare close or reset would keep from getting far.
    pub fn narrow(&mut self) {
        self.shuffle();
        self.is_narrow = true;
    }

    /// Chooses one of `count` options for `shape`, each with its declared `weight`.
    pub fn choose(
        &mut self,
        rng: &mut Rng,
        shape: ShapeId,
        count: usize,
        weight: impl Fn(usize) -> u32,
    ) -> usize {
        let (round, totals) = &mut self.weights[shape.0];
        if *round != self.round {
            *round = self.round;
            totals.clear();
            let favours = if self.is_narrow { [1, 128, 128, 128] } else { [1, 2, 2, 8] };
            let mut total = 0;
            totals.extend((0..count).map(|option| {
                let favour = if without!("swarm") { 1 } else { favours[rng.usize(..4)] };
                total += weight(option) * favour;
                total
            }));
        }
        let point = rng.u32(..totals[count - 1]);
        totals.partition_point(|&total| total <= point)
    }
}
