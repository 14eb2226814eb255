//! The lines that are due to the controller, worked out a byte at a time.

use std::mem::take;

use super::Limits;
use crate::hostd_grammar::{GRAMMAR, words};

/// A line with its NUL, and why it is due.
pub struct Due {
    pub line: Vec<u8>,
    pub cause: Cause,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Worker,
    Event,
    HeldGesture,
}

/// What has been read from one worker.
#[derive(Clone, Debug, Default)]
pub struct Stream {
    /// Everything since the last NUL, however long.
    pub tail: Vec<u8>,
    /// The line that would end each held gesture, oldest first.
    pub ends: Vec<Vec<u8>>,
}

impl Stream {
    pub fn read(&mut self, bytes: &[u8], limits: &Limits) -> Vec<Due> {
        let mut due = Vec::new();
        for &byte in bytes {
            self.tail.push(byte);
            if byte != 0 {
                continue;
            }
            let line = take(&mut self.tail);
            if line.len() - 1 <= limits.line {
                self.ends.retain(|end| *end != line);
                self.ends.extend(end_of(&line).filter(|end| !self.ends.contains(end)));
                due.extend(self.end_all_but(limits.gestures));
                due.push(Due { line, cause: Cause::Worker });
            }
        }
        due
    }

    pub fn go(&mut self) -> Vec<Due> {
        take(self).end_all_but(0).collect()
    }

    fn end_all_but(&mut self, newest: usize) -> impl Iterator<Item = Due> {
        let ended = self.ends.drain(..self.ends.len().saturating_sub(newest));
        ended.map(|line| Due { line, cause: Cause::HeldGesture })
    }
}

pub fn event(text: &[u8]) -> Option<Due> {
    let words = words(text);
    let is_declared = GRAMMAR.events.iter().any(|event| event.describes(&words));
    is_declared.then(|| Due { line: [text, b"\0"].concat(), cause: Cause::Event })
}

/// The line that ends the gesture, if `line` begins one.
fn end_of(line: &[u8]) -> Option<Vec<u8>> {
    let gesture = &GRAMMAR.gesture;
    let (stem, phase) = line.split_at(line.len().checked_sub(gesture.begin.len() + 1)?);
    (stem.starts_with(gesture.prefix.as_bytes()) && phase.starts_with(gesture.begin.as_bytes()))
        .then(|| [stem, gesture.end.as_bytes(), b"\0"].concat())
}
