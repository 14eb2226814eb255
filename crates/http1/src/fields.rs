//! Field lines, and the buffer that holds one message's head and trailers.

use std::ops::Range;

use crate::syntax::{TOKEN, all_text, members};
use crate::{Error, Limits};

/// One header or trailer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field<'a> {
    /// The name, in the case in which it was sent.
    pub name: &'a [u8],
    /// The value, without the whitespace around it.
    pub value: &'a [u8],
    pub(crate) known: Known,
}

/// The headers or the trailers of a message, in the order in which they were sent.
#[derive(Clone, Debug)]
pub struct Fields<'a> {
    bytes: &'a [u8],
    spans: std::slice::Iter<'a, Span>,
}

impl<'a> Iterator for Fields<'a> {
    type Item = Field<'a>;

    fn next(&mut self) -> Option<Field<'a>> {
        let Span { name, value, known } = self.spans.next()?.clone();
        Some(Field { name: &self.bytes[name], value: &self.bytes[value], known })
    }
}

impl<'a> Fields<'a> {
    /// The value of each line with this name.
    pub(crate) fn values(&self, name: Known) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let bytes = self.bytes;
        let named = self.spans.clone().filter(move |span| span.known == name);
        named.map(move |span| &bytes[span.value.clone()])
    }

    pub(crate) fn has(&self, name: Known) -> bool {
        self.values(name).next().is_some()
    }

    /// Whether a line with this name has `member` in its list.
    pub(crate) fn lists(&self, name: Known, member: &[u8]) -> bool {
        self.values(name).flat_map(members).any(|listed| listed.eq_ignore_ascii_case(member))
    }
}

/// The names that the parser or the relay acts on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Known {
    Connection,
    ContentLength,
    Date,
    Expect,
    Host,
    KeepAlive,
    MaxForwards,
    ProxyConnection,
    Te,
    TransferEncoding,
    Upgrade,
    Other,
}

impl Known {
    fn of(name: &[u8]) -> Self {
        let (known, spelling): (_, &[u8]) = match (name.len(), name[0].to_ascii_lowercase()) {
            (2, _) => (Self::Te, b"te"),
            (4, b'd') => (Self::Date, b"date"),
            (4, _) => (Self::Host, b"host"),
            (6, _) => (Self::Expect, b"expect"),
            (7, _) => (Self::Upgrade, b"upgrade"),
            (10, b'c') => (Self::Connection, b"connection"),
            (10, _) => (Self::KeepAlive, b"keep-alive"),
            (12, _) => (Self::MaxForwards, b"max-forwards"),
            (14, _) => (Self::ContentLength, b"content-length"),
            (16, _) => (Self::ProxyConnection, b"proxy-connection"),
            (17, _) => (Self::TransferEncoding, b"transfer-encoding"),
            _ => return Self::Other,
        };
        if name.eq_ignore_ascii_case(spelling) { known } else { Self::Other }
    }
}

#[derive(Clone, Debug)]
struct Span {
    name: Range<usize>,
    value: Range<usize>,
    known: Known,
}

/// The head of one message, then its trailers. The storage is reused from message to message.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sections {
    bytes: Vec<u8>,
    spans: Vec<Span>,
    /// Where the unfinished line starts.
    line: usize,
    /// The size of the head in bytes and in fields; both 0 until it is whole.
    head_len: usize,
    head_fields: usize,
}

impl Sections {
    /// Room for a small head, so that the buffer does not grow line by line.
    const FIRST_CAPACITY: usize = 256;

    pub(crate) fn clear(&mut self) {
        self.bytes.clear();
        self.spans.clear();
        (self.line, self.head_len, self.head_fields) = (0, 0, 0);
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn headers(&self) -> Fields<'_> {
        Fields { bytes: &self.bytes, spans: self.spans[..self.head_fields].iter() }
    }

    pub(crate) fn trailers(&self) -> Fields<'_> {
        Fields { bytes: &self.bytes, spans: self.spans[self.head_fields..].iter() }
    }

    pub(crate) fn end_head(&mut self) {
        (self.head_len, self.head_fields) = (self.bytes.len(), self.spans.len());
    }

    /// Takes input up to the end of a line. Once the line is whole, says where its text is.
    pub(crate) fn read_line(
        &mut self,
        input: &mut &[u8],
        limits: &Limits,
    ) -> Result<Option<Range<usize>>, Error> {
        let end = memchr::memchr(b'\n', input);
        let (piece, rest) = input.split_at(end.map_or(input.len(), |at| at + 1));
        if self.bytes.len() - self.head_len + piece.len() > limits.head {
            let first = self.line == 0;
            return Err(if first { Error::StartLineTooLong } else { Error::FieldsTooLarge });
        }
        if self.bytes.capacity() == 0 {
            self.bytes.reserve(Self::FIRST_CAPACITY);
        }
        self.bytes.extend_from_slice(piece);
        *input = rest;
        if end.is_none() {
            return Ok(None);
        }
        let start = std::mem::replace(&mut self.line, self.bytes.len());
        let text = self.bytes[start..].strip_suffix(b"\r\n").ok_or(Error::LineEnding)?;
        Ok(Some(start..start + text.len()))
    }

    /// Takes field lines, and says whether it has reached the empty line after them.
    pub(crate) fn read_fields(
        &mut self,
        input: &mut &[u8],
        limits: &Limits,
    ) -> Result<bool, Error> {
        while let Some(line) = self.read_line(input, limits)? {
            if line.is_empty() {
                return Ok(true);
            }
            if self.spans.len() - self.head_fields == limits.fields {
                return Err(Error::FieldsTooLarge);
            }
            self.spans.push(self.split_field(line)?);
        }
        Ok(false)
    }

    fn split_field(&self, line: Range<usize>) -> Result<Span, Error> {
        let (name @ [_, ..], [b':', value @ ..]) = TOKEN.split(&self.bytes[line.clone()]) else {
            return Err(Error::Field);
        };
        if !all_text(value) {
            return Err(Error::Field);
        }
        let value = value.trim_ascii_start();
        let start = line.end - value.len();
        Ok(Span {
            name: line.start..line.start + name.len(),
            value: start..start + value.trim_ascii_end().len(),
            known: Known::of(name),
        })
    }
}
