//! A second reading of hostd's protocol description, for the targets `command` and `reply`. It
//! shares the JSON with hostd, and no code.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

pub static GRAMMAR: LazyLock<Grammar> =
    LazyLock::new(|| serde_json::from_str(hostd::DESCRIPTION).expect("the description is valid"));

/// The same description as hostd reads it, for the code under test alone.
pub static PROTOCOL: LazyLock<hostd::Protocol> =
    LazyLock::new(|| hostd::DESCRIPTION.parse().expect("the description is valid"));

/// What may trail a line's last word.
pub const BLANKS: [&str; 4] = [" ", "\t", "\r", "\n"];

#[derive(Deserialize)]
pub struct Grammar {
    pub verbs: Vec<Verb>,
    pub refusals: BTreeMap<String, u16>,
    pub events: Vec<Form>,
    pub gesture: Gesture,
}

#[derive(Deserialize)]
pub struct Verb {
    #[serde(flatten)]
    pub form: Form,
    pub route: Route,
    #[serde(default)]
    reply: Shape,
}

/// A first word, and those that may follow it.
#[derive(Deserialize)]
pub struct Form {
    pub name: String,
    #[serde(default)]
    pub arguments: Shape,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Route {
    Start,
    Worker,
    Stop,
    Supervisor,
    Quit,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Shape {
    required: Vec<Kind>,
    optional: Vec<Kind>,
    repeated: Option<Kind>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Instance,
    Number,
    Flag,
    Word,
}

#[derive(Deserialize)]
pub struct Gesture {
    pub prefix: String,
    pub begin: String,
    pub end: String,
}

/// How many words follow the first, against those that the description declares.
#[derive(Clone, Copy, Debug, PartialEq, eventfuzz::Event)]
pub enum Count {
    /// The required ones.
    #[event(weight = 5)]
    Required,
    /// The optional ones too, and two of any that repeats.
    #[event(weight = 3)]
    All,
    /// One less than `Required`.
    TooFew,
    /// One more than `All`.
    TooMany,
}

impl Verb {
    pub fn named(name: &[u8]) -> Option<&'static Self> {
        GRAMMAR.verbs.iter().find(|verb| verb.form.name.as_bytes() == name)
    }

    /// A reply that accepts this verb, given the right count.
    pub fn sample_reply(&self, count: Count) -> Vec<u8> {
        self.reply.sample("resp 0", count, 0).join(&b' ')
    }

    pub fn is_accepted_by(&self, reply: &[u8]) -> bool {
        let words = words(reply);
        words.starts_with(&[b"resp", b"0"]) && self.reply.allows(&words[2..])
    }
}

impl Form {
    pub fn sample(&self, count: Count, instance: u8) -> Vec<Vec<u8>> {
        self.arguments.sample(&self.name, count, instance)
    }

    pub fn describes(&self, words: &[&[u8]]) -> bool {
        words.first() == Some(&self.name.as_bytes()) && self.arguments.allows(&words[1..])
    }
}

impl Shape {
    pub fn allows_count(&self, count: usize) -> bool {
        count >= self.required.len() && (count == 0 || self.kind(count - 1).is_some())
    }

    fn allows(&self, words: &[&[u8]]) -> bool {
        self.allows_count(words.len())
            && (0..words.len()).all(|i| self.kind(i).is_some_and(|kind| kind.allows(words[i])))
    }

    fn kind(&self, index: usize) -> Option<Kind> {
        let later = || self.optional.get(index - self.required.len());
        self.required.get(index).or_else(later).copied().or(self.repeated)
    }

    fn sample(&self, first: &str, count: Count, instance: u8) -> Vec<Vec<u8>> {
        let all = self.required.len() + self.optional.len() + self.repeated.map_or(0, |_| 2);
        let count = match count {
            Count::Required => self.required.len(),
            Count::All => all,
            Count::TooFew => self.required.len().saturating_sub(1),
            Count::TooMany => all + 1,
        };
        let rest = (0..count).map(|index| match self.kind(index) {
            Some(Kind::Instance) => instance.to_string().into(),
            Some(Kind::Number) => "-0.5".into(),
            Some(Kind::Flag) => "1".into(),
            Some(Kind::Word) | None => "gain".into(),
        });
        std::iter::once(first.into()).chain(rest).collect()
    }
}

impl Kind {
    fn allows(self, word: &[u8]) -> bool {
        match self {
            Self::Instance => instance(word).is_some(),
            Self::Number => {
                let mut outline: Vec<_> =
                    word.iter().map(|&b| if b.is_ascii_digit() { b'9' } else { b }).collect();
                outline.dedup_by(|a, b| (*a, *b) == (b'9', b'9'));
                matches!(&outline[..], b"9" | b"-9" | b"9.9" | b"-9.9")
            }
            Self::Flag => word == b"0" || word == b"1",
            Self::Word => !word.contains(&0),
        }
    }
}

/// A NUL stays in its word, which then fits no shape.
pub fn words(line: &[u8]) -> Vec<&[u8]> {
    let last = line.iter().rposition(|&byte| !BLANKS.iter().any(|b| b.as_bytes() == [byte]));
    let line = last.map_or(&[][..], |last| &line[..=last]);
    let is_gap = |byte: &u8| b" \t".contains(byte);
    line.chunk_by(|a, b| is_gap(a) == is_gap(b)).filter(|run| !is_gap(&run[0])).collect()
}

pub fn instance(word: &[u8]) -> Option<u16> {
    word.iter().try_fold(0_u16, |value, &byte| {
        value.checked_mul(10)?.checked_add(char::from(byte).to_digit(10)?.try_into().ok()?)
    })
}

pub fn is_refusal(reply: &[u8]) -> bool {
    matches!(words(reply)[..], [b"resp", [b'-', b'1'..=b'9', rest @ ..]]
        if rest.iter().all(u8::is_ascii_digit))
}
