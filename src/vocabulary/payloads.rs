//! The fields that hold bytes or text, which a grammar can fill.

use super::Vocabulary;
use super::shape::{Blob, Content, Fields, Shape, ShapeId};

impl Vocabulary {
    /// Each one's name, such as `Send` or `Request.body`, and its shape.
    pub fn payloads(&self) -> Vec<(String, ShapeId)> {
        let (mut found, mut visited) = (Vec::new(), vec![false; self.shapes.all.len()]);
        let mut unvisited = vec![("config".to_owned(), self.config), ("event".into(), self.event)];
        while let Some((name, id)) = unvisited.pop() {
            if std::mem::replace(&mut visited[id.0], true) {
                continue;
            }
            let inner: Vec<_> = match &self.shapes[id] {
                Shape::Number(_) | Shape::Blob(Blob { content: Content::Entropy(_), .. }) => {
                    continue;
                }
                Shape::Blob(_) => {
                    found.push((name, id));
                    continue;
                }
                Shape::List(list) => vec![(name, list.item)],
                Shape::Struct(fields) => members(fields, &name).collect(),
                Shape::Enum(choice) => {
                    choice.variants.iter().flat_map(|one| members(&one.fields, &name)).collect()
                }
            };
            unvisited.extend(inner.into_iter().rev());
        }
        found
    }
}

/// Tuples, arrays and options have no name of their own, and take that of their `holder`.
fn members<'a>(fields: &'a Fields, holder: &'a str) -> impl Iterator<Item = (String, ShapeId)> {
    let owner = if matches!(fields.name, "" | "Some") { holder } else { fields.name };
    fields.all.iter().enumerate().map(move |(index, (_, field))| match field.name {
        "" if fields.all.len() == 1 => (owner.to_owned(), field.shape),
        "" => (format!("{owner}.{index}"), field.shape),
        name => (format!("{owner}.{name}"), field.shape),
    })
}
