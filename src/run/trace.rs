//! The readable account of a run.

use super::Violation;
use crate::program::Tape;
use crate::text::{Shown, escape};

#[derive(Default)]
pub(crate) struct Trace(pub String);

impl Trace {
    pub fn start(&mut self, tape: &Tape) {
        self.0 += "     start";
        if tape.vocabulary.has_config() {
            self.0 += &format!(" {}", Shown(tape, tape.config_site()));
        }
        self.0 += "\n";
    }

    pub fn event(&mut self, tape: &Tape, event: usize) {
        self.0 += &format!("{:>4} {}\n", event + 1, Shown(tape, tape.event_site(event)));
    }

    pub fn finish(&mut self, step: usize) {
        self.0 += &format!("{step:>4} finish\n");
    }

    pub fn note(&mut self, text: &str) {
        self.0 += &format!("       {}\n", escape(text));
    }

    pub fn violation(&mut self, violation: &Violation) {
        self.0 += &format!("  !!   {}: {}\n", violation.invariant, escape(&violation.detail));
    }
}
