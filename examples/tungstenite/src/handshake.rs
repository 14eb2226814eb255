//! The opening handshake, and the first message after it.

use std::fmt::Debug;
use std::hash::Hash;

use eventfuzz::kit::{ClockRule, Link, Transport, WireEnd, WireRule, unless_blocked};
use eventfuzz::{Bytes, Context, Event, Invariant};
use tungstenite::client::IntoClientRequest;
use tungstenite::handshake::{HandshakeError, HandshakeRole};
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{Error, WebSocket};

/// The sample key of RFC 6455, and the answer to it.
const KEY: &str = "dGhlIHNhbXBsZSBub25jZQ==";
const ACCEPT: &str = "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=";
const REQUEST: [[&str; 2]; 5] = [
    ["GET / ", "HTTP/1.1"],
    ["Upgrade: ", "websocket"],
    ["Connection: ", "Upgrade"],
    ["Sec-WebSocket-Key: ", KEY],
    ["Sec-WebSocket-Version: ", "13"],
];
const RESPONSE: [[&str; 2]; 4] = [
    ["HTTP/1.1 ", "101 Switching Protocols"],
    ["Upgrade: ", "websocket"],
    ["Connection: ", "Upgrade"],
    ["Sec-WebSocket-Accept: ", ACCEPT],
];
const EXTRAS: [&str; 4] =
    ["Origin: http://a.test", "Cookie: a=b; c=d", "X-Empty:", "Content-Length: 0"];

#[derive(Event)]
pub enum Ev {
    /// The peer sends its request or its response.
    #[event(weight = 8)]
    Head {
        #[event(default, max_len = 4)]
        extras: Vec<Extra>,
        #[event(default)]
        is_upper_case: bool,
        #[event(from = ["\r\n", "\n"])]
        line_end: &'static str,
        #[event(default)]
        flaw: Flaw,
    },
    /// The peer sends a message, as soon as it may.
    #[event(weight = 4)]
    Greet,
    Junk(#[event(tokens = ["GET / ", "HTTP/1.1", " 200 OK", "\r\n", ": "], max_len = 200)] Bytes),
}

#[derive(Event)]
pub struct Extra(#[event(from = EXTRAS)] &'static str);

/// Spoils one of the lines that a handshake needs.
#[derive(Clone, Copy, Default, PartialEq, Event)]
pub enum Flaw {
    #[default]
    #[event(weight = 4)]
    Sound,
    Missing(#[event(range = 0..=4)] usize),
    Wrong(#[event(range = 0..=4)] usize),
}

#[derive(Event)]
pub struct Config {
    is_server: bool,
}

#[derive(Invariant)]
pub enum Rule {
    Wire(WireRule),
    Clock(ClockRule),
    /// A handshake that lacks a required line, or has a wrong value there, fails.
    FlawRefused,
}

enum Stage {
    /// Holds the call that goes on with the handshake.
    Opening(Box<dyn FnOnce() -> Stage>),
    Open(Box<WebSocket<Transport>>),
    Failed(Box<Error>),
    Over,
}

fn stage<R: HandshakeRole + 'static>(
    result: Result<R::FinalResult, HandshakeError<R>>,
    socket: fn(R::FinalResult) -> WebSocket<Transport>,
) -> Stage {
    match result {
        Ok(done) => Stage::Open(Box::new(socket(done))),
        Err(HandshakeError::Interrupted(rest)) => {
            Stage::Opening(Box::new(move || stage(rest.handshake(), socket)))
        }
        Err(HandshakeError::Failure(error)) => Stage::Failed(Box::new(error)),
    }
}

pub struct Handshake {
    stage: Stage,
    is_server: bool,
    /// Whether the head is sound, once it has been sent.
    is_sound: Option<bool>,
    greetings_due: usize,
    greetings_unread: isize,
}

impl WireEnd for Handshake {
    type Event = Ev;
    type Invariant = Rule;
    type Config = Config;

    fn new(&Config { is_server }: &Config, link: &mut Link, _: &mut Context<Rule>) -> Self {
        let (io, mut limits) = (link.wire.transport(), WebSocketConfig::default());
        limits.read_buffer_size = 64;
        let start = move || {
            if is_server {
                return stage(tungstenite::accept_with_config(io, Some(limits)), |socket| socket);
            }
            let mut request = "ws://a.test/".into_client_request().unwrap();
            request.headers_mut().insert("sec-websocket-key", KEY.parse().unwrap());
            stage(tungstenite::client::client_with_config(request, io, Some(limits)), |done| done.0)
        };
        let stage = Stage::Opening(Box::new(start));
        Self { stage, is_server, is_sound: None, greetings_due: 0, greetings_unread: 0 }
    }

    fn apply(&mut self, event: &Ev, link: &mut Link, cx: &mut Context<Rule>) {
        match event {
            Ev::Head { extras, is_upper_case, line_end, flaw } if self.is_sound.is_none() => {
                let required = if self.is_server { &REQUEST[..] } else { &RESPONSE };
                let is_sound =
                    !matches!(*flaw, Flaw::Missing(at) | Flaw::Wrong(at) if at < required.len());
                let mut head = String::new();
                for (line, &[name, value]) in required.iter().enumerate() {
                    let name = if *is_upper_case { &name.to_uppercase() } else { name };
                    let value = if *flaw == Flaw::Wrong(line) { "200" } else { value };
                    if *flaw != Flaw::Missing(line) {
                        head.extend([name, value, line_end]);
                    }
                }
                head.extend(extras.iter().flat_map(|extra| [extra.0, line_end]));
                head.extend(["Host: a.test", line_end, line_end]);
                link.wire.send(head.as_bytes());
                self.is_sound = Some(is_sound);
                if !is_sound {
                    Link::excuse(cx);
                }
            }
            Ev::Greet if self.is_sound == Some(true) => self.greetings_due += 1,
            Ev::Junk(bytes) => {
                Link::excuse(cx);
                cx.waive(Rule::FlawRefused);
                link.wire.send(bytes);
            }
            _ => cx.skip(),
        }
    }

    fn drive(&mut self, link: &mut Link, cx: &mut Context<Rule>) {
        // A client waits for the response. A server's messages can follow that at once.
        if !self.is_server || link.wire.received(|bytes| bytes.ends_with(b"\r\n\r\n")) {
            for _ in 0..std::mem::take(&mut self.greetings_due) {
                link.wire.send(if self.is_server { b"\x81\x82\0\0\0\0hi" } else { b"\x81\x02hi" });
                self.greetings_unread += 1;
            }
        }
        // The handshake starts with the head, so that earlier events can shape the client's request.
        self.stage = match std::mem::replace(&mut self.stage, Stage::Over) {
            Stage::Opening(resume) if self.is_sound.is_some() => resume(),
            stage => stage,
        };
        match &mut self.stage {
            Stage::Open(socket) => {
                cx.check(Rule::FlawRefused, self.is_sound == Some(true), || "it opened".into());
                while let Some(read) = unless_blocked(|| socket.read()) {
                    let Ok(message) = read else { return self.stage = Stage::Over };
                    self.greetings_unread -= isize::from(message.len() == 2);
                }
            }
            // It refuses a head that drips in, on purpose.
            Stage::Failed(error) if matches!(**error, Error::AttackAttempt) => Link::excuse(cx),
            // `unanswered` reports it.
            Stage::Failed(_) => cx.waive(WireRule::SameOutput),
            Stage::Opening(_) | Stage::Over => {}
        }
    }

    fn unanswered(&self, received: &[u8]) -> Option<String> {
        if let Stage::Failed(error) = &self.stage {
            return Some(format!("the handshake failed: {error}"));
        }
        let has_answer = !self.is_server || String::from_utf8_lossy(received).contains(ACCEPT);
        let is_done =
            has_answer && !matches!(self.stage, Stage::Opening(_)) && self.greetings_unread == 0;
        (self.is_sound.is_some() && !is_done)
            .then(|| format!("not open, or {} messages unread", self.greetings_unread))
    }

    fn state(&self) -> impl Hash + Debug {
        (std::mem::discriminant(&self.stage), self.is_sound, self.greetings_unread > 0)
    }
}
