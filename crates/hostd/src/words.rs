//! Splits a line into words, and holds them to a declared shape.

use serde::Deserialize;

use crate::Instance;

/// The words that follow a verb, an event's name or a reply's status.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Shape {
    required: Vec<Kind>,
    optional: Vec<Kind>,
    repeated: Option<Kind>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Instance,
    Number,
    Flag,
    Word,
}

impl Shape {
    pub fn admits(&self, words: &[&[u8]]) -> bool {
        let mut kinds =
            self.required.iter().chain(&self.optional).chain(self.repeated.iter().cycle());
        words.len() >= self.required.len()
            && words.iter().all(|word| kinds.next().is_some_and(|kind| kind.admits(word)))
    }

    pub fn starts_with_instance(&self) -> bool {
        matches!(self.required[..], [Kind::Instance, ..])
    }
}

impl Kind {
    fn admits(self, word: &[u8]) -> bool {
        match self {
            Self::Instance => instance(word).is_some(),
            Self::Number => {
                let magnitude = word.strip_prefix(b"-").unwrap_or(word);
                magnitude.splitn(2, |&byte| byte == b'.').all(is_digits)
            }
            Self::Flag => matches!(word, b"0" | b"1"),
            Self::Word => true,
        }
    }
}

/// The words of a line without its terminator, or `None` if it holds a NUL.
pub fn split(mut line: &[u8]) -> Option<Vec<&[u8]>> {
    while let [rest @ .., b' ' | b'\t' | b'\r' | b'\n'] = line {
        line = rest;
    }
    let words = line.split(|byte| matches!(byte, b' ' | b'\t')).filter(|word| !word.is_empty());
    (!line.contains(&0)).then(|| words.collect())
}

pub fn instance(word: &[u8]) -> Option<Instance> {
    str::from_utf8(word).ok().filter(|_| is_digits(word))?.parse().ok()
}

pub fn is_digits(word: &[u8]) -> bool {
    !word.is_empty() && word.iter().all(u8::is_ascii_digit)
}
