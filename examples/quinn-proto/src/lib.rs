//! A quinn-proto client and server that exchange streams over a faulty link.

mod node;
mod setup;

use eventfuzz::kit::{ChannelEvent, ClockRule, Endpoint, Pair, PairEvent, PairRule, Side};
use eventfuzz::{Context, Event, Invariant, Model, Pick};
use quinn_proto::{Connection, Dir, StreamId};

use crate::node::{CODE, Node};
use crate::setup::{Identity, Setup, connect};

const DIRECTIONS: [Dir; 2] = [Dir::Uni, Dir::Bi];

#[derive(Event)]
pub enum Ev {
    #[event(weight = 20)]
    Pair(PairEvent),
    /// Opens a stream as soon as the peer allows it.
    #[event(weight = 3)]
    Open {
        by: Side,
        #[event(from = DIRECTIONS)]
        dir: Dir,
    },
    #[event(weight = 6)]
    Stream(ChannelEvent),
    Reset {
        by: Side,
        stream: Pick,
    },
    /// Asks the peer to stop sending on a stream.
    Stop {
        by: Side,
        stream: Pick,
    },
    /// Sends an unreliable datagram.
    Datagram {
        by: Side,
        #[event(range = 0..=1100)]
        len: u16,
    },
    Ping {
        by: Side,
    },
    UpdateKeys {
        by: Side,
    },
    /// The server validates the client's address with a Retry packet, if it has yet to accept.
    Retry,
    /// A NAT gives the client another port. The old one still reaches it.
    Rebind,
    Close {
        by: Side,
    },
}

#[derive(Invariant)]
pub enum Rule {
    Pair(PairRule),
    Clock(ClockRule),
    /// A connection that neither side has closed is not lost.
    StaysOpen,
}

pub struct Streams {
    pair: Pair<Node>,
    /// By side and direction.
    opened: [[u64; 2]; 2],
}

impl Model for Streams {
    type Event = Ev;
    type Invariant = Rule;
    type Config = Setup;

    fn new(setup: &Setup, cx: &mut Context<Rule>) -> Self {
        let configs = setup.configs(cx.setup(Identity::generate));
        if setup.resumes {
            // An earlier connection leaves a session ticket in the configuration.
            connect(&configs, cx).heal(cx);
        }
        let mut pair = connect(&configs, cx);
        let has_0rtt = pair.client.quic().is_some_and(|quic| quic.has_0rtt());
        assert_eq!(has_0rtt, setup.resumes);
        if setup.handshaking {
            pair.poll(cx)
        } else {
            pair.heal(cx)
        }
        Self { pair, opened: Default::default() }
    }

    fn apply(&mut self, event: &Ev, cx: &mut Context<Rule>) {
        match event {
            Ev::Pair(event) => self.pair.apply(event, cx),
            Ev::Stream(event) => self.pair.act(event, cx),
            _ if self.act(event, cx).is_some() => self.pair.poll(cx),
            _ => return cx.skip(),
        }
        self.check_open(cx);
        let phase = |quic: &mut Connection| (quic.is_handshaking(), quic.is_closed());
        cx.state(Side::BOTH.map(|side| self.pair[side].quic().map(phase)));
    }

    fn finish(&mut self, cx: &mut Context<Rule>) {
        self.pair.finish(cx);
        self.check_open(cx);
    }
}

impl Streams {
    /// Does what an application does, or returns `None` if it cannot now.
    fn act(&mut self, event: &Ev, cx: &mut Context<Rule>) -> Option<()> {
        match *event {
            Ev::Pair(_) | Ev::Stream(_) => return None,
            Ev::Open { by, dir } => {
                let initiator = [quinn_proto::Side::Client, quinn_proto::Side::Server][by as usize];
                let count = &mut self.opened[by as usize][dir as usize];
                let id = StreamId::new(initiator, dir, *count);
                *count += 1;
                self.pair.open(by, id.into());
                if dir == Dir::Bi {
                    self.pair.open(by.peer(), id.into());
                }
                self.pair[by].open(dir);
            }
            Ev::Reset { by, stream } => {
                let id = *cx.pick(stream, self.pair[by].writing.keys())?;
                self.pair[by].reset(id);
                self.pair.abandon(by, id.into());
            }
            Ev::Stop { by, stream } => {
                let id = *cx.pick(stream, &self.pair[by].reading)?;
                self.pair[by].live()?.recv_stream(id).stop(CODE).expect("the stream is open");
                self.pair[by].reading.remove(&id);
                self.pair.abandon(by.peer(), id.into());
            }
            Ev::Datagram { by, len } => {
                self.pair[by].live()?.datagrams().send(vec![0; len.into()].into(), true).ok()?;
            }
            Ev::Ping { by } => self.pair[by].live()?.ping(),
            // Keys may change only once the handshake is confirmed (RFC 9001, section 6.1).
            Ev::UpdateKeys { by } if self.pair[by].is_connecting() => return None,
            Ev::UpdateKeys { by } => self.pair[by].live()?.force_key_update(),
            Ev::Retry if self.pair.server.quic().is_some() => return None,
            Ev::Retry => self.pair.server.retries = true,
            // An address must hold until the handshake is over (RFC 9000, section 9).
            Ev::Rebind if self.pair.server.live()?.is_handshaking() => return None,
            Ev::Rebind => self.pair.client.port = self.pair.client.port % 3 + 1,
            Ev::Close { by } => {
                self.pair[by].live()?.close(cx.now(), CODE, Default::default());
                cx.waive(Rule::StaysOpen);
                self.pair.abandon_all();
            }
        }
        Some(())
    }

    fn check_open(&mut self, cx: &mut Context<Rule>) {
        let lost = Side::BOTH.map(|side| self.pair[side].failure());
        cx.check(Rule::StaysOpen, lost == [None, None], || format!("client and server: {lost:?}"));
    }
}

#[test]
fn streams() {
    eventfuzz::check::<Streams>("streams");
}
