//! A model's view of the run that it is in.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::{LazyLock, Mutex, OnceLock};
use std::time::{Duration, Instant};

use crate::run::{Reading, Recorder};
use crate::{Invariant, Pick};

/// Other fuzzers, in `bench/race`, must not pay for the hints, counts and notes that they cannot use.
const LISTENS: bool = !cfg!(race_peer);

/// Takes a model's checks and hints, and gives it time and randomness.
pub struct Context<'run, I> {
    recorder: &'run mut Recorder,
    invariants: PhantomData<fn(I)>,
}

impl<'run, I: Invariant> Context<'run, I> {
    #[inline]
    pub(crate) fn new(recorder: &'run mut Recorder) -> Self {
        Self { recorder, invariants: PhantomData }
    }

    /// Records a violation of `rule` unless `holds`, and returns `holds`.
    ///
    /// `detail` is called only on a violation. The run ends once the current event has been applied.
    #[inline]
    #[track_caller]
    pub fn check(
        &mut self,
        rule: impl Into<I>,
        holds: bool,
        detail: impl FnOnce() -> String,
    ) -> bool {
        self.check_at(rule.into().index(), Location::caller(), holds, detail)
    }

    /// As [`check`](Self::check), for the rule with this index and a check made at `site`.
    #[inline]
    pub(crate) fn check_at(
        &mut self,
        index: usize,
        site: &'static Location<'static>,
        holds: bool,
        detail: impl FnOnce() -> String,
    ) -> bool {
        // A waived check cannot fail, so it is not counted as one.
        if self.recorder.progress.waived.contains(&index) {
            return holds;
        }
        if LISTENS && let Some(count) = self.recorder.tally.checks.get_mut(index) {
            *count += 1;
        }
        if !holds {
            self.recorder.violate(I::describe(index).0, detail(), site);
        }
        holds
    }

    /// Whether this run has broken a rule, so that a further violation may be a mere consequence.
    pub(crate) fn has_broken(&self) -> bool {
        !self.recorder.violations.is_empty()
    }

    /// Turns `rule` off for the rest of this run, for a subject that breaks it on purpose.
    pub fn waive(&mut self, rule: impl Into<I>) {
        self.recorder.progress.waived.insert(rule.into().index());
        self.recorder.waivers.is_waiving = true;
    }

    /// Whether `rule` has not been [waived](Self::waive), so that work done only for it is needed.
    pub fn enforces(&self, rule: impl Into<I>) -> bool {
        !self.recorder.progress.waived.contains(&rule.into().index())
    }

    /// Names the state that the subject is in. The search seeks new states and transitions.
    ///
    /// Keep it coarse: phases and flags, not counters or buffers. Each call site is tracked apart,
    /// and `cargo eventfuzz report` draws its states under their `Debug` names.
    #[inline]
    #[track_caller]
    pub fn state(&mut self, state: impl Hash + Debug) {
        if LISTENS && self.recorder.observing {
            let hash = rustc_hash::FxBuildHasher.hash_one(&state);
            self.recorder.state(Location::caller(), hash, &state);
        }
    }

    /// Names a quantity for the search to push up, such as the bytes buffered.
    #[inline]
    #[track_caller]
    pub fn maximize(&mut self, quantity: usize) {
        if LISTENS && self.recorder.observing {
            self.recorder.signal(Location::caller(), Reading::Quantity(quantity));
        }
    }

    /// Says that the current event did not apply and changed nothing.
    #[inline]
    pub fn skip(&mut self) {
        self.recorder.skipped = true;
    }

    /// Says that no later event can matter. The run goes on to [`Model::finish`](crate::Model::finish).
    #[inline]
    pub fn stop(&mut self) {
        self.recorder.progress.stopped = true;
    }

    /// Resolves `pick` to one of `values` and shows it in the trace. With none, it skips the event.
    pub fn pick<T: Debug>(
        &mut self,
        pick: Pick,
        values: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    ) -> Option<T> {
        let mut values = values.into_iter();
        let Some(index) = isize::from(pick.0).checked_rem_euclid(values.len().cast_signed()) else {
            self.skip();
            return None;
        };
        let value = values.nth(index.cast_unsigned())?;
        self.note(|| format!("picked {value:?}"));
        Some(value)
    }

    /// Whether the run keeps a trace.
    #[inline]
    pub(crate) fn is_traced(&self) -> bool {
        self.recorder.trace.is_some()
    }

    /// Adds a line to the trace. `text` is called only when there is one.
    #[inline]
    pub fn note(&mut self, text: impl FnOnce() -> String) {
        if LISTENS && let Some(trace) = &mut self.recorder.trace {
            trace.note(&text());
        }
    }

    /// Counts something of interest that is no violation. Campaigns report the totals.
    pub fn count(&mut self, what: &'static str) {
        if LISTENS && self.recorder.observing {
            *self.recorder.tally.counts.entry(what).or_default() += 1;
        }
    }

    /// Breaks `TaskLeak` if tasks are left on `runtime` once they have had the chance to end.
    ///
    /// Call it in [`Model::finish`](crate::Model::finish), after dropping or closing the subject,
    /// on a runtime that the model owns: dropping that would cancel them unseen.
    #[cfg(feature = "tokio")]
    #[track_caller]
    pub fn check_tasks(&mut self, runtime: &tokio::runtime::Runtime) {
        let (metrics, flavor) = (runtime.metrics(), runtime.handle().runtime_flavor());
        for _ in 0..1000 {
            if metrics.num_alive_tasks() == 0 {
                return;
            } else if flavor == tokio::runtime::RuntimeFlavor::CurrentThread {
                runtime.block_on(tokio::task::yield_now());
            } else {
                std::thread::sleep(Duration::from_micros(200));
            }
        }
        let detail = format!("tasks left running: {}", metrics.num_alive_tasks());
        self.recorder.violate(crate::invariant::built_in::TASK_LEAK, detail, Location::caller());
    }

    /// The next number from the program's seed.
    pub fn random(&mut self) -> u64 {
        // SplitMix64, written out because saved programs depend on the exact sequence.
        let state = &mut self.recorder.progress.random;
        *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (*state ^ (*state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    /// The virtual time, which moves only by [`advance`](Self::advance).
    pub fn now(&self) -> Instant {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        *START + self.elapsed()
    }

    /// The virtual time since the run began.
    #[inline]
    pub fn elapsed(&self) -> Duration {
        self.recorder.progress.elapsed
    }

    /// Moves the virtual time on.
    #[inline]
    pub fn advance(&mut self, by: Duration) {
        self.recorder.progress.elapsed += by;
    }

    /// Calls `build` once per process, for keys, certificates or tables, and returns its value.
    pub fn setup<T: Send + Sync + 'static, F: Fn() -> T + 'static>(
        &mut self,
        build: F,
    ) -> &'static T {
        static CELLS: Mutex<BTreeMap<TypeId, &(dyn Any + Send + Sync)>> =
            Mutex::new(BTreeMap::new());
        const { assert!(size_of::<F>() == 0, "`setup` runs once, so it cannot capture variables") };
        let cell: &dyn Any = *(CELLS.lock().unwrap_or_else(|poisoned| poisoned.into_inner()))
            .entry(TypeId::of::<F>())
            .or_insert_with(|| Box::leak(Box::new(OnceLock::<T>::new())));
        cell.downcast_ref::<OnceLock<T>>()
            .expect("a closure has one result type")
            .get_or_init(build)
    }
}
