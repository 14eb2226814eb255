//! The target `reply`: hostd's relay, between workers that may write anything and a slow controller.
//!
//! For each call to the relay, the `reference` says which lines are due, and the `controller`
//! compares them with those that come.

mod controller;
mod events;
mod reference;
mod seeds;

use std::mem::take;

use eventfuzz::{Context, Error, Invariant, Model, Seed};
use hostd::Relay;

use self::controller::Controller;
use self::events::WORKERS;
pub use self::events::{Control, Cut, Length, Limits, Line, Step, Worker};
use self::reference::Stream;
pub use crate::hostd_grammar::Count;
use crate::hostd_grammar::{GRAMMAR, PROTOCOL};

/// What the relay promises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Invariant)]
pub enum Rule {
    /// No more of an unfinished line is held than the limit allows.
    BoundedLine,
    /// Every complete line within the limit arrives once and in order, however it is cut.
    EveryLineOnce,
    /// The relay's own lines are only events as written, or the end of a gesture still held.
    OwnLines,
    /// A held gesture is ended when its worker goes, or to make room for another.
    GesturesEnd,
}

/// The model.
#[derive(Clone, Debug)]
pub struct Harness {
    limits: Limits,
    relay: Relay<'static>,
    /// What each worker has written that the relay has not read.
    unread: [Vec<u8>; WORKERS as usize],
    streams: [Stream; WORKERS as usize],
    controller: Controller,
}

impl Model for Harness {
    type Event = Step;
    type Invariant = Rule;
    type Config = Limits;

    fn new(limits: &Limits, _: &mut Context<Rule>) -> Self {
        let gestures = limits.gestures.try_into().expect("the range starts at 1");
        Self {
            limits: *limits,
            relay: Relay::new(&PROTOCOL, hostd::Limits { line: limits.line, gestures }),
            unread: Default::default(),
            streams: Default::default(),
            controller: Controller::default(),
        }
    }

    fn apply(&mut self, step: &Step, cx: &mut Context<Rule>) {
        match *step {
            Step::Write(worker, ref line, cut) => {
                self.unread[worker.index()].extend(line.bytes(self.limits.line));
                self.read(worker, cut, cx);
            }
            Step::Read(worker, _) if self.unread[worker.index()].is_empty() => return cx.skip(),
            Step::Read(worker, cut) => self.read(worker, cut, cx),
            Step::Close(worker) => self.close(worker, cx),
            Step::Remove(worker) => self.remove(worker, cx),
            Step::Announce(event, count) => {
                let Some(event) = cx.pick(event, 0..GRAMMAR.events.len()) else { return };
                self.announce(&GRAMMAR.events[event].sample(count, 0).join(&b' '), cx);
            }
            Step::AnnounceRaw(ref text) => self.announce(text, cx),
            Step::ShortWrites(len) => self.controller.appetite = Some(len),
            Step::FullWrites => self.controller.appetite = None,
        }
        self.controller.receive(&mut self.relay, cx);
    }

    /// Closes every worker, and lets the controller take all that is left.
    fn finish(&mut self, cx: &mut Context<Rule>) {
        (0..WORKERS).for_each(|worker| self.close(Worker(worker), cx));
        self.apply(&Step::FullWrites, cx);
    }

    fn snapshot(&self) -> Option<Self> {
        Some(self.clone())
    }

    fn seeds() -> Result<Vec<Seed<Self>>, Error> {
        seeds::all()
    }
}

impl Harness {
    fn read(&mut self, worker: Worker, cut: Cut, cx: &mut Context<Rule>) {
        let mut bytes = take(&mut self.unread[worker.index()]);
        let (len, piece) = match cut {
            Cut::Whole => (bytes.len(), usize::MAX),
            Cut::After(len) => (len.min(bytes.len()), usize::MAX),
            Cut::BeforeLast => (bytes.len().saturating_sub(1), usize::MAX),
            Cut::Pieces(piece) => (bytes.len(), piece),
        };
        self.unread[worker.index()] = bytes.split_off(len);
        let (stream, limit) = (&mut self.streams[worker.index()], self.limits.line);
        for piece in bytes.chunks(piece) {
            self.relay.handle_read(worker.0, piece);
            let due = stream.read(piece, &self.limits);
            self.controller.expect(&self.relay, &due, Rule::EveryLineOnce, cx);
            let held = self.relay.buffered(worker.0);
            if !cx.check(Rule::BoundedLine, held <= limit, || format!("holds {held} of {limit}")) {
                break;
            }
        }
        let tail = (stream.tail.is_empty(), stream.tail.len().cmp(&limit));
        cx.state((tail, stream.ends.len(), self.relay.output().is_empty()));
    }

    fn close(&mut self, worker: Worker, cx: &mut Context<Rule>) {
        self.read(worker, Cut::Whole, cx);
        self.remove(worker, cx);
    }

    fn remove(&mut self, worker: Worker, cx: &mut Context<Rule>) {
        self.unread[worker.index()].clear();
        self.relay.handle_gone(worker.0);
        let due = self.streams[worker.index()].go();
        self.controller.expect(&self.relay, &due, Rule::OwnLines, cx);
    }

    fn announce(&mut self, text: &[u8], cx: &mut Context<Rule>) {
        let (result, due) = (self.relay.announce(text), reference::event(text));
        self.controller.expect(&self.relay, due.as_slice(), Rule::OwnLines, cx);
        cx.check(Rule::OwnLines, result.is_ok() == due.is_some(), || {
            format!("\"{}\" gave {result:?}", text.escape_ascii())
        });
    }
}

impl Worker {
    fn index(self) -> usize {
        self.0.into()
    }
}
