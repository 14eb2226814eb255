//! Keeps the cost of telling known hits from new ones to a share of a campaign.

use super::{Defects, Verdict};
use crate::program::Tape;
use crate::run::Runner;

/// Judges a campaign's hits: most on resemblance, and a share of them in full.
#[derive(Default)]
pub(crate) struct Auditor {
    pub defects: Defects,
    /// The runner's work at which the next audit is due.
    due: u64,
}

impl Auditor {
    /// One part in this many of a campaign goes to audits.
    const SHARE: u64 = 10;
    /// One audit may take that part of the work so far, or else this much. Without a limit, a long
    /// program on a slow model would hold a campaign for many minutes.
    const LEAST_LIMIT: u64 = 200_000;

    pub fn new(defects: Defects) -> Self {
        Self { defects, due: 0 }
    }

    pub fn judge(&mut self, runner: &mut Runner, tape: &Tape) -> Verdict {
        let before = runner.work;
        let mut known = runner.violations().iter().map(|hit| self.defects.resembled(tape, hit));
        match known.next() {
            None if runner.turned_back.is_none() => return Verdict::Passed,
            Some(Some(name)) if before < self.due && known.all(|other| other.is_some()) => {
                return Verdict::Known(name.to_owned());
            }
            _ => {}
        }
        let limit = before + Self::LEAST_LIMIT.max(before / Self::SHARE);
        let verdict = self.defects.judge_until(runner, tape, limit);
        self.due = self.due.max(before + (runner.work - before) * Self::SHARE);
        verdict
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Context, Model, NoInvariant, Program};

    /// Every event is needed for its panic, so the shrinker tries much in vain.
    struct Tires(usize);

    const EVENTS: usize = 1000;

    impl Model for Tires {
        type Event = bool;
        type Invariant = NoInvariant;
        type Config = ();

        fn new(_: &(), _: &mut Context<NoInvariant>) -> Self {
            Self(0)
        }

        fn apply(&mut self, _: &bool, _: &mut Context<NoInvariant>) {
            self.0 += 1;
            assert!(self.0 < EVENTS);
        }
    }

    #[test]
    fn an_audit_gives_up_on_a_known_hit_that_is_slow_to_shrink() {
        let (mut runner, mut auditor) = (Runner::boxed::<Tires>(), Auditor::default());
        let events = "false,".repeat(EVENTS);
        let defect = format!(r#"(invariant: "Panic", reason: "worn", events: [{events}])"#);
        auditor.defects.add(&mut runner, "worn.ron".as_ref(), defect.as_bytes()).unwrap();
        let tape = Program::<bool>::new(&(), &[true; EVENTS]).unwrap().tape;

        runner.run(&tape);
        assert!(matches!(auditor.judge(&mut runner, &tape), Verdict::Known(_)));
        let audited = runner.work;
        runner.run(&tape);
        assert!(matches!(auditor.defects.judge(&mut runner, &tape), Verdict::Known(_)));
        assert!(audited < 2 * Auditor::LEAST_LIMIT && runner.work > 4 * audited, "{}", runner.work);
    }
}
