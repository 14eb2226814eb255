//! Programs: a seed, a configuration and a list of events.

mod codec;
mod sites;
mod tape;

use std::fmt;
use std::marker::PhantomData;
use std::path::Path;
use std::str::FromStr;

pub(crate) use codec::join;
pub(crate) use sites::Site;
pub use tape::{HANDLE_WIDTH, Place, Tape};
pub(crate) use tape::{Handle, read_number, too_large};

use crate::limits::MAX_NESTING;
use crate::vocabulary::Vocabulary;
use crate::{Error, Event, Model, text};

/// Events of type `E` to apply in order, after starting a model with a configuration of type `C`.
///
/// A program has a byte form, for fuzzers, and a text form, for people. `Display` and `Debug`
/// write the text, and `FromStr` reads it.
///
/// ```
/// use eventfuzz::{Bytes, Event, Program};
///
/// #[derive(Debug, PartialEq, Event)]
/// enum Ev {
///     Send(Bytes),
///     Close,
/// }
///
/// let program: Program<Ev> = r#"(events: [Send(b"hi\r\n"), Close])"#.parse()?;
/// assert_eq!(program.events().last(), Some(Ev::Close));
/// assert_eq!(Program::decode(&program.encode()), program);
/// # Ok::<(), eventfuzz::Error>(())
/// ```
pub struct Program<E, C = ()> {
    pub(crate) tape: Tape,
    types: PhantomData<fn() -> (E, C)>,
}

/// The programs that the model `M` runs.
pub type ProgramFor<M> = Program<<M as Model>::Event, <M as Model>::Config>;

impl<E: Event, C: Event> Program<E, C> {
    /// Builds a program from values, with seed 0.
    ///
    /// # Errors
    /// If a value is outside its field's range, table or length, or is an `arbitrary` field, or if
    /// the program is past the [limits](crate::limits).
    pub fn new(config: &C, events: &[E]) -> Result<Self, Error> {
        let mut tape = Tape::new(Self::vocabulary());
        config.encode(&mut tape, Place::CONFIG)?;
        for (index, event) in events.iter().enumerate() {
            let at = tape.insert(index).ok_or_else(|| Error::Value(too_large()))?;
            event.encode(&mut tape, at)?;
        }
        let program = Self::from_tape(&tape);
        if program.tape.size() < tape.size() {
            let cause = format!("a field is past its `max_len`, or nested over {MAX_NESTING} deep");
            return Err(Error::Value(cause));
        }
        Ok(program)
    }

    /// Reads the byte form. Any bytes are a program.
    pub fn decode(bytes: &[u8]) -> Self {
        Self { tape: Tape::decode(Self::vocabulary(), bytes), types: PhantomData }
    }

    /// Reads a file of text, or of bytes such as a libFuzzer artifact.
    ///
    /// # Errors
    /// If the file cannot be read, or is text that is not a program of these events.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(Self::from_tape(&text::read_either(Self::vocabulary(), path.as_ref())?))
    }

    /// The byte form, which is the same on every platform.
    pub fn encode(&self) -> Vec<u8> {
        self.tape.encode()
    }

    /// The configuration.
    pub fn config(&self) -> C {
        C::decode(self.tape.config(), &self.tape.pool)
    }

    /// The events, in order.
    pub fn events(&self) -> impl ExactSizeIterator<Item = E> + DoubleEndedIterator {
        (0..self.len()).map(|event| E::decode(self.tape.record(event), &self.tape.pool))
    }

    /// How many events there are.
    pub fn len(&self) -> usize {
        self.tape.len()
    }

    /// Whether there are no events.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// What seeds [`Context::random`](crate::Context::random).
    pub fn seed(&self) -> u64 {
        self.tape.seed()
    }

    /// The same program with another seed.
    pub fn with_seed(mut self, seed: u64) -> Self {
        self.tape.set_seed(seed);
        self
    }

    pub(crate) fn vocabulary() -> &'static Vocabulary {
        Vocabulary::of::<E, C>()
    }

    pub(crate) fn from_tape(tape: &Tape) -> Self {
        Self { tape: tape.compacted(), types: PhantomData }
    }
}

impl<E: Event, C: Event> FromStr for Program<E, C> {
    type Err = Error;

    fn from_str(source: &str) -> Result<Self, Error> {
        let document = text::parse(Self::vocabulary(), source.as_bytes(), Path::new("<text>"))?;
        Ok(Self::from_tape(&document.tape))
    }
}

impl<E, C> fmt::Display for Program<E, C> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&text::print(&self.tape, &[]))
    }
}

impl<E, C> fmt::Debug for Program<E, C> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<E, C> Clone for Program<E, C> {
    fn clone(&self) -> Self {
        Self { tape: self.tape.clone(), types: PhantomData }
    }
}

impl<E, C> PartialEq for Program<E, C> {
    fn eq(&self, other: &Self) -> bool {
        self.tape == other.tape
    }
}

impl<E, C> Eq for Program<E, C> {}

/// Decodes all the remaining bytes, so that a corpus means the same here as in a fuzz target.
impl<'a, E: Event, C: Event> arbitrary::Arbitrary<'a> for Program<E, C> {
    fn arbitrary(bytes: &mut arbitrary::Unstructured<'a>) -> arbitrary::Result<Self> {
        bytes.bytes(bytes.len()).map(Self::decode)
    }
}
