//! Programs under proptest, drawn and shrunk by eventfuzz's own generator and shrinker.

use std::fmt;
use std::marker::PhantomData;

use ::proptest::arbitrary::Arbitrary;
use ::proptest::prelude::{Rng, TestCaseError};
use ::proptest::strategy::{NewTree, Strategy, ValueTree};
use ::proptest::test_runner::{Config, TestError, TestRunner};

#[cfg(feature = "proptest-state-machine")]
pub use super::state_machine::Machine;
use crate::defects::Defects;
use crate::program::Tape;
use crate::project::{Finding, Project};
use crate::run::Runner;
use crate::search::Generator;
use crate::shrink::Shrinker;
use crate::{Event, Model, Program, ProgramFor, run, seeds};

/// Replays the target's seeds, then runs as many programs as `config` asks for.
///
/// A failure is shrunk and saved in `seeds/<target>/`, so it is replayed first from then on.
///
/// # Panics
/// If a seed or a drawn program breaks anything that is not a known defect.
#[track_caller]
pub fn check<M: Model>(target: &str, config: Config) {
    for seed in seeds::<M>(target).unwrap_or_else(|error| panic!("{error}")) {
        if let Some(violation) = run::<M>(target, &seed.program).violations.first() {
            panic!("The seed `{}` fails: {violation}\n\n{}", seed.name, seed.program);
        }
    }
    // The search's shrinker follows, which keeps to one violation and has no budget to run out of.
    let config = Config { failure_persistence: None, max_shrink_iters: 0, ..config };
    let first = |program: &ProgramFor<M>| run::<M>(target, program).violations.into_iter().next();
    let outcome = TestRunner::new(config).run(&programs(), |program| {
        first(&program).map_or(Ok(()), |violation| Err(TestCaseError::fail(violation.to_string())))
    });
    let Err(error) = outcome else { return };
    let TestError::Fail(_, program) = &error else { panic!("{error}") };
    let Some(hit) = first(program) else { panic!("The model is not deterministic: {error}") };
    let saved = Defects::cached::<M>(target).and_then(|defects| {
        let finding = Finding::shrunk(&mut Runner::boxed::<M>(), &defects, &program.tape, &hit);
        let path = finding.save(&Project::current().seeds(target))?;
        Ok(format!("{}\nSaved as {}.", finding.report(), path.display()))
    });
    panic!("{}", saved.unwrap_or_else(|cause| format!("{error}\nIt could not be saved: {cause}")));
}

/// The strategy for programs, which `any::<Program<E, C>>()` also gives.
pub fn programs<E: Event, C: Event>() -> Programs<E, C> {
    Programs(PhantomData)
}

/// See [`programs`].
pub struct Programs<E, C = ()>(PhantomData<fn() -> (E, C)>);

impl<E, C> fmt::Debug for Programs<E, C> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Programs")
    }
}

impl<E: Event, C: Event> Arbitrary for Program<E, C> {
    type Parameters = ();
    type Strategy = Programs<E, C>;

    fn arbitrary_with((): ()) -> Self::Strategy {
        programs()
    }
}

impl<E: Event, C: Event> Strategy for Programs<E, C> {
    type Tree = ProgramTree<E, C>;
    type Value = Program<E, C>;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        let mut tape = Tape::new(Program::<E, C>::vocabulary());
        Generator::new(tape.vocabulary, runner.rng().next_u64()).program(&mut tape);
        Ok(ProgramTree { shrinker: Shrinker::new(&tape), is_trying: false, types: PhantomData })
    }
}

/// A program on its way to being shrunk.
pub struct ProgramTree<E, C> {
    shrinker: Shrinker,
    /// Whether proptest is trying the shrinker's candidate.
    is_trying: bool,
    types: PhantomData<fn() -> (E, C)>,
}

impl<E: Event, C: Event> ValueTree for ProgramTree<E, C> {
    type Value = Program<E, C>;

    fn current(&self) -> Self::Value {
        Program::from_tape(if self.is_trying {
            &self.shrinker.candidate
        } else {
            &self.shrinker.best
        })
    }

    /// The current program failed.
    fn simplify(&mut self) -> bool {
        if self.is_trying {
            self.shrinker.accept(self.shrinker.candidate.len());
        }
        self.is_trying = self.shrinker.propose().is_some();
        self.is_trying
    }

    /// The current program passed. After the last candidate, the best program is current again.
    fn complicate(&mut self) -> bool {
        let was_trying = self.is_trying;
        self.is_trying = was_trying && self.shrinker.propose().is_some();
        was_trying
    }
}
