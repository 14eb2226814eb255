//! The `Event` trait, and the standard types that can be fields.

use bytes::Bytes;

use super::operand::{Integer, Operand, Range, Table};
use super::shape::*;
use crate::Error;
use crate::limits::MAX_BYTES;
use crate::program::{HANDLE_WIDTH, Handle, Place, Tape};

/// A type that programs are made of: an event, one of its fields, or a configuration.
///
/// Derive it; see [the derive](derive@crate::Event) for the attributes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be part of an event",
    label = "not an `Event`",
    note = "put `#[derive(Event)]` on `{Self}`, if it is yours",
    note = "or mark the field `#[event(from = TABLE)]`, to pick from constants",
    note = "or mark it `#[event(arbitrary)]`, if the type is `Arbitrary` and `Debug`"
)]
pub trait Event: Sized + 'static {
    /// The bytes that a value takes in a record.
    const WIDTH: usize;

    #[doc(hidden)]
    fn describe(shapes: &mut Shapes) -> ShapeId;

    /// Reads from the front of `record`, which a [`Tape`] has already brought into range.
    #[doc(hidden)]
    fn decode(record: &[u8], pool: &[u8]) -> Self;

    #[doc(hidden)]
    fn encode(&self, tape: &mut Tape, at: Place) -> Result<(), Error>;
}

/// An operand that chooses among values that exist only during a run, such as open connections.
///
/// Resolve it with [`Context::pick`](crate::Context::pick). 0 is the first value and -1 the last;
/// numbers past either end wrap around.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pick(pub i8);

/// Implements `Event` for a type that is stored as another one.
macro_rules! stored_as {
    ([$($generics:tt)*] $ty:ty, $stored:ty, $wrap:expr, |$this:ident| $unwrap:expr) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Event for $ty {
            const WIDTH: usize = <$stored>::WIDTH;

            fn describe(shapes: &mut Shapes) -> ShapeId {
                <$stored>::describe(shapes)
            }

            #[inline]
            fn decode(record: &[u8], pool: &[u8]) -> Self {
                $wrap(<$stored>::decode(record, pool))
            }

            fn encode(&self, tape: &mut Tape, at: Place) -> Result<(), Error> {
                let $this = self;
                <$stored>::encode($unwrap, tape, at)
            }
        }
    };
}

stored_as!([] Pick, i8, Pick, |pick| &pick.0);
stored_as!([T: Event] Box<T>, T, Box::new, |boxed| boxed);

/// Implements `Event` for a type whose every value an [`Operand`] covers.
macro_rules! operand {
    ($ty:ty, $width:expr, $operand:expr) => {
        #[diagnostic::do_not_recommend]
        impl Event for $ty {
            const WIDTH: usize = $width;

            fn describe(shapes: &mut Shapes) -> ShapeId {
                $operand.describe(shapes)
            }

            #[inline]
            fn decode(record: &[u8], pool: &[u8]) -> Self {
                $operand.decode(&record[..Self::WIDTH], pool)
            }

            fn encode(&self, tape: &mut Tape, at: Place) -> Result<(), Error> {
                $operand.encode(self, tape, at)
            }
        }
    };
}

macro_rules! integers {
    ($($ty:ty as $stored:ty),*) => {$(
        impl Integer for $ty {
            const SIGNED: bool = <$ty>::MIN != 0;

            #[inline]
            fn widen(self) -> u128 {
                self as u128
            }

            #[inline]
            fn narrow(wide: u128) -> Self {
                wide as Self
            }
        }

        operand!($ty, size_of::<$stored>(), Range::<$ty>::of(<$stored>::MIN, <$stored>::MAX));
    )*};
}

operand!(bool, 1, Table(&[false, true]));
integers!(u8 as u8, u16 as u16, u32 as u32, u64 as u64, u128 as u128, usize as u64);
integers!(i8 as i8, i16 as i16, i32 as i32, i64 as i64, i128 as i128, isize as i64);

macro_rules! float {
    ($ty:ty, $bits:ty) => {
        #[diagnostic::do_not_recommend]
        impl Event for $ty {
            const WIDTH: usize = <$bits>::WIDTH;

            fn describe(shapes: &mut Shapes) -> ShapeId {
                shapes.add(Shape::Number(Number::new(0, <$bits>::MAX.into(), Notation::Float)))
            }

            /// Text has only one NaN, so a run must not be able to tell others from it.
            fn decode(record: &[u8], pool: &[u8]) -> Self {
                let value = Self::from_bits(<$bits>::decode(record, pool));
                if value.is_nan() { Self::NAN } else { value }
            }

            fn encode(&self, tape: &mut Tape, at: Place) -> Result<(), Error> {
                self.to_bits().encode(tape, at)
            }
        }
    };
}

float!(f32, u32);
float!(f64, u64);

macro_rules! blob {
    ($ty:ty, $content:expr, $from_bytes:expr) => {
        #[diagnostic::do_not_recommend]
        impl Event for $ty {
            const WIDTH: usize = HANDLE_WIDTH;

            fn describe(shapes: &mut Shapes) -> ShapeId {
                shapes.add(Shape::Blob(Blob::new($content)))
            }

            fn decode(record: &[u8], pool: &[u8]) -> Self {
                $from_bytes(Handle::read(record).slice(pool))
            }

            fn encode(&self, tape: &mut Tape, at: Place) -> Result<(), Error> {
                tape.require_room(self.len())?;
                tape.set_bytes(at, self.as_ref());
                Ok(())
            }
        }
    };
}

blob!(Bytes, Content::Bytes, Bytes::copy_from_slice);
blob!(String, Content::Text, |bytes| String::from_utf8_lossy(bytes).into_owned());

#[diagnostic::do_not_recommend]
impl<T: Event> Event for Vec<T> {
    const WIDTH: usize = HANDLE_WIDTH;

    fn describe(shapes: &mut Shapes) -> ShapeId {
        let shape = if std::any::TypeId::of::<T>() == std::any::TypeId::of::<u8>() {
            Shape::Blob(Blob::new(Content::Bytes))
        } else {
            let item = T::describe(shapes);
            Shape::List(List { item, stride: T::WIDTH.max(1), max_len: MAX_BYTES })
        };
        shapes.add(shape)
    }

    fn decode(record: &[u8], pool: &[u8]) -> Self {
        let Handle { start, len } = Handle::read(record);
        let items = pool[start..].chunks_exact(T::WIDTH.max(1)).take(len);
        items.map(|item| T::decode(item, pool)).collect()
    }

    fn encode(&self, tape: &mut Tape, at: Place) -> Result<(), Error> {
        let stride = T::WIDTH.max(1);
        tape.require_room(self.len() * stride)?;
        let first = tape.reserve_items(at, self.len(), stride);
        self.iter().enumerate().try_for_each(|(i, item)| item.encode(tape, first + i * stride))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Event> Event for Option<T> {
    const WIDTH: usize = 1 + T::WIDTH;

    fn describe(shapes: &mut Shapes) -> ShapeId {
        let variant = |fields| Variant { fields, aliases: &[], description: "", weight: 1 };
        let none = Fields::new("None", Style::Unit, Vec::new());
        let some = Fields::new("Some", Style::Tuple, vec![Field::unnamed::<T>(shapes)]);
        let variants = vec![variant(none), variant(some)];
        shapes.add(Shape::Enum(Enum { name: "Option", width: Self::WIDTH, variants }))
    }

    #[inline]
    fn decode(record: &[u8], pool: &[u8]) -> Self {
        (record[0] != 0).then(|| T::decode(&record[1..], pool))
    }

    fn encode(&self, tape: &mut Tape, at: Place) -> Result<(), Error> {
        tape.set_tag(at, self.is_some().into());
        self.iter().try_for_each(|value| value.encode(tape, at + 1))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Event, const N: usize> Event for [T; N] {
    const WIDTH: usize = N * T::WIDTH;

    fn describe(shapes: &mut Shapes) -> ShapeId {
        let items = (0..N).map(|_| Field::unnamed::<T>(shapes)).collect();
        shapes.add(Shape::Struct(Fields::new("", Style::Array, items)))
    }

    #[inline]
    fn decode(record: &[u8], pool: &[u8]) -> Self {
        std::array::from_fn(|i| T::decode(&record[i * T::WIDTH..], pool))
    }

    fn encode(&self, tape: &mut Tape, at: Place) -> Result<(), Error> {
        self.iter().enumerate().try_for_each(|(i, item)| item.encode(tape, at + i * T::WIDTH))
    }
}

macro_rules! tuple {
    ($($ty:ident $index:tt),*) => {
        #[allow(unused, clippy::unused_unit, reason = "`()` has no field, and none follows the last")]
        #[diagnostic::do_not_recommend]
        impl<$($ty: Event),*> Event for ($($ty,)*) {
            const WIDTH: usize = 0 $(+ $ty::WIDTH)*;

            fn describe(shapes: &mut Shapes) -> ShapeId {
                let items = vec![$(Field::unnamed::<$ty>(shapes)),*];
                shapes.add(Shape::Struct(Fields::new("", Style::Tuple, items)))
            }

            #[inline]
            fn decode(mut record: &[u8], pool: &[u8]) -> Self {
                ($($ty::decode(super::next_field(&mut record, $ty::WIDTH), pool),)*)
            }

            fn encode(&self, tape: &mut Tape, mut at: Place) -> Result<(), Error> {
                $(self.$index.encode(tape, at.advance($ty::WIDTH))?;)*
                Ok(())
            }
        }
    };
}

tuple!();
tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
tuple!(A 0, B 1, C 2, D 3);
