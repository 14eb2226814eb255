//! One message of a stream, as far as it has been read.

use std::fmt;
use std::ops::Deref;

use super::grammar::{self, Field};

/// How much of a message has been read and found acceptable.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum Stage {
    #[default]
    Unsent,
    InHead,
    InBody,
    Whole,
}

/// What is known of a message. Its text stays in the stream.
#[derive(Clone, Copy, Debug, Default)]
pub struct Record {
    pub stage: Stage,
    /// Which request of the connection this is, or answers.
    pub exchange: usize,
    /// The status, if this is a response.
    pub status: Option<u64>,
    pub is_http10: bool,
    pub is_chunked: bool,
    /// The length that the head gives, even for a body that it leaves out.
    pub length: Option<u64>,
    /// Whether it must be the last message of its connection.
    pub closes: bool,
    pub has_connection_field: bool,
    pub body: Body,
    pub(super) start_line: Span,
    pub(super) headers: Span,
    pub(super) trailers: Span,
}

impl Record {
    pub fn is_interim(&self) -> bool {
        matches!(self.status, Some(100..200))
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Span {
    pub start: usize,
    pub end: usize,
}

/// Stands for a body, however it was cut or chunked.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Body {
    pub len: usize,
    digest: u64,
}

impl Body {
    pub(super) fn extend(&mut self, bytes: &[u8]) {
        const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
        self.len += bytes.len();
        let mix = |digest: u64, &byte| (digest.rotate_left(5) ^ u64::from(byte)).wrapping_mul(ODD);
        self.digest = bytes.iter().fold(self.digest, mix);
    }
}

/// A record together with its text.
#[derive(Clone, Copy)]
pub struct Message<'a> {
    pub(super) record: &'a Record,
    pub(super) stream: &'a [u8],
}

impl Deref for Message<'_> {
    type Target = Record;

    fn deref(&self) -> &Record {
        self.record
    }
}

impl<'a> Message<'a> {
    pub fn start_line(self) -> &'a [u8] {
        self.text(self.start_line)
    }

    pub fn method_and_target(self) -> (&'a [u8], &'a [u8]) {
        let [method, target, _] = grammar::request_words(self.start_line()).unwrap_or_default();
        (method, target)
    }

    pub fn reason(self) -> &'a [u8] {
        self.start_line().get(b"HTTP/1.1 200 ".len()..).unwrap_or_default()
    }

    pub fn asks_for_head(self) -> bool {
        self.start_line().starts_with(b"HEAD ")
    }

    pub fn headers(self) -> impl Iterator<Item = Field<'a>> + Clone {
        grammar::fields(self.text(self.headers))
    }

    pub fn trailers(self) -> impl Iterator<Item = Field<'a>> + Clone {
        grammar::fields(self.text(self.trailers))
    }

    pub fn header(self, name: &str) -> Option<&'a [u8]> {
        self.headers().find(|field| field.is(name)).map(|field| field.value)
    }

    /// Whether `Connection` names this field, and so makes it hop-by-hop.
    pub fn nominates(self, field: &Field) -> bool {
        self.has_connection_field
            && self.headers().any(|header| header.is("connection") && header.lists(field.name))
    }

    /// The value of a `Max-Forwards` field that this request's method obeys.
    pub fn hops_left(self, field: &Field) -> Option<u64> {
        let obeyed =
            field.is("max-forwards") && matches!(self.method_and_target().0, b"OPTIONS" | b"TRACE");
        grammar::number(obeyed.then_some(field.value)?, 10)
    }

    /// Whether the two differ in no more than where their chunks are cut.
    pub fn reads_as(self, other: Self) -> bool {
        let texts = |it: Self| [it.start_line, it.headers, it.trailers].map(|span| it.text(span));
        texts(self) == texts(other) && self.body == other.body
    }

    fn text(self, span: Span) -> &'a [u8] {
        &self.stream[span.start..span.end]
    }
}

impl fmt::Display for Message<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let end = self.headers.end.max(self.start_line.end);
        write!(f, "`{}`", self.stream[self.start_line.start..end].escape_ascii())?;
        if self.body.len > 0 {
            write!(f, " with {} body bytes", self.body.len)?;
        }
        if let trailers @ [_, ..] = self.text(self.trailers) {
            write!(f, " and trailers `{}`", trailers.escape_ascii())?;
        }
        Ok(())
    }
}
