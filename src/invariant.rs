//! The named rules that a model checks.

/// A set of rules, each with a name and a description. Derive it on an enum.
///
/// See [the derive](derive@crate::Invariant) for how to include a kit's rules.
#[diagnostic::on_unimplemented(note = "put `#[derive(Invariant)]` on an enum of rules")]
pub trait Invariant: Sized + 'static {
    /// How many rules there are.
    const COUNT: usize;

    #[doc(hidden)]
    fn index(&self) -> usize;

    /// The name and description of the rule at `index`.
    #[doc(hidden)]
    fn describe(index: usize) -> (&'static str, &'static str);

    /// The variant's name, as in [`Violation::invariant`](crate::Violation::invariant).
    fn name(&self) -> &'static str {
        Self::describe(self.index()).0
    }

    /// The variant's doc comment.
    fn description(&self) -> &'static str {
        Self::describe(self.index()).1
    }
}

/// For a model that looks only for panics, crashes and hangs.
#[derive(Clone, Copy, Debug, crate::Invariant)]
pub enum NoInvariant {}

/// The invariant that a panic breaks.
pub const PANIC: &str = "Panic";

/// The invariant that an endless loop breaks.
pub const HANG: &str = "Hang";

/// The invariants whose breach ends the process, so that they cannot be replayed inside it.
pub const FATAL: [&str; 5] = ["Crash", HANG, "OutOfMemory", "MemoryError", "DataRace"];

/// The invariant that `--truncation` checks.
pub const LOSSY_CAST: &str = "LossyCast";
pub(crate) const FORBIDDEN_CALL: &str = "ForbiddenCall";
pub(crate) const FORBIDDEN_LOG: &str = "ForbiddenLog";
pub(crate) const HEAP_LEAK: &str = "HeapLeak";
pub(crate) const THREAD_LEAK: &str = "ThreadLeak";

/// The invariants that only the detectors of `cargo eventfuzz` check.
pub const DETECTED: [&str; 5] = [LOSSY_CAST, FORBIDDEN_CALL, FORBIDDEN_LOG, HEAP_LEAK, THREAD_LEAK];
