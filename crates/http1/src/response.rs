use crate::framing::{self, Declared};
use crate::reader::{Plan, Reader, Role};
use crate::syntax::{all_text, decimal};
use crate::{Error, Fields, Framing, Limits, Part, Version};

/// The head of a response.
#[derive(Clone, Debug)]
pub struct Response<'a> {
    /// The protocol version.
    pub version: Version,
    /// The three digits of the status.
    pub status: u16,
    /// The reason phrase, which may be empty.
    pub reason: &'a [u8],
    /// Every header, framing and hop-by-hop ones included.
    pub headers: Fields<'a>,
    /// How the body ends.
    pub framing: Framing,
    /// Whether the body still has a transfer coding, such as gzip, once chunks are decoded.
    pub coded: bool,
    /// Whether another response may follow. After a switch of protocols, none can.
    pub keep_alive: bool,
}

impl Response<'_> {
    /// Whether this is a 1xx, which is a message of its own and does not answer the request.
    pub fn is_interim(&self) -> bool {
        matches!(self.status, 100..200)
    }
}

/// Reads the responses of one connection, in time linear in the input however it is cut.
#[derive(Clone, Debug)]
pub struct ResponseParser {
    reader: Reader,
    line: StatusLine,
}

impl ResponseParser {
    /// A parser at the start of a stream, which expects answers to GET.
    pub fn new(limits: Limits) -> Self {
        Self { reader: Reader::new(limits, u64::MAX), line: StatusLine::default() }
    }

    /// Names the method that the coming responses answer, since HEAD and CONNECT change framing.
    pub fn expect(&mut self, method: &[u8]) {
        self.line.answers = match method {
            b"HEAD" => Answers::Head,
            b"CONNECT" => Answers::Connect,
            _ => Answers::Other,
        };
    }

    /// As [`RequestParser::parse`](crate::RequestParser::parse).
    pub fn parse<'a>(&mut self, input: &mut &'a [u8]) -> Result<Option<Part<'a>>, Error> {
        self.reader.parse(&mut self.line, input)
    }

    /// Reports a clean end of the stream. Returns [`Part::End`] if that completes a response.
    pub fn finish(&mut self) -> Result<Option<Part<'static>>, Error> {
        self.reader.finish()
    }

    /// The head that [`Part::Head`] announced.
    ///
    /// # Panics
    /// May panic before that, or once the next message has begun.
    pub fn head(&self) -> Response<'_> {
        let StatusLine { version, status, len, reason_len, coded, .. } = self.line;
        let Plan { framing, keep_alive } = self.reader.plan;
        let reason = &self.reader.sections.bytes()[len - reason_len..len];
        let headers = self.reader.sections.headers();
        Response { version, status, reason, headers, framing, coded, keep_alive }
    }

    /// The trailers of the response that [`Part::End`] ended.
    pub fn trailers(&self) -> Fields<'_> {
        self.reader.sections.trailers()
    }

    /// Whether the stream is between responses.
    pub fn is_idle(&self) -> bool {
        self.reader.is_idle()
    }

    /// The bytes held: at most twice [`Limits::head`].
    pub fn buffered(&self) -> usize {
        self.reader.sections.bytes().len()
    }
}

#[derive(Clone, Copy, Debug, Default)]
enum Answers {
    Head,
    Connect,
    #[default]
    Other,
}

#[derive(Clone, Debug, Default)]
struct StatusLine {
    answers: Answers,
    version: Version,
    status: u16,
    len: usize,
    reason_len: usize,
    coded: bool,
}

impl Role for StatusLine {
    fn start_line(&mut self, line: &[u8]) -> Result<(), Error> {
        let Some((version, [b' ', rest @ ..])) = line.split_at_checked(b"HTTP/1.1".len()) else {
            return Err(Error::StartLine);
        };
        self.version = Version::parse(version)?;
        // Servers that send no reason often leave out the space before it too.
        let Some((digits, reason @ [] | [b' ', reason @ ..])) = rest.split_at_checked(3) else {
            return Err(Error::StartLine);
        };
        let status = decimal(digits).and_then(|status| u16::try_from(status).ok());
        self.status = status.filter(|_| all_text(reason)).ok_or(Error::StartLine)?;
        (self.len, self.reason_len) = (line.len(), reason.len());
        Ok(())
    }

    fn head(&mut self, headers: &Fields) -> Result<Plan, Error> {
        let persistent = framing::keeps_alive(self.version, headers);
        let (declared, keep_alive) = match (self.answers, self.status) {
            (_, 101) | (Answers::Connect, 200..300) => (Declared::default(), false),
            (_, 100..200) => (Declared::default(), true),
            (Answers::Head, _) | (_, 204 | 304) => (Declared::default(), persistent),
            _ => match framing::declared(self.version, headers)? {
                Declared { framing: Framing::None | Framing::UntilClose, coded } => {
                    (Declared { framing: Framing::UntilClose, coded }, false)
                }
                declared => (declared, persistent),
            },
        };
        self.coded = declared.coded;
        Ok(Plan { framing: declared.framing, keep_alive })
    }
}
