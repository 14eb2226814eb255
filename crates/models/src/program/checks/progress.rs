//! [`Rule::NothingStuck`]

use eventfuzz::Context;
use http1::Side::{Client, Upstream};

use super::{Checks, Cursor};
use crate::program::Rule;
use crate::program::reference::{Stage, Stream};
use crate::program::session::Session;
use crate::program::wire::RelayEnd;

/// With no write blocked, the relay rests only when it has done all that it can.
pub(super) fn check(session: &Session, checks: &Checks, cx: &mut Context<Rule>) {
    let (client, upstream, seen) = (session.wire(Client), session.wire(Upstream), &session.seen);
    if client.line.is_blocking() || upstream.line.is_blocking() {
        return;
    }
    if !upstream.is_closed() {
        require(cx, upstream.line.unread().is_empty(), "upstream is not being read");
        require(cx, !upstream.eof_read, "upstream has finished, and is kept open");
        require(cx, seen.responses.fault().is_none(), "upstream is at fault, and is kept open");
        require(cx, client.relay == RelayEnd::Open, "upstream is kept open for no client");
    }
    match client.relay {
        RelayEnd::Open => {}
        RelayEnd::Shut => {
            let waiting = client.line.unread().is_empty() && !client.eof_read;
            require(cx, waiting, "the client is shut, and is neither read nor closed");
            return;
        }
        RelayEnd::Closed | RelayEnd::Aborted => return,
    }
    let exchange = seen.answers.exchanges();
    let stage = seen.requests.stage(exchange);
    let answer_is_last = seen.answers.closes() && seen.answers.heads() == exchange;
    require(cx, !answer_is_last, "the last response is whole, and the client is kept open");
    require(cx, stage < Stage::InBody || !upstream.is_closed(), "a request has no upstream");
    require(
        cx,
        stage == Stage::Whole || client.line.unread().is_empty(),
        "the client is not being read",
    );
    require(
        cx,
        is_level(&seen.responses, &seen.answers, checks.responses),
        "a response is held back",
    );
    // After an early answer, the rest of the request may be discarded.
    if !seen.answered_early {
        require(
            cx,
            is_level(&seen.requests, &seen.forwarded, checks.requests),
            "a request is held back",
        );
        require(
            cx,
            stage == Stage::Whole || !client.eof_read,
            "the client has finished, and is kept open",
        );
        require(cx, seen.requests.fault().is_none(), "the client is at fault, and is kept open");
    }
}

#[track_caller]
fn require(cx: &mut Context<Rule>, holds: bool, otherwise: &str) {
    cx.check(Rule::NothingStuck, holds, || otherwise.to_owned());
}

/// Whether the relay has written all that it has read, but for an unfinished head.
fn is_level(input: &Stream, output: &Stream, cursor: Cursor) -> bool {
    input.get(cursor.read).filter(|read| read.stage >= Stage::InBody).is_none_or(|read| {
        let written = output.get(cursor.written);
        written.is_some_and(|written| (written.stage, written.body) == (read.stage, read.body))
    })
}
