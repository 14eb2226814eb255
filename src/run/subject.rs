//! The only generic part of a run: decoding a record, and calling the model.

use super::Recorder;
use crate::program::Tape;
use crate::vocabulary::Vocabulary;
use crate::{Context, Event, Invariant, Model};

/// A model without its types.
pub(crate) trait Subject {
    fn vocabulary(&self) -> &'static Vocabulary;
    /// Each invariant's name and description.
    fn invariants(&self) -> Vec<(&'static str, &'static str)>;
    fn start(&mut self, tape: &Tape, recorder: &mut Recorder);
    fn apply(&mut self, record: &[u8], pool: &[u8], recorder: &mut Recorder);
    fn finish(&mut self, recorder: &mut Recorder);
    fn discard(&mut self);
    /// Keeps a snapshot, if the model makes them.
    fn save(&mut self) -> bool;
    fn restore(&mut self);
}

pub(crate) struct Typed<M> {
    model: Option<M>,
    saved: Option<M>,
}

impl<M> Default for Typed<M> {
    fn default() -> Self {
        Self { model: None, saved: None }
    }
}

impl<M: Model> Subject for Typed<M> {
    fn vocabulary(&self) -> &'static Vocabulary {
        Vocabulary::of::<M::Event, M::Config>()
    }

    fn invariants(&self) -> Vec<(&'static str, &'static str)> {
        (0..M::Invariant::COUNT).map(M::Invariant::describe).collect()
    }

    #[inline]
    fn start(&mut self, tape: &Tape, recorder: &mut Recorder) {
        let config = M::Config::decode(tape.config(), &tape.pool);
        self.model = Some(M::new(&config, &mut Context::new(recorder)));
    }

    #[inline]
    fn apply(&mut self, record: &[u8], pool: &[u8], recorder: &mut Recorder) {
        if let Some(model) = &mut self.model {
            model.apply(&M::Event::decode(record, pool), &mut Context::new(recorder));
        }
    }

    #[inline]
    fn finish(&mut self, recorder: &mut Recorder) {
        if let Some(model) = &mut self.model {
            model.finish(&mut Context::new(recorder));
        }
    }

    #[inline]
    fn discard(&mut self) {
        self.model = None;
    }

    fn save(&mut self) -> bool {
        self.saved = self.model.as_ref().and_then(M::snapshot);
        self.saved.is_some()
    }

    fn restore(&mut self) {
        self.model = self.saved.as_ref().and_then(M::snapshot);
    }
}
