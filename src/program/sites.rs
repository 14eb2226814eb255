//! The values in a program that can be edited one at a time.

use std::ops::Range;

use super::tape::{Handle, Place, Tape};
use crate::vocabulary::shape::{Fields, List, Shape, ShapeId};

/// A number, blob, list or enum.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub shape: ShapeId,
    pub at: Place,
    /// How many lists it lies inside.
    pub depth: usize,
}

impl Site {
    /// The field at `offset` from here.
    pub fn field(self, shape: ShapeId, offset: usize) -> Self {
        Self { shape, at: self.at + offset, ..self }
    }

    /// An item of the list at this site.
    pub fn item(self, tape: &Tape, list: &List, index: usize) -> Self {
        let at = Place::pooled(tape.handle(self.at).start + index * list.stride);
        Self { shape: list.item, at, depth: self.depth + 1 }
    }
}

impl Tape {
    pub(crate) fn shape(&self, site: Site) -> &'static Shape {
        &self.vocabulary.shapes[site.shape]
    }

    pub(crate) fn config_site(&self) -> Site {
        Site { shape: self.vocabulary.config, at: Place::CONFIG, depth: 0 }
    }

    pub(crate) fn event_site(&self, event: usize) -> Site {
        Site { shape: self.vocabulary.event, at: self.place(event), depth: 0 }
    }

    /// The sites of the configuration and of every event.
    pub(crate) fn all_sites(&self) -> Vec<Site> {
        let mut sites = Vec::new();
        self.sites(self.config_site(), &mut sites);
        (0..self.len()).for_each(|event| self.sites(self.event_site(event), &mut sites));
        sites
    }

    /// Lists the sites at and below `site`, outer ones first.
    pub(crate) fn sites(&self, site: Site, found: &mut Vec<Site>) {
        if let Shape::Struct(fields) = self.shape(site) {
            return self.field_sites(fields, site, 0, found);
        }
        found.push(site);
        match self.shape(site) {
            Shape::Enum(choice) => {
                self.field_sites(&choice.variants[self.tag(site.at)].fields, site, 1, found);
            }
            Shape::List(list) => {
                for index in 0..self.handle(site.at).len {
                    self.sites(site.item(self, list, index), found);
                }
            }
            _ => {}
        }
    }

    fn field_sites(&self, fields: &Fields, site: Site, start: usize, found: &mut Vec<Site>) {
        for (offset, field) in &fields.all {
            self.sites(site.field(field.shape, start + offset), found);
        }
    }

    /// Writes the simplest value: zero, empty, or the first variant.
    pub(crate) fn simplify(&mut self, site: Site) {
        match self.shape(site) {
            Shape::Number(number) => self.set_number(site.at, number.width, number.simplest),
            Shape::Blob(_) | Shape::List(_) => self.set_bytes(site.at, &[]),
            Shape::Struct(fields) => self.simplify_fields(fields, site, 0),
            Shape::Enum(choice) => self.set_variant(site, 0, &choice.variants[0].fields),
        }
    }

    /// Chooses a variant, with the simplest fields.
    pub(crate) fn set_variant(&mut self, site: Site, tag: usize, fields: &Fields) {
        self.set_tag(site.at, tag);
        self.simplify_fields(fields, site, 1);
    }

    fn simplify_fields(&mut self, fields: &Fields, site: Site, start: usize) {
        for (offset, field) in &fields.all {
            self.simplify(site.field(field.shape, start + offset));
        }
    }

    /// Removes items of `stride` bytes from the list or blob at `at`.
    pub(crate) fn remove_items(&mut self, at: Place, stride: usize, items: Range<usize>) {
        let Handle { start, len } = self.handle(at);
        let offset = |item| start + item * stride;
        self.pool.copy_within(offset(items.end)..offset(len), offset(items.start));
        self.set_handle(at, Handle { start, len: len - items.len() });
    }
}
