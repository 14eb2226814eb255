//! A target as it is with no patch, and the trial of a mutant against that.

use std::collections::BTreeSet;
use std::fs;

use bytes::Bytes;
use eventfuzz::internal::built_in::{FATAL, HANG, PANIC};
use eventfuzz::worker::protocol::Hello;
use eventfuzz_engine::{Campaign, Failure, Halt, Session, Standing, Stop, Target, Verdict};

use super::patch::Header;
use super::{Fate, Outcome};
use crate::output::{counted, headline};
use crate::package::suggestion;

pub struct Baseline<'a> {
    pub target: &'a Target,
    hello: Hello,
    seeds: Vec<Seed>,
    /// The invariants that are in force, and so need a mutant.
    pub invariants: Vec<String>,
    /// The seeds that fail already. No mutant can be judged while there are any.
    pub failing: Vec<(String, Failure)>,
}

struct Seed {
    name: String,
    program: Bytes,
    /// The known defect that it ends in.
    known: Option<Failure>,
}

/// The invariants that a mutant may die by, as the model spells them.
pub struct Listed {
    /// With none, any will do.
    named: Option<String>,
    also: Vec<String>,
}

impl Listed {
    fn allows(&self, failure: &Failure) -> bool {
        self.is_met_by(failure) || self.also.contains(&failure.invariant)
    }

    fn is_met_by(&self, failure: &Failure) -> bool {
        self.named.as_ref().is_none_or(|named| *named == failure.invariant)
    }

    fn wrong(&self, culprit: &str, failure: &Failure) -> Outcome {
        let (broken, named) = (&failure.invariant, self.named.as_deref().unwrap_or_default());
        let why = format!(
            "{culprit} breaks {broken} first, and the patch names {named}\n{}",
            headline(failure, Standing::Confirmed)
        );
        Outcome::by(failure, Fate::WrongInvariant, why)
    }
}

impl<'a> Baseline<'a> {
    pub fn new(target: &'a Target) -> anyhow::Result<Self> {
        let mut worker = target.spawn()?;
        // Under a mutant, a known defect that does not load would be blamed on the patch.
        target.start(0)?;
        let (mut session, mut seeds, mut failing) = (Session::new(target), Vec::new(), Vec::new());
        for (name, program) in worker.seeds()? {
            let known = session.run(&program)?;
            if known.is_some()
                && let Verdict::Failed(failure) = target.replay(program.clone())?
            {
                failing.push((name, failure));
            } else {
                seeds.push(Seed { name, program, known });
            }
        }
        let hello = worker.hello.clone();
        let in_force = hello.invariants.iter().enumerate().filter(|&(i, _)| !session.waived(i));
        let invariants = in_force.map(|(_, invariant)| invariant.name.clone()).collect();
        Ok(Self { target, hello, seeds, invariants, failing })
    }

    pub fn listed(&self, header: &Header) -> Result<Listed, Outcome> {
        let declared = self.hello.invariants.iter().map(|invariant| invariant.name.as_str());
        let all: Vec<_> = declared.chain([PANIC]).chain(FATAL).collect();
        let find = |name: &String| match all.iter().find(|real| real.eq_ignore_ascii_case(name)) {
            Some(&real) => Ok(real.to_owned()),
            None => {
                let (hint, all) = (suggestion(name, all.iter().copied()), all.join(", "));
                let why =
                    format!("there is no invariant `{name}`{hint}\nthe invariants are: {all}");
                Err(Outcome::new(Fate::Invalid, why))
            }
        };
        let named = header.invariant.as_ref().map(find).transpose()?;
        Ok(Listed { named, also: header.also.iter().map(find).collect::<Result<_, _>>()? })
    }

    /// Runs the seeds on a mutant, and judges each by its first violation.
    pub fn replay(&self, mutant: &Target, listed: &Listed) -> Result<Outcome, Halt> {
        if let Some(changed) = self.changed_events(mutant)? {
            return Ok(changed);
        }
        let mut session = Session::new(mutant);
        session.limit = mutant.limits.step;
        let (mut killed, mut others, mut has_hung) = (None, BTreeSet::new(), false);
        let mut hidden = None;
        for Seed { name, program, known } in &self.seeds {
            let Some(failure) = session.run(program)? else { continue };
            if known.as_ref().is_some_and(|known| {
                known.invariant == failure.invariant && known.kinds.len() <= failure.kinds.len()
            }) {
                continue;
            }
            let is_decisive = !listed.allows(&failure)
                || (killed.is_none() && listed.is_met_by(&failure))
                // It may only be slow. Each true hang costs ten times the limit, so one must do.
                || (failure.invariant == HANG && !has_hung);
            let verdict =
                if is_decisive { confirm(mutant, program)? } else { Verdict::Failed(failure) };
            let failure = match verdict {
                Verdict::Failed(failure) => failure,
                Verdict::Known { name: defect, .. } => {
                    hidden = Some((name, defect));
                    continue;
                }
                Verdict::Passed { .. } => continue,
            };
            has_hung |= failure.invariant == HANG;
            if !listed.allows(&failure) {
                return Ok(listed.wrong(&format!("seed `{name}`"), &failure));
            }
            if listed.is_met_by(&failure) {
                let how = format!("by {} in seed `{name}`", failure.invariant);
                killed.get_or_insert(Outcome::by(&failure, Fate::Killed, how));
            }
            if listed.named.is_none() {
                break;
            }
            others.insert(failure.invariant);
        }
        Ok(killed.unwrap_or_else(|| {
            let named = listed.named.as_deref().unwrap_or("an invariant");
            let mut why = format!("no seed breaks {named}");
            if !others.is_empty() {
                why += &format!(" first, only {}", Vec::from_iter(others).join(" or "));
            } else if self.seeds.is_empty() {
                why += ", since there are no seeds";
            }
            if let Some((seed, defect)) = hidden {
                why +=
                    &format!("\nseed `{seed}` fails, but is taken for the known defect `{defect}`");
            }
            self.survived(mutant, why)
        }))
    }

    /// Searches for a program that fails on the mutant alone.
    pub fn fuzz(
        &self,
        mutant: &Target,
        listed: &Listed,
        campaign: &Campaign,
    ) -> Result<Outcome, Halt> {
        if let Some(changed) = self.changed_events(mutant)? {
            return Ok(changed);
        }
        let summary = campaign.run(mutant, &mut |_| {})?;
        if summary.stop == Stop::Interrupted {
            return Err(Halt::Interrupted);
        }
        summary.error.map_or(Ok(()), Err)?;
        let Some(finding) = summary.findings.first() else {
            let runs = counted(summary.stats.executions as usize, "run");
            return Ok(self.survived(mutant, format!("nothing was found in {runs}")));
        };
        let failure = &finding.failure;
        let found = headline(failure, finding.standing);
        let outcome = if finding.standing != Standing::Confirmed {
            Outcome::by(failure, Fate::Inconclusive, found)
        } else if !matches!(self.target.replay(failure.program.clone())?, Verdict::Passed { .. }) {
            let why =
                format!("what was found fails without the patch too\n{found}\n{}", failure.text);
            Outcome::by(failure, Fate::Inconclusive, why)
        } else if listed.allows(failure) {
            let (seconds, events) = (finding.found_after.as_secs_f64(), failure.kinds.len());
            let how = format!(
                "by {} after {seconds:.3} s, in {}",
                failure.invariant,
                counted(events, "event")
            );
            Outcome::by(failure, Fate::Killed, how)
        } else {
            listed.wrong("the search", failure)
        };
        let found_after_seconds = Some(finding.found_after.as_secs_f64());
        Ok(Outcome { found_after_seconds, finding: Some(finding.file.clone()), ..outcome })
    }

    fn changed_events(&self, mutant: &Target) -> Result<Option<Outcome>, Halt> {
        let is_changed = mutant.spawn()?.hello.fingerprint != self.hello.fingerprint;
        let why = "it changes the model's events, so programs mean something else";
        Ok(is_changed.then(|| Outcome::new(Fate::Invalid, why.into())))
    }

    fn survived(&self, mutant: &Target, mut why: String) -> Outcome {
        if fs::read(&mutant.binary).ok() == fs::read(&self.target.binary).ok() {
            why += "\nthe patch leaves this target's binary as it was";
        }
        Outcome::new(Fate::Survived, why)
    }
}

/// Replays a program in a fresh process, which steps over the known defects.
fn confirm(mutant: &Target, program: &Bytes) -> Result<Verdict, Halt> {
    match mutant.replay(program.clone()) {
        // The patch can keep a known defect from loading.
        Err(Halt::Failed(_)) => Target { strict: true, ..mutant.clone() }.replay(program.clone()),
        verdict => verdict,
    }
}
