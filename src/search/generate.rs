//! Draws values and events.

use fastrand::Rng;

use super::swarm::Swarm;
use super::walk::Walk;
use crate::limits::MAX_NESTING;
use crate::program::{Site, Tape};
use crate::vocabulary::Vocabulary;
use crate::vocabulary::shape::{Fields, Notation, Number, Shape, ShapeId};

pub(crate) struct Generator {
    pub rng: Rng,
    swarm: Swarm,
    /// Numbers that this program has used, so that ids meet again and lengths land on limits.
    recent: [u128; 8],
    remembered: usize,
    /// Constants that the code under test compares against.
    pub(super) constants: Vec<u128>,
    pub(super) tokens: Vec<Vec<u8>>,
    /// The user's tokens, for every blob.
    pub dictionary: Vec<Vec<u8>>,
    pub(super) sites: Vec<Site>,
    pub(super) bytes: Vec<u8>,
}

impl Generator {
    /// Numbers with at most this many values are swarmed like variants.
    const FEW_VALUES: u128 = 16;

    pub fn new(vocabulary: &Vocabulary, seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            swarm: Swarm::new(vocabulary.shapes.all.len()),
            recent: [0; 8],
            remembered: 0,
            constants: Vec::new(),
            tokens: Vec::new(),
            dictionary: Vec::new(),
            sites: Vec::new(),
            bytes: Vec::new(),
        }
    }

    pub fn one_in(&mut self, n: usize) -> bool {
        self.rng.usize(..n) == 0
    }

    /// A number from 1 to `2^bits`, about as likely to be in any one octave.
    pub fn spread(&mut self, bits: u32) -> usize {
        let octave = self.rng.u32(..=bits);
        self.rng.usize(1..=1 << octave)
    }

    pub fn shuffle(&mut self) {
        self.swarm.shuffle();
    }

    pub(super) fn narrow(&mut self) {
        self.swarm.narrow();
    }

    /// Makes `tape` a program with no events yet, and a new seed and configuration.
    pub fn restart(&mut self, tape: &mut Tape) {
        self.shuffle();
        self.remembered = 0;
        tape.clear();
        tape.set_seed(self.rng.u64(..));
        self.value(tape, tape.config_site());
    }

    /// A whole program, for hosts that cannot draw on a live model.
    pub fn program(&mut self, tape: &mut Tape) {
        self.restart(tape);
        self.append(tape, [None, None]);
    }

    /// Appends a generous number of events, since without the live model many will be skipped.
    pub(super) fn append(&mut self, tape: &mut Tape, lenders: [Option<&Tape>; 2]) {
        let wanted = self.spread(7) + self.spread(5);
        let mut walk = Walk::new(self, lenders, wanted, 256);
        while walk.step(self, tape, false) {}
    }

    /// Takes up the numbers of `tape`'s configuration and of some events, before editing it.
    pub fn recall(&mut self, tape: &Tape) {
        self.remembered = 0;
        let mut sites = std::mem::take(&mut self.sites);
        sites.clear();
        for _ in 0..tape.len().min(4) {
            tape.sites(tape.event_site(self.rng.usize(..tape.len())), &mut sites);
        }
        tape.sites(tape.config_site(), &mut sites);
        for &site in &sites {
            if let Shape::Number(number) = tape.shape(site)
                && !number.is_table()
            {
                self.remember(number.value(tape.number(site.at, number.width)));
            }
        }
        self.sites = sites;
    }

    /// Inserts a new event before `event`. Returns false if the program is full.
    pub fn event(&mut self, tape: &mut Tape, event: usize) -> bool {
        tape.insert(event).inspect(|_| self.value(tape, tape.event_site(event))).is_some()
    }

    pub fn value(&mut self, tape: &mut Tape, site: Site) {
        match tape.shape(site) {
            Shape::Number(number) => {
                let distance = self.number(site.shape, number);
                tape.set_number(site.at, number.width, distance);
            }
            Shape::Blob(blob) => self.blob(tape, site, blob),
            Shape::List(list) => {
                // Lists thin out with depth, so that a recursive type stays finite.
                let is_empty = site.depth >= MAX_NESTING || !self.one_in(site.depth / 2 + 1);
                let bits = if site.depth == 0 && self.one_in(8) { 6 } else { 2 };
                let len =
                    if is_empty { 0 } else { self.spread(bits) - usize::from(self.one_in(4)) };
                let len = len.min(list.max_len).min(tape.room() / list.stride);
                tape.reserve_items(site.at, len, list.stride);
                (0..len).for_each(|index| self.value(tape, site.item(tape, list, index)));
            }
            Shape::Struct(fields) => self.fields(tape, site, fields, 0),
            Shape::Enum(choice) => {
                let weight = |tag: usize| choice.variants[tag].weight;
                let tag =
                    self.swarm.choose(&mut self.rng, site.shape, choice.variants.len(), weight);
                tape.set_tag(site.at, tag);
                self.fields(tape, site, &choice.variants[tag].fields, 1);
            }
        }
    }

    fn fields(&mut self, tape: &mut Tape, site: Site, fields: &Fields, start: usize) {
        for (offset, field) in &fields.all {
            self.value(tape, site.field(field.shape, start + offset));
        }
    }

    pub(super) fn number(&mut self, shape: ShapeId, number: &Number) -> u128 {
        if number.is_table() {
            return self.swarm.choose(&mut self.rng, shape, number.span as usize + 1, |_| 1)
                as u128;
        }
        if let Notation::Float = number.notation {
            return self.float(number);
        }
        let reused = self.one_in(4).then(|| self.recent_number()).flatten();
        let distance = match reused.and_then(|value| number.distance(value)) {
            Some(distance) => distance,
            None if number.span < Self::FEW_VALUES => {
                let weight = |distance: usize| {
                    1 + u32::from((distance as u128).abs_diff(number.simplest) < 2)
                };
                self.swarm.choose(&mut self.rng, shape, number.span as usize + 1, weight) as u128
            }
            None => self.wide_number(shape, number),
        };
        self.remember(number.value(distance));
        distance
    }

    /// The swarm chooses among ways to draw it, so that some programs use only tiny numbers.
    fn wide_number(&mut self, shape: ShapeId, number: &Number) -> u128 {
        // All of a range that the user chose is of interest, but little of a whole type is.
        let is_whole_type = number.span.count_ones() as usize == 8 * number.width;
        let ways = if is_whole_type { [4, 4, 3, 2, 1, 1, 1] } else { [2, 2, 2, 5, 3, 1, 1] };
        let bits = 128 - number.span.leading_zeros();
        let way = self.swarm.choose(&mut self.rng, shape, ways.len(), |way| ways[way]);
        let rng = &mut self.rng;
        let magnitude = match way {
            0 => rng.u32(..3).into(),
            1 => rng.u32(..16).into(),
            2 => rng.u128(..) >> (127 - rng.u32(..bits)),
            3 => return rng.u128(..=number.span),
            4 => return [number.span, number.span, number.span - 1, 0][rng.usize(..4)],
            5 => (1_u128 << rng.u32(..bits)) + rng.u128(..3) - 1,
            _ => match rng.choice(&self.constants).and_then(|&value| number.distance(value)) {
                Some(distance) => return distance,
                None => rng.u32(..64).into(),
            },
        };
        if number.simplest > 0 && rng.bool() {
            number.simplest.saturating_sub(magnitude)
        } else {
            number.wrap(number.simplest.wrapping_add(magnitude))
        }
    }

    fn float(&mut self, number: &Number) -> u128 {
        const EDGES: [f64; 8] = [0.0, 0.5, 1.0, 1e-40, 3e38, f64::MAX, f64::INFINITY, f64::NAN];
        let size = match self.rng.u8(..4) {
            0 => EDGES[self.rng.usize(..EDGES.len())],
            1 => self.spread(16) as f64,
            2 => self.rng.f64() * self.spread(10) as f64,
            _ => return self.rng.u128(..=number.span),
        };
        number.float(if self.one_in(4) { -size } else { size })
    }

    fn remember(&mut self, value: u128) {
        self.recent[self.remembered % self.recent.len()] = value;
        self.remembered += 1;
    }

    /// A number used earlier, or one of its neighbours.
    pub(super) fn recent_number(&mut self) -> Option<u128> {
        let value = *self.rng.choice(&self.recent[..self.remembered.min(self.recent.len())])?;
        Some(value.wrapping_add_signed([0, 0, 0, 0, 1, -1][self.rng.usize(..6)]))
    }

    /// Chooses among ways to draw a blob, as part of the swarm.
    pub(super) fn way(&mut self, shape: ShapeId, weights: &[u32]) -> usize {
        self.swarm.choose(&mut self.rng, shape, weights.len(), |way| weights[way])
    }
}
