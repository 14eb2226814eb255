//! What a user writes.

use crate::{Context, Error, Event, Invariant, Seed};

/// Drives the code under test with events, and checks invariants.
///
/// A model must be deterministic: take time and randomness from the [`Context`]. It need not be
/// `Clone`, `Send` or `UnwindSafe`.
pub trait Model: Sized + 'static {
    /// What can happen next.
    type Event: Event;
    /// What must always hold.
    type Invariant: Invariant;
    /// Settings that the search chooses for each run, favouring small numbers; or `()`.
    type Config: Event;

    /// Starts a run.
    fn new(config: &Self::Config, cx: &mut Context<Self::Invariant>) -> Self;

    /// Applies one event.
    fn apply(&mut self, event: &Self::Event, cx: &mut Context<Self::Invariant>);

    /// Ends a run in which nothing broke: the place to drain queues and check liveness.
    fn finish(&mut self, cx: &mut Context<Self::Invariant>) {
        let _ = cx;
    }

    /// An independent copy, from which the search tries many endings without replaying the start.
    ///
    /// Return `Some(self.clone())` if the clone shares nothing that changes, such as an `Rc<RefCell>`.
    fn snapshot(&self) -> Option<Self> {
        None
    }

    /// Seeds made by code, beside those in `seeds/<target>/`.
    ///
    /// # Errors
    /// Those of [`Program::new`](crate::Program::new).
    fn seeds() -> Result<Vec<Seed<Self>>, Error> {
        Ok(Vec::new())
    }
}
