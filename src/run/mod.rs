//! Runs one program against one model.

mod journal;
mod panics;
mod recorder;
mod runner;
mod subject;
mod trace;

use std::fmt;

pub use journal::{Entry, Journal};
pub(crate) use panics::{MISUSE, catch_misuse};
pub(crate) use recorder::{Reading, Recorder, Signal};
pub use runner::LOSSY_CAST_MARK;
pub(crate) use runner::{Rigour, Runner};
use subject::Typed;
#[cfg(feature = "worker")]
pub(crate) use trace::Trace;

use crate::defects::{Defects, Verdict};
use crate::project::Project;
use crate::text::escape;
use crate::{Model, ProgramFor};

/// What running a program showed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use = "a run reports violations, and does not panic on them"]
#[non_exhaustive]
pub struct Run {
    /// What broke. A run ends at the first step that breaks anything, so all share one step.
    pub violations: Vec<Violation>,
    /// The known defect that ended the run.
    pub known: Option<String>,
    /// Each step and the model's notes, from [`trace`].
    pub trace: Option<String>,
}

/// One invariant broken, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// The invariant's name, or `Panic`.
    pub invariant: &'static str,
    /// Counts events from 1. 0 is [`Model::new`], and one past the last is [`Model::finish`].
    pub step: usize,
    /// The model's own words, or the panic's message.
    pub detail: String,
    /// Where the check or panic is: `file:line:column`.
    pub site: String,
}

impl Violation {
    /// Whether the same check failed, or the same line panicked.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        (self.invariant, &self.site) == (other.invariant, &other.site)
    }

    pub(crate) fn says_any(&self, phrases: &[String]) -> bool {
        phrases.iter().any(|phrase| self.detail.contains(phrase))
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { invariant, step, detail, site } = self;
        write!(f, "{invariant} broke at step {step} ({}): {}", escape(site), escape(detail))
    }
}

/// Runs `program`, stepping over the defects in `known_defects/<target>/`.
///
/// # Panics
/// If a known defect's file cannot be read.
pub fn run<M: Model>(target: &str, program: &ProgramFor<M>) -> Run {
    run_over::<M>(target, program, None)
}

/// Runs `program`, stepping over no known defect.
pub fn run_strict<M: Model>(program: &ProgramFor<M>) -> Run {
    let mut runner = Runner::<Typed<M>>::new();
    runner.run(&program.tape);
    Run { violations: runner.recorder.violations, ..Run::default() }
}

/// Runs `program`, stepping over the known defects with these file names, less `.ron`.
///
/// # Panics
/// If one of them is not in `known_defects/<target>/`, or a file there cannot be read.
pub fn run_with<M: Model>(target: &str, program: &ProgramFor<M>, defects: &[&str]) -> Run {
    run_over::<M>(target, program, Some(defects))
}

/// Like [`run_strict`], and also fills in [`Run::trace`].
pub fn trace<M: Model>(program: &ProgramFor<M>) -> Run {
    let mut runner = Runner::<Typed<M>>::new();
    let trace = Some(runner.trace(&program.tape));
    Run { violations: runner.recorder.violations, trace, known: None }
}

fn run_over<M: Model>(target: &str, program: &ProgramFor<M>, names: Option<&[&str]>) -> Run {
    let all = Defects::cached::<M>(target).unwrap_or_else(|error| panic!("{error}"));
    if let Some(name) = names.into_iter().flatten().find(|name| !all.names().any(|n| n == **name)) {
        panic!("{} holds no `{name}.ron`", Project::current().known_defects(target).display());
    }
    let chosen = |name: &str| names.is_none_or(|names| names.contains(&name));
    if all.detours().all(|detour| !chosen(&detour.name)) {
        let run = run_strict::<M>(program);
        if run.violations.is_empty() {
            return run;
        }
    }
    let (defects, mut runner) = (all.only(chosen), Runner::boxed::<M>());
    runner.detours = defects.detours().cloned().collect();
    runner.run(&program.tape);
    match defects.judge(&mut runner, &program.tape) {
        Verdict::Passed => Run::default(),
        Verdict::Known(name) => Run { known: Some(name), ..Run::default() },
        Verdict::Broke(violations) => Run { violations, ..Run::default() },
    }
}

/// Lends a bare context, for the benchmark that compares a run with a loop written by hand.
pub fn with_context<I: crate::Invariant>(
    call: impl FnOnce(&mut crate::Context<I>),
) -> Vec<Violation> {
    let mut recorder = Recorder::default();
    call(&mut crate::Context::new(&mut recorder));
    recorder.violations
}
