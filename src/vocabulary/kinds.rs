//! The kinds of event: the variants of the event enum, and those of enums that a variant wraps.

use super::shape::*;

/// Indexes [`Kinds::all`].
pub(crate) type KindId = usize;

#[derive(Debug)]
pub(crate) struct Kind {
    /// As text writes it, less any fields: `Close`, or `Wire(Close)`.
    pub name: String,
    #[cfg_attr(not(feature = "worker"), expect(dead_code))]
    pub description: &'static str,
}

#[derive(Debug, Default)]
pub(crate) struct Kinds {
    pub all: Vec<Kind>,
    /// A tree over a record's leading tag bytes. It is empty if the event is no enum.
    tags: Vec<Tag>,
}

#[derive(Clone, Copy, Debug)]
enum Tag {
    Kind(KindId),
    /// Where the next tag byte's entries start.
    Wraps(usize),
}

impl Kinds {
    pub fn new(shapes: &Shapes, event: ShapeId) -> Self {
        let mut kinds = Self::default();
        let name = match &shapes[event] {
            Shape::Enum(choice) => {
                kinds.add(shapes, choice, "", "");
                return kinds;
            }
            Shape::Struct(fields) if !fields.name.is_empty() => fields.name,
            _ => "Event",
        };
        kinds.all.push(Kind { name: name.to_owned(), description: "" });
        kinds
    }

    fn add(&mut self, shapes: &Shapes, choice: &Enum, prefix: &str, outer: &'static str) -> usize {
        let start = self.tags.len();
        self.tags.resize(start + choice.variants.len(), Tag::Kind(0));
        for (tag, variant) in choice.variants.iter().enumerate() {
            let name = format!("{prefix}{}", variant.fields.name);
            let description = Some(variant.description).filter(|d| !d.is_empty()).unwrap_or(outer);
            self.tags[start + tag] = match wrapped(shapes, &variant.fields) {
                Some(inner) => Tag::Wraps(self.add(shapes, inner, &(name + "("), description)),
                None => {
                    self.all.push(Kind {
                        name: format!("{name}{}", ")".repeat(prefix.matches('(').count())),
                        description,
                    });
                    Tag::Kind(self.all.len() - 1)
                }
            };
        }
        start
    }

    #[inline]
    pub fn of(&self, record: &[u8]) -> KindId {
        let mut start = 0;
        for &tag in record {
            match self.tags.get(start + usize::from(tag)) {
                Some(&Tag::Wraps(next)) => start = next,
                Some(&Tag::Kind(kind)) => return kind,
                None => break,
            }
        }
        0
    }
}

fn wrapped<'a>(shapes: &'a Shapes, fields: &Fields) -> Option<&'a Enum> {
    let (Style::Tuple, [(_, only)]) = (fields.style, &fields.all[..]) else { return None };
    match &shapes[only.shape] {
        Shape::Enum(inner) if inner.name != "Option" => Some(inner),
        _ => None,
    }
}
