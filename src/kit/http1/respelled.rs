//! A server must treat a request alike in every spelling that RFC 9110 calls equivalent.

use super::syntax::Head;
use super::{Responder, Serve};
use crate::kit::{DifferentialRule, Link, Parsed, Wire, WireRule};
use crate::{Context, Event, Invariant, Model};

/// The fields that a server acts on. All but `content-length` and `host` are lists.
const FIELDS: [&str; 13] = [
    "host: a.test",
    "content-length: 0",
    "content-length: 5",
    "transfer-encoding: chunked",
    "transfer-encoding: gzip",
    "transfer-encoding: identity",
    "connection: close",
    "connection: keep-alive",
    "connection: upgrade",
    "upgrade: websocket",
    "te: trailers",
    "te: gzip",
    "expect: 100-continue",
];
const BODIES: [&str; 3] = ["", "hello", "5\r\nhello\r\n0\r\n\r\n"];

#[derive(Event)]
pub struct Request {
    #[event(from = ["HTTP/1.1", "HTTP/1.0"])]
    version: &'static str,
    #[event(max_len = 6)]
    fields: Vec<Field>,
    #[event(from = BODIES)]
    body: &'static str,
    spelling: Spelling,
}

#[derive(Event)]
struct Field(#[event(from = FIELDS)] &'static str);

#[derive(Default, Event)]
struct Spelling {
    /// Whether each item of a list has a line of its own.
    splits_lists: bool,
    is_upper_case: bool,
    is_padded: bool,
}

/// The rules of [`Respelled`].
#[derive(Clone, Copy, Debug, PartialEq, Invariant)]
pub enum RespelledRule {
    /// Those between the two spellings.
    Differential(DifferentialRule),
    /// Those of the transport.
    Wire(WireRule),
}

impl Request {
    fn spell(&self, spelling: &Spelling) -> String {
        let pad = if spelling.is_padded { " \t" } else { "" };
        let mut lines: Vec<(&str, String)> = Vec::new();
        for (name, value) in self.fields.iter().filter_map(|field| field.0.split_once(": ")) {
            let joins = !spelling.splits_lists && !matches!(name, "content-length" | "host");
            match lines.iter_mut().find(|line| joins && line.0 == name) {
                Some((_, list)) => list.extend([pad, ",", pad, value]),
                None => lines.push((name, value.to_owned())),
            }
        }
        let mut fields: String =
            lines.iter().flat_map(|(name, value)| [name, ":", pad, value, pad, "\r\n"]).collect();
        if spelling.is_upper_case {
            fields.make_ascii_uppercase();
        }
        ["POST / ", self.version, "\r\n", &fields, "\r\n", self.body].concat()
    }
}

/// A model that sends a [`Serve`] one request in two spellings, and compares the responses.
pub struct Respelled<S>(S);

impl<S: Serve> Respelled<S> {
    /// A second request follows, so the responses also show where the first was taken to end.
    fn serve(&self, role: &str, request: &str, cx: &mut Context<RespelledRule>) -> Parsed<String> {
        cx.note(|| format!("the {role} is {request:?}"));
        let mut link = Link { wire: Wire::direct(), ..Link::default() };
        link.wire.send(request.as_bytes());
        link.wire.send(b"PUT / HTTP/1.1\r\nhost: a.test\r\ncontent-length: 4\r\n\r\nnext");
        self.0.start(Responder::default(), &mut link);
        link.executor.run(&link.wire, cx);
        let responses = link.wire.received(read_responses);
        match responses.split(' ').nth(1) {
            Some("200") => Parsed::Accepted { value: responses, left: 0 },
            None if link.executor.tasks() > 0 => Parsed::Incomplete,
            _ => Parsed::Rejected,
        }
    }
}

fn read_responses(mut bytes: &[u8]) -> String {
    let mut text = String::new();
    while let Some(head) = Head::take_past_continue(&mut bytes) {
        text.extend(head.timeless_lines());
        text += &String::from_utf8_lossy(&head.take_body(&mut bytes).unwrap_or_default().0);
    }
    text
}

impl<S: Serve> Model for Respelled<S> {
    type Event = Request;
    type Invariant = RespelledRule;
    type Config = S;

    fn new(config: &S, cx: &mut Context<RespelledRule>) -> Self {
        // Many of the requests are malformed, and no task is polled unasked.
        Link::excuse(cx);
        cx.waive(WireRule::NoLostWakeUp);
        Self(config.clone())
    }

    fn apply(&mut self, request: &Request, cx: &mut Context<RespelledRule>) {
        let reference = self.serve("reference", &request.spell(&Spelling::default()), cx);
        self.serve("subject", &request.spell(&request.spelling), cx).compare(&reference, cx);
        cx.stop();
    }
}
