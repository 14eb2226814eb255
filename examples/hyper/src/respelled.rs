//! A server must treat a request alike in every spelling that RFC 9110 calls equivalent.

use eventfuzz::kit::{DifferentialRule, Executor, Parsed, Wire, WireRule};
use eventfuzz::{Context, Event, Invariant, Model};

/// The fields that hyper acts on. All but `content-length` and `host` are lists.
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

#[derive(Invariant)]
pub enum Rule {
    Differential(DifferentialRule),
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

/// A second request follows, so the responses also show where the first was taken to end.
fn serve(request: &str, cx: &mut Context<Rule>) -> Parsed<String> {
    let (wire, mut executor) = (Wire::direct(), Executor::default());
    wire.send(request.as_bytes());
    wire.send(b"PUT / HTTP/1.1\r\ncontent-length: 4\r\n\r\nnext");
    executor.spawn(crate::echo::serve(wire.transport()));
    executor.run(&wire, cx);
    // A server may leave this out, once it has the body.
    let interim = "HTTP/1.1 100 Continue\r\n\r\n";
    let responses = wire.received(|bytes| String::from_utf8_lossy(bytes).replace(interim, ""));
    match responses.split(' ').nth(1) {
        Some("200") => Parsed::Accepted { value: responses, left: 0 },
        None if executor.tasks() > 0 => Parsed::Incomplete,
        _ => Parsed::Rejected,
    }
}

pub struct Respelled;

impl Model for Respelled {
    type Event = Request;
    type Invariant = Rule;
    type Config = ();

    fn new(_: &(), cx: &mut Context<Rule>) -> Self {
        // Many of the requests are malformed.
        cx.waive(WireRule::NoError);
        Self
    }

    fn apply(&mut self, request: &Request, cx: &mut Context<Rule>) {
        let reference = serve(&request.spell(&Spelling::default()), cx);
        serve(&request.spell(&request.spelling), cx).compare(&reference, cx);
        cx.stop();
    }
}
