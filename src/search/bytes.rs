//! Draws and edits the bytes of a blob.

use super::Generator;
use crate::program::{Site, Tape};
use crate::vocabulary::shape::{Blob, Content, Shape};

/// What separates things in most protocols, and what trips up their decoders.
const DELIMITERS: [&[u8]; 22] = [
    b"\r\n",
    b"\r\n",
    b"\n",
    b"\n",
    b"\r",
    b" ",
    b" ",
    b"\t",
    b":",
    b";",
    b",",
    b"=",
    b"/",
    b"-",
    b"\"",
    b"\\",
    b"\0",
    b"\x01",
    b"\x7f",
    b"\xff",
    "é".as_bytes(),
    "\u{feff}".as_bytes(),
];

const PUNCTUATION: &[u8] = br##"!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~"##;

/// The search grows a blob to this length at most. Seeds may hold longer ones.
const MAX_GROWTH: usize = 1 << 17;

impl Generator {
    pub(super) fn blob(&mut self, tape: &mut Tape, site: Site, blob: &Blob) {
        let mut bytes = std::mem::take(&mut self.bytes);
        bytes.clear();
        if let Content::Entropy(_) = blob.content {
            bytes.resize_with(self.spread(6) + 3, || self.rng.u8(..));
        } else if !self.one_in(16) {
            for _ in 0..self.spread(3) {
                self.piece(&mut bytes, &tape.pool, site, blob);
            }
            if self.one_in(8) {
                self.fit(&mut bytes, blob);
            }
        }
        tape.set_blob(site.at, blob, &bytes);
        self.bytes = bytes;
    }

    /// Appends a token, a delimiter, a word, noise, or something that the program already holds.
    fn piece(&mut self, bytes: &mut Vec<u8>, pool: &[u8], site: Site, blob: &Blob) {
        let declared = if blob.tokens.is_empty() && self.dictionary.is_empty() { 1 } else { 12 };
        let way = self.way(site.shape, &[declared, 2, 3, 3, 1, 1, 1]);
        let token = match way {
            0 if !self.dictionary.is_empty() && (blob.tokens.is_empty() || self.rng.bool()) => {
                self.rng.choice(&self.dictionary).map(Vec::as_slice)
            }
            0 => self.rng.choice(&blob.tokens).map(Vec::as_slice),
            1 => self.rng.choice(&self.tokens).map(Vec::as_slice),
            2 => self.rng.choice(DELIMITERS),
            _ => None,
        };
        if let Some(token) = token {
            return bytes.extend_from_slice(token);
        }
        let len = self.spread(2);
        match way {
            4 => bytes.extend((0..len).map(|_| self.rng.u8(..))),
            5 => bytes.extend((0..len).map(|_| self.rng.u8(b'0'..=b'9'))),
            6 if !pool.is_empty() => {
                let earlier = &pool[self.rng.usize(..pool.len())..];
                bytes.extend_from_slice(&earlier[..earlier.len().min(4 * len)]);
            }
            _ => bytes.extend((0..len).map(|_| self.rng.u8(b'a'..=b'f'))),
        }
    }

    /// Cuts or pads to a length that may be a limit.
    fn fit(&mut self, bytes: &mut Vec<u8>, blob: &Blob) {
        let recent = self.recent_number().filter(|&len| len <= 1024 && self.rng.bool());
        let bits = if self.one_in(64) { MAX_GROWTH.ilog2() } else { 7 };
        let len = recent.map_or_else(|| self.spread(bits), |len| len as usize);
        resize(bytes, len.min(blob.max_len));
    }

    /// Follows the start of a blob with the end of `theirs`, and maybe with the rest of its own.
    pub(super) fn graft_blob(&mut self, tape: &mut Tape, site: Site, blob: &Blob, theirs: &[u8]) {
        let mut bytes = std::mem::take(&mut self.bytes);
        let (start, rest) =
            tape.bytes(site.at).split_at(self.rng.usize(..=tape.handle(site.at).len));
        let rest = if self.rng.bool() { rest } else { &[] };
        bytes.clear();
        [start, &theirs[self.rng.usize(..=theirs.len())..], rest]
            .iter()
            .for_each(|part| bytes.extend_from_slice(part));
        bytes.truncate(MAX_GROWTH.max(tape.handle(site.at).len));
        tape.set_blob(site.at, blob, &bytes);
        self.bytes = bytes;
    }

    /// Makes an edit or two in one of the program's blobs, most likely a long one.
    pub(super) fn respell(&mut self, tape: &mut Tape, donor: &Tape) {
        let (mut chosen, mut total) = (None, 0);
        self.sites.clear();
        tape.sites(tape.config_site(), &mut self.sites);
        (0..tape.len()).for_each(|event| tape.sites(tape.event_site(event), &mut self.sites));
        for &site in &self.sites {
            if let Shape::Blob(blob) = tape.shape(site) {
                let weight = 1 + tape.handle(site.at).len.min(64);
                total += weight;
                if self.rng.usize(..total) < weight {
                    chosen = Some((site, blob));
                }
            }
        }
        let Some((site, blob)) = chosen else { return self.mutate(tape, donor, None) };
        for _ in 0..self.spread(1) {
            if self.rng.bool() && !without!("slips") {
                self.slip(tape, site, blob);
            } else {
                self.edit_blob(tape, site, blob);
            }
        }
    }

    /// Adds, changes or drops one character, as a typist might.
    fn slip(&mut self, tape: &mut Tape, site: Site, blob: &Blob) {
        let mut bytes = std::mem::take(&mut self.bytes);
        bytes.clear();
        bytes.extend_from_slice(tape.bytes(site.at));
        let at = self.rng.usize(..=bytes.len());
        let new = match self.rng.u8(..4) {
            0 => self.rng.u8(..128),
            1 => DELIMITERS[self.rng.usize(..DELIMITERS.len())][0],
            _ => PUNCTUATION[self.rng.usize(..PUNCTUATION.len())],
        };
        match (self.rng.u8(..8), bytes.get_mut(at)) {
            (0, Some(byte)) if byte.is_ascii_alphabetic() => *byte ^= b'a' ^ b'A',
            (1, Some(_)) => drop(bytes.remove(at)),
            (2, Some(&mut byte)) => bytes.insert(at, byte),
            (3 | 4, Some(byte)) => *byte = new,
            _ => bytes.insert(at, new),
        }
        tape.set_blob(site.at, blob, &bytes);
        self.bytes = bytes;
    }

    pub(super) fn edit_blob(&mut self, tape: &mut Tape, site: Site, blob: &Blob) {
        let mut bytes = std::mem::take(&mut self.bytes);
        bytes.clear();
        bytes.extend_from_slice(tape.bytes(site.at));
        let start = self.rng.usize(..=bytes.len());
        let end = (start + self.spread(4)).min(bytes.len());
        match (self.rng.u8(..10), bytes.get_mut(start)) {
            (0, Some(byte)) => *byte ^= 1 << self.rng.u8(..8),
            (1, Some(byte)) => *byte = byte.wrapping_add_signed(self.rng.i8(-4..=4)),
            (2, Some(byte)) => *byte = self.rng.u8(..),
            (3, Some(_)) => drop(bytes.drain(start..end)),
            (4, Some(_)) => {
                let len = bytes.len();
                (0..self.spread(4)).for_each(|_| bytes.extend_from_within(start..end));
                let added = bytes.len() - len;
                bytes[end..].rotate_right(added);
            }
            (5, _) => self.fit(&mut bytes, blob),
            (edit, _) => {
                let len = bytes.len();
                self.piece(&mut bytes, &tape.pool, site, blob);
                let added = bytes.len() - len;
                bytes[start..].rotate_right(added);
                if edit < 8 {
                    bytes.drain(start + added..(start + 2 * added).min(bytes.len()));
                }
            }
        }
        bytes.truncate(MAX_GROWTH.max(tape.handle(site.at).len));
        tape.set_blob(site.at, blob, &bytes);
        self.bytes = bytes;
    }
}

/// Pads with a letter, which most formats allow at length.
pub(super) fn resize(bytes: &mut Vec<u8>, len: usize) {
    bytes.resize(len.min(MAX_GROWTH), b'a');
}
