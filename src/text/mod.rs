//! The text form of programs: RON, one event a line.

mod document;
mod literal;
mod value;
mod write;

use std::fs::File;
use std::io::Read;
use std::path::Path;

#[cfg(feature = "worker")]
pub(crate) use document::comments;
pub(crate) use document::{Document, parse};
pub(crate) use write::{Shown, print};

use crate::Error;
use crate::format::check_stamp;
use crate::limits::MAX_FILE_BYTES;
use crate::program::Tape;
use crate::vocabulary::Vocabulary;

pub(crate) fn is_text_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ron"))
}

/// Reads a file, up to one byte past the limit.
pub(crate) fn read_file(path: &Path) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(Error::io(path))?;
    Ok(bytes)
}

/// Reads a program in either form.
pub(crate) fn read_either(vocabulary: &'static Vocabulary, path: &Path) -> Result<Tape, Error> {
    either(vocabulary, &read_file(path)?, path)
}

pub(crate) fn either(
    vocabulary: &'static Vocabulary,
    bytes: &[u8],
    path: &Path,
) -> Result<Tape, Error> {
    // Any bytes decode, so text under another name would otherwise run as nonsense and pass.
    // The byte form all but always holds a NUL, in its count of events.
    let looks_like_text = !bytes.contains(&0) && bytes.windows(6).any(|word| word == b"events");
    if is_text_file(path) || looks_like_text {
        Ok(parse(vocabulary, bytes, path)?.tape)
    } else {
        check_stamp(bytes, path).map(|()| Tape::decode(vocabulary, bytes))
    }
}

/// `1 event`, `2 events`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The start of a violation's message, up to any number or quoted text: what names the fault.
pub fn gist(detail: &str) -> &str {
    let is_data = |c: char| c.is_ascii_digit() || matches!(c, '"' | '`');
    detail[..detail.find(is_data).unwrap_or(detail.len())].trim()
}

/// Writes control characters, and those that reorder text, as escapes.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped
}
