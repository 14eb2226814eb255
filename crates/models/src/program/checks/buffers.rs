//! [`Rule::BoundedBuffers`]

use eventfuzz::Context;
use http1::Side::{self, Client, Upstream};

use crate::program::Rule;
use crate::program::reference::Fault;
use crate::program::session::Session;

const RULE: Rule = Rule::BoundedBuffers;

/// More than the lines that the relay adds to a head, and its own answer after that.
const ADDED: usize = 256;

/// The relay holds most just after a read, before any of it is written.
pub fn after_read(session: &Session, from: Side, cx: &mut Context<Rule>) {
    let (head, buffer) = (usize::from(session.limits.head), usize::from(session.limits.buffer));
    // Each way: a head and trailers as read, a full buffer, and a head and trailers as written.
    let (held, bound) = (session.relay.buffered(), 2 * (4 * head + buffer + ADDED));
    cx.check(RULE, held <= bound, || format!("the relay holds {held} bytes, more than {bound}"));

    let to = if from == Client { Upstream } else { Client };
    let unwritten = session
        .seen
        .read_from(from)
        .body_bytes()
        .saturating_sub(session.seen.written_to(to).body_bytes());
    // What is not in the output has been discarded.
    let queued = unwritten.min(session.relay.output(to).len());
    cx.check(RULE, queued <= buffer, || {
        format!("{queued} body bytes wait for {to:?}, in a buffer of {buffer}")
    });
}

/// A message over a limit ends its exchange at once, unless it is being discarded.
pub(super) fn at_rest(session: &Session, cx: &mut Context<Rule>) {
    for from in [Client, Upstream] {
        let over_limit = session.seen.read_from(from).fault() == Some(Fault::OverLimit);
        let discarded = from == Client && session.seen.answered_early;
        cx.check(RULE, !over_limit || discarded || session.wire(Upstream).is_closed(), || {
            format!("{from:?} is over a limit, and the relay carries on")
        });
    }
}
