//! What should come of a message, by the description alone.

use std::collections::BTreeSet;

use eventfuzz::Bytes;

use super::daemon::{Call, Outcome, Script};
use crate::hostd_grammar::{GRAMMAR, Route, Verb, instance, is_refusal, words};

/// A message, read into words.
pub struct Message<'a> {
    /// Empty unless the message ends in its only NUL.
    pub words: Vec<&'a [u8]>,
    pub verb: Option<&'static Verb>,
}

#[derive(Clone, Debug, Default)]
pub struct Reference {
    instances: BTreeSet<u16>,
    pub has_quit: bool,
}

impl<'a> Message<'a> {
    pub fn read(bytes: &'a [u8]) -> Self {
        let nul = memchr::memchr(0, bytes).filter(|nul| nul + 1 == bytes.len());
        let words = nul.map(|nul| words(&bytes[..nul])).unwrap_or_default();
        Self { verb: words.first().and_then(|name| Verb::named(name)), words }
    }

    /// Whether `reply`, less its NUL, has a shape that is declared for this message.
    pub fn is_answered_by(&self, reply: &[u8]) -> bool {
        is_refusal(reply) || self.verb.is_some_and(|verb| verb.is_accepted_by(reply))
    }
}

impl Reference {
    pub fn expect(&mut self, message: &Message, script: &Script) -> Outcome {
        let mut calls = Vec::new();
        let reply = match self.carry_out(message, script, &mut calls) {
            Ok(()) => [&script.reply[..], b"\0"].concat().into(),
            Err(refusal) => Bytes::from(format!("resp -{}\0", GRAMMAR.refusals[refusal])),
        };
        Outcome { calls, reply }
    }

    /// Fails with the name of the dispatcher's own refusal.
    fn carry_out(
        &mut self,
        message: &Message,
        script: &Script,
        calls: &mut Vec<Call>,
    ) -> Result<(), &'static str> {
        let require = |holds: bool, refusal| if holds { Ok(()) } else { Err(refusal) };
        let words = &message.words;
        require(!self.has_quit, "has_quit")?;
        require(!words.is_empty(), "malformed")?;
        let verb = message.verb.ok_or("unknown_verb")?;
        require(verb.form.describes(words), "malformed")?;
        let accepted = verb.is_accepted_by(&script.reply);
        if let Route::Supervisor | Route::Quit = verb.route {
            calls.push(Call::ask(None, words));
            self.has_quit = accepted && verb.route == Route::Quit;
        } else {
            let id = instance(words[1]).expect("the description puts the instance first");
            let existed = self.instances.contains(&id);
            if verb.route == Route::Start {
                require(!existed, "instance_exists")?;
                calls.push(Call::Start(id));
                require(script.can_start, "cannot_start")?;
            } else {
                require(existed, "no_such_instance")?;
            }
            calls.push(Call::ask(Some(id), words));
            let lives = if accepted { verb.route != Route::Stop } else { existed };
            if lives {
                self.instances.insert(id);
            } else {
                self.instances.remove(&id);
                calls.push(Call::Stop(id));
            }
        }
        require(message.is_answered_by(&script.reply), "bad_reply")
    }
}
