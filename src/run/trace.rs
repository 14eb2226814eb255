//! The readable account of a run.

use std::collections::VecDeque;

use super::Violation;
use crate::program::Tape;
use crate::text::{Shown, escape};

#[derive(Default)]
pub(crate) struct Trace {
    text: String,
    /// How many notes the current step has had, and the latest of those that are not written yet.
    notes: usize,
    latest: VecDeque<String>,
}

impl Trace {
    /// A step with many notes shows this many of its first, and of its last.
    const NOTES_AT_EACH_END: usize = 40;
    /// A longer event is shown without the fields that have their defaults.
    const WIDTH: usize = 100;

    pub fn start(&mut self, tape: &Tape) {
        if tape.vocabulary.has_config() {
            self.line(&format!("     start {}", Shown(tape, tape.config_site())));
        } else {
            self.line("     start");
        }
    }

    pub fn event(&mut self, tape: &Tape, event: usize) {
        let shown = Shown(tape, tape.event_site(event));
        let whole = Some(shown.to_string()).filter(|text| text.len() <= Self::WIDTH);
        self.line(&format!("{:>4} {}", event + 1, whole.unwrap_or_else(|| format!("{shown:#}"))));
    }

    pub fn finish(&mut self, step: usize) {
        self.line(&format!("{step:>4} finish"));
    }

    pub fn note(&mut self, text: &str) {
        self.notes += 1;
        let note = format!("       {}\n", escape(text));
        if self.notes <= Self::NOTES_AT_EACH_END {
            return self.text += &note;
        }
        self.latest.push_back(note);
        if self.latest.len() > Self::NOTES_AT_EACH_END {
            self.latest.pop_front();
        }
    }

    pub fn violation(&mut self, violation: &Violation) {
        self.line(&format!("  !!   {}: {}", violation.invariant, escape(&violation.detail)));
    }

    pub fn into_text(mut self) -> String {
        self.end_notes();
        self.text
    }

    fn line(&mut self, line: &str) {
        self.end_notes();
        self.text.extend([line, "\n"]);
    }

    fn end_notes(&mut self) {
        let left_out = std::mem::take(&mut self.notes).saturating_sub(2 * Self::NOTES_AT_EACH_END);
        if left_out > 0 {
            self.text += &format!("       ... {left_out} more ...\n");
        }
        self.text.extend(self.latest.drain(..));
    }
}
