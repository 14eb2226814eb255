//! Makes a failing program as small as it can be.
//!
//! The shrinker proposes candidates and is told which still fail, so that a caller can run them in
//! this process, in another, or under proptest. It goes round its passes until none gains
//! anything, so it ends where no single event can be removed.

use std::ops::Range;

use crate::defects::Defects;
use crate::program::{Site, Tape};
use crate::run::Runner;
use crate::vocabulary::shape::{Content, Number, Shape};
use crate::{Model, Program, ProgramFor};

/// The smallest program found that fails at the same check or panic, or `None` if `program` passes.
///
/// No single event can be removed from it. It steps over no known defect.
pub fn shrink<M: Model>(program: &ProgramFor<M>) -> Option<ProgramFor<M>> {
    let mut runner = Runner::boxed::<M>();
    runner.run(&program.tape);
    let hit = runner.violations().first()?.clone();
    Some(Program::from_tape(&Defects::default().shrink(&mut runner, &program.tape, &hit)))
}

#[derive(Clone, Copy, PartialEq)]
enum Pass {
    /// Removes runs of this many events.
    Remove(usize),
    /// Removes a few events in a row from any position, such as one lap of a loop.
    RemoveLap,
    /// Joins nearby events of one kind.
    Merge,
    /// Removes two events that only go together, such as an open and its close.
    RemovePair,
    ZeroSeed,
    Simplify,
    /// Removes an event or its data, and lowers a number that counted it: a limit, a length, a `Pick`.
    RemoveAndLower,
}

/// What a pass offers for one attempt at one position.
enum Offer {
    Try(Tape),
    NextAttempt,
    NextPosition,
    NextPass,
}

pub(crate) struct Shrinker {
    pub best: Tape,
    sites: Vec<Site>,
    pub candidate: Tape,
    pass: Pass,
    position: usize,
    attempt: usize,
    gained: bool,
}

impl Shrinker {
    /// Two edits at once are quadratic, so only short programs get them.
    const MAX_EVENTS_FOR_PAIRS: usize = 32;

    const MAX_EVENTS_FOR_LAPS: usize = 256;
    const LONGEST_LAP: usize = 10;

    const MAX_SITES_TO_LOWER: usize = 96;

    pub fn new(tape: &Tape) -> Self {
        let best = tape.compacted();
        let (pass, sites, candidate) = (Self::first_pass(&best), best.all_sites(), best.clone());
        Self { best, sites, candidate, pass, position: 0, attempt: 0, gained: false }
    }

    /// Leaves out the events after a failure at `step`.
    pub fn up_to(tape: &Tape, step: usize) -> Self {
        let mut start = tape.clone();
        start.truncate(step);
        Self::new(&start)
    }

    fn first_pass(tape: &Tape) -> Pass {
        Pass::Remove(tape.len().div_ceil(2).max(1))
    }

    /// The next candidate, or `None` once `best` is as small as it gets.
    pub fn propose(&mut self) -> Option<&Tape> {
        loop {
            let offer = self.offer();
            self.attempt += 1;
            match offer {
                Offer::Try(candidate) => {
                    self.candidate = candidate;
                    return Some(&self.candidate);
                }
                Offer::NextAttempt => {}
                Offer::NextPosition => (self.position, self.attempt) = (self.position + 1, 0),
                Offer::NextPass => {
                    self.pass = match self.pass {
                        Pass::Remove(1) => Pass::RemoveLap,
                        Pass::Remove(run) => Pass::Remove(run.div_ceil(2)),
                        Pass::RemoveLap => Pass::Merge,
                        Pass::Merge => Pass::RemovePair,
                        Pass::RemovePair => Pass::ZeroSeed,
                        Pass::ZeroSeed => Pass::Simplify,
                        Pass::Simplify | Pass::RemoveAndLower if self.gained => {
                            self.gained = false;
                            Self::first_pass(&self.best)
                        }
                        Pass::Simplify => Pass::RemoveAndLower,
                        Pass::RemoveAndLower => return None,
                    };
                    (self.position, self.attempt) = (0, 0);
                }
            }
        }
    }

    /// Takes the last candidate, which failed at `step`.
    pub fn accept(&mut self, step: usize) {
        self.candidate.truncate(step);
        self.best = self.candidate.compacted();
        self.sites = self.best.all_sites();
        (self.attempt, self.gained) = (0, true);
    }

    fn edited(&self, edit: impl FnOnce(&mut Tape)) -> Offer {
        let mut tape = self.best.clone();
        edit(&mut tape);
        Offer::Try(tape)
    }

    fn offer(&self) -> Offer {
        let (len, position, attempt) = (self.best.len(), self.position, self.attempt);
        match self.pass {
            // From the end, since later events depend on earlier ones.
            Pass::Remove(run) if position * run < len => match (attempt, len - position * run) {
                (0, end) => self.edited(|tape| tape.remove(end.saturating_sub(run)..end)),
                _ => Offer::NextPosition,
            },
            Pass::RemoveLap if position < len && len <= Self::MAX_EVENTS_FOR_LAPS => {
                match position + 2 + attempt {
                    end if end <= len.min(position + Self::LONGEST_LAP) => {
                        self.edited(|tape| tape.remove(position..end))
                    }
                    _ => Offer::NextPosition,
                }
            }
            Pass::Merge if position + 1 < len => self.merge(position, attempt),
            Pass::RemovePair if position < len && len <= Self::MAX_EVENTS_FOR_PAIRS => {
                match position + 1 + attempt {
                    second if second < len => self.edited(|tape| {
                        tape.remove(second..second + 1);
                        tape.remove(position..position + 1);
                    }),
                    _ => Offer::NextPosition,
                }
            }
            Pass::ZeroSeed if attempt == 0 && self.best.seed() != 0 => {
                self.edited(|t| t.set_seed(0))
            }
            Pass::Simplify if position < self.sites.len() => {
                self.simplify(self.sites[position], attempt)
            }
            Pass::RemoveAndLower
                if position < len + self.sites.len()
                    && self.sites.len() <= Self::MAX_SITES_TO_LOWER =>
            {
                self.remove_and_lower(position, attempt)
            }
            _ => Offer::NextPass,
        }
    }

    /// Each number is lowered by 1 along with the later ones of its type, then alone by more and more.
    fn remove_and_lower(&self, position: usize, attempt: usize) -> Offer {
        const MAX_DROP: usize = 16;
        // Past the events, positions stand for emptying one blob or list.
        let emptied = position.checked_sub(self.best.len()).map(|index| self.sites[index]);
        let holds_data = |site: Site| {
            matches!(self.best.shape(site), Shape::Blob(_) | Shape::List(_))
                && self.best.handle(site.at).len > 0
        };
        let (Some(sites @ [first, ..]), true) =
            (self.sites.get(attempt / (MAX_DROP + 1)..), emptied.is_none_or(holds_data))
        else {
            return Offer::NextPosition;
        };
        let Shape::Number(number) = self.best.shape(*first) else { return Offer::NextAttempt };
        let (by, count) = match attempt % (MAX_DROP + 1) {
            0 => (1, sites.len()),
            by => (by as u128, 1),
        };
        let value = |site: &Site| self.best.number(site.at, number.width);
        let can_lower =
            |site: &&Site| site.shape == first.shape && value(site).abs_diff(number.simplest) >= by;
        if number.is_table() || !can_lower(&first) {
            return Offer::NextAttempt;
        }
        self.edited(|tape| {
            for site in sites.iter().filter(can_lower).take(count) {
                let old = value(site);
                tape.set_number(
                    site.at,
                    number.width,
                    if old > number.simplest { old - by } else { old + by },
                );
            }
            match emptied {
                Some(site) => tape.simplify(site),
                None => tape.remove(position..position + 1),
            }
        })
    }

    /// Joins one operand of `event` with that of the next event of its kind, and removes either.
    fn merge(&self, event: usize, attempt: usize) -> Offer {
        const MAX_DISTANCE: usize = 8;
        let best = &self.best;
        let mut later = (event + 1..best.len()).take(MAX_DISTANCE);
        let Some(other) = later.find(|&other| best.kind(other) == best.kind(event)) else {
            return Offer::NextPosition;
        };
        let [first, second] = [event, other].map(|event| {
            let mut sites = Vec::new();
            best.sites(best.event_site(event), &mut sites);
            sites.get(attempt / 2).copied()
        });
        let (Some(first), Some(second)) = (first, second) else { return Offer::NextPosition };
        if first.shape != second.shape {
            return Offer::NextPosition;
        }
        let (kept, removed) =
            if attempt.is_multiple_of(2) { (first.at, other) } else { (second.at, event) };
        let mut tape = best.clone();
        match best.shape(first) {
            Shape::Blob(blob) => {
                tape.set_blob(kept, blob, &[best.bytes(first.at), best.bytes(second.at)].concat())
            }
            Shape::Number(number) if !number.is_table() => {
                let [a, b] =
                    [first, second].map(|site| number.value(best.number(site.at, number.width)));
                tape.set_number(
                    kept,
                    number.width,
                    number.distance(a.wrapping_add(b)).unwrap_or(number.span),
                );
            }
            _ => return Offer::NextAttempt,
        }
        tape.remove(removed..removed + 1);
        Offer::Try(tape)
    }

    fn simplify(&self, site: Site, attempt: usize) -> Offer {
        let Site { at, .. } = site;
        match self.best.shape(site) {
            Shape::Number(number) => {
                match smaller(number, self.best.number(at, number.width), attempt) {
                    Some(distance) => {
                        self.edited(|tape| tape.set_number(at, number.width, distance))
                    }
                    None => Offer::NextPosition,
                }
            }
            Shape::Enum(choice) if attempt < self.best.tag(at) => self
                .edited(|tape| tape.set_variant(site, attempt, &choice.variants[attempt].fields)),
            Shape::List(list) => match pieces(self.best.handle(at).len).nth(attempt) {
                Some(items) => self.edited(|tape| tape.remove_items(at, list.stride, items)),
                None => Offer::NextPosition,
            },
            Shape::Blob(blob) => {
                let bytes = self.best.bytes(at);
                let removals = pieces(bytes.len()).map(|piece| (piece, true));
                let fills = pieces(bytes.len()).map(|piece| (piece, false));
                let Some((piece, remove)) = removals.chain(fills).nth(attempt) else {
                    return Offer::NextPosition;
                };
                let filler = if matches!(blob.content, Content::Entropy(_)) { 0 } else { b'a' };
                if !remove && bytes[piece.clone()].iter().all(|&byte| byte == filler) {
                    return Offer::NextAttempt;
                }
                self.edited(|tape| {
                    if remove {
                        tape.remove_items(at, 1, piece);
                    } else {
                        let start = tape.handle(at).start;
                        tape.pool[start..][piece].fill(filler);
                    }
                    tape.repair(at, blob);
                })
            }
            _ => Offer::NextPosition,
        }
    }
}

/// The values between the simplest and `current` to try, boldest first.
fn smaller(number: &Number, current: u128, attempt: usize) -> Option<u128> {
    /// The first few values are each tried, since a failure need not be monotonic in them.
    const TRIED_IN_TURN: u128 = 8;
    let gap = current.abs_diff(number.simplest);
    let attempt = attempt as u128;
    let closer = if attempt < TRIED_IN_TURN || number.is_table() {
        (attempt < gap).then_some(attempt)?
    } else {
        gap - gap.checked_shr((attempt - TRIED_IN_TURN + 1) as u32).filter(|&step| step > 0)?
    };
    Some(if current > number.simplest {
        number.simplest + closer
    } else {
        number.simplest - closer
    })
}

/// The whole of `0..len`, then its halves, and so on down to single items or 128 pieces.
/// Single items at the end come last, so that a length can shrink to exactly a limit.
fn pieces(len: usize) -> impl Iterator<Item = Range<usize>> {
    let sizes =
        std::iter::successors((len > 0).then_some(len), |&n| (n > 1).then_some(n.div_ceil(2)));
    sizes.flat_map(move |size| {
        let count = if len / size > 128 { 1 } else { len.div_ceil(size) };
        (0..count).map(move |i| (len - i * size).saturating_sub(size)..len - i * size)
    })
}
