//! The named rules that a model checks.

pub mod built_in;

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
