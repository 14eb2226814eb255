//! Reads one value onto a tape, as its shape directs.

use std::fmt;

use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, EnumAccess, Error, IgnoredAny, MapAccess,
    SeqAccess, VariantAccess, Visitor,
};

use super::literal::one_of;
use crate::limits::MAX_NESTING;
use crate::program::{Handle, Place, Site, Tape, too_large};
use crate::vocabulary::shape::{Blob, Content, Enum, Fields, List, Literal, Shape, Style};

pub(super) struct Value<'a>(pub &'a mut Tape, pub Site);

impl<'de> DeserializeSeed<'de> for Value<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        let Self(tape, site) = self;
        match tape.shape(site) {
            Shape::Number(number) => {
                let distance =
                    Literal::deserialize(from)?.distance(number).map_err(Error::custom)?;
                tape.set_number(site.at, number.width, distance);
                Ok(())
            }
            Shape::Blob(blob) => {
                store_blob(tape, site.at, blob, &Literal::deserialize(from)?).map_err(Error::custom)
            }
            Shape::List(list) => from.deserialize_seq(Items(tape, site, list)),
            Shape::Enum(choice) => from.deserialize_enum("", &[], Choice(tape, site, choice)),
            Shape::Struct(fields) => {
                let members = Members(tape, site, fields);
                match fields.style {
                    Style::Named => from.deserialize_struct(fields.name, &[], members),
                    Style::Array => from.deserialize_seq(members),
                    _ if fields.name.is_empty() => from.deserialize_tuple(0, members),
                    _ => from.deserialize_tuple_struct(fields.name, 0, members),
                }
            }
        }
    }
}

fn store_blob(tape: &mut Tape, at: Place, blob: &Blob, literal: &Literal) -> Result<(), String> {
    let bytes = match (blob.content, literal) {
        (Content::Text, Literal::Text(text)) => text.as_bytes(),
        (Content::Text, _) => return Err("expected \"text\"".to_owned()),
        _ => literal.as_bytes().ok_or("expected b\"bytes\"")?,
    };
    if bytes.len() > tape.room() {
        return Err(too_large());
    }
    if bytes.len() > blob.max_len {
        return Err(format!("expected at most {} bytes, found {}", blob.max_len, bytes.len()));
    }
    tape.set_bytes(at, bytes);
    Ok(())
}

/// Reads an identifier, and finds it among names and their aliases.
pub(super) struct Name<I>(pub &'static str, pub I);

impl<'de, I> DeserializeSeed<'de> for Name<I>
where
    I: Iterator<Item = (&'static str, &'static [&'static str])> + Clone,
{
    type Value = usize;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<usize, D::Error> {
        from.deserialize_identifier(self)
    }
}

impl<I> Visitor<'_> for Name<I>
where
    I: Iterator<Item = (&'static str, &'static [&'static str])> + Clone,
{
    type Value = usize;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&one_of(self.1.clone().map(|(name, _)| name)))
    }

    fn visit_str<E: Error>(self, found: &str) -> Result<usize, E> {
        let Self(noun, names) = &self;
        let exact = names.clone().position(|(name, _)| name == found);
        let alias = || names.clone().position(|(_, aliases)| aliases.contains(&found));
        let other_case = || {
            let mut alike =
                names.clone().enumerate().filter(|(_, n)| n.0.eq_ignore_ascii_case(found));
            alike.next().filter(|_| alike.next().is_none()).map(|(index, _)| index)
        };
        exact.or_else(alias).or_else(other_case).ok_or_else(|| {
            let expected: &dyn serde::de::Expected = &self;
            E::custom(format!("unknown {noun} `{found}`, expected {expected}"))
        })
    }
}

struct Choice<'a>(&'a mut Tape, Site, &'static Enum);

impl<'de> Visitor<'de> for Choice<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "a variant of `{}`", self.2.name)
    }

    fn visit_enum<A: EnumAccess<'de>>(self, access: A) -> Result<(), A::Error> {
        let Self(tape, site, choice) = self;
        let names = choice.variants.iter().map(|variant| (variant.fields.name, variant.aliases));
        let (tag, content) = access.variant_seed(Name("variant", names))?;
        tape.set_tag(site.at, tag);
        let fields = &choice.variants[tag].fields;
        let members = Members(tape, site.field(site.shape, 1), fields);
        match fields.style {
            Style::Unit => content.unit_variant(),
            Style::Named => content.struct_variant(&[], members),
            Style::Tuple | Style::Array => content.tuple_variant(0, members),
        }
    }
}

/// The fields that start at a site.
struct Members<'a>(&'a mut Tape, Site, &'static Fields);

impl Members<'_> {
    fn value(&mut self, index: usize) -> Value<'_> {
        let (offset, field) = &self.2.all[index];
        Value(self.0, self.1.field(field.shape, *offset))
    }

    fn leave_out<E: Error>(&mut self, index: usize) -> Result<(), E> {
        let (offset, field) = &self.2.all[index];
        match field.default {
            Some(write) => write(self.0, self.1.at + *offset).map_err(E::custom),
            None if field.name.is_empty() => Err(E::invalid_length(index, self)),
            None => Err(E::custom(format!("missing field `{}` of `{}`", field.name, self.2.name))),
        }
    }
}

impl<'de> Visitor<'de> for Members<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} values", self.2.all.len())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut seq: A) -> Result<(), A::Error> {
        for index in 0..self.2.all.len() {
            if seq.next_element_seed(self.value(index))?.is_none() {
                self.leave_out(index)?;
            }
        }
        let count = self.2.all.len();
        seq.next_element_seed(Refuse(|| format!("expected only {count} values"))).map(drop)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
        let fields = &self.2.all;
        let names = fields.iter().map(|(_, field)| (field.name, field.aliases));
        let mut seen = vec![false; fields.len()];
        while let Some(index) = map.next_key_seed(Name("field", names.clone()))? {
            if std::mem::replace(&mut seen[index], true) {
                return Err(Error::duplicate_field(fields[index].1.name));
            }
            map.next_value_seed(self.value(index))?;
        }
        (0..fields.len()).filter(|&index| !seen[index]).try_for_each(|index| self.leave_out(index))
    }
}

/// Stands for an element that must not be there.
pub(super) struct Refuse<F>(pub F);

impl<'de, F: FnOnce() -> String> DeserializeSeed<'de> for Refuse<F> {
    type Value = IgnoredAny;

    fn deserialize<D: Deserializer<'de>>(self, _: D) -> Result<IgnoredAny, D::Error> {
        Err(Error::custom(self.0()))
    }
}

struct Items<'a>(&'a mut Tape, Site, &'static List);

impl<'de> Visitor<'de> for Items<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list in square brackets")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<(), A::Error> {
        let Self(tape, site, list) = self;
        // The items' own data goes to the pool, so the items wait behind the records meanwhile.
        let base = tape.fixed.len();
        let mut len = 0;
        loop {
            let refusal = if site.depth == MAX_NESTING {
                Some(format!("lists nest at most {MAX_NESTING} deep"))
            } else if tape.room() < list.stride {
                Some(too_large())
            } else {
                (len == list.max_len).then(|| format!("expected at most {len} items"))
            };
            if let Some(refusal) = refusal {
                seq.next_element_seed(Refuse(|| refusal))?;
                break;
            }
            let at = Place::fixed(tape.fixed.len());
            tape.fixed.resize(tape.fixed.len() + list.stride, 0);
            let item = Site { shape: list.item, at, depth: site.depth + 1 };
            if seq.next_element_seed(Value(tape, item))?.is_none() {
                break;
            }
            len += 1;
        }
        let start = tape.pool.len();
        tape.pool.extend(tape.fixed.drain(base..).take(len * list.stride));
        tape.set_handle(site.at, Handle { start, len });
        Ok(())
    }
}
