//! The byte form, and copies of values. Any bytes become a valid tape here.

use super::Site;
use super::tape::{Handle, Place, Tape};
use crate::limits::{MAX_BYTES, MAX_NESTING};
use crate::vocabulary::Vocabulary;
use crate::vocabulary::shape::{Fields, Shape};

const COUNT_WIDTH: usize = size_of::<u16>();

/// Joins the three parts of the byte form.
pub(crate) fn join(events: usize, fixed: &[u8], pool: &[u8]) -> Vec<u8> {
    [&(events as u16).to_le_bytes(), fixed, pool].concat()
}

/// Leaves a value up to `max` as it is, and spreads larger ones over that range.
fn wrap(value: usize, max: usize) -> usize {
    if value <= max { value } else { value % (max + 1) }
}

impl Tape {
    pub(crate) fn decode(vocabulary: &'static Vocabulary, bytes: &[u8]) -> Self {
        let mut tape = Self::new(vocabulary);
        let (count, body) = bytes.split_first_chunk::<COUNT_WIDTH>().unwrap_or((&[0; 2], &[]));
        let records = body.len().min(MAX_BYTES).saturating_sub(vocabulary.head_width);
        let events = wrap(u16::from_le_bytes(*count).into(), records / vocabulary.record_width);
        let (fixed, pool) = body.split_at(tape.offset(events).min(body.len()));
        tape.fixed.splice(..fixed.len().min(vocabulary.head_width), fixed.iter().copied());
        tape.adopt_all(pool);
        tape
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        join(self.len(), &self.fixed, &self.pool)
    }

    /// The same program in its one canonical layout.
    pub(crate) fn compacted(&self) -> Self {
        self.with_records(self.fixed.clone())
    }

    /// The same program with only these events.
    pub(crate) fn only(&self, events: &[usize]) -> Self {
        let mut fixed = self.fixed[..self.offset(0)].to_vec();
        events.iter().for_each(|&event| fixed.extend_from_slice(self.record(event)));
        if self.pool.is_empty() {
            Self { fixed, pool: Vec::new(), ..*self }
        } else {
            self.with_records(fixed)
        }
    }

    /// A tape of `fixed`, whose handles point into this one's pool.
    fn with_records(&self, fixed: Vec<u8>) -> Self {
        let mut tape = Self { fixed, pool: Vec::new(), ..*self };
        tape.adopt_all(&self.pool);
        tape
    }

    fn adopt_all(&mut self, pool: &[u8]) {
        self.adopt(self.config_site(), Some(pool));
        for event in 0..self.len() {
            let site = self.event_site(event);
            let used = self.adopt(site, Some(pool));
            self.get_mut(site.at + used, self.vocabulary.record_width - used).fill(0);
        }
    }

    /// Copies an event of `source` to before `to`. Returns false if the program is full.
    pub(crate) fn insert_from(&mut self, to: usize, source: &Tape, event: usize) -> bool {
        let Some(at) = self.insert(to) else { return false };
        self.get_mut(at, self.vocabulary.record_width).copy_from_slice(source.record(event));
        if !source.pool.is_empty() {
            self.adopt(self.event_site(to), Some(&source.pool));
        }
        true
    }

    /// Copies one of its own events to before `to`, which lies after it.
    pub(crate) fn repeat(&mut self, event: usize, to: usize) -> bool {
        if self.insert(to).is_none() {
            return false;
        }
        let (record, target) = (self.offset(event)..self.offset(event + 1), self.offset(to));
        self.fixed.copy_within(record, target);
        if !self.pool.is_empty() {
            self.adopt(self.event_site(to), None);
        }
        true
    }

    /// Makes the raw bytes at `site` a valid value with data of its own, copied from `pool` or
    /// else from this tape's. Returns its width.
    pub(crate) fn adopt(&mut self, site: Site, pool: Option<&[u8]>) -> usize {
        let available = pool.map_or(self.pool.len(), <[u8]>::len);
        let source =
            Source { pool, available, until: self.pool.len() + available.min(self.room()) };
        self.adopt_from(site, &source)
    }

    fn adopt_from(&mut self, site: Site, source: &Source) -> usize {
        let Site { at, depth, .. } = site;
        match self.shape(site) {
            Shape::Number(number) => {
                self.set_number(at, number.width, number.wrap(self.number(at, number.width)));
                number.width
            }
            Shape::Blob(blob) => {
                self.copy_data(at, source, 1, blob.max_len);
                self.repair(at, blob);
                super::HANDLE_WIDTH
            }
            Shape::List(list) => {
                let max_len = if depth < MAX_NESTING { list.max_len } else { 0 };
                for index in 0..self.copy_data(at, source, list.stride, max_len) {
                    let item = site.item(self, list, index);
                    let used = self.adopt_from(item, source);
                    self.get_mut(item.at + used, list.stride - used).fill(0);
                }
                super::HANDLE_WIDTH
            }
            Shape::Struct(fields) => self.adopt_fields(fields, site, 0, source),
            Shape::Enum(choice) => {
                let tag = wrap(self.tag(at), choice.variants.len() - 1);
                self.set_tag(at, tag);
                let used = 1 + self.adopt_fields(&choice.variants[tag].fields, site, 1, source);
                self.get_mut(at + used, choice.width - used).fill(0);
                choice.width
            }
        }
    }

    fn adopt_fields(
        &mut self,
        fields: &Fields,
        site: Site,
        start: usize,
        source: &Source,
    ) -> usize {
        for (offset, field) in &fields.all {
            self.adopt_from(site.field(field.shape, start + offset), source);
        }
        fields.width()
    }

    /// Returns how many items it copied.
    fn copy_data(&mut self, at: Place, source: &Source, stride: usize, max: usize) -> usize {
        let wanted = self.handle(at);
        let from = wrap(wanted.start, source.available);
        let len = wrap(wanted.len, max.min((source.available - from) / stride));
        let handle = Handle {
            start: self.pool.len(),
            len: len.min((source.until - self.pool.len()) / stride),
        };
        let bytes = from..from + handle.len * stride;
        match source.pool {
            Some(pool) => self.pool.extend_from_slice(&pool[bytes]),
            None => self.pool.extend_from_within(bytes),
        }
        self.set_handle(at, handle);
        handle.len
    }
}

/// Where one value's data is copied from.
struct Source<'a> {
    pool: Option<&'a [u8]>,
    available: usize,
    /// How long the new pool may get. One value takes no more than the whole source, so handles
    /// that overlap or form a cycle cannot multiply it.
    until: usize,
}
