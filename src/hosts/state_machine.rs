//! A model under `proptest-state-machine`.

use std::fmt;
use std::marker::PhantomData;

use ::proptest::prelude::{BoxedStrategy, Strategy, any};
use proptest_state_machine::{ReferenceStateMachine, StateMachineTest};

use crate::program::Tape;
use crate::run::Runner;
use crate::search::Generator;
use crate::text::Shown;
use crate::{Model, Program, ProgramFor};

/// Drives `M` as a `StateMachineTest`, one event for each transition. It steps over no known defect.
///
/// Name it with a type alias in `prop_state_machine!`. A violation is a panic with its `Display`.
pub struct Machine<M>(PhantomData<fn() -> M>);

/// One event.
#[derive(Clone)]
pub struct Transition(Tape);

impl fmt::Debug for Transition {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", Shown(&self.0, self.0.event_site(0)))
    }
}

/// The model's run so far.
pub struct Running {
    runner: Box<Runner>,
    tape: Tape,
}

impl Running {
    fn checked(self) -> Self {
        if let Some(violation) = self.runner.violations().first() {
            panic!("{violation}");
        }
        self
    }
}

/// A seed and a configuration, then `events` events.
fn draw<M: Model>(events: usize) -> impl Strategy<Value = ProgramFor<M>> {
    any::<u64>().no_shrink().prop_map(move |seed| {
        let mut tape = Tape::new(ProgramFor::<M>::vocabulary());
        let mut generator = Generator::new(tape.vocabulary, seed);
        generator.restart(&mut tape);
        (0..events).all(|event| generator.event(&mut tape, event));
        Program::from_tape(&tape)
    })
}

/// The model is its own reference, so the state is only what it starts with.
impl<M: Model> ReferenceStateMachine for Machine<M> {
    type State = ProgramFor<M>;
    type Transition = Transition;

    fn init_state() -> BoxedStrategy<Self::State> {
        draw::<M>(0).boxed()
    }

    fn transitions(_: &Self::State) -> BoxedStrategy<Transition> {
        draw::<M>(1).prop_map(|program| Transition(program.tape)).boxed()
    }

    fn apply(state: Self::State, _: &Transition) -> Self::State {
        state
    }
}

impl<M: Model> StateMachineTest for Machine<M> {
    type SystemUnderTest = Running;
    type Reference = Self;

    fn init_test(start: &ProgramFor<M>) -> Running {
        let mut runner = Runner::boxed::<M>();
        runner.begin(&start.tape);
        Running { runner, tape: start.tape.clone() }.checked()
    }

    fn apply(mut run: Running, _: &ProgramFor<M>, Transition(event): Transition) -> Running {
        run.tape.insert_from(run.tape.len(), &event, 0);
        run.runner.play(&run.tape, run.tape.len());
        run.checked()
    }

    fn teardown(mut run: Running, _: ProgramFor<M>) {
        run.runner.end(&run.tape);
        run.checked();
    }
}
