//! The peer's end of a connection, and the events that shape it.

use std::fmt::Debug;
use std::hash::Hash;

use super::line::{Faults, Line, SHORT_CALLS, wake};
use super::{Shared, Transport, WireRule};
use crate::{Context, Event, Invariant};

/// What the network does. Bytes that the peer sends stay in flight until they are delivered.
#[derive(Clone, Copy, Debug, PartialEq, Event)]
pub enum WireEvent {
    /// Bytes in flight arrive.
    #[event(weight = 20)]
    Deliver {
        /// Which of them.
        #[event(default)]
        part: Part,
    },
    /// The next 4,096 reads are short, although more bytes are ready.
    #[event(weight = 2)]
    ShortReads {
        /// The most that one read returns.
        #[event(range = 1..=255)]
        max: u8,
    },
    /// The next 4,096 writes are short, although there is room for more.
    #[event(weight = 2)]
    ShortWrites {
        /// The most that one write takes.
        #[event(range = 1..=255)]
        max: u8,
    },
    /// Writes block.
    #[event(weight = 4)]
    BlockWrites {
        /// How many more bytes are taken first.
        after: u16,
    },
    /// From now on written bytes reach the peer only when flushed, as under TLS.
    #[event(weight = 4)]
    Buffer {
        /// Whether flushes block.
        blocks: bool,
    },
    /// Writes and flushes no longer block.
    #[event(weight = 3)]
    Unblock,
    /// A `std::io` call fails with `Interrupted`. Async calls never do.
    Interrupt {
        /// The next call of this kind.
        call: Call,
    },
    /// The peer sends nothing after the bytes in flight, but still reads.
    HalfClose,
    /// As `HalfClose`, and the bytes in flight are lost.
    Truncate,
    /// Every read and write fails from now on.
    Reset,
}

/// A share of the bytes in flight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Event)]
pub enum Part {
    /// All of them.
    #[default]
    #[event(weight = 3)]
    All,
    /// So many from the start.
    First(#[event(range = 1..=65535)] u16),
    /// All but so many at the end.
    AllBut(#[event(range = 1..=65535)] u16),
}

/// A call on the transport.
#[derive(Clone, Copy, Debug, PartialEq, Event)]
pub enum Call {
    /// `read`
    Read,
    /// `write` or `write_vectored`
    Write,
    /// `flush`
    Flush,
}

/// The peer's end of a scripted connection. The subject gets the other end, a [`Transport`].
#[derive(Debug, Default)]
pub struct Wire {
    pub(super) line: Shared<Line>,
}

impl Wire {
    /// A wire on which bytes arrive as soon as they are sent.
    pub fn direct() -> Self {
        let wire = Self::default();
        wire.heal();
        wire
    }

    /// The subject's end.
    pub fn transport(&self) -> Transport {
        Transport { line: self.line.clone() }
    }

    /// Sends bytes from the peer, unless it has closed.
    pub fn send(&self, bytes: &[u8]) {
        self.line.lock().send(|input| input.extend_from_slice(bytes));
    }

    /// Shows `look` all the bytes that have reached the peer. It must not use the wire.
    pub fn received<T>(&self, look: impl FnOnce(&[u8]) -> T) -> T {
        let line = self.line.lock();
        look(&line.output[..line.flushed])
    }

    /// Lets the peer parse the next message off the front of what it has received and not yet
    /// taken. If `parse` returns `None`, all those bytes stay. It must not use the wire.
    pub fn take<T>(&self, parse: impl FnOnce(&mut &[u8]) -> Option<T>) -> Option<T> {
        let line = &mut *self.line.lock();
        let mut rest = &line.output[line.taken..line.flushed];
        parse(&mut rest).inspect(|_| line.taken = line.flushed - rest.len())
    }

    /// Whether the peer has neither closed nor reset the connection.
    pub fn is_open(&self) -> bool {
        let line = self.line.lock();
        !line.is_half_closed && !line.is_reset
    }

    /// Whether the subject has shut down its writing side.
    pub fn is_shut_down(&self) -> bool {
        self.line.lock().is_shut_down
    }

    /// Applies `event` and wakes whoever waits for it. Skips it, and returns false, if it changes nothing.
    pub fn apply<I: Invariant>(&self, event: &WireEvent, cx: &mut Context<I>) -> bool {
        let has_effect = self.line.lock().apply(*event);
        if !has_effect {
            cx.skip();
        }
        has_effect
    }

    /// Delivers everything, now and from now on, and ends blocking. A buffer still needs its flush.
    pub fn heal(&self) {
        let mut line = self.line.lock();
        line.set_direct(true);
        line.apply(WireEvent::Unblock);
    }

    /// Checks that the subject has not looped on the transport since the last check.
    ///
    /// [`Executor::run`](super::Executor::run) does this for its tasks.
    pub fn check_spin<I: Invariant + From<WireRule>>(&self, cx: &mut Context<I>) -> bool {
        let has_spun = self.line.lock().take_spin();
        cx.check(WireRule::NoSpin, !has_spun, || "calls the transport without end".to_owned())
    }

    /// A coarse state, for [`Context::state`].
    pub fn state(&self) -> impl Hash + Debug + use<> {
        let line = self.line.lock();
        let is_in_flight = line.arrived < line.input.len();
        let is_unread = line.consumed < line.arrived;
        (is_in_flight, is_unread, line.writer.is_some(), line.is_half_closed, line.is_shut_down)
    }
}

/// The peer's side.
impl Line {
    /// Lets `write` append to what the peer has sent. Returns `None` if the peer has closed.
    pub fn send<T>(&mut self, write: impl FnOnce(&mut Vec<u8>) -> T) -> Option<T> {
        let written = (!self.is_half_closed && !self.is_reset).then(|| write(&mut self.input));
        self.set_direct(self.is_direct);
        written
    }

    /// Sets whether what the peer sends arrives at once, and returns whether that changed.
    pub fn set_direct(&mut self, is_direct: bool) -> bool {
        if is_direct {
            self.apply(WireEvent::Deliver { part: Part::All });
        }
        std::mem::replace(&mut self.is_direct, is_direct) != is_direct
    }

    /// Applies `event`, and returns whether anything changed.
    pub fn apply(&mut self, event: WireEvent) -> bool {
        let in_flight = self.input.len() - self.arrived;
        let before: Faults = self.faults;
        match event {
            _ if self.is_reset => return false,
            WireEvent::Deliver { part: Part::All } => return self.deliver(in_flight),
            WireEvent::Deliver { part: Part::First(len) } => {
                return self.deliver(in_flight.min(len.into()));
            }
            WireEvent::Deliver { part: Part::AllBut(len) } => {
                return self.deliver(in_flight.saturating_sub(len.into()));
            }
            WireEvent::ShortReads { max } => {
                self.faults.max_read = Some(max.max(1).into());
                self.faults.short_reads_left = SHORT_CALLS;
            }
            WireEvent::ShortWrites { max } => {
                self.faults.max_write = Some(max.max(1).into());
                self.faults.short_writes_left = SHORT_CALLS;
            }
            WireEvent::BlockWrites { after } => self.faults.room = Some(after.into()),
            WireEvent::Buffer { blocks } => {
                (self.faults.is_buffered, self.faults.is_flush_blocked) = (true, blocks);
            }
            WireEvent::Unblock => (self.faults.room, self.faults.is_flush_blocked) = (None, false),
            WireEvent::Interrupt { call } => self.faults.is_interrupted[call as usize] = true,
            WireEvent::HalfClose | WireEvent::Truncate if self.is_half_closed => return false,
            WireEvent::HalfClose | WireEvent::Truncate => {
                if event == WireEvent::Truncate {
                    self.input.truncate(self.arrived);
                }
                self.is_half_closed = true;
                if self.arrived == self.input.len() {
                    wake(&mut self.reader);
                }
                return true;
            }
            WireEvent::Reset => {
                self.is_reset = true;
                wake(&mut self.reader);
                wake(&mut self.writer);
                return true;
            }
        }
        let has_room_again = before.room == Some(0) && self.faults.room != Some(0);
        if has_room_again || before.is_flush_blocked && !self.faults.is_flush_blocked {
            wake(&mut self.writer);
        }
        self.faults != before
    }

    fn deliver(&mut self, len: usize) -> bool {
        self.arrived += len;
        if len > 0 {
            wake(&mut self.reader);
        }
        len > 0
    }
}
