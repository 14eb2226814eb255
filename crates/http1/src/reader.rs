//! What requests and responses share: the walk from start line to trailers.

use crate::chunked::{Chunks, Found, take};
use crate::fields::Sections;
use crate::{Error, Fields, Framing, Limits};

/// A step through a message. Each message is one `Head`, any amount of `Data`, and one `End`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part<'a> {
    /// The head is whole and valid. The parser's `head` returns it until the message has ended.
    Head,
    /// Some of the body, never empty, with chunk framing removed.
    Data(&'a [u8]),
    /// The message is whole. The parser's `head` and `trailers` hold until the next `parse`.
    End,
}

/// What differs between requests and responses.
pub(crate) trait Role {
    fn start_line(&mut self, line: &[u8]) -> Result<(), Error>;
    fn head(&mut self, headers: &Fields) -> Result<Plan, Error>;
}

/// What follows a head.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Plan {
    pub(crate) framing: Framing,
    pub(crate) keep_alive: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Reader {
    pub(crate) sections: Sections,
    pub(crate) plan: Plan,
    state: State,
    limits: Limits,
    body_limit: u64,
}

#[derive(Clone, Copy, Debug)]
enum State {
    StartLine,
    Headers,
    Length(u64),
    Chunked(Chunks),
    Trailers,
    UntilClose,
    Ended,
    Failed(Error),
}

impl Reader {
    pub(crate) fn new(limits: Limits, body_limit: u64) -> Self {
        let (sections, plan) = Default::default();
        Self { sections, plan, state: State::StartLine, limits, body_limit }
    }

    pub(crate) fn parse<'a>(
        &mut self,
        role: &mut impl Role,
        input: &mut &'a [u8],
    ) -> Result<Option<Part<'a>>, Error> {
        self.advance(role, input).inspect_err(|&error| self.state = State::Failed(error))
    }

    /// Ends the stream, and with it a body that runs to the close.
    pub(crate) fn finish(&mut self) -> Result<Option<Part<'static>>, Error> {
        match self.state {
            State::Failed(error) => Err(error),
            State::UntilClose | State::Length(0) => Ok(Some(self.end())),
            _ if self.is_idle() => Ok(None),
            _ => {
                self.state = State::Failed(Error::Incomplete);
                Err(Error::Incomplete)
            }
        }
    }

    pub(crate) fn is_idle(&self) -> bool {
        match self.state {
            // A lone CR may yet be one of the empty lines that are skipped.
            State::StartLine => matches!(self.sections.bytes(), b"" | b"\r"),
            State::Ended => true,
            _ => false,
        }
    }

    fn advance<'a>(
        &mut self,
        role: &mut impl Role,
        input: &mut &'a [u8],
    ) -> Result<Option<Part<'a>>, Error> {
        loop {
            match &mut self.state {
                State::Failed(error) => return Err(*error),
                State::Length(0) => return Ok(Some(self.end())),
                _ if input.is_empty() => return Ok(None),
                State::StartLine => match self.sections.read_line(input, &self.limits)? {
                    None => return Ok(None),
                    Some(line) if line.is_empty() => self.sections.clear(),
                    Some(line) => {
                        role.start_line(&self.sections.bytes()[line])?;
                        self.state = State::Headers;
                    }
                },
                State::Headers => {
                    if self.sections.read_fields(input, &self.limits)? {
                        self.sections.end_head();
                        self.plan = role.head(&self.sections.headers())?;
                        self.state = self.body()?;
                        return Ok(Some(Part::Head));
                    }
                }
                State::Length(remaining) => return Ok(Some(Part::Data(take(input, remaining)))),
                State::UntilClose => return Ok(Some(Part::Data(std::mem::take(input)))),
                State::Chunked(chunks) => match chunks.read(input)? {
                    None => return Ok(None),
                    Some(Found::Data(data)) => return Ok(Some(Part::Data(data))),
                    Some(Found::LastChunk) => self.state = State::Trailers,
                },
                State::Trailers => {
                    if self.sections.read_fields(input, &self.limits)? {
                        return Ok(Some(self.end()));
                    }
                }
                State::Ended if self.plan.keep_alive => {
                    self.sections.clear();
                    self.state = State::StartLine;
                }
                State::Ended => match input {
                    [b'\r' | b'\n', rest @ ..] => *input = rest,
                    _ => return Err(Error::AfterClose),
                },
            }
        }
    }

    fn body(&self) -> Result<State, Error> {
        Ok(match self.plan.framing {
            Framing::None => State::Length(0),
            Framing::Length(len) if len > self.body_limit => return Err(Error::BodyTooLarge),
            Framing::Length(len) => State::Length(len),
            Framing::Chunked => {
                State::Chunked(Chunks::new(self.body_limit, self.limits.extensions))
            }
            Framing::UntilClose => State::UntilClose,
        })
    }

    fn end(&mut self) -> Part<'static> {
        self.state = State::Ended;
        Part::End
    }
}
