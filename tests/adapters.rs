//! proptest, proptest-state-machine, bolero and `Arbitrary` each drive one model to one violation.

mod common;

use std::sync::Mutex;

use arbitrary::{Arbitrary, Unstructured};
use common::*;
use eventfuzz::proptest::Machine;
use eventfuzz::{Program, Violation, run_strict};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestError, TestRunner};
use proptest_state_machine::{ReferenceStateMachine, StateMachineTest};

/// Both of `Queue`'s bugs shrink to this.
/// The queue's two bugs, at their smallest.
fn expected() -> [Violation; 2] {
    [PAUSED, LONG].map(|events| run_strict::<Queue>(&program(events)).violations.remove(0))
}

fn violation_after_shrinking(program: &Program<Ev>) -> Violation {
    run_strict::<Queue>(&eventfuzz::shrink::<Queue>(program).unwrap()).violations.remove(0)
}

fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

#[test]
fn proptest_shrinks_with_the_strategy() {
    let outcome = TestRunner::new(config()).run(&any::<Program<Ev>>(), |program| {
        prop_assert!(run_strict::<Queue>(&program).violations.is_empty());
        Ok(())
    });
    let Err(TestError::Fail(_, small)) = outcome else { panic!("{outcome:?}") };
    assert!(small == program(PAUSED) || small == program(LONG), "{small}");
    assert_eq!(run_strict::<Queue>(&small).violations, expected()[..1]);
}

#[test]
fn a_proptest_failure_is_kept_and_replayed_first() {
    in_project(|_| {
        assert_contains(
            &panic_of(|| eventfuzz::proptest::check::<Queue>("queue", config())),
            "Saved as",
        );
        let kept = eventfuzz::seeds::<Queue>("queue").unwrap();
        assert_eq!(run_strict::<Queue>(&kept[0].program).violations, expected()[..1]);
        let no_cases = ProptestConfig { cases: 0, ..config() };
        assert_contains(
            &panic_of(|| eventfuzz::proptest::check::<Queue>("queue", no_cases)),
            &kept[0].name,
        );
    });
}

#[test]
fn proptest_state_machine_drives_the_model() {
    let strategy = Machine::<Queue>::sequential_strategy(1..20);
    let outcome = TestRunner::new(config()).run(&strategy, |(start, transitions, seen)| {
        Machine::<Queue>::test_sequential(config(), start, transitions, seen);
        Ok(())
    });
    let Err(TestError::Fail(reason, (_, transitions, _))) = outcome else { panic!("{outcome:?}") };
    let small: Program<Ev> = format!("(events: {transitions:?})").parse().unwrap();
    assert_eq!(reason.message(), run_strict::<Queue>(&small).violations[0].to_string());
    assert!(expected().contains(&violation_after_shrinking(&small)));
}

#[test]
fn bolero_generates_programs() {
    static FAILING: Mutex<Option<Program<Ev>>> = Mutex::new(None);
    bolero::check!().with_iterations(1000).with_type::<Program<Ev>>().for_each(|program| {
        if !run_strict::<Queue>(program).violations.is_empty() {
            *FAILING.lock().unwrap() = Some(program.clone());
        }
    });
    assert!(
        expected().contains(&violation_after_shrinking(FAILING.lock().unwrap().as_ref().unwrap()))
    );
}

#[test]
fn arbitrary_reads_the_byte_form() {
    let from = |bytes: &[u8]| {
        <Program<Ev> as Arbitrary>::arbitrary_take_rest(Unstructured::new(bytes)).unwrap()
    };
    assert_eq!(from(&program::<Ev, ()>(LONG).encode()), program(LONG));
    let mut rng = fastrand::Rng::with_seed(1);
    let mut drawn = (0..1000).map(|_| from(&[(); 200].map(|()| rng.u8(..))));
    let failing = drawn.find(|program| !run_strict::<Queue>(program).violations.is_empty());
    assert!(expected().contains(&violation_after_shrinking(&failing.unwrap())));
}
