//! Reads a whole file: a program, and the labels of a known defect.

use std::fmt;
use std::path::Path;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::literal::one_of;
use super::value::{Name, Refuse, Value};
use crate::Error;
use crate::format::check_format;
use crate::limits::MAX_FILE_BYTES;
use crate::program::{Tape, too_large};
use crate::vocabulary::shape::Shape;
use crate::vocabulary::{KindId, Vocabulary};

const FIELDS: [&str; 9] =
    ["events", "config", "seed", "invariant", "reason", "link", "needs", "says", "format"];

#[derive(Clone)]
pub(crate) struct Document {
    pub tape: Tape,
    pub invariant: Option<String>,
    pub reason: Option<String>,
    pub link: Option<String>,
    pub needs: Option<Vec<KindId>>,
    pub says: Vec<String>,
}

pub(crate) fn parse(
    vocabulary: &'static Vocabulary,
    source: &[u8],
    path: &Path,
) -> Result<Document, Error> {
    if source.len() > MAX_FILE_BYTES {
        return Err(Error::file(
            path,
            format!("a program's text is at most {MAX_FILE_BYTES} bytes"),
        ));
    }
    let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
    // The vocabulary and `MAX_NESTING` bound the depth.
    let options = ron::Options::default().without_recursion_limit();
    let tape = Tape::new(vocabulary);
    let empty =
        Document { tape, invariant: None, reason: None, link: None, needs: None, says: Vec::new() };
    options.from_bytes_seed(source, empty).map_err(|error| Error::Text {
        path: path.to_owned(),
        line: error.span.end.line,
        column: error.span.end.col,
        cause: match error.code {
            ron::Error::ExpectedNamedStructLike("Program") => "expected `(events: [...])`".into(),
            ron::Error::ExpectedIdentifier => "expected the name of a variant or field".into(),
            ron::Error::Utf8Error(_) => "expected UTF-8 text".into(),
            cause => cause.to_string(),
        },
    })
}

/// The lines of `source` that are comments.
#[cfg(feature = "worker")]
pub(crate) fn comments(source: &[u8]) -> String {
    let source = String::from_utf8_lossy(source);
    let lines = source.lines().map(|line| line.trim_start_matches(['\u{feff}', ' ', '\t']));
    lines.filter(|line| line.starts_with("//")).flat_map(|line| [line, "\n"]).collect()
}

impl<'de> DeserializeSeed<'de> for Document {
    type Value = Self;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Self, D::Error> {
        from.deserialize_struct("Program", &FIELDS, self)
    }
}

impl<'de> Visitor<'de> for Document {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a program")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        let names = FIELDS.iter().map(|&name| (name, &[][..]));
        let config = self.tape.config_site();
        let mut seen = Vec::new();
        while let Some(index) = map.next_key_seed(Name("field", names.clone()))? {
            let field = FIELDS[index];
            if seen.contains(&field) {
                return Err(de::Error::duplicate_field(field));
            }
            seen.push(field);
            match field {
                "events" => map.next_value_seed(Events(&mut self.tape))?,
                "config" => map.next_value_seed(Value(&mut self.tape, config))?,
                "seed" => self.tape.set_seed(map.next_value()?),
                "format" => check_format(map.next_value()?).map_err(de::Error::custom)?,
                "invariant" => self.invariant = Some(map.next_value()?),
                "reason" => self.reason = Some(map.next_value()?),
                "link" => self.link = Some(map.next_value()?),
                "says" => {
                    self.says = map.next_value()?;
                    if self.says.iter().any(|phrase| phrase.trim().is_empty()) {
                        return Err(de::Error::custom("a blank phrase is in every message"));
                    }
                }
                _ => {
                    let kinds = kinds_named(self.tape.vocabulary, &map.next_value::<Vec<_>>()?);
                    self.needs = Some(kinds.map_err(de::Error::custom)?);
                }
            }
        }
        if !seen.contains(&"events") {
            return Err(de::Error::missing_field("events"));
        }
        if !seen.contains(&"config") {
            default_config(&mut self.tape).map_err(de::Error::custom)?;
        }
        self.tape = self.tape.compacted();
        Ok(self)
    }
}

fn kinds_named(vocabulary: &Vocabulary, names: &[String]) -> Result<Vec<KindId>, String> {
    let Vocabulary { kinds, .. } = vocabulary;
    let unknown = |name| {
        let expected = one_of(kinds.all.iter().map(|kind| kind.name.as_str()));
        format!("unknown kind of event `{name}`, expected {expected}")
    };
    names.iter().map(|name| kinds.named(name).ok_or_else(|| unknown(name))).collect()
}

/// Each field's default, or else its simplest value.
fn default_config(tape: &mut Tape) -> Result<(), Error> {
    let config = tape.config_site();
    tape.simplify(config);
    let Shape::Struct(fields) = tape.shape(config) else { return Ok(()) };
    let mut defaults = fields.all.iter().filter_map(|(at, field)| Some((*at, field.default?)));
    defaults.try_for_each(|(offset, write)| write(tape, config.at + offset))
}

struct Events<'a>(&'a mut Tape);

impl<'de> DeserializeSeed<'de> for Events<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Events<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of events in square brackets")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<(), A::Error> {
        let Self(tape) = self;
        let mut event = 0;
        while tape.insert(event).is_some() {
            let site = tape.event_site(event);
            if seq.next_element_seed(Value(tape, site))?.is_none() {
                tape.truncate(event);
                return Ok(());
            }
            event += 1;
        }
        seq.next_element_seed(Refuse(too_large)).map(drop)
    }
}
