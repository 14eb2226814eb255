//! Reads numbers, bools, strings and byte strings.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Visitor};

use crate::vocabulary::shape::{Literal, Notation, Number};

impl<'de> Deserialize<'de> for Literal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(LiteralVisitor)
    }
}

struct LiteralVisitor;

macro_rules! visit {
    ($($method:ident($ty:ty) $literal:expr;)*) => {$(
        fn $method<E: Error>(self, value: $ty) -> Result<Literal, E> {
            Ok($literal(value.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for LiteralVisitor {
    type Value = Literal;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number, `true`, `false`, \"text\" or b\"bytes\"")
    }

    visit! {
        visit_bool(bool) Literal::Bool;
        visit_u64(u64) Literal::Unsigned;
        visit_u128(u128) Literal::Unsigned;
        visit_i64(i64) Literal::signed;
        visit_i128(i128) Literal::signed;
        visit_f64(f64) Literal::Float;
        visit_str(&str) Literal::Text;
        visit_bytes(&[u8]) Literal::Bytes;
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Literal, A::Error> {
        let bytes = std::iter::from_fn(|| seq.next_element::<u8>().transpose());
        bytes.collect::<Result<_, _>>().map(Literal::Bytes)
    }
}

impl Literal {
    /// People leave the `b` off a byte string.
    pub(super) fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Text(text) => Some(text.as_bytes()),
            Self::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// How `number` stores this value, or else what it expects.
    pub(super) fn distance(&self, number: &Number) -> Result<u128, String> {
        let distance = match (&number.notation, self) {
            (Notation::Table(entries), _) => {
                let same = |entry: &Self| {
                    entry == self || entry.as_bytes().is_some_and(|b| Some(b) == self.as_bytes())
                };
                let index = entries.iter().position(same).map(|index| index as u128);
                return index.ok_or_else(|| format!("expected {}, found {self}", one_of(entries)));
            }
            (Notation::Float, &Self::Float(value)) => Some(number.float(value)),
            (Notation::Float, &Self::Unsigned(value)) => Some(number.float(value as f64)),
            (Notation::Float, &Self::Negative(value)) => Some(number.float(value as f64)),
            (Notation::Float, _) => return Err(format!("expected a number, found {self}")),
            (Notation::Unsigned, &Self::Unsigned(value)) => number.distance(value),
            (Notation::Signed, &Self::Unsigned(value)) if value.cast_signed() >= 0 => {
                number.distance(value)
            }
            (Notation::Signed, &Self::Negative(value)) => number.distance(value.cast_unsigned()),
            _ => None,
        };
        distance.ok_or_else(|| {
            let (min, max) = (number.literal(0), number.literal(number.span));
            format!("expected an integer in {min}..={max}, found {self}")
        })
    }
}

pub(super) fn one_of(choices: impl IntoIterator<Item: fmt::Display>) -> String {
    let choices: Vec<_> = choices.into_iter().map(|choice| format!("`{choice}`")).collect();
    match &choices[..] {
        [] => "nothing".to_owned(),
        [only] => only.clone(),
        _ => format!("one of {}", choices.join(", ")),
    }
}
