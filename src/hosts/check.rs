//! The host for `cargo test`.

use std::env;
use std::time::Duration;

use super::watchdog::watch;
use crate::defects::{Defects, Verdict};
use crate::invariant::built_in::HANG;
use crate::program::Tape;
use crate::project::{Finding, Project, quote, sync_corpus};
use crate::run::{Journal, Runner, Signal};
use crate::search::{Generator, Search};
use crate::{Error, Model, Program, ProgramFor, Violation, text};

/// Tests a model against everything that the project holds for `target`, then searches a little.
///
/// It replays the seeds, confirms that each known defect still reproduces, checks that
/// `corpus/<target>/` is current if there is one, and checks that the model is deterministic.
///
/// | Variable | Default | Sets |
/// | --- | --- | --- |
/// | `EVENTFUZZ_STEPS` | 200000 | about how many events the search applies |
/// | `EVENTFUZZ_SEED` | 0 | the search's seed |
/// | `EVENTFUZZ_HANG_SECONDS` | 10 | how long one event may take |
///
/// # Panics
/// If any of that fails. The message holds the shrunk program, ready to save as a seed.
#[track_caller]
pub fn check<M: Model>(target: &str) {
    let (project, name) = (Project::current(), target.to_owned());
    let limit = Duration::from_secs(setting("EVENTFUZZ_HANG_SECONDS", 10));
    let (steps, seed) = (setting("EVENTFUZZ_STEPS", 200_000), setting("EVENTFUZZ_SEED", 0));
    let checker = Checker { project, target: name, steps, seed };
    let failure = match watch(limit, move |journal| checker.check::<M>(journal)) {
        Ok(Ok(Ok(()))) => return,
        Ok(Ok(Err(Failure(message)))) => message,
        Ok(Err(stuck)) => {
            let program = ProgramFor::<M>::decode(&stuck);
            format!(
                "{HANG}: no progress for {limit:?}, in or just after the last event of this program \
                 (EVENTFUZZ_HANG_SECONDS sets the limit):\n\n{program}\n{}",
                how_to_keep(target),
            )
        }
        Err(error) => format!("cannot keep a journal in the temporary folder: {error}"),
    };
    panic!("eventfuzz: `{target}` failed.\n\n{failure}\n");
}

/// Searches for about `steps` events, and returns the first program that breaks anything, shrunk.
///
/// It reads no files and steps over no known defect. Use it to show that a model catches a bug.
pub fn find<M: Model>(steps: u64, seed: u64) -> Option<ProgramFor<M>> {
    let mut search = Search::new(Runner::boxed::<M>(), Defects::default(), None, seed);
    search_for(&mut search, steps).map(|finding| Program::from_tape(&finding.tape))
}

fn search_for(search: &mut Search, steps: u64) -> Option<Finding> {
    let end = search.runner.work.saturating_add(steps);
    let hit = std::iter::from_fn(|| (search.runner.work < end).then(|| search.turn()))
        .find_map(Result::err)?;
    Some(Finding::shrunk(&mut search.runner, &search.auditor.defects, &hit.tape, &hit.violation))
}

#[track_caller]
fn setting(name: &str, default: u64) -> u64 {
    let Some(value) = env::var_os(name).filter(|value| !value.is_empty()) else { return default };
    let number = value.to_string_lossy().trim().replace('_', "").parse();
    number.unwrap_or_else(|_| panic!("{name} must be a whole number, not {value:?}"))
}

fn how_to_keep(target: &str) -> String {
    format!("Save that program as seeds/{target}/<name>.ron to keep it as a regression test.")
}

struct Failure(String);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error.to_string())
    }
}

struct Checker {
    project: Project,
    target: String,
    steps: u64,
    seed: u64,
}

impl Checker {
    /// How many drawn programs, beside the seeds, are run twice.
    const DETERMINISM_SAMPLES: usize = 32;

    fn check<M: Model>(&self, journal: Journal) -> Result<(), Failure> {
        let Self { project, target, .. } = self;
        if let Some(meant) = project.misspelt(target)? {
            return Err(Failure(format!(
                "It has no files, but `{}` has. Is it misspelt?",
                text::escape(&meant)
            )));
        }
        let seeds = project.read_seeds::<M>(target)?;
        let mut runner = Runner::boxed::<M>();
        runner.journal = Some(journal);
        let defects = Defects::load(&mut runner, &project.known_defects(target))?;
        if !defects.stale.is_empty() {
            return Err(Failure(defects.stale.join("\n")));
        }
        runner.detours = defects.detours().cloned().collect();

        for (name, tape) in &seeds {
            runner.run(tape);
            if let Verdict::Broke(violations) = defects.judge(&mut runner, tape) {
                let finding = Finding::replayed(&mut runner, tape.clone(), &violations[0]);
                return Err(Failure(format!(
                    "The seed `{}` fails: {}",
                    text::escape(name),
                    finding.report()
                )));
            }
        }
        let corpus = project.corpus(target);
        if corpus.exists()
            && let Some(path) = sync_corpus(&seeds, &corpus, false)?.first()
        {
            let advice = "does not match the seeds; run `cargo eventfuzz corpus write`, or call `write_corpus`";
            return Err(Error::file(path, advice).into());
        }

        let mut search = Search::new(runner, defects, None, self.seed);
        seeds.values().try_for_each(|tape| repeats(&mut search.runner, tape))?;
        let mut tape = Tape::new(ProgramFor::<M>::vocabulary());
        let mut generator = Generator::new(tape.vocabulary, self.seed);
        for _ in 0..Self::DETERMINISM_SAMPLES {
            generator.program(&mut tape);
            repeats(&mut search.runner, &tape)?;
        }

        seeds.values().for_each(|tape| search.plant(tape));
        if let Some(finding) = search_for(&mut search, self.steps) {
            let mut message = format!("{}\n{}", finding.report(), how_to_keep(target));
            for defect in search.auditor.defects.beside(&finding.violation) {
                let defect = quote(defect);
                message += &format!(
                    "\nIf it is the known defect {defect}, by another route: cargo eventfuzz accept {target} FILE --same-as {defect}"
                );
            }
            return Err(Failure(message));
        }
        // What the search kept reaches deeper than drawn programs do.
        let deepest = (0..search.corpus_len()).rev().take(Self::DETERMINISM_SAMPLES);
        let deepest: Vec<_> = deepest.map(|id| search.entry(id).clone()).collect();
        deepest.iter().try_for_each(|tape| repeats(&mut search.runner, tape))
    }
}

/// Runs `tape` twice, and once more from a snapshot, and compares states and violations.
fn repeats(runner: &mut Runner, tape: &Tape) -> Result<(), Failure> {
    let observed =
        |runner: &Runner| (runner.recorder.signals.clone(), runner.violations().to_vec());
    let differs = |step, cause| {
        let program = text::print(tape, &[]);
        Failure(format!(
            "The model is not deterministic: this program differed at step {step} {cause}.\n\n{program}"
        ))
    };
    runner.run(tape);
    let first = observed(runner);
    runner.begin(tape);
    runner.play(tape, tape.len() / 2);
    let is_saved = runner.is_live() && runner.save();
    runner.play(tape, tape.len());
    runner.end(tape);
    if let Some(step) = first_difference(&first, &observed(runner)) {
        return Err(differs(
            step,
            "on a second run. Look for a real clock, hash order or a static",
        ));
    }
    if is_saved {
        runner.resume(tape);
        runner.play(tape, tape.len());
        runner.end(tape);
        if let Some(step) = first_difference(&first, &observed(runner)) {
            return Err(differs(
                step,
                "when resumed from a snapshot. Look for state that clones share",
            ));
        }
    }
    Ok(())
}

type Observed = (Vec<Signal>, Vec<Violation>);

fn first_difference((signals, violations): &Observed, other: &Observed) -> Option<usize> {
    fn differing<'a, T>(
        a: &'a [T],
        b: &'a [T],
        same: fn(&T, &T) -> bool,
    ) -> impl Iterator<Item = &'a T> {
        let shared = a.iter().zip(b).take_while(|(a, b)| same(a, b)).count();
        a.get(shared).into_iter().chain(b.get(shared))
    }
    let states = differing(signals, &other.0, Signal::eq).map(|signal| signal.step as usize);
    let breaks = differing(violations, &other.1, |a, b| a.is_like(b) && a.step == b.step);
    states.chain(breaks.map(|violation| violation.step)).min()
}
