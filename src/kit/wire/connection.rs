//! A ready model of one end of a connection, beside a twin on a wire that never blocks.

use std::fmt::Debug;
use std::hash::Hash;

use super::{Executor, Gate, Wire, WireEvent, WireRule};
use crate::kit::{Clock, ClockEvent, ClockRule, Wait};
use crate::{Context, Event, Invariant, Model};

/// The code under test with its application, and the peer that it talks to.
///
/// [`Connection`] makes two and gives both the same events, so what an endpoint sends and does
/// must follow from its events, never from [`Context::random`].
pub trait WireEnd: Sized + 'static {
    /// What the peer sends and the application does.
    type Event: Event;
    /// [`ConnectionRule`], or an enum that wraps [`WireRule`] and [`ClockRule`] beside more rules.
    type Invariant: Invariant + From<WireRule> + From<ClockRule>;
    /// As [`Model::Config`].
    type Config: Event;

    /// Starts the subject on `link.wire.transport()`.
    fn new(config: &Self::Config, link: &mut Link, cx: &mut Context<Self::Invariant>) -> Self;

    /// Applies one event, as a rule by `link.wire.send`.
    fn apply(&mut self, event: &Self::Event, link: &mut Link, cx: &mut Context<Self::Invariant>);

    /// Called whenever the tasks are idle, and again while bytes move: the place to call a subject
    /// that is not async until it would block, and for the peer to react to what it has received.
    fn drive(&mut self, link: &mut Link, cx: &mut Context<Self::Invariant>) {
        let _ = (link, cx);
    }

    /// Says what is still owed to a peer that has `received` these bytes, once all is drained.
    fn unanswered(&self, received: &[u8]) -> Option<String> {
        let _ = received;
        None
    }

    /// What must not depend on timing. Leave out random masks and the like, and add what the
    /// application saw.
    fn outcome(&self, received: &[u8]) -> Vec<u8> {
        received.to_vec()
    }

    /// Whether the subject is owed an answer even by a peer that has closed its sending side.
    fn allows_half_close(&self) -> bool {
        false
    }

    /// Whether the subject waits on the peer, and has promised to give up in time.
    fn is_on_timeout(&self, link: &Link) -> bool {
        let _ = link;
        false
    }

    /// As [`Context::state`].
    fn state(&self) -> impl Hash + Debug {}
}

/// What a [`WireEnd`] runs on.
#[derive(Default)]
pub struct Link {
    /// The connection.
    pub wire: Wire,
    /// Runs the subject, if it is async.
    pub executor: Executor,
    /// Holds up the application.
    pub gate: Gate,
}

impl Link {
    /// Lets the subject fail, fall silent or depend on timing for the rest of the run: call it when
    /// the peer breaks the protocol, or the application gives up.
    pub fn excuse<I: Invariant + From<WireRule>>(cx: &mut Context<I>) {
        for rule in [WireRule::NoError, WireRule::Answered, WireRule::SameOutput] {
            cx.waive(rule);
        }
    }
}

/// The events of a [`Connection`].
#[derive(Clone, Debug, PartialEq, Event)]
pub enum ConnectionEvent<E> {
    /// One of the endpoint's own.
    #[event(weight = 6)]
    Do(E),
    /// The network acts.
    #[event(weight = 8)]
    Wire(WireEvent),
    /// The scheduler acts.
    #[event(weight = 2)]
    Task(TaskEvent),
    /// Time passes.
    Clock(ClockEvent),
}

/// When the subject and its application get to run.
#[derive(Clone, Copy, Debug, PartialEq, Event)]
pub enum TaskEvent {
    /// Every task is polled, although nothing woke it.
    Poll,
    /// The subject does not run after the next event, and so meets two at once.
    Delay,
    /// The application stops at its [`Gate`].
    #[event(weight = 2)]
    Pause {
        /// How many more steps it takes first.
        #[event(range = 0..=7)]
        after: u8,
    },
    /// The application goes on.
    Resume,
}

/// The rules of a [`Connection`] whose endpoint adds none.
#[derive(Clone, Copy, Debug, PartialEq, Invariant)]
pub enum ConnectionRule {
    /// Those of the transport.
    Wire(WireRule),
    /// Those of timers.
    Clock(ClockRule),
}

/// The [`Model`] of a [`WireEnd`]. It checks every [`WireRule`], and [`ClockRule::WaitEnds`].
pub struct Connection<E> {
    subject: Side<E>,
    /// Gets each message whole and at once. It is dropped once `SameOutput` is waived.
    twin: Option<Side<E>>,
    is_delayed: bool,
}

struct Side<E> {
    endpoint: E,
    link: Link,
    /// How many of the peer's bytes the trace has shown.
    shown: usize,
}

impl<E: WireEnd> Side<E> {
    fn new(config: &E::Config, mut link: Link, cx: &mut Context<E::Invariant>) -> Self {
        let mut side = Self { endpoint: E::new(config, &mut link, cx), link, shown: 0 };
        side.settle(cx);
        side
    }

    fn settle(&mut self, cx: &mut Context<E::Invariant>) {
        loop {
            let is_idle = self.link.executor.run_until_idle(&self.link.wire, cx);
            let before = self.link.wire.line.lock().progress();
            self.endpoint.drive(&mut self.link, cx);
            self.show_sent(cx);
            let link = &self.link;
            let has_moved = link.wire.line.lock().progress() != before;
            if !link.wire.check_spin(cx) || !is_idle || !has_moved && !link.executor.has_work() {
                return;
            }
        }
    }

    fn show_sent(&mut self, cx: &mut Context<E::Invariant>) {
        if cx.is_traced() && !self.link.executor.is_quiet {
            let input = &self.link.wire.line.lock().input;
            let sent = &input[std::mem::replace(&mut self.shown, input.len())..];
            if !sent.is_empty() {
                cx.note(|| format!("the peer sends {}", excerpt(sent, 0)));
            }
        }
    }

    /// Gives it the current time, with the peer silent.
    fn wait(&mut self, cx: &mut Context<E::Invariant>) -> Wait {
        self.link.executor.set_time(cx.elapsed());
        self.settle(cx);
        if !self.endpoint.is_on_timeout(&self.link) {
            return Wait::Over;
        }
        match next_deadline(&mut self.link.executor, cx) {
            None if !self.poll_unwoken(cx) => Wait::Over,
            deadline => Wait::Until(deadline),
        }
    }

    fn outcome(&self) -> Vec<u8> {
        self.link.wire.received(|received| self.endpoint.outcome(received))
    }

    fn unanswered(&self) -> Option<String> {
        self.link.wire.received(|received| self.endpoint.unanswered(received))
    }

    /// Polls every task unasked, and returns false if that shows a lost wake-up. One that only the
    /// application missed shows in no byte, so this also watches what the endpoint says of itself.
    fn poll_unwoken(&mut self, cx: &mut Context<E::Invariant>) -> bool {
        let Self { endpoint, link: Link { wire, executor, .. }, .. } = self;
        let is_judged = cx.enforces(WireRule::Answered) && cx.enforces(WireRule::SameOutput);
        let view = |received: &[u8]| (endpoint.unanswered(received), endpoint.outcome(received));
        executor.poll_unwoken_watching(wire, cx, || is_judged.then(|| wire.received(view)))
    }
}

impl<E: WireEnd> Connection<E> {
    fn apply_wire(&mut self, event: &WireEvent, cx: &mut Context<E::Invariant>) {
        if !self.subject.link.wire.apply(event, cx) {
            return;
        }
        match event {
            WireEvent::HalfClose if self.subject.endpoint.allows_half_close() => {
                if let Some(twin) = &mut self.twin {
                    twin.link.wire.line.lock().apply(*event);
                    twin.settle(cx);
                }
            }
            WireEvent::HalfClose | WireEvent::Truncate | WireEvent::Reset => Link::excuse(cx),
            _ => {}
        }
    }

    fn apply_clock(&mut self, event: &ClockEvent, cx: &mut Context<E::Invariant>) {
        let Link { wire, executor, .. } = &mut self.subject.link;
        let deadline = match event {
            _ if executor.tasks() == 0 => return cx.skip(),
            // All that a stale timer can do to a task is wake it.
            ClockEvent::FireStale => return executor.poll_unwoken(wire, cx),
            ClockEvent::Advance { .. } => None,
            ClockEvent::Fire | ClockEvent::FireLate { .. } => next_deadline(executor, cx),
        };
        Clock::apply(event, deadline, cx);
        if executor.set_time(cx.elapsed()) {
            Link::excuse(cx);
        }
    }

    fn apply_task(&mut self, event: TaskEvent, cx: &mut Context<E::Invariant>) {
        let Link { wire, executor, gate } = &mut self.subject.link;
        let has_effect = match event {
            TaskEvent::Poll if executor.tasks() == 0 => false,
            TaskEvent::Poll => return executor.poll_unwoken(wire, cx),
            TaskEvent::Delay => !std::mem::replace(&mut self.is_delayed, true),
            TaskEvent::Pause { after } => gate.allow(Some(after)),
            TaskEvent::Resume => gate.allow(None),
        };
        if !has_effect {
            cx.skip();
        }
    }
}

impl<E: WireEnd> Model for Connection<E> {
    type Event = ConnectionEvent<E::Event>;
    type Invariant = E::Invariant;
    type Config = E::Config;

    fn new(config: &E::Config, cx: &mut Context<E::Invariant>) -> Self {
        let subject = Side::new(config, Link::default(), cx);
        let mut link = Link { wire: Wire::direct(), ..Link::default() };
        link.executor.is_quiet = true;
        Self { subject, twin: Some(Side::new(config, link, cx)), is_delayed: false }
    }

    fn apply(&mut self, event: &Self::Event, cx: &mut Context<E::Invariant>) {
        self.twin.take_if(|_| !cx.enforces(WireRule::SameOutput));
        match event {
            ConnectionEvent::Do(event) => {
                self.subject.endpoint.apply(event, &mut self.subject.link, cx);
                self.subject.show_sent(cx);
                if let Some(twin) = &mut self.twin {
                    twin.endpoint.apply(event, &mut twin.link, cx);
                    twin.settle(cx);
                }
            }
            ConnectionEvent::Wire(event) => self.apply_wire(event, cx),
            ConnectionEvent::Clock(event) => self.apply_clock(event, cx),
            ConnectionEvent::Task(event) => self.apply_task(*event, cx),
        }
        if matches!(event, ConnectionEvent::Task(TaskEvent::Delay))
            || std::mem::take(&mut self.is_delayed)
        {
            return;
        }
        self.subject.settle(cx);
        let Side { endpoint, link, .. } = &self.subject;
        let tasks = link.executor.tasks().min(3);
        cx.state((endpoint.state(), link.wire.state(), link.gate.is_holding(), tasks));
        if link.wire.line.lock().is_reset && tasks == 0 {
            cx.stop();
        }
    }

    fn finish(&mut self, cx: &mut Context<E::Invariant>) {
        let subject = &mut self.subject;
        subject.link.wire.heal();
        subject.link.gate.allow(None);
        subject.settle(cx);
        if cx.has_broken() {
            return;
        }
        let Side { endpoint, link, .. } = subject;
        link.wire.received(|bytes| cx.note(|| format!("the peer has {}", excerpt(bytes, 0))));
        let is_on_timeout = endpoint.is_on_timeout(link);
        let owed = cx.enforces(WireRule::Answered).then(|| subject.unanswered()).flatten();
        // A stray poll could set the very timer whose absence is the fault. But where the run fails
        // anyway, it tells whether the cause is a lost wake-up.
        if (!is_on_timeout || owed.is_some()) && !subject.poll_unwoken(cx) {
            return;
        }
        let twin = self.twin.as_ref().filter(|_| cx.enforces(WireRule::SameOutput));
        let owed =
            owed.or_else(|| Some(twin?.unanswered()? + ", on a wire that never cut or blocked"));
        let is_answered = cx.check(WireRule::Answered, owed.is_none(), || owed.unwrap_or_default());
        if !is_answered && cx.enforces(WireRule::Answered) {
            return;
        }
        if let Some(twin) = twin {
            compare(subject, twin, cx);
        }
        if is_on_timeout {
            Link::excuse(cx);
            Clock::check_wait_ends(cx, |cx| subject.wait(cx));
        }
    }
}

fn next_deadline<I: Invariant>(
    executor: &mut Executor,
    cx: &Context<I>,
) -> Option<std::time::Instant> {
    cx.now().checked_add(executor.next_timer()?.saturating_sub(cx.elapsed()))
}

fn compare<E: WireEnd>(subject: &Side<E>, twin: &Side<E>, cx: &mut Context<E::Invariant>) {
    let (actual, expected) = (subject.outcome(), twin.outcome());
    cx.check(WireRule::SameOutput, actual == expected, || {
        let at = actual.iter().zip(&expected).take_while(|(a, b)| a == b).count();
        let start = at.saturating_sub(24);
        let (actual, expected) = (excerpt(&actual, start), excerpt(&expected, start));
        format!(
            "differs at byte {at}: {actual}, but on a wire that never cut or blocked {expected}"
        )
    });
}

fn excerpt(bytes: &[u8], start: usize) -> String {
    let end = bytes.len().min(start + 240);
    let dots = |is_cut| if is_cut { "..." } else { "" };
    let text = bytes[start..end].escape_ascii();
    format!("{}\"{text}\"{}", dots(start > 0), dots(end < bytes.len()))
}
