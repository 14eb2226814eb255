//! Draws the rest of a program, mostly from a small palette of events.
//!
//! A deep bug takes many events but few different ones. So a walk keeps coming back to events that
//! are known to go together: those of its parent, of a donor, and its own that took effect.

use super::Generator;
use super::mutate::{MAX_GROWTH, takes_copies};
use crate::program::Tape;
use crate::vocabulary::shape::Number;

const PALETTE: usize = 64;
/// After this many skips in a row, the swarm is drawn again.
const PATIENCE: usize = 8;

/// An event of a lender's program, or else of the one being drawn.
#[derive(Clone, Copy)]
struct Swatch {
    lender: Option<u8>,
    event: u16,
}

/// The last `period` events, going round.
struct Loop {
    period: usize,
    left: usize,
    counter: Option<&'static Number>,
}

#[derive(Clone, Copy, PartialEq)]
enum Drawn {
    Nothing,
    New,
    Reused,
    Looped,
}

pub(super) struct Walk<'a> {
    lenders: [Option<&'a Tape>; 2],
    palette: [Swatch; PALETTE],
    swatches: usize,
    /// The weight of a new event, where each swatch weighs 1.
    novelty: usize,
    /// The chance in 8 that a swatch is followed by the event that followed it before.
    fidelity: u8,
    following: Option<Swatch>,
    looping: Option<Loop>,
    last: Drawn,
    /// How many more events are to take effect, loops aside.
    wanted: usize,
    /// How many more may be drawn at all.
    allowance: usize,
    skips: usize,
}

impl<'a> Walk<'a> {
    pub fn new(
        generator: &mut Generator,
        lenders: [Option<&'a Tape>; 2],
        wanted: usize,
        allowance: usize,
    ) -> Self {
        let novelty = [2, 2, 4, 4, 8, 16, 32, 1024][generator.rng.usize(..8)];
        let mut walk = Self {
            lenders,
            palette: [Swatch { lender: None, event: 0 }; PALETTE],
            swatches: 0,
            novelty: if without!("palette") { 1 << 20 } else { novelty },
            fidelity: [0, 0, 4, 7][generator.rng.usize(..4)],
            following: None,
            looping: None,
            last: Drawn::Nothing,
            wanted,
            allowance,
            skips: 0,
        };
        for (lender, tape) in (0..).zip(lenders) {
            let Some(len) = tape.map(Tape::len).filter(|&len| len > 0) else { continue };
            if generator.one_in(4) {
                for _ in 0..generator.spread(3) {
                    walk.add(Some(lender), generator.rng.usize(..len));
                }
            } else {
                (len.saturating_sub(PALETTE / 3)..len).for_each(|i| walk.add(Some(lender), i));
            }
        }
        walk
    }

    /// Leaves the palette aside: some bugs need many different keys or ids.
    pub fn roaming(self, generator: &mut Generator) -> Self {
        generator.narrow();
        Self { novelty: 1 << 20, fidelity: 0, ..self }
    }

    fn add(&mut self, lender: Option<u8>, event: usize) {
        self.palette[self.swatches % PALETTE] = Swatch { lender, event: event as u16 };
        self.swatches += 1;
    }

    /// Appends an event to `tape`, unless the walk is over. `skipped` tells of the one before.
    #[inline]
    pub fn step(&mut self, generator: &mut Generator, tape: &mut Tape, skipped: bool) -> bool {
        let len = tape.len();
        match self.last {
            Drawn::Nothing => {}
            _ if skipped => {
                self.skips += 1;
                self.looping.take_if(|round| self.skips > round.period);
                if self.skips.is_multiple_of(PATIENCE) {
                    generator.shuffle();
                }
            }
            Drawn::Looped => self.skips = 0,
            last => {
                (self.wanted, self.skips) = (self.wanted - 1, 0);
                if last == Drawn::New {
                    self.add(None, len - 1);
                }
            }
        }
        if self.wanted == 0 || self.allowance == 0 || self.skips >= 4 * PATIENCE {
            return false;
        }
        self.allowance -= 1;
        if !takes_copies(tape) {
            (self.last, self.allowance) = (Drawn::New, self.allowance.min(16));
            return generator.event(tape, len);
        }
        if self.looping.is_none() && self.skips == 0 && (1..MAX_GROWTH).contains(&len) {
            self.looping = self.consider_a_loop(generator, tape, len);
        }
        match &mut self.looping {
            Some(round) => {
                let is_drawn = generator.repeat(tape, len - round.period, len, round.counter);
                round.left -= 1;
                self.looping.take_if(|round| round.left == 0);
                self.last = Drawn::Looped;
                is_drawn
            }
            None => self.draw(generator, tape, len),
        }
    }

    /// Loops fill queues and run counters up to their limits. A parent's ending makes a good one.
    fn consider_a_loop(&self, generator: &mut Generator, tape: &Tape, len: usize) -> Option<Loop> {
        let period = match (self.last, generator.rng.u8(..)) {
            _ if without!("loops") => return None,
            (Drawn::Nothing, ..40) => generator.rng.usize(1..=len.min(10)),
            (_, ..10) => generator.spread(3).min(len),
            _ => return None,
        };
        let left = if generator.one_in(32) {
            generator.spread(MAX_GROWTH.ilog2())
        } else {
            (period * (generator.spread(4) + 1)).min(96)
        };
        Some(Loop { period, left, counter: generator.counter(tape, len - period..len) })
    }

    #[inline]
    fn draw(&mut self, generator: &mut Generator, tape: &mut Tape, len: usize) -> bool {
        let lender_of = |swatch: Swatch| self.lenders[usize::from(swatch.lender?)];
        let next = self.following.map(|last| Swatch { event: last.event + 1, ..last });
        let next = next.filter(|&next| {
            generator.rng.u8(..8) < self.fidelity
                && usize::from(next.event) < lender_of(next).map_or(len, Tape::len)
        });
        self.following = next.or_else(|| {
            let palette = &self.palette[..self.swatches.min(PALETTE)];
            palette
                .get(generator.rng.usize(..palette.len() + self.novelty + self.skips / 4))
                .copied()
        });
        let Some(swatch) = self.following else {
            self.last = Drawn::New;
            return generator.event(tape, len);
        };
        let is_drawn = match lender_of(swatch) {
            Some(lender) => tape.insert_from(len, lender, swatch.event.into()),
            None => tape.repeat(swatch.event.into(), len),
        };
        self.last = Drawn::Reused;
        if is_drawn && generator.one_in(16) {
            generator.edit_within(tape, tape.event_site(len));
            self.last = Drawn::New;
        }
        is_drawn
    }
}
