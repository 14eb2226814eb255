//! The requests on one failing program: replaying it, shrinking it and stepping over it.

use std::time::{Duration, Instant};

use super::{Worker, encode, outcome};
use crate::defects::Verdict;
use crate::program::Tape;
use crate::run::{Rigour, Trace};
use crate::search::Search;
use crate::shrink::Shrinker;
use crate::worker::protocol::{Outcome, Reply};

/// Shrinks a death, with the caller running each candidate.
pub(super) struct FatalShrink {
    shrinker: Shrinker,
    /// The kind of death, unless the program is a known defect to begin with.
    unknown: Option<String>,
}

impl Worker {
    pub(super) fn shrink(&mut self, tape: Tape, time: Duration) -> Tape {
        let (started, Search { runner, auditor, .. }) = (Instant::now(), &mut self.search);
        runner.run(&tape);
        runner.check_for_leaks(&tape, Rigour::Quick);
        let first = runner.violations().first().cloned();
        let hit = match auditor.defects.judge(runner, &tape) {
            Verdict::Broke(violations) => violations.into_iter().next(),
            _ => first,
        };
        let Some(hit) = hit else { return tape };
        let mut shrinker = Shrinker::up_to(&tape, hit.step);
        while started.elapsed() < time
            && auditor.defects.shrink_once(runner, &mut shrinker, (&tape, &hit))
        {}
        shrinker.best
    }

    pub(super) fn shrink_fatal(&mut self, tape: &Tape, invariant: String) -> Reply {
        let is_known = self.search.auditor.defects.explain_death(tape, &invariant).is_some();
        let unknown = (!is_known).then_some(invariant);
        self.fatal = Some(FatalShrink { shrinker: Shrinker::new(tape), unknown });
        self.next_candidate(false)
    }

    /// `fatal` is the kind of death, if the program kills its process.
    pub(super) fn step_over(&mut self, tape: &Tape, fatal: Option<String>) {
        let Search { runner, auditor, .. } = &mut self.search;
        if let Some(invariant) = fatal {
            return auditor.defects.add_detour(String::new(), invariant, tape);
        }
        runner.run(tape);
        runner.check_for_leaks(tape, Rigour::Quick);
        auditor.defects.step_over(tape, runner.violations());
    }

    pub(super) fn replay(&mut self, tape: &Tape, leaks: Option<Rigour>) -> Outcome {
        let Search { runner, auditor, .. } = &mut self.search;
        let mut traced = Outcome { trace: runner.trace(tape), ..outcome(tape) };
        if let (Some(rigour), []) = (leaks, runner.violations()) {
            runner.check_for_leaks(tape, rigour);
            let mut afterwards = Trace::default();
            runner.violations().iter().for_each(|leak| afterwards.violation(leak));
            traced.trace += &afterwards.into_text();
        }
        match auditor.defects.judge(runner, tape) {
            Verdict::Passed => traced,
            Verdict::Known(name) => Outcome { known: Some(name), ..traced },
            Verdict::Broke(mut all) => {
                let beside = auditor.defects.beside(&all[0]);
                Outcome { violation: Some(all.swap_remove(0).into()), beside, ..traced }
            }
        }
    }

    pub(super) fn next_candidate(&mut self, last_died: bool) -> Reply {
        let Some(FatalShrink { shrinker, unknown }) = &mut self.fatal else {
            return Reply::Failed("nothing is being shrunk".to_owned());
        };
        if last_died {
            shrinker.accept(shrinker.candidate.len());
        }
        let defects = &self.search.auditor.defects;
        while let Some(candidate) = shrinker.propose() {
            if unknown
                .as_ref()
                .is_none_or(|death| defects.explain_death(candidate, death).is_none())
            {
                return Reply::Candidate(encode(candidate));
            }
        }
        Reply::Smallest(encode(&shrinker.best))
    }
}
