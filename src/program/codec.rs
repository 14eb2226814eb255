//! The byte form, and copies of values. Any bytes become a valid tape here.

use super::tape::{Handle, Place, Tape};
use crate::limits::{MAX_BYTES, MAX_NESTING};
use crate::vocabulary::Vocabulary;
use crate::vocabulary::shape::{Fields, Shape, ShapeId};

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
        let mut tape = Self { fixed: self.fixed.clone(), pool: Vec::new(), ..*self };
        tape.adopt_all(&self.pool);
        tape
    }

    fn adopt_all(&mut self, pool: &[u8]) {
        let vocabulary = self.vocabulary;
        self.adopt(vocabulary.config, Place::CONFIG, Some(pool), 0);
        for event in 0..self.len() {
            let at = self.place(event);
            let used = self.adopt(vocabulary.event, at, Some(pool), 0);
            self.get_mut(at + used, vocabulary.record_width - used).fill(0);
        }
    }

    /// Copies an event of `source` to before `to`. Returns false if the program is full.
    pub(crate) fn insert_from(&mut self, to: usize, source: &Tape, event: usize) -> bool {
        let Some(at) = self.insert(to) else { return false };
        self.get_mut(at, self.vocabulary.record_width).copy_from_slice(source.record(event));
        self.adopt(self.vocabulary.event, at, Some(&source.pool), 0);
        true
    }

    /// Copies one of its own events to before `to`, which lies after it.
    pub(crate) fn repeat(&mut self, event: usize, to: usize) -> bool {
        let Some(at) = self.insert(to) else { return false };
        let (record, target) = (self.offset(event)..self.offset(event + 1), self.offset(to));
        self.fixed.copy_within(record, target);
        self.adopt(self.vocabulary.event, at, None, 0);
        true
    }

    /// Makes the raw bytes at `at` a valid value with data of its own, copied from `source` or
    /// else from this tape's pool. Returns its width.
    pub(crate) fn adopt(
        &mut self,
        shape: ShapeId,
        at: Place,
        source: Option<&[u8]>,
        depth: usize,
    ) -> usize {
        match &self.vocabulary.shapes[shape] {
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
                let Handle { start, len } = self.copy_data(at, source, list.stride, max_len);
                for item in (0..len).map(|i| Place::pooled(start + i * list.stride)) {
                    let used = self.adopt(list.item, item, source, depth + 1);
                    self.get_mut(item + used, list.stride - used).fill(0);
                }
                super::HANDLE_WIDTH
            }
            Shape::Struct(fields) => self.adopt_fields(fields, at, source, depth),
            Shape::Enum(choice) => {
                let tag = wrap(self.tag(at), choice.variants.len() - 1);
                self.set_tag(at, tag);
                let used =
                    1 + self.adopt_fields(&choice.variants[tag].fields, at + 1, source, depth);
                self.get_mut(at + used, choice.width - used).fill(0);
                choice.width
            }
        }
    }

    fn adopt_fields(
        &mut self,
        fields: &Fields,
        at: Place,
        source: Option<&[u8]>,
        depth: usize,
    ) -> usize {
        for (offset, field) in &fields.all {
            self.adopt(field.shape, at + *offset, source, depth);
        }
        fields.width()
    }

    fn copy_data(&mut self, at: Place, source: Option<&[u8]>, stride: usize, max: usize) -> Handle {
        let available = source.map_or(self.pool.len(), <[u8]>::len);
        let wanted = self.handle(at);
        let from = wrap(wanted.start, available);
        let len = wrap(wanted.len, max.min((available - from) / stride)).min(self.room() / stride);
        let handle = Handle { start: self.pool.len(), len };
        match source {
            Some(source) => self.pool.extend_from_slice(&source[from..from + len * stride]),
            None => self.pool.extend_from_within(from..from + len * stride),
        }
        self.set_handle(at, handle);
        handle
    }
}
