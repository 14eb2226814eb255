//! Notes what a step led to. Nothing is formatted unless a trace was asked for.

use eventfuzz::Context;
use http1::Side::{Client, Upstream};

use super::Rule;
use super::clock::Clock;
use super::session::Session;
use super::wire::RelayEnd;

/// Where a session stood before a step. Arrays are by side.
#[derive(Clone, Copy)]
pub struct Mark {
    pub read: [usize; 2],
    pub written: [usize; 2],
    ends: [RelayEnd; 2],
    pub clock: Clock,
    pub request_heads: usize,
}

impl Mark {
    pub fn of(session: &Session) -> Self {
        let sides = [Client, Upstream];
        Self {
            read: sides.map(|side| session.seen.read_from(side).bytes().len()),
            written: sides.map(|side| session.seen.written_to(side).bytes().len()),
            ends: sides.map(|side| session.wire(side).relay),
            clock: session.clock,
            request_heads: session.seen.requests.heads(),
        }
    }

    pub fn note_changes(&self, session: &Session, cx: &mut Context<Rule>) {
        for side in [Client, Upstream] {
            if let bytes @ [_, ..] =
                &session.seen.read_from(side).bytes()[self.read[side as usize]..]
            {
                cx.note(|| format!("from {side:?}: {}", bytes.escape_ascii()));
            }
        }
        for side in [Upstream, Client] {
            let written = session.seen.written_to(side).bytes();
            if let bytes @ [_, ..] = &written[self.written[side as usize]..] {
                cx.note(|| format!("to {side:?}: {}", bytes.escape_ascii()));
            }
            let end = session.wire(side).relay;
            if end != self.ends[side as usize] {
                cx.note(|| format!("to {side:?}: {end:?}"));
            }
        }
    }
}
