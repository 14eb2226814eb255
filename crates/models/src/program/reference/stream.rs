//! Finds the messages in one direction of one connection, as its bytes come.

use super::grammar;
use super::head::{self, Ending};
use super::message::{Message, Record, Span, Stage};
use crate::program::Limits;

/// Why a stream must not be relayed past some point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Malformed(#[allow(dead_code, reason = "read through Debug")] &'static str),
    OverLimit,
    /// Valid, but the relay says that it does not pass it on.
    Declined,
}

#[derive(Clone, Debug, Default)]
pub struct Stream {
    /// The relay's limits, if this is its input. Its output need only be valid.
    limits: Option<Limits>,
    bytes: Vec<u8>,
    /// The first byte not yet understood, and the first not yet searched for a line ending.
    at: usize,
    searched: usize,
    expecting: Expecting,
    /// What is left of the body or chunk.
    left: u64,
    /// Field lines in this section, and bytes of extensions in this message.
    lines: usize,
    extensions: usize,
    body_bytes: usize,
    whole: Vec<Record>,
    current: Record,
    fault: Option<Fault>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Hash)]
pub enum Expecting {
    #[default]
    StartLine,
    Header,
    Data,
    DataUntilClose,
    ChunkLine,
    ChunkData,
    ChunkEnd,
    Trailer,
    Nothing,
}

impl Stream {
    pub fn new(limits: Option<Limits>) -> Self {
        Self { limits, ..Self::default() }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The length of all the bodies so far.
    pub fn body_bytes(&self) -> usize {
        self.body_bytes
    }

    pub fn expecting(&self) -> Expecting {
        self.expecting
    }

    /// The kind of message that is under way, and how far it has got.
    pub fn outline(&self) -> impl std::hash::Hash + std::fmt::Debug {
        let Record { is_http10, closes, has_connection_field, .. } = self.current;
        (self.expecting, is_http10, closes, has_connection_field)
    }

    /// The message at this index. Interim responses count.
    pub fn get(&self, index: usize) -> Option<Message<'_>> {
        let current = (index == self.whole.len()).then_some(&self.current);
        let record = self.whole.get(index).or(current).filter(|it| it.stage != Stage::Unsent)?;
        Some(Message { record, stream: &self.bytes })
    }

    pub fn stage(&self, index: usize) -> Stage {
        self.get(index).map_or(Stage::Unsent, |message| message.stage)
    }

    /// The number of whole messages, interim responses included.
    pub fn whole(&self) -> usize {
        self.whole.len()
    }

    /// The number of whole requests, or of whole final responses.
    pub fn exchanges(&self) -> usize {
        self.current.exchange
    }

    /// As `exchanges`, and also one of which only the head is whole.
    pub fn heads(&self) -> usize {
        self.exchanges() + usize::from(self.current.stage == Stage::InBody)
    }

    /// Whether a head has said that its message is the last.
    pub fn closes(&self) -> bool {
        self.current.closes || self.whole.last().is_some_and(|last| last.closes)
    }

    /// What is wrong with the unfinished message, past which nothing is read.
    pub fn fault(&self) -> Option<Fault> {
        self.fault
    }

    /// Whether the relay may have found a fault. It judges a chunk line before the line ends.
    pub fn is_suspect(&self) -> bool {
        let in_chunk_line = matches!(self.expecting, Expecting::ChunkLine | Expecting::ChunkEnd);
        self.fault.is_some() || (in_chunk_line && self.at < self.bytes.len())
    }

    /// Reads more bytes: of responses to `requests`, or else of requests.
    pub fn read(&mut self, bytes: &[u8], requests: Option<&Stream>) {
        if self.bytes.is_empty() {
            self.bytes.reserve(256);
        }
        self.bytes.extend_from_slice(bytes);
        if self.fault.is_none() {
            self.fault = self.advance(requests).err();
        }
    }

    pub(super) fn read_eof(&mut self) {
        if self.expecting == Expecting::DataUntilClose {
            self.end_message();
        }
    }

    fn advance(&mut self, requests: Option<&Stream>) -> Result<(), Fault> {
        while self.searched < self.bytes.len() {
            match self.expecting {
                Expecting::Data | Expecting::DataUntilClose | Expecting::ChunkData => self.data(),
                Expecting::Nothing => return Err(Fault::Malformed("bytes after the last message")),
                _ => {
                    let found = memchr::memchr(b'\n', &self.bytes[self.searched..]);
                    self.searched = found.map_or(self.bytes.len(), |at| self.searched + at + 1);
                    self.admit(requests)?;
                    if found.is_some() {
                        self.line(requests)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Judges what can be judged of a line before it ends.
    fn admit(&mut self, requests: Option<&Stream>) -> Result<(), Fault> {
        let section = match self.expecting {
            Expecting::StartLine if b"\r\n".starts_with(&self.bytes[self.at..self.searched]) => {
                return Ok(());
            }
            Expecting::StartLine => {
                self.current.stage = Stage::InHead;
                // Upstream can answer a whole head. The relay can also refuse part of one.
                let needed = if self.limits.is_some() { Stage::InBody } else { Stage::InHead };
                if requests.is_some_and(|requests| requests.stage(self.exchanges()) < needed) {
                    return Err(Fault::Malformed("a response to no request"));
                }
                self.at
            }
            Expecting::Header => self.current.start_line.start,
            Expecting::Trailer => self.current.trailers.start,
            _ => return Ok(()),
        };
        self.limit(self.searched - section, |limits| limits.head)
    }

    fn line(&mut self, requests: Option<&Stream>) -> Result<(), Fault> {
        let start = std::mem::replace(&mut self.at, self.searched);
        let line = self.bytes[start..self.at].strip_suffix(b"\r\n");
        let line = line.ok_or(Fault::Malformed("a bare LF"))?;
        let next = Span { start: self.at, end: self.at };
        match (self.expecting, line) {
            (Expecting::StartLine, []) => {}
            (Expecting::StartLine, _) => {
                let (minor, status) = match requests {
                    None => grammar::request_line(line).map(|minor| (minor, None)),
                    Some(_) => grammar::status_line(line).map(|(minor, code)| (minor, Some(code))),
                }
                .ok_or(Fault::Malformed("a bad start line"))?;
                (self.current.is_http10, self.current.status) = (minor == 0, status);
                self.current.start_line = Span { start, end: start + line.len() };
                self.current.headers = next;
                (self.expecting, self.lines, self.extensions) = (Expecting::Header, 0, 0);
            }
            (Expecting::Header, []) => self.end_head(requests)?,
            (Expecting::Trailer, []) => self.end_message(),
            (Expecting::Header | Expecting::Trailer, _) => {
                if !grammar::is_field_line(line) {
                    return Err(Fault::Malformed("a bad field line"));
                }
                let Record { headers, trailers, .. } = &mut self.current;
                (if self.expecting == Expecting::Header { headers } else { trailers }).end =
                    self.at;
                self.lines += 1;
                self.limit(self.lines, |limits| limits.fields)?;
            }
            (Expecting::ChunkLine, _) => {
                let (size, extensions) =
                    grammar::chunk_line(line).ok_or(Fault::Malformed("a bad chunk line"))?;
                self.extensions += extensions;
                self.limit(self.extensions, |limits| limits.extensions)?;
                self.announce(size)?;
                (self.current.trailers, self.lines) = (next, 0);
                self.expecting = if size == 0 { Expecting::Trailer } else { Expecting::ChunkData };
            }
            (_, []) => self.expecting = Expecting::ChunkLine,
            (_, _) => return Err(Fault::Malformed("a chunk longer than its size")),
        }
        Ok(())
    }

    fn end_head(&mut self, requests: Option<&Stream>) -> Result<(), Fault> {
        let request = requests.and_then(|requests| requests.get(self.exchanges()));
        let message = Message { record: &self.current, stream: &self.bytes };
        let head = head::judge(message, request.is_some_and(Message::asks_for_head))?;
        if head.stops_here && self.limits.is_some() {
            return Err(Fault::Declined);
        }
        self.expecting = match head.ending {
            Ending::After(len) => self.announce(len).map(|()| Expecting::Data)?,
            Ending::LastChunk => Expecting::ChunkLine,
            Ending::Close => Expecting::DataUntilClose,
        };
        self.current = Record {
            stage: Stage::InBody,
            is_chunked: head.ending == Ending::LastChunk,
            length: head.length,
            closes: head.closes,
            has_connection_field: head.has_connection_field,
            ..self.current
        };
        if head.ending == Ending::After(0) {
            self.end_message();
        }
        Ok(())
    }

    /// Expects `len` more bytes of body.
    fn announce(&mut self, len: u64) -> Result<(), Fault> {
        self.left = len;
        // The relay counts even a response's body in 64 bits, and refuses what would wrap.
        let total = len.checked_add(self.current.body.len as u64).ok_or(Fault::OverLimit)?;
        match self.current.status {
            None => {
                self.limit(total.try_into().unwrap_or(usize::MAX), |limits| limits.request_body)
            }
            Some(_) => Ok(()),
        }
    }

    fn data(&mut self) {
        let arrived = &self.bytes[self.at..];
        if self.expecting == Expecting::DataUntilClose {
            self.left = u64::MAX;
        }
        let len = arrived.len().min(self.left.try_into().unwrap_or(usize::MAX));
        self.current.body.extend(&arrived[..len]);
        self.left -= len as u64;
        self.body_bytes += len;
        self.at += len;
        self.searched = self.at;
        match (self.left, self.expecting) {
            (0, Expecting::ChunkData) => self.expecting = Expecting::ChunkEnd,
            (0, _) => self.end_message(),
            _ => {}
        }
    }

    fn end_message(&mut self) {
        let record = Record { stage: Stage::Whole, ..self.current };
        let exchange = record.exchange + usize::from(!record.is_interim());
        self.whole.push(record);
        self.current = Record { exchange, ..Record::default() };
        self.expecting = if record.closes { Expecting::Nothing } else { Expecting::StartLine };
    }

    fn limit(&self, used: usize, limit: impl Fn(&Limits) -> u16) -> Result<(), Fault> {
        match &self.limits {
            Some(limits) if used > limit(limits).into() => Err(Fault::OverLimit),
            _ => Ok(()),
        }
    }
}

impl http1_steps::Heard for Stream {
    fn heads(&self) -> usize {
        self.heads()
    }

    fn asks_for_head(&self, index: usize) -> bool {
        self.get(index).is_some_and(|request| request.asks_for_head())
    }
}
