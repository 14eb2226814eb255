//! A program without its types: fixed-width records, and a pool for data of variable length.

use std::ops::{Add, Range};

use crate::Error;
use crate::limits::{MAX_BYTES, MAX_EVENTS};
use crate::vocabulary::shape::{Blob, Content};
use crate::vocabulary::{KindId, SEED_WIDTH, Vocabulary};

/// The bytes of a [`Handle`].
pub const HANDLE_WIDTH: usize = 6;

/// The records and pool of one program.
///
/// Every number and tag is in range, every handle lies inside the pool, and no two handles
/// overlap, so an edit in place changes one value. Edits leave unused bytes in the pool, which
/// [`Tape::compacted`] drops.
pub struct Tape {
    pub(crate) vocabulary: &'static Vocabulary,
    /// The seed, the configuration, then one record for each event.
    pub(crate) fixed: Vec<u8>,
    pub(crate) pool: Vec<u8>,
}

/// Where a value starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pooled: bool,
    offset: usize,
}

impl Place {
    pub(crate) const CONFIG: Self = Self::fixed(SEED_WIDTH);

    pub(crate) const fn fixed(offset: usize) -> Self {
        Self { pooled: false, offset }
    }

    pub(crate) const fn pooled(offset: usize) -> Self {
        Self { pooled: true, offset }
    }

    /// Returns this place, and moves on to the next field.
    pub fn advance(&mut self, width: usize) -> Self {
        std::mem::replace(self, *self + width)
    }
}

impl Add<usize> for Place {
    type Output = Self;

    fn add(self, bytes: usize) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }
}

/// Points at `len` bytes or items in the pool.
#[derive(Clone, Copy)]
pub(crate) struct Handle {
    pub start: usize,
    pub len: usize,
}

impl Handle {
    #[inline]
    pub fn read(record: &[u8]) -> Self {
        let both = read_number(&record[..HANDLE_WIDTH]) as u64;
        Self { start: (both & 0xff_ffff) as usize, len: (both >> 24) as usize }
    }

    #[inline]
    pub fn slice(self, pool: &[u8]) -> &[u8] {
        &pool[self.start..][..self.len]
    }
}

/// Reads up to 16 little-endian bytes.
#[inline]
pub(crate) fn read_number(bytes: &[u8]) -> u128 {
    match *bytes {
        [only] => only.into(),
        [low, high] => u16::from_le_bytes([low, high]).into(),
        _ => {
            let mut wide = [0; 16];
            wide[..bytes.len()].copy_from_slice(bytes);
            u128::from_le_bytes(wide)
        }
    }
}

impl Clone for Tape {
    fn clone(&self) -> Self {
        Self { vocabulary: self.vocabulary, fixed: self.fixed.clone(), pool: self.pool.clone() }
    }

    fn clone_from(&mut self, source: &Self) {
        self.vocabulary = source.vocabulary;
        self.fixed.clone_from(&source.fixed);
        self.pool.clone_from(&source.pool);
    }
}

impl PartialEq for Tape {
    fn eq(&self, other: &Self) -> bool {
        (&self.fixed, &self.pool) == (&other.fixed, &other.pool)
    }
}

/// Events.
impl Tape {
    pub(crate) fn new(vocabulary: &'static Vocabulary) -> Self {
        Self { vocabulary, fixed: vec![0; vocabulary.head_width], pool: Vec::new() }
    }

    pub(crate) fn clear(&mut self) {
        self.truncate(0);
        self.fixed.fill(0);
        self.pool.clear();
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        (self.fixed.len() - self.vocabulary.head_width) / self.vocabulary.record_width
    }

    #[inline]
    pub(crate) fn offset(&self, event: usize) -> usize {
        self.vocabulary.head_width + event * self.vocabulary.record_width
    }

    pub(crate) fn place(&self, event: usize) -> Place {
        Place::fixed(self.offset(event))
    }

    #[inline]
    pub(crate) fn record(&self, event: usize) -> &[u8] {
        &self.fixed[self.offset(event)..self.offset(event + 1)]
    }

    #[inline]
    pub(crate) fn config(&self) -> &[u8] {
        &self.fixed[SEED_WIDTH..self.vocabulary.head_width]
    }

    #[inline]
    pub(crate) fn kind(&self, event: usize) -> KindId {
        self.vocabulary.kinds.of(self.record(event))
    }

    pub(crate) fn kinds(&self) -> impl DoubleEndedIterator<Item = KindId> {
        (0..self.len()).map(|event| self.kind(event))
    }

    pub(crate) fn kind_names(&self) -> Vec<String> {
        self.kinds().map(|kind| self.vocabulary.kinds.all[kind].name.clone()).collect()
    }

    #[inline]
    pub(crate) fn seed(&self) -> u64 {
        read_number(&self.fixed[..SEED_WIDTH]) as u64
    }

    pub(crate) fn set_seed(&mut self, seed: u64) {
        self.fixed[..SEED_WIDTH].copy_from_slice(&seed.to_le_bytes());
    }

    /// Makes a zeroed record before `event`, unless the program is full.
    pub(crate) fn insert(&mut self, event: usize) -> Option<Place> {
        let (at, end, width) = (self.offset(event), self.fixed.len(), self.vocabulary.record_width);
        if end >= self.offset(MAX_EVENTS) || self.room() < width {
            return None;
        }
        self.fixed.resize(end + width, 0);
        if at < end {
            self.fixed[at..].rotate_right(width);
        }
        Some(Place::fixed(at))
    }

    pub(crate) fn remove(&mut self, events: Range<usize>) {
        self.fixed.drain(self.offset(events.start)..self.offset(events.end));
    }

    pub(crate) fn truncate(&mut self, events: usize) {
        self.fixed.truncate(self.offset(events));
    }

    /// Moves the last `count` of `events` before the others.
    pub(crate) fn rotate(&mut self, events: Range<usize>, count: usize) {
        let bytes = self.offset(events.start)..self.offset(events.end);
        self.fixed[bytes].rotate_right(count * self.vocabulary.record_width);
    }

    pub(crate) fn size(&self) -> usize {
        self.fixed.len() + self.pool.len()
    }

    pub(crate) fn room(&self) -> usize {
        MAX_BYTES.saturating_sub(self.size())
    }

    pub(crate) fn require_room(&self, bytes: usize) -> Result<(), Error> {
        if bytes <= self.room() { Ok(()) } else { Err(Error::Value(too_large())) }
    }
}

pub(crate) fn too_large() -> String {
    format!("a program holds at most {MAX_EVENTS} events and {MAX_BYTES} bytes")
}

/// Values.
impl Tape {
    #[inline]
    pub(crate) fn get(&self, at: Place, width: usize) -> &[u8] {
        &(if at.pooled { &self.pool } else { &self.fixed })[at.offset..][..width]
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, at: Place, width: usize) -> &mut [u8] {
        &mut (if at.pooled { &mut self.pool } else { &mut self.fixed })[at.offset..][..width]
    }

    #[inline]
    pub(crate) fn number(&self, at: Place, width: usize) -> u128 {
        read_number(self.get(at, width))
    }

    #[inline]
    pub(crate) fn set_number(&mut self, at: Place, width: usize, distance: u128) {
        match self.get_mut(at, width) {
            [only] => *only = distance as u8,
            bytes => bytes.copy_from_slice(&distance.to_le_bytes()[..width]),
        }
    }

    pub(crate) fn tag(&self, at: Place) -> usize {
        self.get(at, 1)[0].into()
    }

    /// Chooses an enum's variant. Its fields must be written next.
    pub fn set_tag(&mut self, at: Place, tag: usize) {
        self.get_mut(at, 1)[0] = tag as u8;
    }

    pub(crate) fn handle(&self, at: Place) -> Handle {
        Handle::read(self.get(at, HANDLE_WIDTH))
    }

    pub(crate) fn set_handle(&mut self, at: Place, Handle { start, len }: Handle) {
        let start = if len == 0 { 0 } else { start };
        self.set_number(at, HANDLE_WIDTH, start as u128 | (len as u128) << 24);
    }

    pub(crate) fn bytes(&self, at: Place) -> &[u8] {
        self.handle(at).slice(&self.pool)
    }

    /// Stores as much of `bytes` as there is room for.
    pub(crate) fn set_bytes(&mut self, at: Place, bytes: &[u8]) {
        let handle = Handle { start: self.pool.len(), len: bytes.len().min(self.room()) };
        self.pool.extend_from_slice(&bytes[..handle.len]);
        self.set_handle(at, handle);
    }

    /// Stores what `blob` allows of `bytes`.
    pub(crate) fn set_blob(&mut self, at: Place, blob: &Blob, bytes: &[u8]) {
        self.set_bytes(at, &bytes[..bytes.len().min(blob.max_len)]);
        self.repair(at, blob);
    }

    /// Makes text valid, by clearing the top bit of each byte that breaks its UTF-8.
    pub(crate) fn repair(&mut self, at: Place, blob: &Blob) {
        let Content::Text = blob.content else { return };
        let Handle { start, len } = self.handle(at);
        let mut rest = &mut self.pool[start..][..len];
        while let Err(error) = str::from_utf8(rest) {
            rest = &mut rest[error.valid_up_to()..];
            rest[0] &= 0x7f;
        }
    }

    /// Points the list at `at` to `len` zeroed items, and returns the place of the first.
    pub(crate) fn reserve_items(&mut self, at: Place, len: usize, stride: usize) -> Place {
        let start = self.pool.len();
        self.pool.resize(start + len * stride, 0);
        self.set_handle(at, Handle { start, len });
        Place::pooled(start)
    }
}
