//! Two endpoints over a link that drops, duplicates and reorders datagrams.

mod app;
mod endpoint;
mod ledger;
mod patience;
mod transfer;

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};
use std::time::{Duration, Instant};

use self::app::App;
pub use self::app::ChannelEvent;
pub use self::endpoint::{Arrival, Endpoint};
use self::ledger::Ledger;
use self::patience::Patience;
pub use self::transfer::{Connect, Transfer, TransferEvent, TransferRule};
use super::{Clock, ClockEvent, ClockRule, Wait};
use crate::{Context, Event, Invariant, Pick};

/// One end of a [`Pair`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Event)]
pub enum Side {
    /// The first endpoint.
    Client,
    /// The second endpoint.
    Server,
}

impl Side {
    /// The client, then the server.
    pub const BOTH: [Self; 2] = [Self::Client, Self::Server];

    /// The other end.
    pub fn peer(self) -> Self {
        match self {
            Self::Client => Self::Server,
            Self::Server => Self::Client,
        }
    }
}

/// What the link and the timers do.
#[derive(Clone, Copy, Debug, PartialEq, Event)]
pub enum PairEvent {
    /// Every datagram on its way to one side arrives, in order.
    #[event(weight = 3)]
    Flush {
        /// The receiver.
        to: Side,
    },
    /// One datagram arrives, ahead of any that were sent before it.
    #[event(weight = 2)]
    Deliver {
        /// The receiver.
        to: Side,
        /// Which of those on their way.
        datagram: Pick,
    },
    /// A copy of one datagram arrives, and the original stays on its way.
    Duplicate {
        /// The receiver.
        to: Side,
        /// Which of those on their way.
        datagram: Pick,
    },
    /// One datagram is lost.
    Drop {
        /// The receiver.
        to: Side,
        /// Which of those on their way.
        datagram: Pick,
    },
    /// Every datagram on its way to one side is lost.
    DropAll {
        /// The receiver.
        to: Side,
    },
    /// Time moves, towards the earlier of the two deadlines.
    Clock(ClockEvent),
}

/// What holds for a reliable protocol over datagrams.
#[derive(Clone, Copy, Debug, PartialEq, Invariant)]
pub enum PairRule {
    /// Once the link heals, everything sent reliably arrives.
    Arrives,
    /// What arrives on a channel was sent on it: in order, once and unchanged.
    Intact,
    /// An endpoint that is given nothing new runs out of things to send and to deliver.
    OutputEnds,
}

/// Applies [`PairEvent`]s to two [`Endpoint`]s, and checks [`PairRule`]s and [`ClockRule`]s.
#[derive(Clone, Debug)]
pub struct Pair<C, S = C> {
    /// The endpoint at [`Side::Client`].
    pub client: C,
    /// The endpoint at [`Side::Server`].
    pub server: S,
    /// By receiver, oldest first.
    in_flight: [VecDeque<Vec<u8>>; 2],
    ledger: Ledger,
    apps: [App; 2],
}

/// The time that a delivery takes, so that no endpoint measures a round trip of zero.
const LATENCY: Duration = Duration::from_millis(1);
/// The most outputs in a row from one endpoint, and the most datagrams on their way to one.
const MAX_BURST: usize = 1 << 14;
/// How many timers an endpoint may find overdue, one after another, at one instant.
const MAX_OVERDUE: usize = 100;

impl<C: Endpoint, S: Endpoint> Pair<C, S> {
    /// Joins two endpoints. Call [`poll`](Self::poll) if either speaks first.
    pub fn new(client: C, server: S) -> Self {
        let (in_flight, ledger, apps) = Default::default();
        Self { client, server, in_flight, ledger, apps }
    }

    /// Records that `from` has accepted `bytes` for reliable delivery, in order within `channel`.
    ///
    /// Messages that may arrive in any order take a channel each.
    pub fn sent(&mut self, from: Side, channel: u64, bytes: &[u8]) {
        self.ledger.lane(from, channel).bytes.extend(bytes);
    }

    /// Records that `from` has ended `channel`, so that its peer is owed an [`Arrival::End`].
    pub fn ended(&mut self, from: Side, channel: u64) {
        self.ledger.lane(from, channel).owes_end = true;
    }

    /// Excuses what `from` sends on `channel` from arriving. What does arrive must still be intact.
    pub fn abandon(&mut self, from: Side, channel: u64) {
        self.ledger.lane(from, channel).is_abandoned = true;
    }

    /// Abandons every channel, present and future, as when the connection is closed.
    pub fn abandon_all(&mut self) {
        self.ledger.is_abandoned = true;
    }

    /// Applies one event, and collects the output that it causes.
    pub fn apply<I>(&mut self, event: &PairEvent, cx: &mut Context<I>)
    where
        I: Invariant + From<PairRule> + From<ClockRule>,
    {
        match *event {
            PairEvent::Flush { to } | PairEvent::DropAll { to }
                if self.in_flight[to as usize].is_empty() =>
            {
                return cx.skip();
            }
            PairEvent::Flush { to } => self.flush(to, cx),
            PairEvent::DropAll { to } => self.in_flight[to as usize].clear(),
            PairEvent::Deliver { to, datagram }
            | PairEvent::Duplicate { to, datagram }
            | PairEvent::Drop { to, datagram } => {
                let queue = &mut self.in_flight[to as usize];
                let Some(index) = cx.pick(datagram, 0..queue.len()) else { return };
                let datagram = match event {
                    PairEvent::Duplicate { .. } => queue.get(index).cloned(),
                    _ => queue.remove(index),
                };
                if !matches!(event, PairEvent::Drop { .. }) {
                    self.deliver(to, datagram, cx);
                }
            }
            PairEvent::Clock(ClockEvent::FireStale) => {
                Side::BOTH.into_iter().for_each(|side| self.expire(side, cx));
            }
            PairEvent::Clock(ref event) => {
                if Clock::apply(event, self.deadline(), cx) {
                    self.expire_due(cx);
                }
            }
        }
        let queued = self.in_flight.each_ref().map(|queue| queue.len().min(2));
        cx.state((queued, self.ledger.is_settled(), self.apps.each_ref().map(App::is_blocked)));
    }

    /// Collects the output of both endpoints. Call it after acting on either yourself.
    pub fn poll<I: Invariant + From<PairRule>>(&mut self, cx: &mut Context<I>) {
        Side::BOTH.into_iter().for_each(|side| self.collect(side, cx));
    }

    /// Runs a faultless link until it is empty and nothing is owed, and checks
    /// [`PairRule::Arrives`]. It gets a pair through its handshake, and is part of
    /// [`finish`](Self::finish).
    pub fn heal<I>(&mut self, cx: &mut Context<I>)
    where
        I: Invariant + From<PairRule> + From<ClockRule>,
    {
        self.apps.iter_mut().for_each(|app| app.is_paused = false);
        self.poll(cx);
        let (mut patience, mut longest_round_trip) = (Patience::default(), cx.elapsed());
        while !patience.is_spent() && !cx.has_broken() {
            let arrived = self.ledger.arrived;
            if self.in_flight.iter().any(|queue| !queue.is_empty()) {
                self.flush(Side::Server, cx);
                self.flush(Side::Client, cx);
            } else {
                let Some(due) = self.deadline().filter(|_| !self.ledger.is_settled()) else {
                    break;
                };
                let (now, wait) = (cx.now(), due.saturating_duration_since(cx.now()));
                // An acknowledgement can be held back for as long as any timer.
                longest_round_trip = longest_round_trip.max(wait);
                let leap = patience.leaps(wait);
                if !Clock::wait_until(
                    if leap { due.max(now + longest_round_trip) } else { due },
                    cx,
                ) {
                    break;
                }
            }
            self.expire_due(cx);
            patience.fruitless += 1;
            if self.ledger.arrived != arrived {
                patience = Patience::default();
            }
        }
        if cx.has_broken() {
            return;
        }
        let fruitless = patience.fruitless;
        let is_connecting = self.client.is_connecting() || self.server.is_connecting();
        let has_timer = patience.is_spent() || self.deadline().is_some();
        let is_settled = self.ledger.is_settled();
        let detail = || {
            let owed = self.ledger.describe_owed();
            if has_timer {
                format!("after {fruitless} fruitless round trips and timers, {owed}")
            } else {
                format!("no timer is set, yet {owed}")
            }
        };
        let failures =
            Vec::from_iter(self.client.failure().into_iter().chain(self.server.failure()));
        if !failures.is_empty() {
            cx.check(PairRule::Arrives, is_settled, || {
                format!("the connection has failed ({}): {}", failures.join("; "), detail())
            });
        } else if is_connecting {
            cx.check(PairRule::Arrives, is_settled, || {
                format!("the handshake stalls: {}", detail())
            });
        } else {
            cx.check(PairRule::Arrives, is_settled, detail);
        }
    }

    /// Ends every [open](Self::open) channel and [heals](Self::heal) the link. Then it cuts the
    /// link for good, and checks [`ClockRule::WaitEnds`]. Call it in
    /// [`Model::finish`](crate::Model::finish).
    pub fn finish<I>(&mut self, cx: &mut Context<I>)
    where
        I: Invariant + From<PairRule> + From<ClockRule>,
    {
        self.end_all();
        self.heal(cx);
        for side in Side::BOTH {
            if cx.has_broken() || !self.endpoint(side).is_on_timeout() {
                continue;
            }
            Clock::check_wait_ends(cx, |cx| {
                self.expire(side, cx);
                let endpoint = self.endpoint(side);
                if endpoint.is_on_timeout() { Wait::Until(endpoint.deadline()) } else { Wait::Over }
            });
        }
    }

    fn endpoint(&mut self, side: Side) -> &mut dyn Endpoint {
        match side {
            Side::Client => &mut self.client,
            Side::Server => &mut self.server,
        }
    }

    fn deadline(&mut self) -> Option<Instant> {
        self.client.deadline().into_iter().chain(self.server.deadline()).min()
    }

    fn flush<I: Invariant + From<PairRule>>(&mut self, to: Side, cx: &mut Context<I>) {
        let datagrams = std::mem::take(&mut self.in_flight[to as usize]);
        self.deliver(to, datagrams, cx);
    }

    fn deliver<I: Invariant + From<PairRule>>(
        &mut self,
        to: Side,
        datagrams: impl IntoIterator<Item = Vec<u8>>,
        cx: &mut Context<I>,
    ) {
        cx.advance(LATENCY);
        for datagram in datagrams {
            self.endpoint(to).receive(&datagram, cx.now());
            self.collect(to, cx);
        }
    }

    fn expire<I: Invariant + From<PairRule>>(&mut self, side: Side, cx: &mut Context<I>) {
        self.endpoint(side).expire(cx.now());
        self.collect(side, cx);
    }

    /// Fires timers until none is due.
    fn expire_due<I>(&mut self, cx: &mut Context<I>)
    where
        I: Invariant + From<PairRule> + From<ClockRule>,
    {
        for side in Side::BOTH {
            for _ in 0..MAX_OVERDUE {
                if self.endpoint(side).deadline().is_none_or(|deadline| deadline > cx.now()) {
                    break;
                }
                self.expire(side, cx);
            }
            Clock::check_deadline(self.endpoint(side).deadline(), cx);
        }
    }

    fn collect<I: Invariant + From<PairRule>>(&mut self, side: Side, cx: &mut Context<I>) {
        let reads_end = self.apps[side as usize].is_paused
            || (0..MAX_BURST).any(|_| {
                let Some(arrival) = self.endpoint(side).read() else { return true };
                self.ledger.arrive(side.peer(), &arrival, cx);
                false
            });
        cx.check(PairRule::OutputEnds, reads_end, || format!("{side:?} reads without end"));
        self.offer(side);
        let sends_end = (0..MAX_BURST).any(|_| {
            let Some(datagram) = self.endpoint(side).transmit(cx.now()) else { return true };
            cx.note(|| format!("{side:?} sends {}", self.endpoint(side).describe(&datagram)));
            let queue = &mut self.in_flight[side.peer() as usize];
            if queue.len() < MAX_BURST {
                queue.push_back(datagram);
            }
            false
        });
        cx.check(PairRule::OutputEnds, sends_end, || format!("{side:?} sends without end"));
    }
}

impl<E> Index<Side> for Pair<E> {
    type Output = E;

    fn index(&self, side: Side) -> &E {
        match side {
            Side::Client => &self.client,
            Side::Server => &self.server,
        }
    }
}

impl<E> IndexMut<Side> for Pair<E> {
    fn index_mut(&mut self, side: Side) -> &mut E {
        match side {
            Side::Client => &mut self.client,
            Side::Server => &mut self.server,
        }
    }
}
