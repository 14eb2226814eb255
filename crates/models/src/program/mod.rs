//! The target `program`: an HTTP/1.1 relay between a client and an upstream that may do anything.
//!
//! A [`Step`] makes a peer send something, or acts on a `wire` or the `clock`. The `session`
//! then runs the relay until it rests. The `reference` reads all that goes in and comes out, and
//! the `checks` hold its reading to each [`Rule`].

mod checks;
mod clock;
mod reference;
mod rules;
mod session;
mod trace;
mod wire;

use eventfuzz::{Context, Model};
use http1::Side::{Client, Upstream};
pub use http1_steps::{
    Body, Cut, Extension, Host, Limits, Method, Side, Step, Target, Timer, Version,
};

use self::checks::Checks;
use self::checks::cuts::Twin;
pub(crate) use self::reference::{Stream, grammar};
pub use self::rules::Rule;
use self::session::Session;
use self::trace::Mark;

/// The model.
#[derive(Clone, Debug)]
pub struct Harness {
    session: Session,
    twin: Twin,
    checks: Checks,
}

impl Model for Harness {
    type Event = Step;
    type Invariant = Rule;
    type Config = Limits;

    fn new(limits: &Limits, cx: &mut Context<Rule>) -> Self {
        Self {
            session: Session::new(*limits, cx),
            twin: Twin::default(),
            checks: Checks::default(),
        }
    }

    fn apply(&mut self, step: &Step, cx: &mut Context<Rule>) {
        if !self.take(step, cx) {
            return cx.skip();
        }
        cx.state(self.state());
        cx.state(self.session.seen.requests.outline());
        cx.state(self.session.seen.responses.outline());
        if self.session.wire(Client).is_closed() {
            cx.stop();
        }
    }

    /// Ends every hold and block, and has upstream answer each request that is still to come.
    fn finish(&mut self, cx: &mut Context<Rule>) {
        for side in [Side::Upstream, Side::Client] {
            self.take(&Step::Unblock { side }, cx);
            self.take(&Step::Release { side }, cx);
        }
        while self.session.upstream_owes_response()
            && self.take(&Step::Status { code: 204, version: Version::Http11 }, cx)
        {
            self.take(&Step::EndHead { side: Side::Upstream, body: Body::Unannounced }, cx);
        }
    }

    fn snapshot(&self) -> Option<Self> {
        Some(self.clone())
    }
}

impl Harness {
    /// Takes a step and checks what came of it. Returns false if it does not apply.
    fn take(&mut self, step: &Step, cx: &mut Context<Rule>) -> bool {
        let before = Mark::of(&self.session);
        self.twin.before_step(&self.session, step);
        if !self.session.apply(step, cx) {
            return false;
        }
        before.note_changes(&self.session, cx);
        self.twin.after_step(&self.session, step, cx);
        self.checks.after_step(&self.session, &before, cx);
        true
    }

    /// What the search should count as a new situation.
    fn state(&self) -> impl std::hash::Hash + std::fmt::Debug {
        let session = &self.session;
        let sides = [Client, Upstream].map(|side| {
            let wire = session.wire(side);
            let backlog = (wire.line.unread().is_empty(), session.relay.output(side).is_empty());
            (session.seen.read_from(side).expecting(), backlog, wire.eof_read, wire.relay)
        });
        (sides, session.seen.answers.exchanges() > 0)
    }
}
