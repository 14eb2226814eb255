//! The target `transaction_sequence`: the SIP transaction layer of the crate `sipx-sip`.
//!
//! A [`Step`] builds a `message` or reports something to the `layer`. The transaction's `entry`
//! obeys the outputs, and `conformance` compares them with the `reference`. Checks stop at the
//! first [`Rule`] that breaks.

mod conformance;
mod entry;
mod events;
mod layer;
mod message;
mod reference;
mod rules;

use eventfuzz::{Bytes, Context, Model};
use sipx_sip::transaction::Dispatch;
use sipx_sip::{Output, Timer, Timers, TransactionKey};

use self::Side::{Client, Server};
use self::conformance::Turn;
use self::entry::Entry;
pub use self::events::{Call, Change, Method, Side, Step, Tag, Timing};
use self::layer::Layer;
use self::message::Fields;
use self::reference::{Fit, Input, State, Transaction};
pub use self::rules::Rule;

/// `Again` stops once there are this many entries. Other events have only so many names.
const CROWD: usize = 32;
/// More timers than any transaction fires before it ends: at most 64 repeats, T1 apart.
const MAX_TIMERS: usize = 100;

/// The model.
#[derive(Debug)]
pub struct Harness {
    layer: Layer,
    timers: Timers,
    /// The latest transaction under each key, oldest first.
    entries: Vec<Entry>,
    /// What `Again` changes.
    just_arrived: Option<Fields>,
}

impl Model for Harness {
    type Event = Step;
    type Invariant = Rule;
    type Config = Timing;

    fn new(timing: &Timing, _: &mut Context<Rule>) -> Self {
        let timers = Timers::from(*timing);
        Self { layer: Layer::new(timers), timers, entries: Vec::new(), just_arrived: None }
    }

    fn apply(&mut self, step: &Step, cx: &mut Context<Rule>) {
        let Some(is_sound) = self.take(*step, cx) else { return cx.skip() };
        if !matches!(step, Step::Receive(..) | Step::Answer(..) | Step::Again(_)) {
            self.just_arrived = None;
        }
        if is_sound {
            self.check_store(cx);
        }
    }

    /// Lets each transaction's timers run out, with a final response for those that wait on one.
    fn finish(&mut self, cx: &mut Context<Rule>) {
        let layer = &mut self.layer;
        for entry in &mut self.entries {
            let Transaction { side, machine, request, .. } = entry.reference;
            if entry.state(layer).is_some_and(|state| !machine.times_out(state)) {
                let response = request.response(486, Tag::A).build();
                let outputs = match side {
                    Server => layer.respond(&entry.key, response),
                    Client => match layer.receive(response, request.reliability()) {
                        Dispatch::Matched { outputs, .. } => outputs,
                        _ => Vec::new(),
                    },
                };
                if !entry.obey(&outputs, layer, cx) {
                    return;
                }
            }
            for _ in 0..MAX_TIMERS {
                let Some(timer) = entry.expire(cx) else { break };
                if !entry.obey(&layer.fire(&entry.key, timer), layer, cx) {
                    return;
                }
            }
        }
        let left = layer.stored();
        cx.check(Rule::BoundedStore, left == 0, || format!("{left} transactions never end"));
    }
}

impl Harness {
    /// Returns whether its transaction passed every check, or `None` if the step does not apply.
    fn take(&mut self, step: Step, cx: &mut Context<Rule>) -> Option<bool> {
        Some(match step {
            // §17.1 and §8.1.1.7: an ACK bypasses the layer, and a branch in use is not used again.
            Step::Send(_, Method::Ack) => return None,
            Step::Send(call, method) if self.live().any(|it| it.is(Client, call, method)) => {
                return None;
            }
            Step::Send(call, method) => {
                let request = Fields::request(Client, call, method, Tag::Untagged);
                let message = request.build();
                let text = message.to_bytes();
                let started = self.layer.send(message, request.reliability());
                cx.check(Rule::Transition, started.is_some(), || "nothing started".to_owned());
                started.is_some_and(|it| self.start(Client, (&request, &text), it, true, cx))
            }
            Step::Receive(call, method, tag) => {
                let request = *self.just_arrived.insert(Fields::request(Server, call, method, tag));
                self.receive(&request, true, cx)
            }
            Step::Answer(call, method, status, tag) => {
                let request = self.entries[self.find(Client, call, method, cx)?].reference.request;
                let response = *self.just_arrived.insert(request.response(status, tag));
                self.receive(&response, true, cx)
            }
            Step::Again(change) => {
                let message = self.just_arrived.filter(|_| self.entries.len() < CROWD)?;
                self.receive(&message.changed(change, 10 + self.entries.len())?, false, cx)
            }
            Step::Loop(call, method) => {
                let entry = &self.entries[self.find(Client, call, method, cx)?];
                let request = entry.is_live.then_some(entry.reference.request)?;
                self.receive(&request, false, cx)
            }
            Step::Respond(call, method, status, tag) => {
                let at = self.find(Server, call, method, cx)?;
                let response = self.entries[at].reference.request.response(status, tag);
                let message = response.build();
                let text = message.to_bytes();
                let outputs = self.layer.respond(&self.entries[at].key, message);
                self.judge(at, Input::from(&response), Some((&response, &text)), &outputs, cx)
            }
            Step::Expire(side, call, method) => {
                let at = self.find(side, call, method, cx)?;
                let timer = self.entries[at].expire(cx)?;
                self.fire(at, timer, cx)
            }
            Step::Fire(side, call, method, timer) => {
                self.fire(self.find(side, call, method, cx)?, timer, cx)
            }
            Step::TransportError(side, call, method) => {
                let at = self.find(side, call, method, cx)?;
                let outputs = self.layer.transport_error(&self.entries[at].key);
                self.judge(at, Input::TransportError, None, &outputs, cx)
            }
            Step::Abandon(call, method) => {
                let at = self.find(Server, call, method, cx)?;
                let entry = &mut self.entries[at];
                let was_live = std::mem::take(&mut entry.is_live);
                entry.deadlines.clear();
                let found = self.layer.abandon(&entry.key);
                let rule = if was_live { Rule::NothingOutlives } else { Rule::RemovedKeyInert };
                cx.check(rule, found == was_live, || format!("`abandon` returned {found}"))
            }
        })
    }

    /// The latest transaction of that name, or else of that side, so that few events are wasted.
    fn find(
        &self,
        side: Side,
        call: Call,
        method: Method,
        cx: &mut Context<Rule>,
    ) -> Option<usize> {
        let on_side = |entry: &Entry| entry.is_named && entry.reference.side == side;
        self.entries.iter().rposition(|entry| entry.is(side, call, method)).or_else(|| {
            let at = self.entries.iter().rposition(on_side)?;
            let Fields { call, method, .. } = self.entries[at].reference.request;
            cx.note(|| format!("taken as {call:?}, {method:?}"));
            Some(at)
        })
    }

    fn live(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.is_live)
    }

    fn fire(&mut self, at: usize, timer: Timer, cx: &mut Context<Rule>) -> bool {
        self.entries[at].disarm(timer);
        let outputs = self.layer.fire(&self.entries[at].key, timer);
        self.judge(at, Input::Fired(timer), None, &outputs, cx)
    }

    fn receive(&mut self, fields: &Fields, is_named: bool, cx: &mut Context<Rule>) -> bool {
        let (input, message) = (Input::from(fields), fields.build());
        let text = message.to_bytes();
        let owed = self.live().any(|entry| entry.reference.fit(fields) == Fit::Must);
        match self.layer.receive(message, fields.reliability()) {
            Dispatch::Matched { key, outputs } => {
                let at = self.entries.iter().position(|entry| entry.is_live && entry.key == key);
                let fit = at.map_or(Fit::No, |at| self.entries[at].reference.fit(fields));
                conformance::route(fields, Some(fit), owed, cx)
                    && at.is_some_and(|at| {
                        self.judge(at, input, Some((fields, &text)), &outputs, cx)
                    })
            }
            Dispatch::Created { key, outputs } => {
                conformance::route(fields, None, owed, cx)
                    && cx.check(Rule::Matching, input == Input::Request, || {
                        format!("{input:?} started a transaction")
                    })
                    && self.start(Server, (fields, &text), (key, outputs), is_named, cx)
            }
            Dispatch::Unmatched(back) => {
                cx.note(|| "no transaction takes it".to_owned());
                conformance::route(fields, None, owed, cx)
                    && cx
                        .check(Rule::Matching, input != Input::Request, || "nothing started".into())
                    && cx.check(Rule::Delivery, back.to_bytes() == text, || format!("got {back:?}"))
            }
        }
    }

    fn start(
        &mut self,
        side: Side,
        request: (&Fields, &Bytes),
        (key, outputs): (TransactionKey, Vec<Output>),
        is_named: bool,
        cx: &mut Context<Rule>,
    ) -> bool {
        // A timer or a transport error names its transaction by the key alone.
        let is_free = self.live().all(|entry| entry.key != key);
        if !cx.check(Rule::Isolation, is_free, || format!("two transactions have the key {key:?}"))
        {
            return false;
        }
        self.entries.retain(|entry| entry.key != key);
        let reference = Transaction::new(side, *request.0, self.timers);
        let (deadlines, last_sent) = (Vec::new(), None);
        self.entries.push(Entry { key, reference, is_named, is_live: true, deadlines, last_sent });
        self.judge(self.entries.len() - 1, Input::Request, Some(request), &outputs, cx)
    }

    fn judge(
        &mut self,
        at: usize,
        input: Input,
        message: Option<(&Fields, &Bytes)>,
        outputs: &[Output],
        cx: &mut Context<Rule>,
    ) -> bool {
        let entry = &mut self.entries[at];
        let was_live = entry.is_live;
        if !entry.obey(outputs, &self.layer, cx) {
            return !was_live && outputs.is_empty();
        }
        let reached = entry.state(&self.layer).unwrap_or(State::Terminated);
        Turn { input, message, outputs, reached }.check(entry, cx)
    }

    fn check_store(&self, cx: &mut Context<Rule>) {
        let (stored, live) = (self.layer.stored(), self.live().count());
        cx.check(Rule::BoundedStore, stored <= live, || {
            format!("it holds {stored} of {live} live")
        });
        for entry @ Entry { reference: Transaction { machine, state, .. }, .. } in self.live() {
            let now = entry.state(&self.layer);
            cx.check(Rule::Isolation, now == Some(*state), || {
                format!("another's event took {machine:?} from {state:?} to {now:?}")
            });
        }
    }
}
