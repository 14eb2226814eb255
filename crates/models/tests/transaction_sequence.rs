//! The SIP transaction layer against its seeds, its known defects and a short search.

use models::transaction_sequence::Harness;

const TARGET: &str = "transaction_sequence";

#[test]
fn transaction_sequence() {
    eventfuzz::check::<Harness>(TARGET);
}

/// A seed that met a known defect, or had a step skipped, would pass without testing all it says.
#[test]
fn every_seed_runs_in_full() {
    for seed in eventfuzz::seeds::<Harness>(TARGET).unwrap() {
        let run = eventfuzz::trace::<Harness>(&seed.program);
        let trace = run.trace.unwrap();
        let skips = trace.lines().any(|line| line.trim() == "skipped");
        assert!(run.violations.is_empty() && !skips, "{}:\n{trace}", seed.name);
    }
}
