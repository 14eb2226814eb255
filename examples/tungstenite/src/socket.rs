//! An open WebSocket, whose application reads whenever it can and flushes what it writes.

use std::collections::VecDeque;
use std::fmt::Debug;
use std::hash::Hash;
use std::sync::LazyLock;

use eventfuzz::kit::{ConnectionRule, Link, Transport, WireEnd, WireRule, unless_blocked};
use eventfuzz::{Bytes, Context, Event};
use tungstenite::protocol::{Role, WebSocketConfig};
use tungstenite::{Error, Message, WebSocket};

const TEXT: u8 = 1;
const BINARY: u8 = 2;
const CLOSE: u8 = 8;
const PING: u8 = 9;
const PONG: u8 = 10;
const FINAL: u8 = 0x80;
const WRITE_LIMIT: usize = 264;

/// A message or a frame: its opcode and payload.
type Item = (u8, Vec<u8>);

#[derive(Event)]
pub enum Ev {
    /// The peer sends a data frame, which continues its last message if that is unfinished.
    #[event(weight = 4)]
    Data {
        is_text: bool,
        len: Len,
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
    Write(#[event(from = [TEXT, BINARY, PING])] u8, Len),
    /// The application closes.
    Quit,
}

/// A frame's length takes 7, 16 or 64 bits.
#[derive(Clone, Copy, Event)]
pub enum Len {
    #[event(weight = 30)]
    Short(u8),
    Long(#[event(range = 65_500..=65_600)] usize),
}

#[derive(Clone, Copy, Event)]
pub struct Code(#[event(from = [1000, 1011, 4000])] u16);

#[derive(Clone, Copy, Event)]
pub struct Config {
    #[event(default)]
    is_server: bool,
    #[event(from = [0, 64, 256], default)]
    write_buffer: usize,
    #[event(default)]
    has_write_limit: bool,
    #[event(from = [1 << 20, 1000], default = 1 << 20)]
    max_message: usize,
}

pub struct Socket {
    socket: WebSocket<Transport>,
    config: Config,
    /// What the peer has sent, and the message that it is in the middle of.
    sent: Vec<Item>,
    unfinished: Option<Item>,
    /// What the application is yet to write, has written and has read.
    queue: VecDeque<Item>,
    written: Vec<Item>,
    read: Vec<Item>,
    must_flush: bool,
    has_ended: bool,
    long_frames: usize,
}

impl Len {
    fn get(self) -> usize {
        match self {
            Self::Short(len) => len.into(),
            Self::Long(len) => len,
        }
    }
}

/// Text from byte `start` on, with characters of every width, so that fragments cut through them.
fn text(start: usize) -> &'static [u8] {
    static TEXT: LazyLock<String> = LazyLock::new(|| "a\u{e9}\u{20ac}\u{1f600}".repeat(6600));
    &TEXT.as_bytes()[start % 10..]
}

fn has_close<'a>(items: impl IntoIterator<Item = &'a Item>) -> bool {
    items.into_iter().any(|item| item.0 == CLOSE)
}

/// A length in its shortest form, which is the only one allowed.
fn length_bytes(len: usize) -> Vec<u8> {
    match len {
        0..126 => vec![len as u8],
        126..65_536 => [&[126], &(len as u16).to_be_bytes()[..]].concat(),
        _ => [&[127], &(len as u64).to_be_bytes()[..]].concat(),
    }
}

fn masked(payload: &[u8], mask: &[u8]) -> Vec<u8> {
    payload.iter().enumerate().map(|(at, byte)| byte ^ mask.get(at % 4).unwrap_or(&0)).collect()
}

/// The frames that tungstenite wrote, unmasked, up to any that is malformed.
fn frames(mut bytes: &[u8]) -> impl Iterator<Item = Item> {
    std::iter::from_fn(move || {
        let &[first, second] = bytes.split_off(..2)? else { return None };
        let (len, more) = match second & 0x7f {
            126 => (0, bytes.split_off(..2)?),
            127 => (0, bytes.split_off(..8)?),
            len => (len.into(), &[][..]),
        };
        let len = more.iter().fold(len, |len, &byte| len << 8 | usize::from(byte));
        let mask = bytes.split_off(..if second & 0x80 == 0 { 0 } else { 4 })?;
        let payload = masked(bytes.split_off(..len)?, mask);
        (length_bytes(len)[1..] == *more).then_some((first ^ FINAL, payload))
    })
}

impl Socket {
    fn send_frame(&self, first: u8, payload: &[u8], link: &Link) {
        let (bit, mask) =
            if self.config.is_server { (0x80, &[7, 1, 8, 2][..]) } else { (0, &[][..]) };
        let mut frame =
            [&[first], &length_bytes(payload.len())[..], mask, &masked(payload, mask)].concat();
        frame[1] |= bit;
        link.wire.send(&frame);
    }

    fn send_control(&mut self, opcode: u8, payload: &[u8], link: &Link) {
        self.send_frame(FINAL | opcode, payload, link);
        self.sent.push((opcode, payload.to_vec()));
    }

    /// Takes the application's next step, if it has one.
    fn write(&mut self) -> Result<bool, Error> {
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
        // A refusal is harmless only if the message can be written again.
        if matches!(result, Err(Error::WriteBufferFull(_))) && self.socket.can_write() {
            self.socket.flush()?;
        } else {
            // After an IO error, the message is in the write buffer.
            self.written.extend(self.queue.pop_front());
            result?;
        }
        Ok(true)
    }

    fn read(&mut self) -> Result<bool, Error> {
        self.read.push(match self.socket.read()? {
            Message::Close(None) => (CLOSE, vec![]),
            Message::Close(Some(frame)) => (CLOSE, u16::from(frame.code).to_be_bytes().into()),
            Message::Text(text) => (TEXT, text.as_bytes().to_vec()),
            Message::Binary(data) => (BINARY, data.to_vec()),
            Message::Ping(data) => (PING, data.to_vec()),
            other => (PONG, other.into_data().to_vec()),
        });
        Ok(true)
    }
}

impl WireEnd for Socket {
    type Event = Ev;
    type Invariant = ConnectionRule;
    type Config = Config;

    fn new(&config: &Config, link: &mut Link, _: &mut Context<ConnectionRule>) -> Self {
        let mut limits = WebSocketConfig::default();
        limits.read_buffer_size = 64;
        limits.write_buffer_size = config.write_buffer;
        limits.max_write_buffer_size =
            if config.has_write_limit { WRITE_LIMIT } else { usize::MAX };
        limits.max_message_size = Some(config.max_message);
        let role = if config.is_server { Role::Server } else { Role::Client };
        Self {
            socket: WebSocket::from_raw_socket(link.wire.transport(), role, Some(limits)),
            config,
            sent: Vec::new(),
            unfinished: None,
            queue: VecDeque::new(),
            written: Vec::new(),
            read: Vec::new(),
            must_flush: false,
            has_ended: false,
            long_frames: 0,
        }
    }

    fn apply(&mut self, event: &Ev, link: &mut Link, cx: &mut Context<ConnectionRule>) {
        let is_long =
            matches!(event, Ev::Write(_, Len::Long(_)) | Ev::Data { len: Len::Long(_), .. });
        self.long_frames += usize::from(is_long);
        match *event {
            // They are slow, and a few show all that many would.
            _ if is_long && self.long_frames > 4 => cx.skip(),
            Ev::Write(..) | Ev::Quit if has_close(self.queue.iter().chain(&self.written)) => {
                cx.skip()
            }
            // It would never fit.
            Ev::Write(_, Len::Long(_)) if self.config.has_write_limit => cx.skip(),
            Ev::Write(PING, len) => self.queue.push_back((PING, vec![b'w'; len.get().min(125)])),
            Ev::Write(opcode, len) => self.queue.push_back((opcode, vec![b'w'; len.get()])),
            Ev::Quit => self.queue.push_back((CLOSE, vec![])),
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
                let (start, (some, more)) = (data.len(), text(data.len()).split_at(len.get()));
                data.extend(some);
                data.extend(more.iter().take_while(|&byte| is_final && byte & 0xc0 == 0x80));
                self.send_frame(if is_final { FINAL | first } else { first }, &data[start..], link);
                if data.len() > self.config.max_message {
                    Link::excuse(cx);
                }
                match is_final {
                    true => self.sent.push((opcode, data)),
                    false => self.unfinished = Some((opcode, data)),
                }
            }
            Ev::Ping(len) => self.send_control(PING, &text(0)[..len.into()], link),
            Ev::Pong(len) => self.send_control(PONG, &text(0)[..len.into()], link),
            Ev::Close(None) => self.send_control(CLOSE, &[], link),
            Ev::Close(Some(Code(code))) => self.send_control(CLOSE, &code.to_be_bytes(), link),
        }
    }

    fn drive(&mut self, link: &mut Link, cx: &mut Context<ConnectionRule>) {
        for step in [Self::write, Self::read] {
            while !self.has_ended && link.gate.try_pass() {
                match unless_blocked(|| step(self)) {
                    Some(Ok(true)) => {}
                    Some(Ok(false)) | None => break,
                    Some(Err(error)) => {
                        self.has_ended = true;
                        let is_orderly = matches!(error, Error::ConnectionClosed);
                        cx.check(WireRule::NoError, is_orderly, || error.to_string());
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
        let written = self.written.iter().filter(|item| item.0 != CLOSE);
        let faults = [
            (self.read != self.sent, "the application did not read what was sent"),
            (!is_closing && last_ping != pongs.last().map(|it| &it.1), "the peer is owed a pong"),
            (is_closing && !has_closed, "the peer is owed a close frame"),
            (!others.iter().eq(written), "the peer did not get what was written"),
        ];
        faults.iter().find(|fault| fault.0).map(|fault| fault.1.to_owned())
    }

    /// Without masks and pongs. A close races with the application's writes.
    fn outcome(&self, received: &[u8]) -> Vec<u8> {
        let frames = frames(received).filter(|frame| frame.0 != PONG && !has_close(&self.sent));
        frames.flat_map(|(opcode, payload)| [vec![opcode], payload]).collect::<Vec<_>>().concat()
    }

    fn state(&self) -> impl Hash + Debug {
        let ways = (self.socket.can_read(), self.socket.can_write(), self.has_ended);
        (ways, self.must_flush, self.unfinished.is_some(), self.read.last().map(|item| item.0))
    }
}
