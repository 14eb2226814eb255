//! The kinds of event by which a known defect is recognised.

use crate::program::Tape;
use crate::vocabulary::KindId;

#[derive(Clone)]
pub(super) struct Route {
    pub kinds: Vec<KindId>,
    shape: Shape,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// In order, failing on the last.
    ToEvent,
    /// In order, failing in `Model::finish`.
    ToFinish,
    /// In any order and among any others, failing anywhere.
    Needed,
}

impl Route {
    /// The way that `tape` takes to a failure at `step`.
    pub fn to(tape: &Tape, step: usize) -> Self {
        let shape = if step > tape.len() { Shape::ToFinish } else { Shape::ToEvent };
        Self { kinds: tape.kinds().take(step).collect(), shape }
    }

    /// Every way that has these kinds, each at least as often.
    pub fn through(kinds: Vec<KindId>) -> Self {
        Self { kinds, shape: Shape::Needed }
    }

    /// Whether `tape` takes this route to a failure at `step`.
    pub fn is_followed(&self, tape: &Tape, step: usize) -> bool {
        let events = step.min(tape.len());
        let mut taken = tape.kinds().take(events);
        let ends_alike = match self.shape {
            Shape::Needed => return self.part(taken).1.is_empty(),
            Shape::ToFinish => step > events,
            Shape::ToEvent => {
                let last = events.checked_sub(1).map(|event| tape.kind(event));
                step == events && self.kinds.last().copied() == last
            }
        };
        ends_alike && self.kinds.iter().all(|&kind| taken.any(|other| other == kind))
    }

    /// Whether a shrunk program that follows this route may have `kind` too.
    pub fn admits(&self, kind: KindId) -> bool {
        self.shape == Shape::Needed || self.kinds.contains(&kind)
    }

    /// This route's kinds, parted into those that `kinds` has too and those that it lacks.
    pub fn part(&self, kinds: impl Iterator<Item = KindId>) -> (Vec<KindId>, Vec<KindId>) {
        let mut left = self.kinds.clone();
        let take = |kind| left.iter().position(|&other| other == kind).map(|i| left.swap_remove(i));
        (kinds.filter_map(take).collect(), left)
    }
}
