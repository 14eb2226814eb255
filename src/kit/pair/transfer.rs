//! A ready model for endpoints that carry a fixed number of streams each way.

use std::fmt::Debug;
use std::hash::Hash;

use super::{ChannelEvent, Endpoint, Pair, PairEvent, PairRule, Side};
use crate::kit::ClockRule;
use crate::{Context, Event, Invariant, Model};

/// An [`Endpoint`] that can be either side of a [`Transfer`].
pub trait Connect: Endpoint + Sized + 'static {
    /// Settings that the search chooses for each run; or `()`.
    type Config: Event;

    /// How many channels each side writes to. They are numbered from 0.
    const CHANNELS: u64 = 1;

    /// Makes the endpoint for one side.
    fn new(side: Side, config: &Self::Config, cx: &mut Context<TransferRule>) -> Self;

    /// Its coarse state, as for [`Context::state`].
    fn state(&mut self) -> impl Hash + Debug {}
}

/// The events of a [`Transfer`].
#[derive(Clone, Copy, Debug, PartialEq, Event)]
pub enum TransferEvent {
    /// What an application does.
    Channel(ChannelEvent),
    /// What the link and the timers do.
    Pair(PairEvent),
}

/// The rules of a [`Transfer`].
#[derive(Clone, Copy, Debug, PartialEq, Invariant)]
pub enum TransferRule {
    /// Those of the link.
    Pair(PairRule),
    /// Those of the timers.
    Clock(ClockRule),
}

/// The model in which two endpoints send each other streams over a bad link.
pub struct Transfer<E>(Pair<E>);

impl<E: Connect> Model for Transfer<E> {
    type Event = TransferEvent;
    type Invariant = TransferRule;
    type Config = E::Config;

    fn new(config: &E::Config, cx: &mut Context<TransferRule>) -> Self {
        let [client, server] = Side::BOTH.map(|side| E::new(side, config, cx));
        let mut pair = Pair::new(client, server);
        for channel in 0..E::CHANNELS {
            Side::BOTH.into_iter().for_each(|side| pair.open(side, channel));
        }
        pair.poll(cx);
        Self(pair)
    }

    fn apply(&mut self, event: &TransferEvent, cx: &mut Context<TransferRule>) {
        match event {
            TransferEvent::Channel(event) => self.0.act(event, cx),
            TransferEvent::Pair(event) => self.0.apply(event, cx),
        }
        cx.state((self.0.client.state(), self.0.server.state()));
    }

    fn finish(&mut self, cx: &mut Context<TransferRule>) {
        self.0.finish(cx);
    }
}
