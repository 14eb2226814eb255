//! One file for each rule. This one pairs each message that the relay wrote with the one that it
//! read, and hands the pair to the rules that compare them.

pub mod buffers;
pub mod closing;
pub mod cuts;
mod hop_by_hop;
mod progress;
mod requests;
mod responses;
pub mod timers;
mod truncation;

use eventfuzz::Context;

use super::Rule;
use super::reference::{Field, Message, Role, Stage, Stream};
use super::session::Session;
use super::trace::Mark;

#[derive(Clone, Debug, Default)]
pub struct Checks {
    requests: Cursor,
    responses: Cursor,
}

/// In one direction, the first pair that is not whole yet.
#[derive(Clone, Copy, Debug, Default)]
struct Cursor {
    read: usize,
    written: usize,
    heads_compared: bool,
}

/// A message as the relay read it, and as it wrote it.
#[derive(Clone, Copy)]
struct Pair<'a> {
    read: Message<'a>,
    written: Message<'a>,
}

impl Checks {
    pub fn after_step(&mut self, session: &Session, before: &Mark, cx: &mut Context<Rule>) {
        buffers::at_rest(session, cx);
        closing::at_rest(session, cx);
        requests::check(session, &mut self.requests, cx);
        responses::check(session, &mut self.responses, cx);
        progress::check(session, self, cx);
        timers::at_rest(session, before, cx);
    }
}

impl Cursor {
    /// Compares what is new in the pair, and moves past it if it is whole. `rule` is the one that
    /// covers this direction, and `same_head` is its test.
    fn compare(
        &mut self,
        pair: Pair,
        source: &Stream,
        rule: Rule,
        same_head: impl FnOnce(Pair) -> bool,
        cx: &mut Context<Rule>,
    ) -> bool {
        let Pair { read, written } = pair;
        let changed = || format!("{read} was passed on as {written}");
        if !std::mem::replace(&mut self.heads_compared, true) {
            hop_by_hop::headers(pair, cx);
            cx.check(rule, read.length == written.length && same_head(pair), changed);
        }
        let lags = written.body.len < read.body.len;
        cx.check(rule, lags || written.body == read.body, changed);
        if written.stage != Stage::Whole {
            return false;
        }
        truncation::check(pair, source, cx);
        hop_by_hop::trailers(pair, cx);
        let kept = |field: &Field| written.is_chunked && passes(read, field) && !field.is("host");
        cx.check(rule, read.trailers().filter(kept).eq(written.trailers()), changed);
        *self = Self { read: self.read + 1, written: self.written + 1, heads_compared: false };
        true
    }
}

/// Whether a relay must pass on this field of `message`.
fn passes(message: Message, field: &Field) -> bool {
    field.role() == Role::EndToEnd && !message.nominates(field)
}

/// Whether `field` is the `Via` line that the relay adds to `read`.
fn is_via(field: Option<Field>, read: Message) -> bool {
    let received: &[u8] = if read.is_http10 { b"1.0 " } else { b"1.1 " };
    field.is_some_and(|field| field.is("via") && field.value.starts_with(received))
}
