//! What a job does about a hit or a death.

use std::sync::atomic::Ordering;
use std::time::Duration;

use eventfuzz::internal::built_in::HANG;

use super::{Health, Job, Message, Shared, lock};
use crate::{Death, Examined, Failure, Halt, Standing, Verdict, Worker};

impl Job<'_> {
    pub(super) fn on_death(&mut self, death: &Death, worker: &mut Worker) -> Result<(), Halt> {
        let (Shared { started, stats, .. }, target) = (self.shared, self.target);
        lock(stats).executions += 1;
        let suspect = match target.judge(death)? {
            Verdict::Failed(suspect) => suspect,
            Verdict::Known { name, .. } => {
                self.count_known(name);
                return Ok(());
            }
            Verdict::Passed { .. } => unreachable!("a death is no pass"),
        };
        let mut slow = false;
        self.examine(suspect, death.at.duration_since(*started), |wait| {
            slow = death.invariant == HANG && worker.recovers(wait);
            slow
        })?;
        if slow {
            self.limit = target.limits.patient();
            let (usual, limit) = (target.limits.step, self.limit);
            self.tell(Message::Warning(format!(
                "a step took over {usual:?} but did end, so steps may now take {limit:?}"
            )));
        }
        Ok(())
    }

    /// Records what a suspect turns out to be. `ends_within` waits for a step that seemed to hang.
    pub(super) fn examine(
        &self,
        suspect: Failure,
        found_after: Duration,
        mut ends_within: impl FnMut(Duration) -> bool,
    ) -> anyhow::Result<Health> {
        let (Shared { campaign, stopped, stats, .. }, target) = (self.shared, self.target);
        let mut findings = lock(&self.shared.findings);
        if stopped.load(Ordering::Relaxed) || findings.repeats(&suspect) {
            return Ok(Health::Sound);
        }
        // Shrinking a step that is only slow would take far longer than this.
        if ends_within(2 * target.limits.step) {
            return Ok(Health::Tainted);
        }
        if !findings.list.iter().any(|finding| finding.failure.same_site(&suspect)) {
            self.tell(Message::Examining(suspect.invariant.clone()));
        }

        let (failure, standing) = match target.examine(suspect, &findings.seen)? {
            Examined::Found(_, Standing::Flaky) if ends_within(target.limits.patient()) => {
                return Ok(Health::Tainted);
            }
            Examined::Found(failure, standing) => (failure, standing),
            Examined::Known(name) => {
                self.count_known(name);
                return Ok(Health::Sound);
            }
        };
        let seen = findings.seen.len();
        if let Some(finding) = findings.record(target, failure, standing, found_after)? {
            self.tell(Message::Found(Box::new(finding.clone())));
            lock(stats).findings += 1;
            stopped.fetch_or(!campaign.keep_going, Ordering::Relaxed);
        }
        lock(&self.shared.found).extend_from_slice(&findings.seen[seen..]);
        Ok(if standing == Standing::Flaky { Health::Tainted } else { Health::Sound })
    }

    fn count_known(&self, name: String) {
        *lock(&self.shared.stats).known.entry(name).or_default() += 1;
    }
}
