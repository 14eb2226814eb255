//! A quinn-proto client and server that exchange streams over a faulty link.

mod node;
mod setup;

use eventfuzz::kit::{Clock, ClockRule, Endpoint, Pair, PairEvent, PairRule, Side, Wait};
use eventfuzz::{Context, Event, Invariant, Model, Pick};
use quinn_proto::{Connection, Dir, StreamId, VarInt};

use crate::node::{Node, Outbox, address};
use crate::setup::{Identity, SERVER_NAME, Setup, endpoint};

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
    #[event(weight = 4)]
    Write {
        by: Side,
        stream: Pick,
        #[event(range = 1..=16384)]
        len: u16,
    },
    Finish {
        by: Side,
        stream: Pick,
    },
    Reset {
        by: Side,
        stream: Pick,
    },
    /// Asks the peer to stop sending on a stream.
    Stop {
        by: Side,
        stream: Pick,
    },
    /// The application stops reading, or starts again.
    TogglePause {
        by: Side,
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
        let (client_config, server_config) = setup.configs(cx.setup(Identity::generate));
        let mut client = endpoint(None, cx.random());
        let connection = client.connect(cx.now(), client_config, address(0), SERVER_NAME).unwrap();
        let server = Node::new(endpoint(Some(server_config), cx.random()), None);
        let mut pair = Pair::new(Node::new(client, Some(connection)), server);
        pair.server.retries = setup.retry;
        if setup.handshaking {
            pair.poll(cx)
        } else {
            pair.heal(cx)
        }
        Self { pair, opened: Default::default() }
    }

    fn apply(&mut self, event: &Ev, cx: &mut Context<Rule>) {
        if let Ev::Pair(event) = event {
            self.pair.apply(event, cx);
        } else if self.act(event, cx).is_some() {
            self.pair.poll(cx);
        } else {
            return cx.skip();
        }
        self.check_open(cx);
        cx.state(Side::BOTH.map(|side| {
            let node = &mut self.pair[side];
            let is_blocked = node.outboxes.values().any(|outbox| !outbox.bytes.is_empty());
            (is_blocked, node.quic().map(|quic| (quic.is_handshaking(), quic.is_closed())))
        }));
    }

    /// Finishes every stream, since those that wait to open need the others to end.
    fn finish(&mut self, cx: &mut Context<Rule>) {
        for side in Side::BOTH {
            self.pair[side].is_paused = false;
            self.writable(side).into_iter().for_each(|id| self.end(side, id));
        }
        self.pair.heal(cx);
        self.check_open(cx);
        // A closed connection drains by itself, with no more word from its peer.
        for side in Side::BOTH {
            let node = &mut self.pair[side];
            // The known defect `closed_by_first_packet`, which has many more routes after a Retry.
            if node.retries && node.was_accepted_closed {
                continue;
            }
            Clock::check_wait_ends(cx, |cx| {
                node.expire(cx.now());
                let draining = node.quic().filter(|quic| quic.is_closed() && !quic.is_drained());
                draining.map_or(Wait::Over, |quic| Wait::Until(quic.poll_timeout()))
            });
        }
    }
}

impl Streams {
    /// Does what an application does, or returns `None` if it cannot now.
    fn act(&mut self, event: &Ev, cx: &mut Context<Rule>) -> Option<()> {
        let code = VarInt::from_u32(0);
        match *event {
            Ev::Pair(_) => return None,
            Ev::Open { by, dir } => {
                let initiator = [quinn_proto::Side::Client, quinn_proto::Side::Server][by as usize];
                let count = &mut self.opened[by as usize][dir as usize];
                let id = StreamId::new(initiator, dir, *count);
                *count += 1;
                self.pair[by].outboxes.insert(id, Outbox::default());
                if dir == Dir::Bi {
                    self.pair[by.peer()].outboxes.insert(id, Outbox::default());
                }
                self.pair[by].open(dir);
            }
            Ev::Write { by, stream, len } => {
                let id = cx.pick(stream, self.writable(by))?;
                let words = std::iter::repeat_with(|| cx.random().to_le_bytes());
                let bytes: Vec<u8> = words.flatten().take(len.into()).collect();
                self.pair.sent(by, id.into(), &bytes);
                self.pair[by].outboxes.get_mut(&id)?.bytes.extend(bytes);
                self.pair[by].write(id);
            }
            Ev::Finish { by, stream } => self.end(by, cx.pick(stream, self.writable(by))?),
            Ev::Reset { by, stream } => {
                let outboxes = &self.pair[by].outboxes;
                let id = *cx.pick(stream, outboxes.keys()).filter(|id| outboxes[id].is_open)?;
                self.pair[by].reset(id);
                self.pair.abandon(by, id.into());
            }
            Ev::Stop { by, stream } => {
                let id = *cx.pick(stream, &self.pair[by].reading)?;
                self.live(by)?.recv_stream(id).stop(code).expect("the stream is open");
                self.pair[by].reading.remove(&id);
                self.pair.abandon(by.peer(), id.into());
            }
            Ev::TogglePause { by } => self.pair[by].is_paused ^= true,
            Ev::Datagram { by, len } => {
                self.live(by)?.datagrams().send(vec![0; len.into()].into(), true).ok()?;
            }
            Ev::Ping { by } => self.live(by)?.ping(),
            Ev::UpdateKeys { by } => self.live(by)?.force_key_update(),
            // An address must hold until the handshake is over (RFC 9000, section 9).
            Ev::Rebind if self.live(Side::Server)?.is_handshaking() => return None,
            Ev::Rebind => self.pair.client.port = self.pair.client.port % 3 + 1,
            Ev::Close { by } => {
                self.live(by)?.close(cx.now(), code, Default::default());
                cx.waive(Rule::StaysOpen);
                self.pair.abandon_all();
            }
        }
        Some(())
    }

    fn live(&mut self, side: Side) -> Option<&mut Connection> {
        self.pair[side].quic().filter(|quic| !quic.is_closed())
    }

    fn writable(&self, side: Side) -> Vec<StreamId> {
        let outboxes = self.pair[side].outboxes.iter();
        outboxes.filter(|(_, outbox)| !outbox.ends).map(|(&id, _)| id).collect()
    }

    fn end(&mut self, side: Side, id: StreamId) {
        self.pair.ended(side, id.into());
        self.pair[side].outboxes.entry(id).and_modify(|outbox| outbox.ends = true);
        self.pair[side].write(id);
    }

    fn check_open(&self, cx: &mut Context<Rule>) {
        let lost =
            Side::BOTH.into_iter().find_map(|side| Some(side).zip(self.pair[side].lost.as_ref()));
        cx.check(Rule::StaysOpen, lost.is_none(), || format!("lost: {lost:?}"));
    }
}

#[test]
fn streams() {
    eventfuzz::check::<Streams>("streams");
}
