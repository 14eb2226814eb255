//! The relay against its seeds and a short search.

use models::program::Harness;

#[test]
fn program() {
    eventfuzz::check::<Harness>("program");
}

/// A seed with a step that does not apply no longer tests what its name says.
#[test]
fn every_step_of_every_seed_applies() {
    let seeds = eventfuzz::seeds::<Harness>("program").unwrap();
    assert!(seeds.len() >= 20);
    for seed in seeds {
        let trace = eventfuzz::trace::<Harness>(&seed.program).trace.unwrap();
        assert!(!trace.lines().any(|line| line.trim() == "skipped"), "{}:\n{trace}", seed.name);
    }
}
