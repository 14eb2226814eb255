//! A transaction as the RFCs describe it. It borrows the layer's names for timers, and no logic.

mod machines;
mod matching;

use std::ops::RangeInclusive;
use std::time::Duration;

use sipx_sip::{Reliability, Timer, Timers};

pub use self::machines::{Action, Input, Machine, State};
pub use self::matching::Fit;
use super::events::{Method, Side};
use super::message::Fields;

#[derive(Debug)]
pub struct Transaction {
    pub side: Side,
    pub machine: Machine,
    pub state: State,
    pub request: Fields,
    timers: Timers,
    /// What timer A, E or G was last set to.
    interval: Duration,
    has_sent: bool,
    /// The `To` tags of the final responses sent.
    final_tags: Vec<usize>,
}

/// What a transaction does on one input.
#[derive(Debug, Default)]
pub struct Expected {
    pub send: Option<Action>,
    pub tell: Option<Action>,
    pub start: Vec<(Timer, RangeInclusive<Duration>)>,
}

impl From<&Fields> for Input {
    fn from(message: &Fields) -> Self {
        match message.status {
            None if message.method == Method::Ack => Self::Ack,
            None => Self::Request,
            Some(..200) => Self::Provisional,
            Some(200..300) => Self::Success,
            Some(300..) => Self::Failure,
        }
    }
}

impl Transaction {
    pub fn new(side: Side, request: Fields, timers: Timers) -> Self {
        let machine = match (side, request.method) {
            (Side::Client, Method::Invite) => Machine::InviteClient,
            (Side::Client, _) => Machine::NonInviteClient,
            (Side::Server, Method::Invite) => Machine::InviteServer,
            (Side::Server, _) => Machine::NonInviteServer,
        };
        let (state, interval) = (State::New, timers.t1);
        Self {
            side,
            machine,
            state,
            request,
            timers,
            interval,
            has_sent: false,
            final_tags: vec![],
        }
    }

    /// Takes the arc for `input`, if there is one. Given a choice, it takes the one that the layer
    /// took, going by the state `reached` and whether it `sent` anything.
    pub fn take(
        &mut self,
        input: Input,
        message: Option<&Fields>,
        (reached, sent): (State, bool),
    ) -> Option<Expected> {
        let (next, actions) = self.arcs(input).min_by_key(|&(next, actions)| {
            (next != reached, actions.contains(&Action::Send100) != sent)
        })?;
        let mut expected = Expected::default();
        for &action in actions {
            match action {
                Action::Resend if !self.has_sent => {}
                Action::Start(timer) if self.is_needless(timer) && input != Input::Fired(timer) => {
                }
                Action::Start(timer) => expected.start.push((timer, self.start(timer, input))),
                Action::PassUp | Action::ReportTimeout | Action::ReportError => {
                    expected.tell = Some(action);
                }
                _ => (expected.send, self.has_sent) = (Some(action), true),
            }
        }
        if let (Some(Action::Transmit), Some(&Fields { status: Some(200..), to_tag, .. })) =
            (expected.send, message)
            && !self.final_tags.contains(&to_tag)
        {
            self.final_tags.push(to_tag);
        }
        self.state = next;
        Some(expected)
    }

    /// Whether `timer` must be armed now. One that need not may be cancelled or left to fire.
    pub fn needs(&self, timer: Timer) -> bool {
        !self.is_needless(timer) && self.arcs(Input::Fired(timer)).next().is_some()
    }

    fn arcs(&self, input: Input) -> impl Iterator<Item = (State, &'static [Action])> {
        let is_overtaken = input == Input::Fired(Timer::Trying100) && self.has_sent;
        self.machine.rows().filter_map(move |&(states, inputs, next, actions)| {
            let applies = states.contains(&self.state) && inputs.contains(&input) && !is_overtaken;
            applies.then_some((next.unwrap_or(self.state), actions))
        })
    }

    /// Nothing starts these on a reliable transport, but a stale one that fires still takes its arc.
    fn is_needless(&self, timer: Timer) -> bool {
        self.is_reliable() && matches!(timer, Timer::A | Timer::E | Timer::G)
    }

    fn is_reliable(&self) -> bool {
        self.request.reliability() == Reliability::Reliable
    }

    /// The durations that `timer` may be set to: RFC 3261's table 4, and RFC 6026's L and M.
    fn start(&mut self, timer: Timer, cause: Input) -> RangeInclusive<Duration> {
        use Timer::*;
        let Timers { t1, t2, t4 } = self.timers;
        let exactly = match timer {
            A | E | G => {
                self.interval = match timer {
                    _ if cause != Input::Fired(timer) => t1,
                    A => self.interval.saturating_mul(2),
                    E if self.state == State::Proceeding => t2,
                    _ => t2.min(2 * self.interval),
                };
                self.interval
            }
            D | I | J | K if self.is_reliable() => Duration::ZERO,
            D => return Duration::from_secs(32)..=Duration::MAX,
            I | K => t4,
            B | F | H | J | L | M => 64 * t1,
            Trying100 => return Duration::ZERO..=Duration::from_millis(200),
        };
        exactly..=exactly
    }
}
