//! Edits programs event by event.

use std::ops::Range;

use super::Generator;
use crate::program::{Handle, Site, Tape};
use crate::vocabulary::shape::{List, Number, Shape};

/// Mutation stops lengthening a program here. Seeds may be longer.
pub(super) const MAX_GROWTH: usize = 2048;

/// Events are not copied once a program has much data, or long strings would multiply.
pub(super) fn takes_copies(tape: &Tape) -> bool {
    tape.pool.len() < 1 << 17
}

impl Generator {
    /// Makes a few edits. With a `floor`, the seed, the configuration and that many events stay.
    pub fn mutate(&mut self, tape: &mut Tape, donor: &Tape, floor: Option<usize>) {
        self.recall(tape);
        for _ in 0..self.spread(2) {
            if floor.is_none() && self.one_in(12) {
                self.edit_head(tape);
            } else {
                self.edit_events(tape, donor, floor.unwrap_or(0));
            }
        }
    }

    /// Edits the operands of the last event, of which there must be one.
    pub(super) fn amend(&mut self, tape: &mut Tape, donor: &Tape) {
        self.recall(tape);
        let last = tape.event_site(tape.len() - 1);
        for _ in 0..self.spread(2) {
            if !(self.one_in(6) && self.graft(tape, last, donor)) {
                self.edit_within(tape, last);
            }
        }
    }

    /// Gives one operand the value that it has in an event of `donor`, or part of that.
    fn graft(&mut self, tape: &mut Tape, root: Site, donor: &Tape) -> bool {
        let Some((_, site)) = self.site_within(tape, root) else { return false };
        let Some(event) = self.rng.choice(0..donor.len()) else { return false };
        self.sites.clear();
        donor.sites(donor.event_site(event), &mut self.sites);
        self.sites.retain(|other| other.shape == site.shape);
        match (self.rng.choice(&self.sites).copied(), tape.shape(site)) {
            (Some(theirs), Shape::Number(Number { width, .. })) => {
                tape.set_number(site.at, *width, donor.number(theirs.at, *width));
            }
            (Some(theirs), Shape::Blob(blob)) => {
                self.graft_blob(tape, site, blob, donor.bytes(theirs.at))
            }
            _ => return false,
        }
        true
    }

    /// Extends or edits `tape`, for a host that keeps the corpus and runs programs itself.
    ///
    /// `mutate_bytes` is the host's own mutator: it takes a buffer, its length and the most it may have.
    pub fn vary(
        &mut self,
        tape: &mut Tape,
        donor: &Tape,
        mutate_bytes: fn(&mut [u8], usize, usize) -> usize,
    ) {
        self.shuffle();
        match self.rng.u8(..16) {
            0..6 if tape.len() < MAX_GROWTH => {
                let parent = tape.clone();
                tape.truncate((tape.len() + 1).saturating_sub(self.spread(3)));
                self.recall(tape);
                let donor = self.rng.bool().then_some(donor);
                self.append(tape, [Some(&parent), donor]);
            }
            6 | 7 if tape.len() > 0 => {
                let event = tape.event_site(self.rng.usize(..tape.len()));
                match self.site_within(tape, event).map(|(_, site)| (site.at, tape.shape(site))) {
                    Some((at, Shape::Blob(blob))) => {
                        let mut bytes = tape.bytes(at).to_vec();
                        let (len, room) = (bytes.len(), bytes.len() + 64);
                        bytes.resize(room, 0);
                        let len = mutate_bytes(&mut bytes, len, room);
                        tape.set_blob(at, blob, &bytes[..len]);
                    }
                    Some((at, Shape::Number(number))) if number.width > 1 => {
                        let mut bytes = number.value(tape.number(at, number.width)).to_le_bytes();
                        mutate_bytes(&mut bytes, number.width, number.width);
                        let distance = u128::from_le_bytes(bytes).wrapping_sub(number.min);
                        tape.set_number(at, number.width, number.wrap(distance));
                    }
                    _ => self.mutate(tape, donor, None),
                }
            }
            _ => self.mutate(tape, donor, None),
        }
    }

    /// Half the time, one of the numbers in `events`, to count up as they are repeated.
    pub(super) fn counter(&mut self, tape: &Tape, events: Range<usize>) -> Option<&'static Number> {
        let event = self.rng.bool().then(|| tape.event_site(self.rng.usize(events)))?;
        match tape.shape(self.site_within(tape, event)?.1) {
            Shape::Number(number) => Some(number),
            _ => None,
        }
    }

    /// Copies `event` to before `to`, adding 1 to its first number of the same range as `counter`.
    pub(super) fn repeat(
        &mut self,
        tape: &mut Tape,
        event: usize,
        to: usize,
        counter: Option<&Number>,
    ) -> bool {
        let is_copied = tape.repeat(event, to);
        let Some(counter) = counter.filter(|_| is_copied) else { return is_copied };
        self.sites.clear();
        tape.sites(tape.event_site(to), &mut self.sites);
        let is_alike = |site: &&Site| matches!(tape.shape(**site), Shape::Number(number) if number.range() == counter.range());
        if let Some(&Site { at, .. }) = self.sites.iter().find(is_alike) {
            let next = tape.number(at, counter.width).wrapping_add(1);
            tape.set_number(at, counter.width, counter.wrap(next));
        }
        true
    }

    /// Follows the start of `tape` with the end of `donor`.
    fn cross(&mut self, tape: &mut Tape, donor: &Tape, floor: usize) {
        let cut = self.rng.usize(floor..=tape.len());
        tape.truncate(cut);
        splice(tape, cut, donor, self.rng.usize(..=donor.len())..donor.len());
    }

    fn edit_head(&mut self, tape: &mut Tape) {
        if !tape.vocabulary.has_config() || self.one_in(4) {
            tape.set_seed(self.rng.u64(..));
        } else {
            self.edit_within(tape, tape.config_site());
        }
    }

    fn edit_events(&mut self, tape: &mut Tape, donor: &Tape, floor: usize) {
        let len = tape.len();
        let at = self.rng.usize(floor..=len);
        if len == floor {
            self.event(tape, at);
            return;
        }
        let run = self.run_of(floor..len);
        match self.rng.u8(..20) {
            0..6 => self.edit_within(tape, tape.event_site(run.start)),
            6 | 7 => self.value(tape, tape.event_site(run.start)),
            8 | 9 => tape.remove(run),
            10 => tape.rotate(run.start..(run.end + 1).min(len), 1),
            11 => self.cross(tape, donor, floor),
            _ if len >= MAX_GROWTH => tape.remove(run),
            12 | 13 if donor.len() > 0 => splice(tape, at, donor, self.run_of(0..donor.len())),
            14 => {
                let bits = if self.one_in(8) { 8 } else { 2 };
                let count = (self.spread(bits) * run.len()).min(MAX_GROWTH - len);
                let counter = self.counter(tape, run.clone());
                (0..count).all(|i| {
                    takes_copies(tape) && self.repeat(tape, run.start + i, run.end + i, counter)
                });
            }
            15 if at > 0 => drop(tape.repeat(self.rng.usize(..at), at)),
            16 => self.split(tape, run.start),
            _ => drop((0..self.spread(1)).all(|i| self.event(tape, at + i))),
        }
    }

    /// A short run of events within `events`, which is not empty.
    fn run_of(&mut self, events: Range<usize>) -> Range<usize> {
        let start = self.rng.usize(events.clone());
        start..(start + self.spread(3)).min(events.end)
    }

    fn site_within(&mut self, tape: &Tape, root: Site) -> Option<(usize, Site)> {
        self.sites.clear();
        tape.sites(root, &mut self.sites);
        // Changing an event's kind is an edit of its own.
        let first = usize::from(self.sites.len() > 1 && matches!(tape.shape(root), Shape::Enum(_)));
        self.rng.choice(first..self.sites.len()).map(|index| (index, self.sites[index]))
    }

    pub(super) fn edit_within(&mut self, tape: &mut Tape, root: Site) {
        let Some((_, site)) = self.site_within(tape, root) else { return };
        match tape.shape(site) {
            Shape::Blob(blob) if !self.one_in(8) => self.edit_blob(tape, site, blob),
            Shape::List(list) if !self.one_in(8) => self.edit_list(tape, site, list),
            Shape::Number(number) if self.rng.bool() => self.nudge(tape, site, number),
            _ => self.value(tape, site),
        }
    }

    fn nudge(&mut self, tape: &mut Tape, site: Site, number: &Number) {
        let old = tape.number(site.at, number.width);
        let new = match self.rng.u8(..6) {
            _ if number.is_table() => self.rng.u128(..=number.span),
            0 | 1 => old.saturating_add(self.spread(3) as u128).min(number.span),
            2 | 3 => old.saturating_sub(self.spread(3) as u128),
            4 => old ^ 1 << self.rng.usize(..8 * number.width),
            _ => self.rng.u128(..=number.span),
        };
        tape.set_number(site.at, number.width, number.wrap(new));
    }

    /// Removes an item, or inserts a new one or a copy.
    fn edit_list(&mut self, tape: &mut Tape, site: Site, list: &List) {
        let Handle { start, len } = tape.handle(site.at);
        let (index, stride) = (self.rng.usize(..=len), list.stride);
        if index < len && self.one_in(3) {
            return tape.remove_items(site.at, stride, index..index + 1);
        }
        if len == list.max_len
            || tape.room() < (len + 1) * stride
            || site.depth >= crate::limits::MAX_NESTING
        {
            return;
        }
        tape.reserve_items(site.at, len + 1, stride);
        let (moved, split) = (tape.handle(site.at).start, (index + 1).min(len) * stride);
        tape.pool.copy_within(start..start + split, moved);
        tape.pool.copy_within(
            start + index * stride..start + len * stride,
            moved + (index + 1) * stride,
        );
        let item = site.item(tape, list, index);
        if index < len && self.rng.bool() {
            tape.adopt(item, None);
        } else {
            self.value(tape, item);
        }
    }

    /// Repeats an event, and shares one of its blobs out between the two.
    pub(super) fn split(&mut self, tape: &mut Tape, event: usize) {
        let Some((index, first)) = self.site_within(tape, tape.event_site(event)) else { return };
        let Shape::Blob(blob) = tape.shape(first) else { return self.value(tape, first) };
        let len = tape.handle(first.at).len;
        if tape.room() < tape.size() || !tape.repeat(event, event + 1) {
            return;
        }
        self.sites.clear();
        tape.sites(tape.event_site(event + 1), &mut self.sites);
        let cut = self.rng.usize(..=len);
        for (site, dropped) in [(first, cut..len), (self.sites[index], 0..cut)] {
            tape.remove_items(site.at, 1, dropped);
            tape.repair(site.at, blob);
        }
    }
}

fn splice(tape: &mut Tape, at: usize, donor: &Tape, events: Range<usize>) {
    events
        .take(MAX_GROWTH)
        .enumerate()
        .all(|(i, event)| takes_copies(tape) && tape.insert_from(at + i, donor, event));
}
