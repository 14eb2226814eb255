//! Live bytes and leaks.

mod counting;
mod growth;

pub use counting::Counting;
pub(super) use counting::{live, require};
pub(super) use growth::{Growth, Trend};

use crate::{Context, Event, Invariant};

/// Something sent to the subject, once or without end.
#[derive(Clone, Debug, Event)]
pub enum HeapEvent<E> {
    /// Sends it.
    #[event(weight = 16)]
    Once(E),
    /// Sends it over and over, until memory is level or plainly is not.
    Flood(E),
}

/// What [`Heap`] checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Invariant)]
pub enum HeapRule {
    /// Live memory does not keep doubling as the input doubles.
    BoundedMemory,
    /// Doing the same work again leaves nothing more allocated.
    NoLeak,
}

/// Keeps count of what a subject holds on this thread. It needs the [`Counting`] allocator.
#[derive(Clone, Debug)]
pub struct Heap {
    /// The bytes of input after which growth counts as unbounded. It must be over twice the
    /// subject's largest limit.
    pub horizon: usize,
    held: isize,
}

impl Default for Heap {
    #[track_caller]
    fn default() -> Self {
        require();
        Self { horizon: Self::HORIZON, held: 0 }
    }
}

impl Heap {
    /// The default [`horizon`](Self::horizon): 1 MiB.
    pub const HORIZON: usize = 1 << 20;

    /// Charges the subject with what `call` allocates, and credits it with what `call` frees.
    ///
    /// Make the subject inside this, and drop its output before `call` returns.
    pub fn track<T>(&mut self, call: impl FnOnce() -> T) -> T {
        let before = live();
        let value = call();
        self.held += live() - before;
        value
    }

    /// The subject's live bytes.
    pub fn held(&self) -> usize {
        self.held.max(0).cast_unsigned()
    }

    /// Applies `event` through `send`, which is [tracked](Self::track).
    ///
    /// `send` returns how many bytes it sent, or `None` if the subject takes no more.
    pub fn apply<E, I: Invariant + From<HeapRule>>(
        &mut self,
        event: &HeapEvent<E>,
        cx: &mut Context<I>,
        mut send: impl FnMut(&E) -> Option<usize>,
    ) {
        let (HeapEvent::Once(message) | HeapEvent::Flood(message)) = event;
        let mut sent = self.track(|| send(message));
        if sent.is_none() {
            return cx.skip();
        }
        if let HeapEvent::Flood(_) = event {
            let mut growth = Growth::new(self.horizon);
            let mut trend = Trend::Unknown;
            while let Some(bytes) = sent {
                trend = growth.record(1, bytes, self.held);
                if matches!(trend, Trend::Bounded | Trend::Unbounded) {
                    break;
                }
                sent = self.track(|| send(message));
            }
            cx.check(HeapRule::BoundedMemory, trend != Trend::Unbounded, || growth.to_string());
        }
        cx.maximize(self.held());
    }

    /// Drops `subject`, and checks that all it was charged with is freed.
    ///
    /// What is left may be a table or a pool that is built once. So it is a leak only if `again`,
    /// which does the run's work on a new subject, leaves more every time.
    pub fn finish<I: Invariant + From<HeapRule>>(
        &mut self,
        subject: impl Sized,
        cx: &mut Context<I>,
        again: impl FnMut(),
    ) {
        self.track(|| drop(subject));
        let leaked = confirmed_leak(self.held, again);
        cx.check(HeapRule::NoLeak, leaked == 0, || format!("leaks {leaked} bytes on each run"));
    }
}

/// The least that `again` leaves allocated in several tries, if a first run `left` anything.
pub(super) fn confirmed_leak(left: isize, mut again: impl FnMut()) -> isize {
    const TRIES: usize = 8;
    let mut least = if left > 0 { isize::MAX } else { 0 };
    for _ in 0..TRIES {
        if least <= 0 {
            break;
        }
        let before = live();
        again();
        least = least.min(live() - before);
    }
    least.max(0)
}
