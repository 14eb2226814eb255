//! Holds the layer to the reference.
//!
//! A known defect hides what fails at the same check after the same events. So each clause of the
//! RFCs has a check of its own, even where two read alike.

use eventfuzz::{Bytes, Context};
use sipx_sip::transaction::{Reason, sent_messages, tu_events};
use sipx_sip::{HeaderName, Message, Output, Timer, TuEvent};

use super::Rule;
use super::entry::Entry;
use super::events::{Method, Tag};
use super::message::Fields;
use super::reference::{Action, Expected, Fit, Input, State};

/// Checks where `message` went: into a transaction that it `fit` so well, or into none, although it
/// may be `owed` to one.
pub fn route(message: &Fields, fit: Option<Fit>, owed: bool, cx: &mut Context<Rule>) -> bool {
    let is_old_ack =
        !message.via.cookie && Input::from(message) == Input::Ack && message.spelling.is_none();
    let stray = || format!("a transaction took another's {}", show(&message.build()));
    let missed = || format!("its transaction did not get {}", show(&message.build()));
    match (fit, message.status, message.via.cookie) {
        (Some(fit), ..) if is_old_ack => cx.check(Rule::Matching, fit != Fit::No, stray),
        (Some(fit), ..) => cx.check(Rule::Matching, fit != Fit::No, stray),
        (None, ..) if is_old_ack => cx.check(Rule::Matching, !owed, missed),
        (None, None, true) => cx.check(Rule::Matching, !owed, missed),
        (None, None, false) => cx.check(Rule::Matching, !owed, missed),
        (None, Some(_), true) => cx.check(Rule::RoutableResponse, !owed, missed),
        (None, Some(_), false) => cx.check(Rule::RoutableResponse, !owed, missed),
    }
}

/// One input to a live transaction, and what the layer made of it.
pub struct Turn<'a> {
    pub input: Input,
    /// The input's message, and its text.
    pub message: Option<(&'a Fields, &'a Bytes)>,
    pub outputs: &'a [Output],
    pub reached: State,
}

impl Turn<'_> {
    /// Moves the entry's reference on, and compares.
    pub fn check(&self, entry: &mut Entry, cx: &mut Context<Rule>) -> bool {
        let Self { input, reached, .. } = *self;
        let (machine, before) = (entry.reference.machine, entry.reference.state);
        cx.note(|| format!("{machine:?}: {before:?} to {reached:?} on {input:?}"));
        cx.state((machine, reached, input, entry.reference.request.reliability().is_reliable()));
        let sent = sent_messages(self.outputs);
        let fields = self.message.map(|(fields, _)| fields);
        let conforms = match entry.reference.take(input, fields, (reached, !sent.is_empty())) {
            None => self.no_arc(entry, &sent, cx),
            Some(expected) => {
                let next = entry.reference.state;
                cx.check(Rule::Transition, reached == next, || {
                    format!("{machine:?} in {before:?}, on {input:?}: {reached:?}, not {next:?}")
                }) && self.wire(entry, expected.send, &sent, cx)
                    && self.delivery(expected.tell, cx)
                    && self.started(&expected, cx)
            }
        };
        conforms && {
            let is_armed = |timer| entry.deadlines.iter().any(|&(armed, _)| armed == timer);
            let idle = Timer::ALL.into_iter().find(|&t| !is_armed(t) && entry.reference.needs(t));
            cx.check(Rule::Timers, idle.is_none(), || {
                format!("{idle:?} is not armed in {reached:?}")
            })
        }
    }

    fn no_arc(&self, entry: &Entry, sent: &[&Message], cx: &mut Context<Rule>) -> bool {
        let Self { input, reached, outputs, .. } = *self;
        let (machine, state) = (entry.reference.machine, entry.reference.state);
        let stays = reached == state
            && outputs.iter().all(|it| matches!(it, Output::ClearTimer(_) | Output::Send(_)));
        let detail = || {
            let did = format!("goes to {reached:?}, with {} sent", sent.len());
            format!("{machine:?} in {state:?} has no arc for {input:?}, yet acts: it {did}")
        };
        if matches!(input, Input::Fired(timer) if !machine.has_timer(timer)) {
            return cx.check(Rule::NoArc, stays && sent.is_empty(), detail);
        }
        cx.check(Rule::NoArc, stays, detail) && cx.check(Rule::NoArc, sent.is_empty(), detail)
    }

    fn wire(
        &self,
        entry: &mut Entry,
        due: Option<Action>,
        sent: &[&Message],
        cx: &mut Context<Rule>,
    ) -> bool {
        let detail = || {
            let sent: Vec<_> = sent.iter().map(|message| show(message)).collect();
            format!("{due:?} is due on {:?}, and it sent [{}]", self.input, sent.join(", "))
        };
        let (Some(due), &[message]) = (due, sent) else {
            return cx.check(Rule::Wire, due.is_none() && sent.is_empty(), detail);
        };
        let (request, text) = (entry.reference.request, message.to_bytes());
        let previous = entry.last_sent.replace(text.clone());
        match (due, self.message) {
            // §17.1.1.3
            (Action::SendAck, Some((response, _))) => {
                let ack = Fields { method: Method::Ack, to_tag: response.to_tag, ..request };
                let vias = values(message, &HeaderName::Via);
                cx.check(Rule::Wire, is_like(message, &ack.build(), &HeaderName::Route), detail)
                    && cx.check(Rule::Wire, vias.eq([request.top_via().as_bytes()]), detail)
            }
            // §8.2.6. A delay may follow the timestamp.
            (Action::Send100, _) => {
                let trying = request.response(100, Tag::Untagged).build();
                let [stamp, due] = [message, &trying]
                    .map(|it| values(it, &HeaderName::Timestamp).next().unwrap_or_default());
                cx.check(Rule::Wire, is_like(message, &trying, &HeaderName::Via), detail)
                    && cx.check(Rule::Wire, stamp.starts_with(due), detail)
            }
            (Action::Transmit, Some((_, input))) => cx.check(Rule::Wire, text == input, detail),
            _ => cx.check(Rule::Wire, previous == Some(text), detail),
        }
    }

    fn delivery(&self, due: Option<Action>, cx: &mut Context<Rule>) -> bool {
        let is_input = |it: Message| self.message.is_some_and(|(_, text)| it.to_bytes() == text);
        let told = tu_events(self.outputs);
        let is_right = match (due, &told[..], self.input) {
            (None, [], _)
            | (Some(Action::ReportTimeout), [TuEvent::Timeout], _)
            | (Some(Action::ReportError), [TuEvent::TransportError], _) => true,
            (Some(Action::PassUp), [TuEvent::Request(it)], Input::Request)
            | (Some(Action::PassUp), [TuEvent::Ack(it)], Input::Ack) => {
                is_input(Message::Request((**it).clone()))
            }
            (Some(Action::PassUp), [TuEvent::Response(it)], _) => {
                is_input(Message::Response((**it).clone()))
            }
            _ => false,
        };
        let reason = match due {
            Some(Action::ReportTimeout) => Reason::Timeout,
            Some(Action::ReportError) => Reason::TransportError,
            _ => Reason::Completed,
        };
        let other =
            self.outputs.iter().find(|it| matches!(it, Output::Terminated(r) if *r != reason));
        cx.check(Rule::Delivery, is_right, || format!("{due:?} is due, and it told {told:?}"))
            && cx.check(Rule::Delivery, other.is_none(), || format!("{other:?}, not {reason:?}"))
    }

    fn started(&self, expected: &Expected, cx: &mut Context<Rule>) -> bool {
        let set = self.outputs.iter().filter_map(|output| match *output {
            Output::SetTimer { timer, after } => Some((timer, after)),
            _ => None,
        });
        let due = &expected.start;
        let is_right = set.clone().count() == due.len()
            && due.iter().all(|(timer, range)| {
                set.clone().any(|(started, after)| started == *timer && range.contains(&after))
            });
        cx.check(Rule::Timers, is_right, || {
            format!("{due:?} are due, and it set {:?}", set.collect::<Vec<_>>())
        })
    }
}

/// Whether a message that the layer made has the start, the dialog and one `more` header of `due`.
fn is_like(made: &Message, due: &Message, more: &HeaderName) -> bool {
    let start = |message: &Message| match message {
        Message::Request(request) => Ok((request.method.clone(), request.uri.to_bytes())),
        Message::Response(response) => Err(response.status),
    };
    let names = [&HeaderName::From, &HeaderName::To, &HeaderName::CallId, &HeaderName::CSeq, more];
    start(made) == start(due) && names.iter().all(|name| values(made, name).eq(values(due, name)))
}

fn values<'a>(message: &'a Message, name: &'a HeaderName) -> impl Iterator<Item = &'a [u8]> {
    message.headers().get_all(name).map(|header| header.raw_value())
}

fn show(message: &Message) -> String {
    format!("`{}`", message.to_bytes().escape_ascii())
}
