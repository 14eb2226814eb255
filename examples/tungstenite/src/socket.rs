//! An open WebSocket, whose application reads whenever it can and flushes what it writes.

use std::collections::VecDeque;
use std::hash::Hash;
use std::io::ErrorKind::{Interrupted, WouldBlock};

use eventfuzz::kit::{ConnectionRule, Link, Transport, WireEnd, WireRule};
use eventfuzz::{Bytes, Context, Event};
use tungstenite::protocol::{Role, WebSocketConfig};
use tungstenite::{Error, Message, WebSocket};

const TEXT: u8 = 1;
const BINARY: u8 = 2;
const CLOSE: u8 = 8;
const PING: u8 = 9;
const PONG: u8 = 10;
const FINAL: u8 = 0x80;
const MAX_MESSAGE: usize = 1000;

/// A message or a frame: its opcode and payload.
type Item = (u8, Vec<u8>);

#[derive(Event)]
pub enum Ev {
    /// The peer sends a data frame, which continues its last message if that is unfinished.
    #[event(weight = 4)]
    Data {
        is_text: bool,
        len: u8,
        is_final: bool,
    },
    #[event(weight = 2)]
    Ping(#[event(range = 0..=125)] u8),
    Pong(#[event(range = 0..=125)] u8),
    /// The peer closes, or agrees to.
    Close(Option<Code>),
    /// The peer sends a frame with any first byte.
    AnyFrame(u8, #[event(max_len = 200)] Bytes),
    Junk(#[event(max_len = 32)] Bytes),
    /// The application writes a message.
    #[event(weight = 4)]
    Write(#[event(from = [TEXT, BINARY, PING, CLOSE])] u8, u8),
}

#[derive(Clone, Copy, Event)]
pub struct Code(#[event(from = [1000, 1011, 4000])] u16);

#[derive(Event)]
pub struct Config {
    #[event(default)]
    is_server: bool,
    #[event(from = [0, 64, 256], default)]
    write_buffer: usize,
    #[event(default)]
    has_write_limit: bool,
}

pub struct Socket {
    socket: WebSocket<Transport>,
    is_server: bool,
    /// What the peer has sent, and the message that it is in the middle of.
    sent: Vec<Item>,
    unfinished: Option<Item>,
    /// What the application is yet to write, has written and has read.
    queue: VecDeque<Item>,
    written: Vec<Item>,
    read: Vec<Item>,
    must_flush: bool,
    has_ended: bool,
}

/// Text with characters of every width, so that fragments cut through them.
fn payload() -> impl Iterator<Item = u8> {
    "a\u{e9}\u{20ac}\u{1f600}".bytes().cycle()
}

fn has_close<'a>(items: impl IntoIterator<Item = &'a Item>) -> bool {
    items.into_iter().any(|item| item.0 == CLOSE)
}

/// The frames that tungstenite wrote, unmasked.
fn frames(mut bytes: &[u8]) -> impl Iterator<Item = Item> {
    std::iter::from_fn(move || {
        let &[first, second] = bytes.split_off(..2)? else { return None };
        let len = match second & 0x7f {
            126 => u16::from_be_bytes(bytes.split_off(..2)?.try_into().ok()?),
            len => len.into(),
        };
        let mask = if second & 0x80 == 0 { &[0] } else { bytes.split_off(..4)? };
        let masked = bytes.split_off(..len.into())?.iter().zip(mask.iter().cycle());
        Some((first ^ FINAL, masked.map(|(byte, mask)| byte ^ mask).collect()))
    })
}

impl Socket {
    fn send_frame(&self, first: u8, payload: &[u8], link: &Link) {
        let (masked, mask) = if self.is_server { (0x80, &[7, 1, 8, 2][..]) } else { (0, &[][..]) };
        let mut frame = vec![first, masked | payload.len().min(126) as u8];
        if payload.len() >= 126 {
            frame.extend((payload.len() as u16).to_be_bytes());
        }
        frame.extend(mask);
        frame.extend(
            payload.iter().enumerate().map(|(at, byte)| byte ^ mask.get(at % 4).unwrap_or(&0)),
        );
        link.wire.send(&frame);
    }

    fn send_control(&mut self, opcode: u8, payload: Vec<u8>, link: &Link) {
        self.send_frame(FINAL | opcode, &payload, link);
        self.sent.push((opcode, payload));
    }

    /// Takes the application's next step, if it has one.
    fn write(&mut self) -> Result<bool, Box<Error>> {
        let Some((opcode, data)) = self.queue.front().cloned().filter(|_| self.socket.can_write())
        else {
            if self.must_flush {
                self.socket.flush()?;
            }
            return Ok(std::mem::take(&mut self.must_flush));
        };
        let result = self.socket.write(match opcode {
            TEXT => Message::text(String::from_utf8(data).unwrap()),
            BINARY => Message::binary(data),
            PING => Message::Ping(data.into_iter().collect()),
            _ => Message::Close(None),
        });
        self.must_flush = true;
        if let Err(Error::WriteBufferFull(_)) = result {
            self.socket.flush()?;
        } else {
            // After an IO error, the message is in the write buffer.
            self.written.extend(self.queue.pop_front());
            result?;
        }
        Ok(true)
    }

    fn read(&mut self) -> Result<bool, Box<Error>> {
        let item = match self.socket.read()? {
            Message::Close(frame) => {
                (CLOSE, frame.map_or(vec![], |it| u16::from(it.code).to_be_bytes().into()))
            }
            message => {
                let kinds = [
                    (message.is_text(), TEXT),
                    (message.is_binary(), BINARY),
                    (message.is_ping(), PING),
                ];
                (
                    kinds.iter().find(|kind| kind.0).map_or(PONG, |kind| kind.1),
                    message.into_data().to_vec(),
                )
            }
        };
        self.read.push(item);
        Ok(true)
    }
}

impl WireEnd for Socket {
    type Event = Ev;
    type Invariant = ConnectionRule;
    type Config = Config;

    fn new(config: &Config, link: &mut Link, _: &mut Context<ConnectionRule>) -> Self {
        let mut limits = WebSocketConfig::default();
        limits.read_buffer_size = 64;
        limits.write_buffer_size = config.write_buffer;
        limits.max_write_buffer_size = if config.has_write_limit { 264 } else { usize::MAX };
        limits.max_message_size = Some(MAX_MESSAGE);
        let role = if config.is_server { Role::Server } else { Role::Client };
        Self {
            socket: WebSocket::from_raw_socket(link.wire.transport(), role, Some(limits)),
            is_server: config.is_server,
            sent: Vec::new(),
            unfinished: None,
            queue: VecDeque::new(),
            written: Vec::new(),
            read: Vec::new(),
            must_flush: false,
            has_ended: false,
        }
    }

    fn apply(&mut self, event: &Ev, link: &mut Link, cx: &mut Context<ConnectionRule>) {
        match *event {
            Ev::Write(..) if has_close(self.queue.iter().chain(&self.written)) => cx.skip(),
            Ev::Write(opcode, len) => {
                let len = match opcode {
                    CLOSE => 0,
                    PING => len.min(125),
                    _ => len,
                };
                self.queue.push_back((opcode, vec![b'w'; len.into()]));
            }
            Ev::AnyFrame(first, ref payload) => {
                Link::excuse(cx);
                self.send_frame(first, payload, link);
            }
            Ev::Junk(ref bytes) => {
                Link::excuse(cx);
                link.wire.send(bytes);
            }
            _ if has_close(&self.sent) || !link.wire.is_open() => cx.skip(),
            Ev::Data { is_text, len, is_final } => {
                let first = if self.unfinished.is_some() { 0 } else { BINARY - u8::from(is_text) };
                let (opcode, mut data) = self.unfinished.take().unwrap_or((first, Vec::new()));
                let (start, mut more) = (data.len(), payload().skip(data.len()));
                data.extend(more.by_ref().take(len.into()));
                data.extend(more.take_while(|byte| is_final && byte & 0xc0 == 0x80));
                self.send_frame(if is_final { FINAL | first } else { first }, &data[start..], link);
                if data.len() > MAX_MESSAGE {
                    Link::excuse(cx);
                }
                match is_final {
                    true => self.sent.push((opcode, data)),
                    false => self.unfinished = Some((opcode, data)),
                }
            }
            Ev::Ping(len) => self.send_control(PING, payload().take(len.into()).collect(), link),
            Ev::Pong(len) => self.send_control(PONG, payload().take(len.into()).collect(), link),
            Ev::Close(code) => self.send_control(
                CLOSE,
                code.iter().flat_map(|code| code.0.to_be_bytes()).collect(),
                link,
            ),
        }
    }

    fn drive(&mut self, _: &mut Link, cx: &mut Context<ConnectionRule>) {
        for step in [Self::write, Self::read] {
            while !self.has_ended {
                match step(self).map_err(|error| *error) {
                    Ok(true) => {}
                    Ok(false) => break,
                    Err(Error::Io(error)) if error.kind() == WouldBlock => break,
                    Err(Error::Io(error)) if error.kind() == Interrupted => {}
                    Err(error) => {
                        self.has_ended = true;
                        cx.check(
                            WireRule::NoError,
                            matches!(error, Error::ConnectionClosed),
                            || error.to_string(),
                        );
                    }
                }
            }
        }
    }

    fn unanswered(&self, received: &[u8]) -> Option<String> {
        let (pongs, mut others): (Vec<_>, Vec<_>) =
            frames(received).partition(|frame| frame.0 == PONG);
        let is_closing = has_close(self.sent.iter().chain(&self.written));
        let has_closed = others.pop_if(|frame| frame.0 == CLOSE).is_some();
        // RFC 6455 lets one pong answer several pings, with the last one's payload.
        let last_ping = self.sent.iter().rfind(|item| item.0 == PING).map(|item| &item.1);
        let faults = [
            (self.read != self.sent, "the application did not read what was sent"),
            (
                !others.iter().eq(self.written.iter().filter(|item| item.0 != CLOSE)),
                "the peer did not get what was written",
            ),
            (
                !is_closing && last_ping != pongs.last().map(|pong| &pong.1),
                "the last ping has no pong",
            ),
            (is_closing && !has_closed, "the peer got no close frame"),
        ];
        faults.iter().find(|fault| fault.0).map(|fault| fault.1.to_owned())
    }

    /// Without masks and pongs. A close races with the application's writes.
    fn outcome(&self, received: &[u8]) -> Vec<u8> {
        let frames = frames(received).filter(|frame| frame.0 != PONG && !has_close(&self.sent));
        frames.flat_map(|(opcode, payload)| [vec![opcode], payload]).flatten().collect()
    }

    fn state(&self) -> impl Hash {
        let ways = (self.socket.can_read(), self.socket.can_write());
        (
            ways,
            self.must_flush,
            self.has_ended,
            self.unfinished.is_some(),
            self.read.last().map(|item| item.0),
        )
    }
}
