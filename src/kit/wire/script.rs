//! The peer's end of a connection, and the events that shape it.

use std::hash::Hash;

use super::line::{Faults, Line, wake};
use super::{Shared, Transport, WireRule};
use crate::{Context, Event, Invariant};

/// What the network does. Bytes that the peer sends stay in flight until they are delivered.
#[derive(Clone, Copy, Debug, PartialEq, Event)]
pub enum WireEvent {
    /// All the bytes in flight arrive.
    #[event(weight = 12)]
    Deliver,
    /// The first bytes in flight arrive.
    #[event(weight = 4)]
    DeliverFirst {
        /// How many.
        #[event(range = 1..=65535)]
        len: u16,
    },
    /// The bytes in flight arrive, but for the last few.
    #[event(weight = 4)]
    DeliverAllBut {
        /// How many stay behind.
        #[event(range = 1..=65535)]
        len: u16,
    },
    /// From now on reads are short, although more bytes are ready.
    #[event(weight = 2)]
    ShortReads {
        /// The most that one read returns.
        #[event(range = 1..=255)]
        max: u8,
    },
    /// From now on writes are short, although there is room for more.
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
    /// The next `std::io` call fails with `Interrupted`. Async calls never do.
    Interrupt,
    /// The peer sends nothing after the bytes in flight, but still reads.
    HalfClose,
    /// As `HalfClose`, and the bytes in flight are lost.
    Truncate,
    /// Every read and write fails from now on.
    Reset,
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
        let mut line = self.line.lock();
        if !line.is_half_closed && !line.is_reset {
            line.input.extend_from_slice(bytes);
            if line.is_direct {
                deliver(&mut line, bytes.len());
            }
        }
    }

    /// Shows `look` all the bytes that have reached the peer. It must not use the wire.
    pub fn received<T>(&self, look: impl FnOnce(&[u8]) -> T) -> T {
        let line = self.line.lock();
        look(&line.output[..line.flushed])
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
        let has_effect = change(&mut self.line.lock(), *event);
        if !has_effect {
            cx.skip();
        }
        has_effect
    }

    /// Delivers everything, now and from now on, and ends blocking. A buffer still needs its flush.
    pub fn heal(&self) {
        let mut line = self.line.lock();
        line.is_direct = true;
        change(&mut line, WireEvent::Deliver);
        change(&mut line, WireEvent::Unblock);
    }

    /// Checks that the subject has not looped on the transport since the last check.
    ///
    /// [`Executor::run`](super::Executor::run) does this for its tasks.
    pub fn check_spin<I: Invariant + From<WireRule>>(&self, cx: &mut Context<I>) -> bool {
        let has_spun = self.line.lock().take_spin();
        cx.check(WireRule::NoSpin, !has_spun, || "calls the transport without end".to_owned())
    }

    /// A coarse state, for [`Context::state`].
    pub fn state(&self) -> impl Hash + use<> {
        let line = self.line.lock();
        let is_in_flight = line.arrived < line.input.len();
        let is_unread = line.consumed < line.arrived;
        (is_in_flight, is_unread, line.writer.is_some(), line.is_half_closed, line.is_shut_down)
    }
}

/// Returns whether anything changed.
fn change(line: &mut Line, event: WireEvent) -> bool {
    let in_flight = line.input.len() - line.arrived;
    let before: Faults = line.faults;
    match event {
        _ if line.is_reset => return false,
        WireEvent::Deliver => return deliver(line, in_flight),
        WireEvent::DeliverFirst { len } => return deliver(line, in_flight.min(len.into())),
        WireEvent::DeliverAllBut { len } => {
            return deliver(line, in_flight.saturating_sub(len.into()));
        }
        WireEvent::ShortReads { max } => line.faults.max_read = Some(max.max(1).into()),
        WireEvent::ShortWrites { max } => line.faults.max_write = Some(max.max(1).into()),
        WireEvent::BlockWrites { after } => line.faults.room = Some(after.into()),
        WireEvent::Buffer { blocks } => {
            (line.faults.is_buffered, line.faults.is_flush_blocked) = (true, blocks);
        }
        WireEvent::Unblock => (line.faults.room, line.faults.is_flush_blocked) = (None, false),
        WireEvent::Interrupt => line.faults.is_interrupted = true,
        WireEvent::HalfClose | WireEvent::Truncate if line.is_half_closed => return false,
        WireEvent::HalfClose | WireEvent::Truncate => {
            if event == WireEvent::Truncate {
                line.input.truncate(line.arrived);
            }
            line.is_half_closed = true;
            if line.arrived == line.input.len() {
                wake(&mut line.reader);
            }
            return true;
        }
        WireEvent::Reset => {
            line.is_reset = true;
            wake(&mut line.reader);
            wake(&mut line.writer);
            return true;
        }
    }
    let has_room_again = before.room == Some(0) && line.faults.room != Some(0);
    if has_room_again || before.is_flush_blocked && !line.faults.is_flush_blocked {
        wake(&mut line.writer);
    }
    line.faults != before
}

fn deliver(line: &mut Line, len: usize) -> bool {
    line.arrived += len;
    if len > 0 {
        wake(&mut line.reader);
    }
    len > 0
}
