//! The dispatcher, on a host that records its calls.

use std::collections::BTreeSet;

use eventfuzz::Bytes;
use hostd::{Dispatcher, Host, Instance};

use crate::hostd_grammar::PROTOCOL;

#[derive(Clone, Debug)]
pub struct Daemon {
    pub dispatcher: Dispatcher<'static>,
    /// The workers that the host has started and not stopped.
    pub running: BTreeSet<Instance>,
}

/// What the host will do during one message.
pub struct Script {
    pub can_start: bool,
    pub reply: Vec<u8>,
}

/// What came of one message.
#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub calls: Vec<Call>,
    pub reply: Bytes,
}

#[derive(Debug, PartialEq)]
pub enum Call {
    Start(Instance),
    Stop(Instance),
    Ask(Option<Instance>, Vec<Bytes>),
}

struct Recorder<'a> {
    script: &'a Script,
    running: &'a mut BTreeSet<Instance>,
    calls: Vec<Call>,
}

impl Daemon {
    pub fn new() -> Self {
        Self { dispatcher: Dispatcher::new(&PROTOCOL), running: BTreeSet::new() }
    }

    /// Hands over the message in an allocation of exactly its length, so that a sanitizer sees any
    /// read past its end.
    pub fn handle(&mut self, message: &[u8], script: &Script) -> Outcome {
        let mut host = Recorder { script, running: &mut self.running, calls: Vec::new() };
        let reply = self.dispatcher.handle(&Box::<[u8]>::from(message), &mut host).into();
        Outcome { calls: host.calls, reply }
    }

    pub fn state(&self) -> (&BTreeSet<Instance>, &BTreeSet<Instance>, bool) {
        (self.dispatcher.instances(), &self.running, self.dispatcher.has_quit())
    }
}

impl Call {
    pub fn ask(worker: Option<Instance>, words: &[&[u8]]) -> Self {
        Self::Ask(worker, words.iter().copied().map(Bytes::copy_from_slice).collect())
    }
}

impl Host for Recorder<'_> {
    fn start(&mut self, instance: Instance) -> bool {
        self.calls.push(Call::Start(instance));
        self.script.can_start && self.running.insert(instance)
    }

    fn stop(&mut self, instance: Instance) {
        self.calls.push(Call::Stop(instance));
        self.running.remove(&instance);
    }

    fn ask(&mut self, worker: Option<Instance>, words: &[&[u8]]) -> Vec<u8> {
        self.calls.push(Call::ask(worker, words));
        self.script.reply.clone()
    }
}
