//! Tries bytes from elsewhere, such as a grammar, in the field that they are meant for.

use super::{Hit, Search};
use crate::program::Site;
use crate::vocabulary::shape::{Shape, ShapeId};

impl Search {
    /// Runs one program that has `bytes` in `field`, whole or cut in two.
    pub fn try_payload(&mut self, field: ShapeId, bytes: &[u8]) -> Result<(), Hit> {
        let in_entry = if self.generator.rng.bool() { self.place_in_entry(field) } else { None };
        let Some((event, site)) = in_entry.or_else(|| self.place_afresh(field)) else {
            return Ok(());
        };
        let Shape::Blob(blob) = self.tape.shape(site) else { return Ok(()) };
        self.tape.set_blob(site.at, blob, bytes);
        if let Some(event) = event.filter(|_| self.generator.one_in(3)) {
            self.generator.split(&mut self.tape, event);
        }
        self.runner.run(&self.tape);
        self.conclude(None)
    }

    fn place_in_entry(&mut self, field: ShapeId) -> Option<(Option<usize>, Site)> {
        self.tape.clone_from(self.corpus.donor(&mut self.generator.rng)?);
        let (len, first) = (self.tape.len(), self.generator.spread(3) - 1);
        let mut events = (0..len).map(|event| Some((first + event) % len)).chain([None]);
        events.find_map(|event| self.place_in(event, field))
    }

    fn place_afresh(&mut self, field: ShapeId) -> Option<(Option<usize>, Site)> {
        const DRAWS: usize = 64;
        self.generator.restart(&mut self.tape);
        self.place_in(None, field).or_else(|| {
            (0..DRAWS).find_map(|_| {
                self.tape.truncate(0);
                self.generator.shuffle();
                self.generator.event(&mut self.tape, 0).then(|| self.place_in(Some(0), field))?
            })
        })
    }

    /// With no event, in the configuration.
    fn place_in(&mut self, event: Option<usize>, field: ShapeId) -> Option<(Option<usize>, Site)> {
        let Self { tape, generator, .. } = self;
        generator.sites.clear();
        let root = event.map_or(tape.config_site(), |event| tape.event_site(event));
        tape.sites(root, &mut generator.sites);
        generator.sites.retain(|site| site.shape == field);
        Some((event, *generator.rng.choice(&generator.sites)?))
    }
}
