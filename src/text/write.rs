//! Writes programs as text. RON's own writer has no comments, which `arbitrary` fields need.

use std::fmt::{self, Display, Formatter, Write};

use super::escape;
use crate::program::{Place, Site, Tape};
use crate::vocabulary::shape::{Content, Field, Fields, Literal, Shape, Style};

/// The whole program, after any `labels`, such as a known defect's reason.
pub(crate) fn print(tape: &Tape, labels: &[(&str, &dyn fmt::Debug)]) -> String {
    let mut lines: Vec<_> =
        labels.iter().map(|(name, text)| format!("{name}: {text:?},")).collect();
    if tape.seed() != 0 {
        lines.push(format!("seed: {},", tape.seed()));
    }
    if tape.vocabulary.has_config() {
        lines.push(format!("config: {},", Shown(tape, tape.config_site())));
    }
    lines.push("events: [".to_owned());
    lines.extend((0..tape.len()).map(|i| format!("    {},", Shown(tape, tape.event_site(i)))));
    format!("(\n    {}\n    ],\n)\n", lines.join("\n    "))
}

/// One value, on one line.
pub(crate) struct Shown<'a>(pub &'a Tape, pub Site);

/// With `{:#}`, named fields that have their defaults are left out.
impl Display for Shown<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self(tape, site) = *self;
        match tape.shape(site) {
            Shape::Number(number) => number.literal(tape.number(site.at, number.width)).fmt(f),
            Shape::Blob(blob) => {
                let bytes = tape.bytes(site.at);
                match blob.content {
                    Content::Bytes => write_bytes(bytes, f),
                    Content::Text => write!(f, "{:?}", String::from_utf8_lossy(bytes)),
                    Content::Entropy(show) => {
                        write_bytes(bytes, f)?;
                        let comment =
                            escape(&show(bytes)).replace("*/", "* /").replace("/*", "/ *");
                        write!(f, " /* {comment} */")
                    }
                }
            }
            Shape::List(list) => {
                let items = (0..tape.handle(site.at).len).map(|i| ("", site.item(tape, list, i)));
                self.sequence(['[', ']'], items, f)
            }
            Shape::Struct(fields) => self.fields(fields, 0, f),
            Shape::Enum(choice) => {
                let fields = &choice.variants[tape.tag(site.at)].fields;
                f.write_str(fields.name)?;
                if fields.style == Style::Unit { Ok(()) } else { self.fields(fields, 1, f) }
            }
        }
    }
}

impl Shown<'_> {
    fn fields(&self, fields: &Fields, start: usize, f: &mut Formatter) -> fmt::Result {
        let brackets = if fields.style == Style::Array { ['[', ']'] } else { ['(', ')'] };
        let is_brief = f.alternate();
        let sites = fields.all.iter().filter_map(|(at, field)| {
            let site = self.1.field(field.shape, start + at);
            (!is_brief || !Shown(self.0, site).is_default_of(field)).then_some((field.name, site))
        });
        self.sequence(brackets, sites, f)
    }

    fn is_default_of(&self, field: &Field) -> bool {
        let Some(write) = field.default.filter(|_| !field.name.is_empty()) else { return false };
        let mut scratch = Tape { pool: vec![0; field.width], ..Tape::new(self.0.vocabulary) };
        let site = Site { at: Place::pooled(0), ..self.1 };
        write(&mut scratch, site.at).is_ok()
            && Shown(&scratch, site).to_string() == self.to_string()
    }

    fn sequence(
        &self,
        [open, close]: [char; 2],
        items: impl Iterator<Item = (&'static str, Site)>,
        f: &mut Formatter,
    ) -> fmt::Result {
        f.write_char(open)?;
        for (index, (name, site)) in items.enumerate() {
            let comma = if index == 0 { "" } else { ", " };
            let colon = if name.is_empty() { "" } else { ": " };
            write!(f, "{comma}{name}{colon}")?;
            Shown(self.0, site).fmt(f)?;
        }
        f.write_char(close)
    }
}

impl Display for Literal {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Unsigned(value) => value.fmt(f),
            Self::Negative(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::Bytes(bytes) => write_bytes(bytes, f),
        }
    }
}

fn write_bytes(bytes: &[u8], f: &mut Formatter) -> fmt::Result {
    write!(f, "b\"{}\"", bytes.escape_ascii())
}
