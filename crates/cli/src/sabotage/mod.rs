//! Builds each mutant in a scratch copy, and tries the harness on it.

mod baseline;
pub mod mutants;
mod patch;

use std::path::{Path, PathBuf};

use anyhow::Context;
use eventfuzz_engine::{Campaign, Failure, Halt, Target};
use serde::Serialize;

pub use self::baseline::Baseline;
use self::mutants::Mutant;
use crate::compile::{Built, DoesNotCompile, Recipe};
use crate::package::FuzzPackage;
use crate::scratch::{self, Scratch};

const FINDINGS: &str = "findings";

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    Killed,
    Survived,
    WrongInvariant,
    DoesNotApply,
    DoesNotCompile,
    /// The file is no patch, or its header is wrong.
    Invalid,
    /// Something failed, and it may not be the mutant's doing.
    Inconclusive,
}

/// What became of a mutant.
#[derive(Clone, Serialize)]
pub struct Outcome {
    pub fate: Fate,
    pub detail: String,
    /// The invariant that broke.
    invariant: Option<String>,
    /// The length of the program that broke it.
    steps: Option<usize>,
    found_after_seconds: Option<f64>,
    /// The file of the program that the search found, which lasts until the next run.
    #[serde(skip)]
    pub finding: Option<PathBuf>,
}

impl Outcome {
    pub fn new(fate: Fate, detail: String) -> Self {
        Self {
            fate,
            detail,
            invariant: None,
            steps: None,
            found_after_seconds: None,
            finding: None,
        }
    }

    fn by(failure: &Failure, fate: Fate, detail: String) -> Self {
        let (invariant, steps) = (Some(failure.invariant.clone()), Some(failure.kinds.len()));
        Self { invariant, steps, ..Self::new(fate, detail) }
    }
}

/// The scratch copy of a fuzz package.
pub struct Lab {
    package: FuzzPackage,
    /// How to fuzz each mutant. With none, the seeds are replayed.
    campaign: Option<Campaign>,
    scratch: Scratch,
}

impl Lab {
    pub fn open<'a>(
        original: &FuzzPackage,
        mutants: impl Iterator<Item = &'a Mutant>,
        campaign: Option<Campaign>,
    ) -> anyhow::Result<Self> {
        let patched = mutants.flat_map(|mutant| &mutant.edits).flat_map(|edits| edits.keys());
        let scratch = Scratch::open(original, "sabotage", patched, Default::default())?;
        let package = scratch.package(original)?;
        empty(&scratch.home.join(FINDINGS))?;
        Ok(Self { package, campaign, scratch })
    }

    /// Builds the targets with no patch.
    pub fn build(&self, names: &[String]) -> anyhow::Result<Built> {
        self.package.build_as(&self.recipe()?, names)
    }

    pub fn try_mutant(&self, baseline: &Baseline, mutant: &Mutant) -> anyhow::Result<Outcome> {
        let (edits, listed) = match (mutant.edits.as_ref(), baseline.listed(&mutant.header)) {
            (Ok(edits), Ok(listed)) => (edits, listed),
            (Err(outcome), _) => return Ok(outcome.clone()),
            (_, Err(outcome)) => return Ok(outcome),
        };
        let recipe = self.recipe()?.quiet();
        let name = std::slice::from_ref(&baseline.target.name);
        let outcome = self.scratch.with(edits, || -> anyhow::Result<_> {
            let built = match self.package.build_as(&recipe, name) {
                Ok(built) => built,
                Err(error) => {
                    let errors = error.downcast::<DoesNotCompile>()?;
                    return Ok(Outcome::new(
                        Fate::DoesNotCompile,
                        format!("cargo says:\n{errors}"),
                    ));
                }
            };
            let findings = self.scratch.home.join(FINDINGS).join(&baseline.target.name);
            let campaigns = self.scratch.home.join("campaign");
            empty(&campaigns)?;
            let target = &Target { findings, campaigns, ..built.targets[0].clone() };
            let outcome = match &self.campaign {
                Some(campaign) => baseline.fuzz(target, &listed, campaign),
                None => baseline.replay(target, &listed),
            };
            match outcome {
                Err(Halt::Failed(why)) => Ok(Outcome::new(Fate::Inconclusive, format!("{why:#}"))),
                outcome => Ok(outcome?),
            }
        })??;
        Ok(Outcome { detail: self.scratch.with_original_paths(&outcome.detail), ..outcome })
    }

    fn recipe(&self) -> anyhow::Result<Recipe<'_>> {
        let recipe = if self.campaign.is_some() { Recipe::search } else { Recipe::replay };
        Ok(recipe(self.package.instrumented()?).without_lints())
    }
}

fn empty(folder: &Path) -> anyhow::Result<()> {
    scratch::remove(folder).with_context(|| format!("cannot empty {}", folder.display()))
}
