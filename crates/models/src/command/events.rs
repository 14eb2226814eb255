//! What the search chooses: a message, and how the host answers if it is asked.

use eventfuzz::{Bytes, Event, Pick};

use super::Count;
use crate::hostd_grammar::{BLANKS, Verb};

/// One message from the controller.
#[derive(Clone, Debug, PartialEq, Event)]
pub enum Step {
    /// A command built from the description.
    #[event(weight = 6)]
    Command(Command),
    /// Any bytes.
    Raw {
        /// The message, less its NUL.
        #[event(max_len = 96, tokens = TOKENS)]
        text: Bytes,
        /// Whether the NUL is left off.
        #[event(default = false)]
        unterminated: bool,
        /// What the host does.
        #[event(default = Answer::Accept(Count::Required))]
        answer: Answer,
    },
}

/// A verb with sample arguments.
#[derive(Clone, Debug, PartialEq, Event)]
pub struct Command {
    /// One of the description's verbs.
    pub verb: Pick,
    /// The value of each argument that is an instance.
    #[event(range = 0..=2)]
    pub instance: u8,
    /// How many arguments it has.
    pub count: Count,
    /// Whether one of its words is replaced.
    pub flaw: Flaw,
    /// What separates its words.
    #[event(from = [" ", "\t", "  ", " \t"])]
    pub gap: &'static str,
    /// What follows its last word.
    #[event(max_len = 3)]
    pub ending: Vec<Blank>,
    /// What the host does.
    pub answer: Answer,
}

/// A change to a command's words.
#[derive(Clone, Debug, PartialEq, Event)]
pub enum Flaw {
    /// They stay as they are.
    #[event(weight = 4)]
    None,
    /// The word at this index, which wraps around, becomes these bytes.
    Replace(#[event(range = 0..=4)] usize, #[event(max_len = 12, tokens = ODD_WORDS)] Bytes),
}

/// A character that is trimmed from the end of a command.
#[derive(Clone, Copy, Debug, PartialEq, Event)]
pub struct Blank(#[event(from = BLANKS)] pub &'static str);

/// What the host does with a command that reaches it.
#[derive(Clone, Debug, PartialEq, Event)]
pub enum Answer {
    /// Replies with status 0 and this many of the verb's values.
    #[event(weight = 6)]
    Accept(Count),
    /// Replies with a negative status.
    #[event(weight = 2)]
    Refuse,
    /// Cannot start a worker, and refuses anything else.
    CannotStart,
    /// Replies with any bytes.
    Raw(#[event(max_len = 32, tokens = TOKENS)] Bytes),
}

/// Words at the edges of what each kind of argument allows.
pub const ODD_WORDS: [&str; 12] =
    ["65535", "65536", "00", "+1", "-", "1.", ".5", "1.2.3", "2", "é", "a\rb", "a\0b"];

const TOKENS: [&str; 11] =
    ["resp 0", "resp -1", "add 0 a", "quit", " 0", " 1.5", " ", "\t", "\r", "\n", "\0"];

impl Command {
    /// The message, less its NUL.
    pub(super) fn text(&self, verb: &Verb) -> Vec<u8> {
        let mut words = verb.form.sample(self.count, self.instance);
        if let Flaw::Replace(index, word) = &self.flaw {
            let index = index % words.len();
            words[index] = word.to_vec();
        }
        let mut text = words.join(self.gap.as_bytes());
        text.extend(self.ending.iter().flat_map(|blank| blank.0.bytes()));
        text
    }
}

impl Answer {
    pub(super) fn reply(&self, verb: Option<&Verb>) -> Vec<u8> {
        match (self, verb) {
            (Self::Accept(count), Some(verb)) => verb.sample_reply(*count),
            (Self::Raw(bytes), _) => bytes.to_vec(),
            _ => "resp -101".into(),
        }
    }
}
