//! What a run came to, whether it ended in a violation or in the worker's death.

use bytes::Bytes;
use eventfuzz::internal::built_in::FATAL;
use eventfuzz::internal::gist;
use eventfuzz::worker::protocol::Outcome;

use crate::Death;

/// The result of running one program.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// Nothing broke.
    Passed {
        /// The steps and the model's notes.
        trace: String,
    },
    /// The run ended in a known defect.
    Known {
        /// The defect's name.
        name: String,
        /// The steps and the model's notes.
        trace: String,
    },
    /// Something broke.
    Failed(Failure),
}

/// A program that breaks an invariant, panics, or kills its process.
#[derive(Clone, Debug)]
pub struct Failure {
    /// The invariant's name, or a built-in one such as `Panic` or `Crash`.
    pub invariant: String,
    /// The model's own words, not escaped.
    pub detail: String,
    /// Where the check or panic is. For a death, its cause.
    pub site: String,
    /// The kind of each event.
    pub kinds: Vec<String>,
    /// The program's byte form.
    pub program: Bytes,
    /// Its text form.
    pub text: String,
    /// The steps and the model's notes, escaped. A death leaves the program and its last output.
    pub trace: String,
    /// The known defects that fail at the same check, by other routes.
    pub beside: Vec<String>,
}

impl From<Outcome> for Verdict {
    fn from(outcome: Outcome) -> Self {
        let Outcome { program, text, kinds, violation, known, beside, trace } = outcome;
        match (violation, known) {
            (Some(broken), _) => {
                let (invariant, detail, site) = (broken.invariant, broken.detail, broken.site);
                Self::Failed(Failure {
                    invariant,
                    detail,
                    site,
                    kinds,
                    program,
                    text,
                    trace,
                    beside,
                })
            }
            (None, Some(name)) => Self::Known { name, trace },
            (None, None) => Self::Passed { trace },
        }
    }
}

impl Failure {
    pub(crate) fn of_death(death: &Death, last_words: &str, printed: Outcome) -> Self {
        let mut trace = printed.text.clone();
        if !last_words.is_empty() {
            trace += &format!("its last output:\n{last_words}");
        }
        Self {
            invariant: death.invariant.to_owned(),
            detail: format!("the process died of {}", death.cause),
            site: death.cause.clone(),
            kinds: printed.kinds,
            program: printed.program,
            text: printed.text,
            trace,
            beside: Vec::new(),
        }
    }

    /// Whether the program kills or hangs its process.
    pub fn is_fatal(&self) -> bool {
        FATAL.contains(&self.invariant.as_str())
    }

    /// Whether both break one invariant in one place.
    pub fn same_site(&self, other: &Self) -> bool {
        (&self.invariant, &self.site) == (&other.invariant, &other.site)
    }

    /// Whether their messages start alike, up to any data.
    pub(crate) fn same_gist(&self, other: &Self) -> bool {
        gist(&self.detail) == gist(&other.detail)
    }

    /// Whether both fail in one place on one kind of event.
    pub(crate) fn same_ending(&self, other: &Self) -> bool {
        self.same_site(other) && self.kinds.last() == other.kinds.last()
    }

    /// Whether they differ only in the order or number of the events that lead up to the failure.
    pub(crate) fn is_variant_of(&self, other: &Self) -> bool {
        let within = |a: &Self, b: &Self| a.kinds.iter().all(|kind| b.kinds.contains(kind));
        self.same_ending(other) && within(self, other) && within(other, self)
    }

    /// Whether this ends like `shrunk`, and has all of its kinds in order.
    pub(crate) fn contains(&self, shrunk: &Self) -> bool {
        let mut kinds = self.kinds.iter();
        self.same_ending(shrunk) && shrunk.kinds.iter().all(|wanted| kinds.any(|k| k == wanted))
    }
}
