//! Checks each command against its verb's grammar, routes it, and answers it.

use std::collections::BTreeSet;

use crate::protocol::{Code, Description, Route, Verb};
use crate::{Instance, Protocol, words};

/// The rest of the daemon.
pub trait Host {
    /// Starts a worker. Returns false if it cannot.
    fn start(&mut self, instance: Instance) -> bool;

    /// Stops a worker.
    fn stop(&mut self, instance: Instance);

    /// Puts a command to a worker, or else to the supervisor. Returns the reply, less its NUL.
    fn ask(&mut self, worker: Option<Instance>, words: &[&[u8]]) -> Vec<u8>;
}

/// Answers a controller's commands, and keeps track of the instances that they create.
#[derive(Clone, Debug)]
pub struct Dispatcher<'p> {
    protocol: &'p Description,
    instances: BTreeSet<Instance>,
    has_quit: bool,
}

impl<'p> Dispatcher<'p> {
    /// A dispatcher with no instance.
    pub fn new(protocol: &'p Protocol) -> Self {
        Self { protocol: &protocol.0, instances: BTreeSet::new(), has_quit: false }
    }

    /// Takes one message and returns its one reply. Each ends in its only NUL.
    pub fn handle(&mut self, message: &[u8], host: &mut impl Host) -> Vec<u8> {
        let mut reply =
            self.dispatch(message, host).unwrap_or_else(|code| format!("resp -{code}").into());
        reply.push(0);
        reply
    }

    /// The instances that have a worker.
    pub fn instances(&self) -> &BTreeSet<Instance> {
        &self.instances
    }

    /// Whether the daemon has agreed to quit. Every command is refused from then on.
    pub fn has_quit(&self) -> bool {
        self.has_quit
    }

    fn dispatch(&mut self, message: &[u8], host: &mut impl Host) -> Result<Vec<u8>, Code> {
        let Description { verbs, refusals, .. } = self.protocol;
        if self.has_quit {
            return Err(refusals.has_quit);
        }
        let words = message.strip_suffix(b"\0").and_then(words::split).unwrap_or_default();
        let (name, arguments) = words.split_first().ok_or(refusals.malformed)?;
        let verb = verbs.iter().find(|verb| verb.name.as_bytes() == *name);
        let verb = verb.ok_or(refusals.unknown_verb)?;
        if !verb.arguments.admits(arguments) {
            return Err(refusals.malformed);
        }
        let worker = verb.route.is_to_worker().then(|| words::instance(arguments[0])).flatten();
        if let Some(instance) = worker {
            self.reach(instance, verb.route, host)?;
        }
        let reply = host.ask(worker, &words);
        let verdict = verdict(verb, &reply);
        self.settle(verb.route, worker, verdict == Some(true), host);
        verdict.map(|_| reply).ok_or(refusals.bad_reply)
    }

    /// Makes sure that there is a worker to ask.
    fn reach(&self, instance: Instance, route: Route, host: &mut impl Host) -> Result<(), Code> {
        let refusals = &self.protocol.refusals;
        match (route, self.instances.contains(&instance)) {
            (Route::Start, true) => Err(refusals.instance_exists),
            (Route::Start, false) if host.start(instance) => Ok(()),
            (Route::Start, false) => Err(refusals.cannot_start),
            (_, true) => Ok(()),
            (_, false) => Err(refusals.no_such_instance),
        }
    }

    /// Completes a command that was accepted, or undoes the start of one that was not.
    fn settle(&mut self, route: Route, to: Option<Instance>, accepted: bool, host: &mut impl Host) {
        match (route, to, accepted) {
            (Route::Start, Some(instance), true) => {
                self.instances.insert(instance);
            }
            (Route::Start, Some(instance), false) => host.stop(instance),
            (Route::Stop, Some(instance), true) => {
                self.instances.remove(&instance);
                host.stop(instance);
            }
            (Route::Quit, _, true) => self.has_quit = true,
            _ => {}
        }
    }
}

/// Whether `reply` accepts the command, or `None` if it has no declared shape.
fn verdict(verb: &Verb, reply: &[u8]) -> Option<bool> {
    match &words::split(reply)?[..] {
        [b"resp", b"0", values @ ..] if verb.reply.admits(values) => Some(true),
        [b"resp", [b'-', code @ ..]] if words::is_digits(code) && code[0] != b'0' => Some(false),
        _ => None,
    }
}
