//! The relay's interface. `exchange` moves the messages.

mod config;
mod exchange;
mod link;
mod timers;
mod write;

use std::time::{Duration, SystemTime};

use bytes::Buf;
use httpdate::HttpDate;

pub use self::config::Config;
use self::exchange::{Exchange, Upload};
use self::link::{Ending, Link};
use self::timers::Timers;
pub use self::timers::{Timeouts, Timer, TimerId};
use crate::{RequestParser, ResponseParser};

/// One of a relay's two connections.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// The peer that sends requests.
    Client,
    /// The peer that answers them.
    Upstream,
}

/// Something that the relay's driver must do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Call [`Relay::handle_timeout`] after this long. It replaces the timer's last arming.
    Arm(TimerId, Duration),
    /// Forget the timer. If it fires all the same, nothing happens.
    Cancel(Timer),
    /// Shut the connection for writing, and go on reading.
    Shutdown(Side),
    /// Close the connection.
    Close(Side),
    /// Reset the connection, so that the peer cannot take what it has for a whole message.
    Abort(Side),
}

/// A gateway from one client connection to one connection to an HTTP/1.1 upstream.
///
/// It has no socket and no clock. At the start, and after each `handle_*` call, the driver
/// 1. writes what it can of each side's [`output`](Self::output), and reports that with
///    [`handle_written`](Self::handle_written);
/// 2. does what [`poll_action`](Self::poll_action) says, until it returns `None`;
/// 3. offers again any input that [`handle_read`](Self::handle_read) left, upstream's first.
///
/// Bodies stream through. Pipelined requests are forwarded one at a time. When either connection
/// cannot be reused, both end, and nothing is retried. It opens no tunnels: CONNECT gets a 501,
/// and `Upgrade` is not passed on.
///
/// ```
/// use http1::{Config, Relay, Side};
///
/// let mut relay = Relay::new(Config::default());
/// let request = b"GET http://h/a HTTP/1.0\r\nKeep-Alive: 5\r\n\r\n";
/// assert_eq!(relay.handle_read(Side::Client, request), request.len());
/// assert_eq!(
///     relay.output(Side::Upstream),
///     b"GET /a HTTP/1.1\r\nHost: h\r\nVia: 1.0 relay\r\n\r\n"
/// );
/// ```
#[derive(Clone, Debug)]
pub struct Relay {
    config: Config,
    requests: RequestParser,
    responses: ResponseParser,
    client: Link,
    upstream: Link,
    /// The request being served, from the end of its head to the end of its response.
    exchange: Option<Exchange>,
    /// Whether an exchange has been completed.
    reused: bool,
    timers: Timers,
    date: Option<HttpDate>,
}

impl Relay {
    /// A relay for a client that has just connected. If upstream cannot be reached, report that
    /// with [`handle_reset`](Self::handle_reset).
    pub fn new(config: Config) -> Self {
        Self {
            requests: RequestParser::new(config.limits),
            responses: ResponseParser::new(config.limits),
            client: Link::new(),
            upstream: Link::new(),
            exchange: None,
            reused: false,
            timers: Timers::default(),
            date: None,
            config,
        }
    }

    /// Sets the `Date` for responses that have none. Until this is called, none is added.
    ///
    /// # Panics
    /// If `now` is before 1970 or after 9999.
    pub fn set_date(&mut self, now: SystemTime) {
        self.date = Some(now.into());
    }

    /// Whether [`handle_read`](Self::handle_read) would take at least one byte.
    pub fn wants_read(&self, from: Side) -> bool {
        let link = self.link(from);
        if link.eof || link.is_closed() {
            return false;
        }
        match (from, &self.exchange) {
            (_, None) => true,
            (Side::Upstream, Some(_)) => self.room(Side::Client) > 0,
            (Side::Client, Some(exchange)) => match exchange.upload {
                Upload::Expecting | Upload::Sending => self.room(Side::Upstream) > 0,
                Upload::Done => false,
                Upload::Abandoned => true,
            },
        }
    }

    /// Offers bytes from a peer, and returns how many were taken.
    #[must_use = "bytes that were not taken must be offered again"]
    pub fn handle_read(&mut self, from: Side, bytes: &[u8]) -> usize {
        let mut rest = bytes;
        while !rest.is_empty() && self.wants_read(from) {
            match from {
                _ if !self.link(from).is_open() => rest = &[],
                Side::Client => self.read_client(&mut rest),
                Side::Upstream => self.read_upstream(&mut rest),
            }
        }
        bytes.len() - rest.len()
    }

    /// Reports that a peer has finished sending. Call it once all its bytes have been taken.
    pub fn handle_eof(&mut self, from: Side) {
        let link = self.link_mut(from);
        link.eof = true;
        match from {
            _ if !link.is_open() => {}
            Side::Client => self.client_finished(),
            Side::Upstream => self.upstream_finished(),
        }
    }

    /// Reports that a connection was reset, or failed in any other way.
    pub fn handle_reset(&mut self, side: Side) {
        match side {
            Side::Client => self.abort(),
            Side::Upstream => self.lose_upstream(),
        }
    }

    /// Reports that a timer has fired. One that was cancelled or replaced is ignored.
    pub fn handle_timeout(&mut self, id: TimerId) {
        if !self.timers.expire(id, self.waits()) {
            return;
        }
        match id.timer {
            Timer::Idle => self.close(Ending::Linger),
            Timer::Head | Timer::Body => self.fail(408),
            Timer::Upstream => self.fail(504),
            Timer::Send => self.abort(),
            Timer::Linger => self.client.end_now(Ending::Close),
        }
    }

    /// The bytes that are waiting to be written to a peer.
    pub fn output(&self, to: Side) -> &[u8] {
        &self.link(to).output
    }

    /// Reports that the first `len` bytes of [`output`](Self::output) were written.
    ///
    /// # Panics
    /// If there are fewer.
    pub fn handle_written(&mut self, to: Side, len: usize) {
        self.link_mut(to).output.advance(len);
        match to {
            _ if len == 0 => {}
            Side::Client => self.timers.restart(Timer::Send),
            Side::Upstream => self.timers.restart(Timer::Upstream),
        }
    }

    /// The next thing for the driver to do.
    pub fn poll_action(&mut self) -> Option<Action> {
        (self.upstream.poll(Side::Upstream))
            .or_else(|| self.client.poll(Side::Client))
            .or_else(|| self.timers.poll(self.waits(), &self.config.timeouts))
    }

    /// The bytes held: heads, trailers and output.
    pub fn buffered(&self) -> usize {
        let parsed = self.requests.buffered() + self.responses.buffered();
        parsed + self.client.output.len() + self.upstream.output.len()
    }

    /// The timers that should be running. A peer that the relay is not reading from is not late.
    fn waits(&self) -> u8 {
        let when = |waiting: bool, timer: Timer| if waiting { timer.bit() } else { 0 };
        let unsent = !self.client.output.is_empty();
        let serving = match &self.exchange {
            None if !self.client.is_open() => when(self.client.is_lingering(), Timer::Linger),
            None if self.requests.is_idle() => when(!unsent, Timer::Idle),
            None => Timer::Head.bit(),
            Some(exchange) => {
                let uploading = exchange.upload == Upload::Sending;
                let owes_response = !uploading && self.room(Side::Client) > 0;
                when(uploading && self.room(Side::Upstream) > 0, Timer::Body)
                    | when(owes_response || !self.upstream.output.is_empty(), Timer::Upstream)
            }
        };
        serving | when(unsent, Timer::Send)
    }

    /// How much more may be queued for a peer.
    fn room(&self, to: Side) -> usize {
        self.config.buffer.get().saturating_sub(self.output(to).len())
    }

    fn link(&self, side: Side) -> &Link {
        match side {
            Side::Client => &self.client,
            Side::Upstream => &self.upstream,
        }
    }

    fn link_mut(&mut self, side: Side) -> &mut Link {
        match side {
            Side::Client => &mut self.client,
            Side::Upstream => &mut self.upstream,
        }
    }
}
