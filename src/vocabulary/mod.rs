//! A model's events and configuration, described as data.
//!
//! Generation, mutation, shrinking and text all work from this description, so they are not
//! generic, compile once, and stay out of the coverage of the code under test.

mod event;
mod kinds;
pub mod operand;
#[cfg(feature = "worker")]
mod payloads;
pub mod shape;

use std::any::TypeId;
use std::collections::BTreeMap;
use std::sync::Mutex;

pub use event::{Event, Pick};
pub(crate) use kinds::KindId;
use kinds::Kinds;
use shape::{ShapeId, Shapes};

const MIN_RECORD_WIDTH: usize = 4;
pub(crate) const SEED_WIDTH: usize = size_of::<u64>();

#[derive(Debug)]
pub(crate) struct Vocabulary {
    pub shapes: Shapes,
    pub event: ShapeId,
    pub config: ShapeId,
    pub kinds: Kinds,
    pub record_width: usize,
    /// The seed and the configuration, which come before the records.
    pub head_width: usize,
}

impl Vocabulary {
    pub fn of<E: Event, C: Event>() -> &'static Self {
        static BUILT: Mutex<BTreeMap<TypeId, &Vocabulary>> = Mutex::new(BTreeMap::new());
        let mut built = BUILT.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        built.entry(TypeId::of::<(E, C)>()).or_insert_with(|| {
            let mut shapes = Shapes::default();
            let (event, config) = (E::describe(&mut shapes), C::describe(&mut shapes));
            let kinds = Kinds::new(&shapes, event);
            let (record_width, head_width) =
                (E::WIDTH.max(MIN_RECORD_WIDTH), SEED_WIDTH + C::WIDTH);
            Box::leak(Box::new(Self { shapes, event, config, kinds, record_width, head_width }))
        })
    }

    /// Equal in vocabularies that read the byte form alike.
    #[cfg(feature = "worker")]
    pub fn fingerprint(&self) -> u64 {
        use std::hash::BuildHasher;

        use shape::{Fields, Shape};

        let layout = |fields: &Fields| {
            let members = fields.all.iter().map(|(_, field)| (field.name, field.shape));
            format!("{}{:?}", fields.name, members.collect::<Vec<_>>())
        };
        let layouts = self.shapes.all.iter().map(|shape| match shape {
            Shape::Number(number) => format!("{number:?}"),
            Shape::Blob(blob) => {
                format!("{:?}", (std::mem::discriminant(&blob.content), blob.max_len))
            }
            Shape::List(list) => format!("{list:?}"),
            Shape::Struct(fields) => layout(fields),
            Shape::Enum(choice) => {
                choice.variants.iter().map(|variant| layout(&variant.fields)).collect()
            }
        });
        rustc_hash::FxBuildHasher.hash_one(layouts.collect::<Vec<_>>())
    }

    pub fn has_config(&self) -> bool {
        self.head_width > SEED_WIDTH
    }
}

/// Takes one field's bytes off the front of a record.
#[inline]
pub fn next_field<'a>(record: &mut &'a [u8], width: usize) -> &'a [u8] {
    let (field, rest) = record.split_at(width);
    *record = rest;
    field
}

/// The largest of `widths`.
pub const fn widest(widths: &[usize]) -> usize {
    let (mut widest, mut i) = (0, 0);
    while i < widths.len() {
        if widths[i] > widest {
            widest = widths[i];
        }
        i += 1;
    }
    widest
}
