//! The one place that connects. Every wait, byte and request here has a bound.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::num::NonZeroU32;
use std::thread;
use std::time::{Duration, Instant};

use http1::{Limits, Part, ResponseParser};

use crate::Destination;

/// The most that is read for one response, interim ones and framing included.
const RESPONSE_MIB: usize = 4;
/// Before a timed request, so that the server's `accept` is not timed along with it.
const SETTLING: Duration = Duration::from_micros(100);
/// How long a server that has announced a close is left alone to do it.
const CLOSING: Duration = Duration::from_millis(100);

/// How far a run may go.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// For a connection to open; and again for a request and all of its response.
    pub timeout: Duration,
    /// For everything that one client does.
    pub time: Duration,
    /// The most requests that one client sends.
    pub requests: u64,
    /// Requests a second, to a host that is not loopback.
    pub rate: NonZeroU32,
    /// Whether the user has asked to stop.
    pub interrupted: fn() -> bool,
}

/// Why there is no response, or only part of one.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Trouble {
    #[error("cannot connect: {0}")]
    Unreachable(ErrorKind),
    #[error("no whole response within --timeout")]
    Timeout,
    #[error("the connection closed with no whole response")]
    Closed,
    #[error("the response is not HTTP/1.1: {0}")]
    Malformed(http1::Error),
    #[error("the response is over {RESPONSE_MIB} MiB")]
    Flood,
    #[error("the response is compressed, which was not asked for")]
    Compressed,
    #[error("the run reached its --time")]
    OutOfTime,
    #[error("the run reached its --max-requests")]
    OutOfRequests,
    #[error("the run was interrupted")]
    Interrupted,
}

impl Trouble {
    pub fn ends_the_run(self) -> bool {
        matches!(self, Self::OutOfTime | Self::OutOfRequests | Self::Interrupted)
    }
}

/// A final response.
#[derive(Clone, Debug, Default)]
pub(crate) struct Response {
    pub status: u16,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// Whether the server closed before the end of the body.
    pub is_truncated: bool,
    keeps_alive: bool,
}

impl Response {
    pub fn values(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.headers.iter().filter(move |header| header.0 == name).map(|header| &*header.1)
    }

    pub fn holds(&self, text: &str) -> bool {
        memchr::memmem::find(&self.body, text.as_bytes()).is_some()
            || self.headers.iter().any(|header| header.1.contains(text))
    }

    /// Whether the status tells of the server's load or patience, and not of the request.
    pub fn is_evasive(&self) -> bool {
        matches!(self.status, 408 | 429 | 503 | 504)
    }
}

/// Sends requests to one [`Destination`], directly and within its [`Bounds`].
#[derive(Debug)]
pub struct Client {
    pub(crate) destination: Destination,
    pub(crate) requests: u64,
    bounds: Bounds,
    started: Instant,
    next_turn: Instant,
}

impl Client {
    /// A client whose time starts now.
    pub fn new(destination: Destination, bounds: Bounds) -> Self {
        let now = Instant::now();
        Self { destination, requests: 0, bounds, started: now, next_turn: now }
    }

    /// Opens a connection for one request, when the rate allows it.
    pub(crate) fn connect(&mut self) -> Result<Connection<'_>, Trouble> {
        self.take_turn()?;
        let mut error = ErrorKind::AddrNotAvailable;
        for index in 0..self.destination.sockets.len() {
            let wait = self.time_left(Instant::now())?;
            match open(&self.destination.sockets[index], wait) {
                Ok(stream) => {
                    self.destination.sockets.swap(0, index);
                    let (unread, since) = (Vec::new(), Instant::now());
                    return Ok(Connection { client: self, stream, unread, since });
                }
                Err(cause) => error = cause.kind(),
            }
        }
        Err(Trouble::Unreachable(error))
    }

    /// One request on a connection of its own.
    pub(crate) fn exchange(&mut self, request: &[u8]) -> Result<Response, Trouble> {
        let mut connection = self.connect()?;
        connection.send(request)?;
        connection.receive(b"GET")
    }

    fn take_turn(&mut self) -> Result<(), Trouble> {
        if self.requests >= self.bounds.requests {
            return Err(Trouble::OutOfRequests);
        }
        self.time_left(Instant::now())?;
        thread::sleep(self.book_turn(Instant::now()));
        self.requests += 1;
        Ok(())
    }

    /// How long a request that is ready `now` must wait.
    fn book_turn(&mut self, now: Instant) -> Duration {
        let turn = self.next_turn.max(now);
        if self.destination.remote_ip().is_some() {
            self.next_turn = turn + Duration::from_secs(1) / self.bounds.rate.get();
        }
        turn - now
    }

    /// What remains of a wait that began at `since`. Never zero.
    fn time_left(&self, since: Instant) -> Result<Duration, Trouble> {
        let left = |limit: Duration, since: Instant| {
            limit.checked_sub(since.elapsed()).filter(|left| !left.is_zero())
        };
        if (self.bounds.interrupted)() {
            return Err(Trouble::Interrupted);
        }
        let run = left(self.bounds.time, self.started).ok_or(Trouble::OutOfTime)?;
        Ok(left(self.bounds.timeout, since).ok_or(Trouble::Timeout)?.min(run))
    }
}

fn open(socket: &std::net::SocketAddr, wait: Duration) -> io::Result<TcpStream> {
    let stream = TcpStream::connect_timeout(socket, wait)?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

pub(crate) struct Connection<'a> {
    client: &'a mut Client,
    stream: TcpStream,
    unread: Vec<u8>,
    /// When the last send began.
    since: Instant,
}

impl Connection<'_> {
    /// A server may answer and close before it has read everything, so a close is no trouble yet.
    pub fn send(&mut self, mut bytes: &[u8]) -> Result<(), Trouble> {
        self.since = Instant::now();
        while !bytes.is_empty() {
            let left = self.client.time_left(self.since)?;
            let written = self.stream.set_write_timeout(Some(left));
            match written.and_then(|()| self.stream.write(bytes)) {
                Ok(len @ 1..) => bytes = &bytes[len..],
                Err(error) if is_wait(&error) => {}
                _ => break,
            }
        }
        Ok(())
    }

    /// Sends one more request after `last`, and reads its response.
    ///
    /// A server that has announced a close may first drain its input, for as long as any comes.
    /// So it gets a moment to close, and if it then ignores the request, the end of the stream.
    pub fn follow_up(&mut self, last: &Response, request: &[u8]) -> Result<Response, Trouble> {
        if !last.keeps_alive && self.stream.set_read_timeout(Some(CLOSING)).is_ok() {
            self.stream.peek(&mut [0]).ok();
        }
        self.client.take_turn()?;
        self.send(request)?;
        match self.receive(b"GET") {
            Err(Trouble::Timeout) if !last.keeps_alive => {
                self.half_close();
                self.since = Instant::now();
                self.receive(b"GET")
            }
            next => next,
        }
    }

    /// Sends `request`, and times the first byte of the answer.
    ///
    /// The clock starts as the write does. On loopback the server often runs before the write
    /// returns, so a clock started afterwards would miss its work.
    pub fn time(&mut self, request: &[u8]) -> Result<Duration, Trouble> {
        let left = Some(self.client.time_left(self.since)?);
        let ready = self.stream.set_read_timeout(left).and(self.stream.set_write_timeout(left));
        ready.map_err(|_| Trouble::Closed)?;
        let mut first = [0];
        thread::sleep(SETTLING);
        self.since = Instant::now();
        let read = self.stream.write_all(request).and_then(|()| self.stream.read(&mut first));
        let latency = self.since.elapsed();
        match read {
            Ok(1) => self.unread.extend(first),
            Err(error) if is_wait(&error) => {
                return self.client.time_left(self.since).and(Err(Trouble::Timeout));
            }
            _ => return Err(Trouble::Closed),
        }
        Ok(latency)
    }

    /// Reads the next final response, which answers `method`.
    pub fn receive(&mut self, method: &[u8]) -> Result<Response, Trouble> {
        let Self { client, stream, unread, since } = self;
        read_response(method, unread, || {
            let mut buffer = [0; 16 << 10];
            loop {
                let ready = stream.set_read_timeout(Some(client.time_left(*since)?));
                match ready.and_then(|()| stream.read(&mut buffer)) {
                    Err(error) if is_wait(&error) => {}
                    read => return Ok(buffer[..read.unwrap_or(0)].to_vec()),
                }
            }
        })
    }

    /// Stops sending. If the server has closed already, there is nothing to stop.
    pub fn half_close(&self) {
        self.stream.shutdown(Shutdown::Write).ok();
    }

    pub fn reset(self) {
        socket2::SockRef::from(&self.stream).set_linger(Some(Duration::ZERO)).ok();
    }
}

/// Reads from `unread` and then from `next`, which gives nothing after a close or a reset. What
/// follows the response is left in `unread`.
fn read_response(
    method: &[u8],
    unread: &mut Vec<u8>,
    mut next: impl FnMut() -> Result<Vec<u8>, Trouble>,
) -> Result<Response, Trouble> {
    // A new parser, since a server may go on after it has announced a close.
    let mut parser =
        ResponseParser::new(Limits { head: 256 << 10, fields: 1024, ..Limits::default() });
    parser.expect(method);
    let mut response: Option<Response> = None;
    let mut read = 0;
    loop {
        let mut input = &unread[..];
        while let Some(part) = parser.parse(&mut input).map_err(Trouble::Malformed)? {
            match (part, &mut response) {
                (Part::Head, _) => response = final_head(&parser.head()),
                (Part::Data(data), Some(response)) => response.body.extend(data),
                (Part::End, Some(response)) => {
                    *unread = input.to_vec();
                    return Ok(std::mem::take(response));
                }
                (_, None) => {}
            }
        }
        unread.clear();
        *unread = next()?;
        match unread.len() {
            0 => {
                let is_truncated = parser.finish().is_err();
                return Ok(Response { is_truncated, ..response.ok_or(Trouble::Closed)? });
            }
            len => read += len,
        }
        if read > RESPONSE_MIB << 20 {
            return Err(Trouble::Flood);
        }
    }
}

fn final_head(head: &http1::Response) -> Option<Response> {
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let headers = head.headers.clone().map(|it| (text(it.name).to_lowercase(), text(it.value)));
    let response = Response {
        status: head.status,
        headers: headers.collect(),
        keeps_alive: head.keep_alive,
        ..Response::default()
    };
    (!head.is_interim() || head.status == 101).then_some(response)
}

fn is_wait(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The waits of three requests that are ready at once, and of one a second later.
    fn waits(socket: &str) -> [u128; 4] {
        let destination = Destination {
            address: socket.parse().unwrap(),
            sockets: vec![socket.parse().unwrap()],
        };
        let (timeout, time, rate) = (Duration::MAX, Duration::MAX, NonZeroU32::new(10).unwrap());
        let bounds = Bounds { timeout, time, requests: 0, rate, interrupted: || true };
        let mut client = Client::new(destination, bounds);
        let now = Instant::now();
        [0, 0, 0, 1].map(|later| client.book_turn(now + Duration::from_secs(later)).as_millis())
    }

    #[test]
    fn only_other_hosts_are_paced() {
        assert_eq!(waits("192.0.2.1:80"), [0, 100, 200, 0]);
        assert_eq!(waits("127.0.0.1:80"), [0; 4]);
    }

    fn read_in_pieces(bytes: &[u8], len: usize) -> Result<Response, Trouble> {
        let mut pieces = bytes.chunks(len);
        read_response(b"GET", &mut Vec::new(), || Ok(pieces.next().unwrap_or_default().into()))
    }

    #[test]
    fn a_head_past_a_limit_is_refused() {
        let is_read = |fields: String| {
            read_in_pieces(format!("HTTP/1.1 200 OK\r\n{fields}\r\n").as_bytes(), 1 << 14).is_ok()
        };
        assert_eq!([1024, 1025].map(|count| is_read("A: b\r\n".repeat(count))), [true, false]);
        let kib = format!("A: {}\r\n", "b".repeat(1019));
        assert_eq!([255, 256].map(|count| is_read(kib.repeat(count))), [true, false]);
    }

    self_fuzz::survives_fuzzing! {
        steps = 10_000,
        seeds = [
            "HTTP/1.1 103 A\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nab",
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;a=b\r\nc\r\n0\r\nD: e\r\n\r\n",
            "HTTP/1.0 101 A\r\nConnection: close\r\n\r\nab",
        ],
        tokens = ["\r\n", "\r\n ", ": ", "204", "18446744073709551615", "ffffffffffffffff"],
        |bytes: &Vec<u8>| {
            let [whole, dripped] = [usize::MAX, 1].map(|len| read_in_pieces(bytes, len).ok());
            assert_eq!(format!("{whole:?}"), format!("{dripped:?}"));
        },
    }
}
