//! The description of a type, as the derive emits it.

use std::any::TypeId;
use std::ops::Index;

use crate::limits::MAX_BYTES;
use crate::program::{Place, Tape};

/// Names a [`Shape`] among its [`Shapes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShapeId(pub(crate) usize);

/// Every shape of one vocabulary.
#[derive(Debug, Default)]
pub struct Shapes {
    pub(crate) all: Vec<Shape>,
    named: Vec<(TypeId, ShapeId)>,
}

impl Shapes {
    /// Adds a shape that belongs to one field.
    pub fn add(&mut self, shape: Shape) -> ShapeId {
        self.all.push(shape);
        ShapeId(self.all.len() - 1)
    }

    /// Adds the shape of `T` once, so that it can refer to itself.
    pub fn define<T: 'static>(&mut self, describe: impl FnOnce(&mut Self) -> Shape) -> ShapeId {
        if let Some(&(_, id)) = self.named.iter().find(|(ty, _)| *ty == TypeId::of::<T>()) {
            return id;
        }
        let id = self.add(Shape::Struct(Fields::new("", Style::Unit, Vec::new())));
        self.named.push((TypeId::of::<T>(), id));
        self.all[id.0] = describe(self);
        id
    }
}

impl Index<ShapeId> for Shapes {
    type Output = Shape;

    fn index(&self, id: ShapeId) -> &Shape {
        &self.all[id.0]
    }
}

/// How a value is laid out, written and searched.
#[derive(Debug)]
pub enum Shape {
    /// An integer, a bool or an index into a table.
    Number(Number),
    /// A handle to bytes in the pool.
    Blob(Blob),
    /// A handle to items in the pool.
    List(List),
    /// Fields, one after another.
    Struct(Fields),
    /// A tag byte, then the fields of that variant.
    Enum(Enum),
}

/// A value stored as its distance from the lowest one, in little-endian bytes.
#[derive(Debug)]
pub struct Number {
    /// The lowest value, sign-extended.
    pub(crate) min: u128,
    /// The largest distance.
    pub(crate) span: u128,
    pub(crate) width: usize,
    /// The distance of the value nearest zero, where shrinking ends.
    pub(crate) simplest: u128,
    pub(crate) notation: Notation,
}

#[derive(Debug)]
pub(crate) enum Notation {
    Unsigned,
    Signed,
    /// The bits of an `f32` or an `f64`.
    Float,
    Table(Vec<Literal>),
}

impl Number {
    pub(crate) fn new(min: u128, max: u128, notation: Notation) -> Self {
        let span = max.wrapping_sub(min);
        let negative = matches!(notation, Notation::Signed) && min.cast_signed() < 0;
        let simplest = if negative { min.wrapping_neg().min(span) } else { 0 };
        Self { min, span, width: span_width(span), simplest, notation }
    }

    pub(crate) fn table(entries: Vec<Literal>) -> Self {
        Self::new(0, entries.len() as u128 - 1, Notation::Table(entries))
    }

    /// Equal in numbers that take the same values.
    pub(crate) fn range(&self) -> (u128, u128) {
        (self.min, self.span)
    }

    pub(crate) fn is_table(&self) -> bool {
        matches!(self.notation, Notation::Table(_))
    }

    /// How `value` is stored, if it is in range.
    pub(crate) fn distance(&self, value: u128) -> Option<u128> {
        Some(value.wrapping_sub(self.min)).filter(|&distance| distance <= self.span)
    }

    pub(crate) fn value(&self, distance: u128) -> u128 {
        self.min.wrapping_add(distance)
    }

    /// How a float of this width stores the value nearest `value`.
    pub(crate) fn float(&self, value: f64) -> u128 {
        if self.width == 4 { (value as f32).to_bits().into() } else { value.to_bits().into() }
    }

    /// Brings any distance into range.
    pub(crate) fn wrap(&self, distance: u128) -> u128 {
        if distance <= self.span { distance } else { distance % (self.span + 1) }
    }

    pub(crate) fn literal(&self, distance: u128) -> Literal {
        match &self.notation {
            Notation::Unsigned => Literal::Unsigned(self.value(distance)),
            Notation::Signed => Literal::signed(self.value(distance).cast_signed()),
            Notation::Float if self.width == 4 => {
                // By way of its shortest digits, which an `f64` would otherwise show more of.
                let digits = f32::from_bits(distance as u32).to_string();
                Literal::Float(digits.parse().expect("they are a float's"))
            }
            Notation::Float => Literal::Float(f64::from_bits(distance as u64)),
            Notation::Table(entries) => entries[distance as usize].clone(),
        }
    }
}

/// The bytes needed for distances up to `span`.
pub(crate) const fn span_width(span: u128) -> usize {
    (128 - (span | 1).leading_zeros() as usize).div_ceil(8)
}

/// A number's value as text shows it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Literal {
    Bool(bool),
    Unsigned(u128),
    Negative(i128),
    Float(f64),
    Text(String),
    Bytes(Vec<u8>),
}

impl Literal {
    pub(crate) fn signed(value: i128) -> Self {
        u128::try_from(value).map_or(Self::Negative(value), Self::Unsigned)
    }
}

/// Bytes of variable length.
#[derive(Debug)]
pub struct Blob {
    pub(crate) content: Content,
    pub(crate) max_len: usize,
    /// Pieces that the search favours.
    pub(crate) tokens: Vec<Vec<u8>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Content {
    Bytes,
    /// Always valid UTF-8.
    Text,
    /// The input of an `Arbitrary` type, and a function that shows the value.
    Entropy(fn(&[u8]) -> String),
}

impl Blob {
    pub(crate) fn new(content: Content) -> Self {
        Self { content, max_len: MAX_BYTES, tokens: Vec::new() }
    }
}

/// A variable number of items.
#[derive(Debug)]
pub struct List {
    pub(crate) item: ShapeId,
    /// At least 1, so that a list's length counts against the size limit.
    pub(crate) stride: usize,
    pub(crate) max_len: usize,
}

/// A choice of variants.
#[derive(Debug)]
pub struct Enum {
    /// The type's name.
    pub name: &'static str,
    /// The tag byte and the widest variant.
    pub width: usize,
    /// In the order of their tags.
    pub variants: Vec<Variant>,
}

/// One variant of an enum.
#[derive(Debug)]
pub struct Variant {
    /// Its name and fields.
    pub fields: Fields,
    /// Earlier names that text may still use.
    pub aliases: &'static [&'static str],
    /// Its doc comment.
    pub description: &'static str,
    /// How often it is drawn, against its siblings.
    pub weight: u32,
}

/// The fields of a struct, variant, tuple or array.
#[derive(Debug)]
pub struct Fields {
    pub(crate) name: &'static str,
    pub(crate) style: Style,
    /// Each field, after its offset.
    pub(crate) all: Vec<(usize, Field)>,
}

impl Fields {
    /// Lays the fields out one after another.
    pub fn new(name: &'static str, style: Style, fields: Vec<Field>) -> Self {
        let mut end = 0;
        let place = |field: Field| {
            end += field.width;
            (end - field.width, field)
        };
        Self { name, style, all: fields.into_iter().map(place).collect() }
    }

    pub(crate) fn width(&self) -> usize {
        self.all.last().map_or(0, |(offset, field)| offset + field.width)
    }
}

/// How fields are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// There are none.
    Unit,
    /// `(1, 2)`
    Tuple,
    /// `(a: 1, b: 2)`
    Named,
    /// `[1, 2]`
    Array,
}

/// Writes a field's default value.
pub type WriteDefault = fn(&mut Tape, Place) -> Result<(), crate::Error>;

/// One field.
#[derive(Debug)]
pub struct Field {
    /// Empty in a tuple or array.
    pub name: &'static str,
    /// Earlier names that text may still use.
    pub aliases: &'static [&'static str],
    /// Its type.
    pub shape: ShapeId,
    /// Its bytes in the record.
    pub width: usize,
    /// Its value where text leaves it out.
    pub default: Option<WriteDefault>,
}

impl Field {
    pub(crate) fn unnamed<T: crate::Event>(shapes: &mut Shapes) -> Self {
        Self { name: "", aliases: &[], shape: T::describe(shapes), width: T::WIDTH, default: None }
    }
}
