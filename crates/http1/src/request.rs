use crate::fields::Known;
use crate::reader::{Plan, Reader, Role};
use crate::syntax::TOKEN;
use crate::{Error, Fields, Framing, Limits, Part, Version, framing, target};

/// The head of a request.
#[derive(Clone, Debug)]
pub struct Request<'a> {
    /// The method, in which case matters.
    pub method: &'a [u8],
    /// The target, as it was sent.
    pub target: &'a [u8],
    /// The protocol version.
    pub version: Version,
    /// Every header, framing and hop-by-hop ones included.
    pub headers: Fields<'a>,
    /// How the body ends. Never [`Framing::UntilClose`].
    pub framing: Framing,
    /// Whether another request may follow.
    pub keep_alive: bool,
}

impl Request<'_> {
    /// Whether the client may wait for a `100 Continue` before it sends the body.
    pub fn expects_continue(&self) -> bool {
        self.version == Version::Http11 && self.headers.lists(Known::Expect, b"100-continue")
    }

    /// Whether this is a CONNECT or offers an upgrade. What follows it is HTTP only if the
    /// server declines, so parse no further until that is known.
    pub fn may_switch_protocols(&self) -> bool {
        self.method == b"CONNECT"
            || (self.version == Version::Http11 && self.headers.has(Known::Upgrade))
    }
}

/// Reads the requests of one connection, in time linear in the input however it is cut.
#[derive(Clone, Debug)]
pub struct RequestParser {
    reader: Reader,
    line: RequestLine,
}

impl RequestParser {
    /// A parser at the start of a stream.
    pub fn new(limits: Limits) -> Self {
        Self { reader: Reader::new(limits, limits.request_body), line: RequestLine::default() }
    }

    /// Advances `input` past the next part and returns it. Call it until it returns `None`,
    /// which means that all of `input` is taken. After an error, every call repeats that error.
    pub fn parse<'a>(&mut self, input: &mut &'a [u8]) -> Result<Option<Part<'a>>, Error> {
        self.reader.parse(&mut self.line, input)
    }

    /// The head that [`Part::Head`] announced.
    ///
    /// # Panics
    /// May panic before that, or once the next message has begun.
    pub fn head(&self) -> Request<'_> {
        let (method, rest) = self.reader.sections.bytes().split_at(self.line.method_len);
        Request {
            method,
            target: &rest[1..][..self.line.target_len],
            version: self.line.version,
            headers: self.reader.sections.headers(),
            framing: self.reader.plan.framing,
            keep_alive: self.reader.plan.keep_alive,
        }
    }

    /// The trailers of the request that [`Part::End`] ended.
    pub fn trailers(&self) -> Fields<'_> {
        self.reader.sections.trailers()
    }

    /// Whether the stream is between requests, where it may end.
    pub fn is_idle(&self) -> bool {
        self.reader.is_idle()
    }

    /// The bytes held: at most twice [`Limits::head`].
    pub fn buffered(&self) -> usize {
        self.reader.sections.bytes().len()
    }
}

#[derive(Clone, Debug, Default)]
struct RequestLine {
    method_len: usize,
    target_len: usize,
    version: Version,
}

impl Role for RequestLine {
    fn start_line(&mut self, line: &[u8]) -> Result<(), Error> {
        let (method @ [_, ..], [b' ', rest @ ..]) = TOKEN.split(line) else {
            return Err(Error::StartLine);
        };
        let (target, version) = rest.split_at(memchr::memchr(b' ', rest).ok_or(Error::StartLine)?);
        let version = Version::parse(&version[1..])?;
        if !target::is_valid(method, target) {
            return Err(Error::Target);
        }
        *self = Self { method_len: method.len(), target_len: target.len(), version };
        Ok(())
    }

    fn head(&mut self, headers: &Fields) -> Result<Plan, Error> {
        let mut hosts = headers.values(Known::Host);
        match (hosts.next(), hosts.next()) {
            (None, _) if self.version == Version::Http10 => {}
            (Some(host), None) if host.is_empty() || target::is_host(host) => {}
            _ => return Err(Error::Host),
        }
        let declared = framing::declared(self.version, headers)?;
        match declared.framing {
            Framing::UntilClose => Err(Error::TransferEncoding),
            _ if declared.coded => Err(Error::UnsupportedCoding),
            framing => {
                Ok(Plan { framing, keep_alive: framing::keeps_alive(self.version, headers) })
            }
        }
    }
}
