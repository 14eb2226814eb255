//! From a suspect to a shrunk program that fails in a fresh process.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use bytes::Bytes;
use eventfuzz::internal::built_in::{HANG, OUT_OF_MEMORY};
use eventfuzz::worker::protocol::Request;
use serde::Serialize;

use crate::{Failure, Halt, Target, Verdict, Worker};

/// A suspect that passes this many replays is flaky.
const REPLAYS: usize = 3;
/// Shrinking is cut off, since a candidate can be slow, and one that hangs costs a whole limit.
const SHRINK_TIME: Duration = Duration::from_secs(60);

/// How far a finding can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    /// It fails in a fresh process.
    Confirmed,
    /// It failed once, and passes in a fresh process.
    Flaky,
    /// The user stopped the campaign before it was replayed.
    Unconfirmed,
}

/// What a suspect turned out to be.
#[derive(Debug)]
pub enum Examined {
    /// A finding, shrunk if it is confirmed.
    Found(Failure, Standing),
    /// The known defect of this name.
    Known(String),
}

impl Target {
    /// Shrinks and confirms a suspect. It does not shrink into any already `found`.
    pub fn examine(&self, suspect: Failure, found: &[Failure]) -> anyhow::Result<Examined> {
        match self.confirm(&suspect, found) {
            Ok(Verdict::Failed(failure)) => Ok(Examined::Found(failure, Standing::Confirmed)),
            Ok(Verdict::Known { name, .. }) => Ok(Examined::Known(name)),
            Ok(Verdict::Passed { .. }) => Ok(Examined::Found(suspect, Standing::Flaky)),
            Err(Halt::Interrupted) => Ok(Examined::Found(suspect, Standing::Unconfirmed)),
            Err(halt) => Err(halt.into()),
        }
    }

    /// Shrinks first and in haste, since a hang is slow to confirm and most suspects are real.
    fn confirm(&self, suspect: &Failure, found: &[Failure]) -> Result<Verdict, Halt> {
        let hasty = match suspect.invariant.as_str() {
            HANG => self.limits.step / 5,
            OUT_OF_MEMORY => self.limits.patient(),
            _ => self.limits.step,
        };
        if let Some(smallest) = self.smallest(suspect, found, hasty)? {
            return Ok(Verdict::Failed(smallest));
        }
        let mut replays = 1;
        loop {
            match self.replay(suspect.program.clone())? {
                Verdict::Passed { .. } if replays < REPLAYS => replays += 1,
                Verdict::Failed(failure) => {
                    let smallest = self.smallest(&failure, found, self.limits.patient())?;
                    return Ok(Verdict::Failed(smallest.unwrap_or(failure)));
                }
                verdict => return Ok(verdict),
            }
        }
    }

    /// The shrunk failure, if it still fails alike in a fresh process.
    fn smallest(
        &self,
        failure: &Failure,
        found: &[Failure],
        limit: Duration,
    ) -> Result<Option<Failure>, Halt> {
        let program = match self.shrink_in_process(failure, found)? {
            Some(program) => program,
            None => self.shrink_out_of_process(failure, limit)?,
        };
        let Verdict::Failed(shrunk) = self.replay(program)? else { return Ok(None) };
        // Given longer, what looked like a hang can run out of memory or stack.
        let alike = shrunk.same_site(failure) || (failure.invariant == HANG && shrunk.is_fatal());
        Ok(alike.then_some(shrunk))
    }

    /// Gives nothing if the program, or any candidate on the way, kills the worker.
    fn shrink_in_process(
        &self,
        failure: &Failure,
        found: &[Failure],
    ) -> Result<Option<Bytes>, Halt> {
        if failure.is_fatal() {
            return Ok(None);
        }
        let mut worker = self.start(0)?;
        for other in found.iter().filter(|other| other.same_site(failure)) {
            worker.step_over(other)?;
        }
        match worker.shrink(failure.program.clone(), SHRINK_TIME) {
            Ok(smallest) => Ok(Some(smallest)),
            Err(Halt::Died(_)) => Ok(None),
            Err(halt) => Err(halt),
        }
    }

    /// One worker proposes candidates, and others run them.
    fn shrink_out_of_process(&self, failure: &Failure, limit: Duration) -> Result<Bytes, Halt> {
        let started = Instant::now();
        let (mut shrinker, mut runner) = (self.start(0)?, None);
        let mut best = failure.program.clone();
        let mut request =
            Request::ShrinkFatal { program: best.clone(), invariant: failure.invariant.clone() };
        while started.elapsed() < SHRINK_TIME {
            let candidate = match shrinker.candidate(request)? {
                ControlFlow::Continue(candidate) => candidate,
                ControlFlow::Break(smallest) => return Ok(smallest),
            };
            let fails = self.fails_like(failure, candidate.clone(), limit, &mut runner)?;
            if fails {
                best = candidate;
            }
            request = Request::Verdict(fails);
        }
        Ok(best)
    }

    /// Runs a candidate on `runner`, which is kept for the next one if it survives.
    fn fails_like(
        &self,
        failure: &Failure,
        candidate: Bytes,
        limit: Duration,
        runner: &mut Option<Worker>,
    ) -> Result<bool, Halt> {
        let mut worker = runner.take().map_or_else(|| self.start(0), Ok)?;
        worker.limit = limit;
        match worker.replay(candidate, failure.is_fatal()) {
            Ok(outcome) => {
                *runner = Some(worker);
                Ok(matches!(outcome.into(), Verdict::Failed(other) if other.same_site(failure)))
            }
            Err(Halt::Died(death)) => Ok(death.cause == failure.site),
            Err(halt) => Err(halt),
        }
    }
}
