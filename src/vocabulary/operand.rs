//! What the field attributes of `#[derive(Event)]` expand to.

use std::any::{Any, type_name};
use std::fmt::Debug;
use std::marker::PhantomData;

use arbitrary::{Arbitrary, Unstructured};

use super::Event;
use super::shape::*;
use crate::Error;
use crate::program::{Handle, Place, Tape, read_number};
use crate::run::MISUSE;

/// A way to store a field. `record` is exactly the field's bytes.
#[allow(missing_docs, reason = "the methods are those of `Event`")]
pub trait Operand {
    type Value;
    fn describe(&self, shapes: &mut Shapes) -> ShapeId;
    fn decode(&self, record: &[u8], pool: &[u8]) -> Self::Value;
    fn encode(&self, value: &Self::Value, tape: &mut Tape, at: Place) -> Result<(), Error>;
}

/// A primitive integer.
#[diagnostic::on_unimplemented(
    message = "`range` needs an integer field, and `{Self}` is not one",
    note = "to bound a number inside an `Option` or a `Vec`, put it in a struct that derives `Event`"
)]
pub trait Integer: Copy + Debug {
    /// Whether it can be negative.
    const SIGNED: bool;
    /// Sign-extends it.
    fn widen(self) -> u128;
    /// Drops the high bits.
    fn narrow(wide: u128) -> Self;
}

/// `#[event(range = min..=max)]`
pub struct Range<T> {
    min: u128,
    max: u128,
    integer: PhantomData<T>,
}

impl<T: Integer> Range<T> {
    /// The values from `min` to `max`, both included.
    #[inline]
    pub fn of<Bound: Integer>(min: Bound, max: Bound) -> Self {
        Self { min: min.widen(), max: max.widen(), integer: PhantomData }
    }

    fn number(&self) -> Number {
        let notation = if T::SIGNED { Notation::Signed } else { Notation::Unsigned };
        Number::new(self.min, self.max, notation)
    }
}

impl<T: Integer> Operand for Range<T> {
    type Value = T;

    fn describe(&self, shapes: &mut Shapes) -> ShapeId {
        shapes.add(Shape::Number(self.number()))
    }

    #[inline]
    fn decode(&self, record: &[u8], _: &[u8]) -> T {
        T::narrow(self.min.wrapping_add(read_number(record)))
    }

    fn encode(&self, value: &T, tape: &mut Tape, at: Place) -> Result<(), Error> {
        let number = self.number();
        let distance = number.distance(value.widen()).ok_or_else(|| {
            let (min, max) = (T::narrow(self.min), T::narrow(self.max));
            Error::Value(format!("{value:?} is outside {min:?}..={max:?}"))
        })?;
        tape.set_number(at, number.width, distance);
        Ok(())
    }
}

/// The bytes that a value from `min` to `max` takes.
pub const fn range_width(min: i128, max: i128) -> usize {
    span_width(max.abs_diff(min))
}

/// `#[event(from = TABLE)]`
pub struct Table<'a, T>(pub &'a [T]);

impl<T> Table<'_, T> {
    /// The bytes of an index.
    pub const fn width(&self) -> usize {
        assert!(!self.0.is_empty(), "the table is empty: give it at least one value");
        span_width(self.0.len() as u128 - 1)
    }
}

impl<T: Clone + Debug + 'static> Operand for Table<'_, T> {
    type Value = T;

    fn describe(&self, shapes: &mut Shapes) -> ShapeId {
        shapes.add(Shape::Number(Number::table(self.0.iter().map(literal).collect())))
    }

    #[inline]
    fn decode(&self, record: &[u8], _: &[u8]) -> T {
        self.0[read_number(record) as usize].clone()
    }

    fn encode(&self, value: &T, tape: &mut Tape, at: Place) -> Result<(), Error> {
        let wanted = literal(value);
        let index = self.0.iter().position(|entry| literal(entry) == wanted);
        let index = index.ok_or_else(|| Error::Value(format!("{value:?} is not in its table")))?;
        tape.set_number(at, self.width(), index as u128);
        Ok(())
    }
}

/// Text names a table's entry by value, so that the table can be reordered.
fn literal<T: Debug + 'static>(entry: &T) -> Literal {
    let any: &dyn Any = entry;
    if let Some(text) = any.downcast_ref::<&str>() {
        return Literal::Text((*text).to_owned());
    }
    if let Some(bytes) = any.downcast_ref::<&[u8]>() {
        return Literal::Bytes(bytes.to_vec());
    }
    let shown = format!("{entry:?}");
    let number = shown.parse().map(Literal::Unsigned).or(shown.parse().map(Literal::signed));
    number.or(shown.parse().map(Literal::Bool)).unwrap_or(Literal::Text(shown))
}

/// `#[event(arbitrary)]`
pub struct Entropy<T>(pub PhantomData<T>);

impl<T: for<'a> Arbitrary<'a> + Debug> Entropy<T> {
    fn build(entropy: &[u8]) -> arbitrary::Result<T> {
        // Some types refuse some entropy, but every program must decode.
        let zeros = [0; 256];
        T::arbitrary_take_rest(Unstructured::new(entropy))
            .or_else(|_| T::arbitrary(&mut Unstructured::new(&zeros)))
    }
}

impl<T: for<'a> Arbitrary<'a> + Debug> Operand for Entropy<T> {
    type Value = T;

    fn describe(&self, shapes: &mut Shapes) -> ShapeId {
        let show = |entropy: &[u8]| match Self::build(entropy) {
            Ok(value) => format!("{value:?}"),
            Err(error) => error.to_string(),
        };
        shapes.add(Shape::Blob(Blob::new(Content::Entropy(show))))
    }

    fn decode(&self, record: &[u8], pool: &[u8]) -> T {
        Self::build(Handle::read(record).slice(pool)).unwrap_or_else(|error| {
            panic!("{MISUSE}`{}` must accept zero bytes ({error})", type_name::<T>())
        })
    }

    fn encode(&self, value: &T, _: &mut Tape, _: Place) -> Result<(), Error> {
        let cause = "is an `arbitrary` field, whose entropy only text or bytes can give";
        Err(Error::Value(format!("{value:?} {cause}")))
    }
}

/// A type of variable length.
#[diagnostic::on_unimplemented(
    message = "`max_len` needs a `Bytes`, `String` or `Vec` field, and `{Self}` is none of these",
    note = "to bound a number, use `#[event(range = 0..=9)]`"
)]
pub trait Sequence {}

#[diagnostic::do_not_recommend]
impl Sequence for bytes::Bytes {}
#[diagnostic::do_not_recommend]
impl Sequence for String {}
#[diagnostic::do_not_recommend]
impl<T: Event> Sequence for Vec<T> {}

/// A type that holds bytes.
#[diagnostic::on_unimplemented(
    message = "`tokens` needs a `Bytes`, `String` or `Vec<u8>` field, and `{Self}` is none of these",
    note = "to pick one whole value from a table, use `#[event(from = TABLE)]`"
)]
pub trait ByteString {}

#[diagnostic::do_not_recommend]
impl ByteString for bytes::Bytes {}
#[diagnostic::do_not_recommend]
impl ByteString for String {}
#[diagnostic::do_not_recommend]
impl ByteString for Vec<u8> {}

impl Shapes {
    /// `#[event(max_len = N)]`
    pub fn set_max_len<T: Sequence>(&mut self, id: ShapeId, len: usize) {
        if let Shape::Blob(Blob { max_len, .. }) | Shape::List(List { max_len, .. }) =
            &mut self.all[id.0]
        {
            *max_len = len.min(*max_len);
        }
    }

    /// `#[event(tokens = TABLE)]`
    pub fn set_tokens<T: ByteString>(&mut self, id: ShapeId, tokens: &[impl AsRef<[u8]>]) {
        if let Shape::Blob(blob) = &mut self.all[id.0] {
            blob.tokens = tokens.iter().map(|token| token.as_ref().to_vec()).collect();
        }
    }
}
