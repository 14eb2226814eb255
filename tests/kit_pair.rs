//! The Pair kit, against a stop-and-wait protocol with one planted fault at a time.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use eventfuzz::kit::{
    Arrival, ChannelEvent, ClockRule, Connect, Endpoint, Pair, PairEvent, PairRule, Side, Transfer,
    TransferRule,
};
use eventfuzz::{Context, Event, Invariant, Model};

const SOUND: u8 = 0;
const NEVER_RESENDS: u8 = 1;
const NEVER_ACKS_AGAIN: u8 = 2;
const DELIVERS_DUPLICATES: u8 = 3;
const RESENDS_GARBAGE: u8 = 4;
const ENDS_AT_ONCE: u8 = 5;
const BABBLES: u8 = 6;
const KEEPS_OLD_DEADLINE: u8 = 7;
const READS_FOR_EVER: u8 = 8;
/// Never takes bytes again once its window has been full.
const STAYS_BLOCKED: u8 = 9;
/// Sets no timer for its linger after the end.
const LINGERS_FOR_EVER: u8 = 10;
/// As `NEVER_ACKS_AGAIN`, and waits twice as long for each datagram that it resends.
const BACKS_OFF_IN_VAIN: u8 = 11;

const OWES_ALL: u8 = 0;
const ABANDONS_EACH: u8 = 1;
const ABANDONS_ALL: u8 = 2;

const ACK: u8 = 0;
const DATA: u8 = 1;
const END: u8 = 2;

/// A datagram is a type, a sequence number and one byte.
#[derive(Clone, Default)]
struct Node<const FAULT: u8> {
    unacked: VecDeque<[u8; 3]>,
    queued: u8,
    expected: u8,
    has_ended: bool,
    was_full: bool,
    /// After its end it waits a while, as in TIME-WAIT.
    lingers: bool,
    linger: Option<Instant>,
    is_due: bool,
    backoff: u32,
    deadline: Option<Instant>,
    ack: Option<u8>,
    arrivals: VecDeque<Arrival>,
}

impl<const FAULT: u8> Node<FAULT> {
    fn queue(&mut self, kind: u8, byte: u8) {
        self.is_due |= self.unacked.is_empty();
        self.unacked.push_back([kind, self.queued, byte]);
        self.queued = self.queued.wrapping_add(1);
        self.has_ended = kind == END;
    }
}

impl<const FAULT: u8> Endpoint for Node<FAULT> {
    fn receive(&mut self, datagram: &[u8], _: Instant) {
        let &[kind, number, byte] = datagram else { panic!("the link changed a datagram") };
        if kind == ACK {
            if self.unacked.pop_front_if(|sent| sent[1] == number).is_some() {
                (self.is_due, self.deadline) = (true, None);
            }
            return;
        }
        let is_new = number == self.expected;
        self.expected = self.expected.wrapping_add(is_new.into());
        self.ack =
            (is_new || !matches!(FAULT, NEVER_ACKS_AGAIN | BACKS_OFF_IN_VAIN)).then_some(number);
        let arrival = (is_new || FAULT == DELIVERS_DUPLICATES).then(|| match kind {
            DATA if FAULT != ENDS_AT_ONCE => Arrival::Data { channel: 0, bytes: vec![byte].into() },
            _ => Arrival::End { channel: 0 },
        });
        self.arrivals.extend(arrival);
    }

    fn read(&mut self) -> Option<Arrival> {
        if FAULT == READS_FOR_EVER {
            self.arrivals.front().cloned()
        } else {
            self.arrivals.pop_front()
        }
    }

    fn transmit(&mut self, now: Instant) -> Option<Vec<u8>> {
        if self.lingers && FAULT != LINGERS_FOR_EVER {
            self.linger.get_or_insert(now + Duration::from_secs(60));
        }
        if let Some(number) = self.ack.take() {
            return Some(vec![ACK, number, 0]);
        }
        let next = self.unacked.front().filter(|_| self.is_due)?;
        self.is_due = FAULT == BABBLES;
        if FAULT != NEVER_RESENDS {
            self.deadline.get_or_insert(now + Duration::from_secs(1 << self.backoff));
        }
        Some(next.to_vec())
    }

    fn deadline(&mut self) -> Option<Instant> {
        self.deadline.into_iter().chain(self.linger).min()
    }

    fn expire(&mut self, now: Instant) {
        self.lingers &= self.linger.take_if(|due| *due <= now).is_none();
        if FAULT != KEEPS_OLD_DEADLINE && self.deadline.take_if(|due| *due <= now).is_some() {
            self.is_due = true;
            self.backoff += u32::from(FAULT == BACKS_OFF_IN_VAIN);
            self.unacked[0][2] ^= u8::from(FAULT == RESENDS_GARBAGE);
        }
    }

    /// The window holds two bytes.
    fn write(&mut self, _: u64, bytes: &[u8]) -> usize {
        self.was_full = self.unacked.len() >= 2 || self.was_full && FAULT == STAYS_BLOCKED;
        if !self.was_full {
            self.queue(DATA, bytes[0]);
        }
        usize::from(!self.was_full)
    }

    fn end(&mut self, _: u64) -> bool {
        self.queue(END, 0);
        self.lingers = true;
        true
    }

    fn is_on_timeout(&mut self) -> bool {
        self.lingers
    }

    fn describe(&self, datagram: &[u8]) -> String {
        format!("{} {}", ["ACK", "DATA", "END"][usize::from(datagram[0])], datagram[1])
    }
}

impl<const FAULT: u8> Connect for Node<FAULT> {
    type Config = ();

    fn new(_: Side, _: &(), _: &mut Context<TransferRule>) -> Self {
        Self::default()
    }
}

#[derive(Event)]
enum Ev {
    Send { from: Side, byte: u8 },
    End { from: Side },
    Pair(PairEvent),
}

#[derive(Invariant)]
enum Rule {
    Pair(PairRule),
    Clock(ClockRule),
}

#[derive(Clone)]
struct Link<const FAULT: u8, const OWES: u8 = OWES_ALL>(Pair<Node<FAULT>>);

impl<const FAULT: u8, const OWES: u8> Model for Link<FAULT, OWES> {
    type Event = Ev;
    type Invariant = Rule;
    type Config = ();

    fn new(_: &(), _: &mut Context<Rule>) -> Self {
        let mut pair = Pair::new(Node::default(), Node::default());
        match OWES {
            ABANDONS_EACH => Side::BOTH.into_iter().for_each(|side| pair.abandon(side, 0)),
            ABANDONS_ALL => pair.abandon_all(),
            _ => {}
        }
        Self(pair)
    }

    fn apply(&mut self, event: &Ev, cx: &mut Context<Rule>) {
        let Self(pair) = self;
        match *event {
            Ev::Pair(ref event) => return pair.apply(event, cx),
            Ev::Send { from, byte } if !pair[from].has_ended && pair[from].queued < 200 => {
                pair[from].queue(DATA, byte);
                pair.sent(from, 0, &[byte]);
            }
            Ev::End { from } if !pair[from].has_ended => {
                pair[from].queue(END, 0);
                pair.ended(from, 0);
            }
            _ => return cx.skip(),
        }
        pair.poll(cx);
    }

    fn finish(&mut self, cx: &mut Context<Rule>) {
        self.0.heal(cx);
    }

    fn snapshot(&self) -> Option<Self> {
        Some(self.clone())
    }
}

#[derive(Event)]
enum StreamEv {
    App(ChannelEvent),
    Pair(PairEvent),
}

/// The same protocol under the kit's own application.
struct Streams<const FAULT: u8>(Pair<Node<FAULT>>);

impl<const FAULT: u8> Model for Streams<FAULT> {
    type Event = StreamEv;
    type Invariant = Rule;
    type Config = ();

    fn new(_: &(), cx: &mut Context<Rule>) -> Self {
        if FAULT == READS_FOR_EVER {
            cx.waive(PairRule::Intact);
        }
        let mut pair = Pair::new(Node::default(), Node::default());
        Side::BOTH.into_iter().for_each(|side| pair.open(side, 0));
        Self(pair)
    }

    fn apply(&mut self, event: &StreamEv, cx: &mut Context<Rule>) {
        match *event {
            // Each byte takes a round trip.
            StreamEv::App(ChannelEvent::Write { by, channel, len }) => {
                self.0.act(&ChannelEvent::Write { by, channel, len: len.min(3) }, cx);
            }
            StreamEv::App(ref event) => self.0.act(event, cx),
            StreamEv::Pair(ref event) => self.0.apply(event, cx),
        }
    }

    fn finish(&mut self, cx: &mut Context<Rule>) {
        self.0.finish(cx);
    }
}

/// The first violation that a search finds, as `rule: detail`.
fn found<M: Model>() -> Option<String> {
    let run = eventfuzz::run_strict::<M>(&eventfuzz::find::<M>(50_000, 0)?);
    Some(format!("{}: {}", run.violations[0].invariant, run.violations[0].detail))
}

#[track_caller]
fn assert_caught<M: Model>(rule: &str, detail: &str) {
    let found = found::<M>().expect("the fault was missed");
    assert!(found.contains(&format!("{rule}: ")) && found.contains(detail), "{found}");
}

#[test]
fn a_sound_protocol_passes() {
    assert_eq!(found::<Link<SOUND>>(), None);
    assert_eq!(found::<Streams<SOUND>>(), None);
}

#[test]
fn a_writer_that_stays_blocked_is_caught() {
    assert_caught::<Streams<STAYS_BLOCKED>>("Arrives", "lacks");
}

#[test]
fn a_transfer_opens_a_channel_each_way_and_describes_its_datagrams() {
    for (by, to) in [("Client", "Server"), ("Server", "Client")] {
        let write = format!("Channel(Write(by: {by}, channel: 0, len: 2))");
        let program = format!("(events: [{write}, Pair(DropAll(to: {to}))])").parse().unwrap();
        let sound = eventfuzz::trace::<Transfer<Node<SOUND>>>(&program);
        assert_eq!(sound.violations, []);
        assert!(sound.trace.unwrap().contains(&format!("{to} sends ACK 1")));
        let faulty = eventfuzz::run_strict::<Transfer<Node<NEVER_RESENDS>>>(&program);
        assert!(faulty.violations[0].invariant.ends_with("Arrives"));
    }
}

#[test]
fn an_endless_wait_is_caught() {
    assert_caught::<Streams<LINGERS_FOR_EVER>>("WaitEnds", "no timer");
}

#[test]
fn a_loss_that_is_never_repaired_is_caught() {
    assert_caught::<Link<NEVER_RESENDS>>("Arrives", "no timer is set");
}

#[test]
fn resending_for_ever_in_vain_is_caught() {
    assert_caught::<Link<NEVER_ACKS_AGAIN>>("Arrives", "fruitless");
    assert_caught::<Link<BACKS_OFF_IN_VAIN>>("Arrives", "fruitless");
}

#[test]
fn repeated_changed_and_cut_data_are_caught() {
    assert_caught::<Link<DELIVERS_DUPLICATES>>("Intact", "owed");
    assert_caught::<Link<RESENDS_GARBAGE>>("Intact", "other bytes");
    assert_caught::<Link<ENDS_AT_ONCE>>("Intact", "end of channel");
}

#[test]
fn endless_output_is_caught() {
    assert_caught::<Link<BABBLES>>("OutputEnds", "sends without end");
    assert_caught::<Streams<READS_FOR_EVER>>("OutputEnds", "reads without end");
}

#[test]
fn a_deadline_in_the_past_is_caught() {
    assert_caught::<Link<KEEPS_OLD_DEADLINE>>("DeadlineAhead", "");
}

#[test]
fn an_abandoned_channel_need_not_arrive_but_must_be_intact() {
    assert_eq!(found::<Link<NEVER_RESENDS, ABANDONS_EACH>>(), None);
    assert_eq!(found::<Link<NEVER_RESENDS, ABANDONS_ALL>>(), None);
    assert_caught::<Link<RESENDS_GARBAGE, ABANDONS_EACH>>("Intact", "other bytes");
}

/// Sends a keep-alive each second, which its peer acknowledges a little later. It sends its one byte
/// no sooner than `held_until`, and never if an acknowledgement has taken over a minute.
#[derive(Default)]
struct Paced {
    held_until: Option<Instant>,
    is_connecting: bool,
    has_failed: bool,
    ping_due: Option<Instant>,
    pinged: Option<Instant>,
    ack_due: Option<Instant>,
    arrival: Option<Arrival>,
}

impl Endpoint for Paced {
    fn receive(&mut self, datagram: &[u8], now: Instant) {
        match datagram {
            [ACK] if self.pinged.take().is_some_and(|then| (now - then).as_secs() > 60) => {
                self.held_until = None;
            }
            [ACK] => {}
            [DATA] => self.arrival = Some(Arrival::Data { channel: 0, bytes: vec![0].into() }),
            _ => self.ack_due = Some(now + Duration::from_millis(25)),
        }
    }

    fn read(&mut self) -> Option<Arrival> {
        self.arrival.take()
    }

    fn transmit(&mut self, now: Instant) -> Option<Vec<u8>> {
        let is_due = |timer: &mut Option<Instant>| timer.take_if(|due| *due <= now).is_some();
        if is_due(&mut self.ping_due) {
            (self.ping_due, self.pinged) = (Some(now + Duration::from_secs(1)), Some(now));
            return Some(Vec::new());
        }
        let data = || is_due(&mut self.held_until).then(|| vec![DATA]);
        is_due(&mut self.ack_due).then(|| vec![ACK]).or_else(data)
    }

    fn deadline(&mut self) -> Option<Instant> {
        [self.held_until, self.ping_due, self.ack_due].into_iter().flatten().min()
    }

    fn expire(&mut self, _: Instant) {}

    fn is_connecting(&mut self) -> bool {
        self.is_connecting
    }

    fn failure(&mut self) -> Option<String> {
        self.has_failed.then(|| "no keys".into())
    }
}

/// What healing makes of a client that owes a byte, a day into the run.
fn healed(client: impl FnOnce(Instant) -> Paced) -> Vec<eventfuzz::Violation> {
    eventfuzz::internal::with_context(|cx: &mut Context<Rule>| {
        cx.advance(Duration::from_secs(86_400));
        let mut pair = Pair::new(client(cx.now()), Paced::default());
        pair.sent(Side::Client, 0, &[0]);
        pair.heal(cx);
    })
}

#[test]
fn a_pacer_is_outwaited_between_keep_alives() {
    for delay in 0..5 {
        let client = |now| Paced {
            held_until: Some(now + Duration::from_secs(80_000)),
            ping_due: Some(now),
            // Shifts which round falls at half of the patience.
            ack_due: Some(now + Duration::from_millis(10 * delay)).filter(|_| delay > 0),
            ..Paced::default()
        };
        assert_eq!(healed(client), []);
    }
}

#[test]
fn a_stalled_handshake_and_a_failed_connection_have_checks_of_their_own() {
    let stall = |is_connecting, has_failed| {
        healed(|_| Paced { is_connecting, has_failed, ..Paced::default() }).remove(0)
    };
    let (data, handshake, failure) = (stall(false, false), stall(true, false), stall(true, true));
    assert!(failure.detail.contains("has failed (no keys"), "{failure}");
    assert!(data.site != handshake.site && ![&data.site, &handshake.site].contains(&&failure.site));
    assert!(handshake.detail.contains("handshake") && !data.detail.contains("handshake"));
    assert!(failure.detail.contains("has failed"));
}
