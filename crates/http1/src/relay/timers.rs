//! The relay says what it is waiting for; this turns that into timers to arm and cancel.

use std::time::Duration;

use super::Action;

/// A wait on a peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Timer {
    /// For the client to begin a request. Ends in a close.
    Idle,
    /// For the whole of a request's head, from its first byte. Ends in a 408.
    Head,
    /// For more of a request's body. Ends in a 408.
    Body,
    /// For upstream to take or send anything. Ends in a 504.
    Upstream,
    /// For the client to take any of its output. Ends in an abort.
    Send,
    /// For the client to close, once the relay has. Ends in a close.
    Linger,
}

impl Timer {
    /// Every timer, each at the index `timer as usize`.
    pub const ALL: [Self; 6] =
        [Self::Idle, Self::Head, Self::Body, Self::Upstream, Self::Send, Self::Linger];

    pub(super) fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// One arming of a timer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TimerId {
    /// Which timer it is.
    pub timer: Timer,
    generation: u64,
}

/// How long each [`Timer`] runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each field is described at its timer")]
pub struct Timeouts {
    pub idle: Duration,
    pub head: Duration,
    pub body: Duration,
    pub upstream: Duration,
    pub send: Duration,
    pub linger: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        let [idle, head, body, upstream, send, linger] =
            [60, 30, 30, 60, 30, 5].map(Duration::from_secs);
        Self { idle, head, body, upstream, send, linger }
    }
}

impl Timeouts {
    fn of(&self, timer: Timer) -> Duration {
        match timer {
            Timer::Idle => self.idle,
            Timer::Head => self.head,
            Timer::Body => self.body,
            Timer::Upstream => self.upstream,
            Timer::Send => self.send,
            Timer::Linger => self.linger,
        }
    }
}

/// Sets of timers are masks of [`Timer::bit`].
#[derive(Clone, Debug, Default)]
pub(super) struct Timers {
    armed: u8,
    /// Armed timers whose wait has seen progress, and so starts again.
    outdated: u8,
    generations: [u64; Timer::ALL.len()],
}

impl Timers {
    pub(super) fn restart(&mut self, timer: Timer) {
        self.outdated |= self.armed & timer.bit();
    }

    /// The next step towards having just the `wanted` timers armed.
    pub(super) fn poll(&mut self, wanted: u8, timeouts: &Timeouts) -> Option<Action> {
        let wrong = (self.armed ^ wanted) | self.outdated;
        let timer = *Timer::ALL.get(wrong.trailing_zeros() as usize)?;
        self.outdated &= !timer.bit();
        if wanted & timer.bit() == 0 {
            self.armed &= !timer.bit();
            return Some(Action::Cancel(timer));
        }
        self.armed |= timer.bit();
        let generation = &mut self.generations[timer as usize];
        *generation += 1;
        Some(Action::Arm(TimerId { timer, generation: *generation }, timeouts.of(timer)))
    }

    /// Disarms the timer and returns true, unless `id` is stale.
    pub(super) fn expire(&mut self, id: TimerId, wanted: u8) -> bool {
        let running = self.armed & wanted & !self.outdated & id.timer.bit() != 0;
        let live = running && id.generation == self.generations[id.timer as usize];
        if live {
            self.armed &= !id.timer.bit();
        }
        live
    }
}
