//! Telling findings apart, and saving them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;

use eventfuzz::internal::{finding_name, finding_text, gist, save_new};

use crate::{Failure, Standing, Target};

/// Past this many findings at one site, only a failure on a new kind of event is another.
const FINDINGS_PER_SITE: usize = 3;
/// Findings are counted apart by the gist of their messages, until a site has this many in all.
const WORDED_FINDINGS_PER_SITE: usize = 8;

/// One bug, as far as a campaign can tell.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The first program found for it.
    pub failure: Failure,
    /// Whether that program replays.
    pub standing: Standing,
    /// Where it is saved.
    pub file: PathBuf,
    /// When it was hit, before any shrinking.
    pub found_after: Duration,
    /// Saved programs that fail alike, and are most likely the same bug.
    pub variants: Vec<PathBuf>,
}

/// The findings of one campaign.
#[derive(Default)]
pub(crate) struct Findings {
    pub list: Vec<Finding>,
    /// Every confirmed failure, variants too.
    pub seen: Vec<Failure>,
    repeated_deaths: u64,
}

impl Findings {
    /// Whether examining this suspect would only repeat earlier work.
    pub fn repeats(&mut self, suspect: &Failure) -> bool {
        if !suspect.is_fatal() || !self.seen.iter().any(|seen| suspect.contains(seen)) {
            return false;
        }
        // Another bug may hide among the repeats, so a dwindling share is examined anyway.
        self.repeated_deaths += 1;
        self.repeated_deaths < 4 || !self.repeated_deaths.is_power_of_two()
    }

    /// Saves a failure unless it has been saved already, and gives it back if it is a new finding.
    pub fn record(
        &mut self,
        target: &Target,
        failure: Failure,
        standing: Standing,
        found_after: Duration,
    ) -> anyhow::Result<Option<&Finding>> {
        if standing == Standing::Confirmed {
            let is_same = |seen: &Failure| seen.same_site(&failure) && seen.kinds == failure.kinds;
            if self.seen.iter().any(|seen| is_same(seen) && seen.same_gist(&failure)) {
                return Ok(None);
            }
            self.seen.push(failure.clone());
            if let Some(first) = self.original_of(&failure) {
                let folder = target.findings.join("variants");
                first.variants.push(target.save_in(&folder, &failure, standing)?);
                return Ok(None);
            }
        } else if self.list.iter().any(|f| f.standing == standing && f.failure.same_site(&failure))
        {
            // Programs that were never shrunk can be told apart by their site alone.
            return Ok(None);
        } else if standing == Standing::Unconfirmed
            && self.seen.iter().any(|seen| failure.contains(seen))
        {
            // A worker would have stepped over it.
            return Ok(None);
        }
        let file = target.save(&failure, standing)?;
        self.list.push(Finding { failure, standing, file, found_after, variants: Vec::new() });
        Ok(self.list.last())
    }

    /// The finding that a shrunk failure is filed under, unless it counts as a new one.
    fn original_of(&mut self, failure: &Failure) -> Option<&mut Finding> {
        let mut here: Vec<_> = self
            .list
            .iter_mut()
            .filter(|f| f.standing == Standing::Confirmed && f.failure.same_site(failure))
            .collect();
        if here.len() < WORDED_FINDINGS_PER_SITE {
            here.retain(|f| f.failure.same_gist(failure));
        }
        let is_crowded = here.len() >= FINDINGS_PER_SITE;
        let reordered = here.iter().position(|f| failure.is_variant_of(&f.failure));
        let alike = here.iter().position(|f| is_crowded && failure.same_ending(&f.failure));
        Some(here.swap_remove(reordered.or(alike)?))
    }
}

impl Target {
    /// Saves a failure as text. It replaces an earlier save of the same finding, and no other.
    pub fn save(&self, failure: &Failure, standing: Standing) -> anyhow::Result<PathBuf> {
        self.save_in(&self.findings, failure, standing)
    }

    fn save_in(&self, folder: &Path, failure: &Failure, how: Standing) -> anyhow::Result<PathBuf> {
        let Failure { invariant, detail, site, kinds, text, trace, .. } = failure;
        let label = match how {
            Standing::Confirmed => "",
            Standing::Flaky => "flaky-",
            Standing::Unconfirmed => "unconfirmed-",
        };
        let stem = format!("{label}{}", finding_name(invariant, site, kinds));
        // A name has no line number, so this last line tells apart two checks in one file,
        // and two faults at one check.
        let (gist, kinds) = (gist(detail), kinds.join(" "));
        let identity = format!("// {invariant} {gist:?} at {site:?} after {kinds}\n");
        let contents = finding_text(invariant, detail, trace, text) + &identity;
        save_new(folder, &stem, &contents, |old| old.ends_with(&identity))
            .with_context(|| format!("this finding is not saved:\n\n{contents}\nthe reason"))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn failure(kinds: &str, detail: &str) -> Failure {
        Failure {
            invariant: "Bounded".to_owned(),
            detail: detail.to_owned(),
            site: "lib.rs:1:1".to_owned(),
            kinds: kinds.split(' ').map(String::from).collect(),
            program: bytes::Bytes::new(),
            text: format!("{kinds}\n"),
            trace: String::new(),
            beside: Vec::new(),
        }
    }

    #[test]
    fn another_message_is_another_finding_and_another_number_is_not() {
        let folder = tempfile::tempdir().unwrap();
        let target = Target { findings: folder.path().to_owned(), ..Target::default() };
        let mut findings = Findings::default();
        for detail in ["lost 1 byte", "lost 2 bytes", "sent 1 byte twice"] {
            findings
                .record(&target, failure("A Z", detail), Standing::Confirmed, Duration::ZERO)
                .unwrap();
        }
        let [lost, twice] = &findings.list[..] else { panic!("{:?}", findings.list) };
        assert!(fs::read_to_string(&lost.file).unwrap().contains("lost 1 byte"));
        assert!(fs::read_to_string(&twice.file).unwrap().contains("twice"));
    }

    #[test]
    fn a_crowded_site_takes_variants_and_loses_none() {
        let folder = tempfile::tempdir().unwrap();
        let target = Target { findings: folder.path().to_owned(), ..Target::default() };
        let mut findings = Findings::default();
        let is_new = ["A Z", "B Z", "A Z", "C Z", "D Z", "B B Z", "A Y"].map(|kinds| {
            let failure = failure(kinds, "");
            let recorded = findings.record(&target, failure, Standing::Confirmed, Duration::ZERO);
            recorded.unwrap().is_some()
        });
        assert_eq!(is_new, [true, true, false, true, false, false, true]);
        for (finding, variant) in findings.list.iter().zip(["D Z", "B B Z"]) {
            assert!(fs::read_to_string(&finding.variants[0]).unwrap().contains(variant));
        }
    }
}
