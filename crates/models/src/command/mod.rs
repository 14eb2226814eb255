//! The target `command`: hostd's dispatcher, between a controller and a host that may say anything.
//!
//! A [`Step`] hands one message to the `daemon`. The `reference` says what should come of it, and
//! the `checks` hold what did to each [`Rule`].

mod checks;
mod daemon;
mod events;
mod reference;
mod seeds;

use eventfuzz::{Context, Error, Model, Seed};

use self::checks::Exchange;
pub use self::checks::Rule;
use self::daemon::{Daemon, Script};
pub use self::events::{Answer, Blank, Command, Flaw, Step};
use self::reference::{Message, Reference};
pub use crate::hostd_grammar::Count;
use crate::hostd_grammar::GRAMMAR;

/// The model.
#[derive(Clone, Debug)]
pub struct Harness {
    daemon: Daemon,
    reference: Reference,
}

impl Model for Harness {
    type Event = Step;
    type Invariant = Rule;
    type Config = ();

    fn new(_: &(), _: &mut Context<Rule>) -> Self {
        Self { daemon: Daemon::new(), reference: Reference::default() }
    }

    fn apply(&mut self, step: &Step, cx: &mut Context<Rule>) {
        let (mut bytes, unterminated, answer) = match step {
            Step::Command(command) => {
                let Some(verb) = cx.pick(command.verb, 0..GRAMMAR.verbs.len()) else { return };
                (command.text(&GRAMMAR.verbs[verb]), false, &command.answer)
            }
            Step::Raw { text, unterminated, answer } => (text.to_vec(), *unterminated, answer),
        };
        if !unterminated {
            bytes.push(0);
        }
        // One message after `quit` shows that it is refused.
        if self.reference.has_quit {
            cx.stop();
        }
        self.send(&bytes, answer, cx);
    }

    fn snapshot(&self) -> Option<Self> {
        Some(self.clone())
    }

    fn seeds() -> Result<Vec<Seed<Self>>, Error> {
        seeds::all()
    }
}

impl Harness {
    fn send(&mut self, bytes: &[u8], answer: &Answer, cx: &mut Context<Rule>) {
        cx.note(|| format!("sent \"{}\"", bytes.escape_ascii()));
        let message = &Message::read(bytes);
        let can_start = *answer != Answer::CannotStart;
        let script = &Script { can_start, reply: answer.reply(message.verb) };
        let before = &self.daemon.clone();
        let outcome = &self.daemon.handle(bytes, script);
        cx.note(|| format!("{outcome:?}"));
        let expected = &self.reference.expect(message, script);
        Exchange { message, script, before, after: &self.daemon, outcome, expected }.check(cx);
        let route = message.verb.map(|verb| verb.route as u8);
        cx.state((route, outcome.calls.len(), outcome.reply.starts_with(b"resp 0")));
    }
}
