//! What the search chooses: the relay's limits, then what workers, sockets and the daemon do.

use eventfuzz::{Bytes, Event, Pick};

use super::Count;
use crate::hostd_grammar::GRAMMAR;

pub const WORKERS: u16 = 3;

/// The relay's limits for each worker.
#[derive(Clone, Copy, Debug, PartialEq, Event)]
pub struct Limits {
    /// Bytes in a line.
    #[event(from = [64, 20, 4096], default = 64)]
    pub line: usize,
    /// Gestures held at once.
    #[event(range = 1..=4, default = 4)]
    pub gestures: usize,
}

/// One step of a program. After each, the relay gets one write to the controller.
#[derive(Clone, Debug, PartialEq, Event)]
pub enum Step {
    /// A worker writes, and the relay reads from it.
    #[event(weight = 12)]
    Write(Worker, Line, Cut),
    /// The relay reads what an earlier cut left.
    #[event(weight = 3)]
    Read(Worker, Cut),
    /// A worker closes, once all that it wrote has been read. Its next write is a new worker's.
    #[event(weight = 2)]
    Close(Worker),
    /// A worker is removed, and what has not been read is lost.
    #[event(weight = 2)]
    Remove(Worker),
    /// The daemon announces one of the description's events.
    Announce(Pick, Count),
    /// The daemon tries to announce any bytes.
    AnnounceRaw(#[event(max_len = 32, tokens = TOKENS)] Bytes),
    /// From now on, a write to the controller takes no more than this.
    ShortWrites(#[event(from = [1, 0, 7, 100])] usize),
    /// From now on, the controller takes everything.
    FullWrites,
}

/// One of the workers.
#[derive(Clone, Copy, Debug, PartialEq, Event)]
pub struct Worker(#[event(range = 0..=WORKERS - 1)] pub u16);

/// What a worker writes.
#[derive(Clone, Debug, PartialEq, Event)]
pub enum Line {
    /// The reply to one of the description's verbs.
    #[event(weight = 2)]
    Reply(Pick),
    /// The beginning of a gesture.
    #[event(weight = 4)]
    Begin(Control),
    /// The end of a gesture.
    #[event(weight = 2)]
    End(Control),
    /// A line that means nothing.
    Filler(Length),
    /// Any bytes, with no NUL added.
    Raw(#[event(max_len = 64, tokens = TOKENS)] Bytes),
}

/// A control, with a name that gives the beginning of its gesture this length.
#[derive(Clone, Copy, Debug, PartialEq, Event)]
pub struct Control(#[event(range = 0..=4)] pub u8, pub Length);

/// A line's length, against the limit.
#[derive(Clone, Copy, Debug, PartialEq, Event)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Length {
    #[event(weight = 6)]
    Shortest,
    OneBelowLimit,
    AtLimit,
    OnePastLimit,
    TwiceLimit,
}

/// How the relay reads the bytes that wait.
#[derive(Clone, Copy, Debug, PartialEq, Event)]
pub enum Cut {
    /// All in one read.
    #[event(weight = 4)]
    Whole,
    /// This many, and the rest go on waiting.
    #[event(weight = 2)]
    After(#[event(range = 0..=80)] usize),
    /// All but the last, which is usually a NUL.
    BeforeLast,
    /// All, in reads of this size.
    Pieces(#[event(range = 1..=64)] usize),
}

const TOKENS: [&str; 7] = ["\0", "gesture ", " begin\0", " end\0", "load 1", "0", " "];

impl Line {
    pub(super) fn bytes(&self, limit: usize) -> Vec<u8> {
        let gesture = &GRAMMAR.gesture;
        let phase = |Control(id, length), phase: &str| {
            let mut line = format!("{}{id}", gesture.prefix).into_bytes();
            pad(&mut line, length.bytes(limit).saturating_sub(gesture.begin.len()));
            [&line, phase.as_bytes()].concat()
        };
        let mut line = Vec::new();
        match *self {
            Self::Reply(Pick(index)) => {
                let index = isize::from(index).rem_euclid(GRAMMAR.verbs.len().cast_signed());
                line = GRAMMAR.verbs[index.cast_unsigned()].sample_reply(Count::All);
            }
            Self::Begin(control) => line = phase(control, &gesture.begin),
            Self::End(control) => line = phase(control, &gesture.end),
            Self::Filler(length) => pad(&mut line, length.bytes(limit)),
            Self::Raw(ref bytes) => return bytes.to_vec(),
        }
        line.push(0);
        line
    }
}

impl Length {
    fn bytes(self, limit: usize) -> usize {
        match self {
            Self::Shortest => 0,
            Self::OneBelowLimit => limit - 1,
            Self::AtLimit => limit,
            Self::OnePastLimit => limit + 1,
            Self::TwiceLimit => 2 * limit,
        }
    }
}

/// Pads with varied letters, so that a byte out of place shows.
fn pad(line: &mut Vec<u8>, len: usize) {
    line.extend((b'a'..=b'z').cycle().take(len.saturating_sub(line.len())));
}
