//! Known defects: open bugs that runs step over, without hiding any other bug.
//!
//! A hit *resembles* a defect when the same check fails, on the same kind of event, after the
//! defect's kinds in order. That is quick to test, and the search takes it on trust for most hits.
//! A hit *is* the defect when it still resembles it after shrinking, and has no other kind left.
//! A defect that says what it `needs` asks only for those kinds, before and after shrinking.
//! One that has `says` covers only the hits whose message holds one of those phrases.

mod auditor;
#[cfg(feature = "worker")]
mod rewrite;
mod route;

use std::any::TypeId;
use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

pub(crate) use auditor::Auditor;
use route::Route;

use crate::invariant::built_in::{DETECTED, FATAL};
use crate::program::Tape;
use crate::project::{Project, text_files};
use crate::run::Runner;
use crate::shrink::Shrinker;
use crate::text::{self, Document};
use crate::{Error, Model, Violation};

#[derive(Clone, Default)]
pub(crate) struct Defects {
    caught: Vec<Caught>,
    fatal: Vec<Detour>,
    /// A message for each file whose program no longer breaks its invariant.
    pub stale: Vec<String>,
}

/// A defect that shows as violations. They come from replaying it, so no line number is stored.
#[derive(Clone)]
struct Caught {
    name: String,
    violations: Vec<Violation>,
    route: Route,
    /// A hit's message must hold one of these, if that of a violation at the same check does.
    says: Vec<String>,
}

/// A defect that ends the process. Hosts that cannot restart turn back before it.
#[derive(Clone)]
pub(crate) struct Detour {
    pub name: String,
    #[cfg_attr(not(feature = "worker"), expect(dead_code))]
    invariant: String,
    route: Route,
}

pub(crate) enum Verdict {
    Passed,
    Known(String),
    /// Never empty.
    Broke(Vec<Violation>),
}

impl Detour {
    pub fn lies_ahead(&self, tape: &Tape, events: usize) -> bool {
        self.route.is_followed(tape, events)
    }
}

impl Caught {
    fn resembles(&self, tape: &Tape, hit: &Violation) -> bool {
        self.fails_like(hit) && self.route.is_followed(tape, hit.step)
    }

    fn fails_like(&self, hit: &Violation) -> bool {
        let has_words = |it: &Violation| it.says_any(&self.says);
        let mut alike = self.violations.iter().filter(|known| known.is_like(hit)).peekable();
        alike.peek().is_some() && (has_words(hit) || !alike.any(has_words))
    }
}

impl Defects {
    /// Reads and replays the defects in `folder`.
    pub fn load(runner: &mut Runner, folder: &Path) -> Result<Self, Error> {
        let mut defects = Self::default();
        for path in text_files(folder)? {
            defects.add(runner, &path, &text::read_file(&path)?)?;
        }
        Ok(defects)
    }

    /// The target's defects, read once on each thread.
    pub fn cached<M: Model>(target: &str) -> Result<Rc<Self>, Error> {
        thread_local!(static LOADED: RefCell<Vec<(TypeId, String, Rc<Defects>)>> = Default::default());
        let model = TypeId::of::<M>();
        let earlier = LOADED.with_borrow(|loaded| {
            loaded.iter().find(|(m, t, _)| (*m, &**t) == (model, target)).map(|(.., d)| d.clone())
        });
        if let Some(defects) = earlier {
            return Ok(defects);
        }
        let folder = Project::current().known_defects(target);
        let defects = Rc::new(Self::load(&mut Runner::boxed::<M>(), &folder)?);
        LOADED.with_borrow_mut(|loaded| loaded.push((model, target.to_owned(), defects.clone())));
        Ok(defects)
    }

    pub fn add(&mut self, runner: &mut Runner, path: &Path, source: &[u8]) -> Result<(), Error> {
        let document = text::parse(runner.subject.vocabulary(), source, path)?;
        self.add_parsed(runner, path, document)
    }

    fn add_parsed(
        &mut self,
        runner: &mut Runner,
        path: &Path,
        document: Document,
    ) -> Result<(), Error> {
        let Document { tape, invariant, reason, needs, says, .. } = document;
        let (Some(invariant), Some(_)) = (invariant, reason) else {
            return Err(Error::file(
                path,
                "a known defect needs `invariant: \"...\"` and `reason: \"...\"`",
            ));
        };
        let name = crate::project::name_of(path);
        if let Some(fatal) = FATAL.iter().find(|fatal| fatal.eq_ignore_ascii_case(&invariant)) {
            if needs.is_some() || !says.is_empty() {
                return Err(Error::file(
                    path,
                    format!(
                        "a {fatal} has no check to tell it by, so it cannot have `needs` or `says`"
                    ),
                ));
            }
            self.add_detour(name, (*fatal).to_owned(), &tape);
            return Ok(());
        }
        runner.run_for(&tape, &invariant);
        let violations = runner.violations();
        let mut named =
            violations.iter().filter(|it| it.invariant.eq_ignore_ascii_case(&invariant));
        let first_named = named.clone().next();
        if named.any(|violation| says.is_empty() || violation.says_any(&says)) {
            let step = violations[0].step;
            let route = needs.map_or_else(|| Route::to(&tape, step), Route::through);
            if let Some(kind) = route.part(tape.kinds().take(step)).1.pop() {
                let kind = &tape.vocabulary.kinds.all[kind].name;
                let cause = format!("it `needs` more of `{kind}` than its own program fails with");
                return Err(Error::file(path, cause));
            }
            self.caught.push(Caught { name, violations: violations.to_vec(), route, says });
            return Ok(());
        }
        // Its detector may be off.
        let is_detected = DETECTED.iter().any(|detected| detected.eq_ignore_ascii_case(&invariant));
        if is_detected && first_named.is_none() {
            return Ok(());
        }
        let advice = match first_named.or(violations.first()) {
            None => {
                let target = path.parent().and_then(Path::file_name).unwrap_or_default().display();
                format!(
                    "no longer reproduces; if it is fixed, move it to seeds/{target}/ with `cargo eventfuzz accept {target} FILE`"
                )
            }
            Some(Violation { detail, .. }) if first_named.is_some() => format!(
                "fails with {detail:?}, which has none of {says:?}; if that is the same bug, change `says`"
            ),
            Some(other) => format!(
                "now breaks `{}`, not `{invariant}`; if that is another bug, remove this file and search again",
                other.invariant
            ),
        };
        self.stale.push(Error::file(path, format!("this known defect {advice}")).to_string());
        Ok(())
    }

    /// Makes known a shrunk program that ends the process.
    pub fn add_detour(&mut self, name: String, invariant: String, tape: &Tape) {
        self.fatal.push(Detour { name, invariant, route: Route::to(tape, tape.len()) });
    }

    /// Makes a shrunk program and its `violations` known, under no name.
    #[cfg(feature = "worker")]
    pub fn step_over(&mut self, tape: &Tape, violations: &[Violation]) {
        if let Some(first) = violations.first() {
            let ((name, says), route) = (Default::default(), Route::to(tape, first.step));
            self.caught.push(Caught { name, violations: violations.to_vec(), route, says });
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        let caught = self.caught.iter().map(|defect| defect.name.as_str());
        caught.chain(self.fatal.iter().map(|defect| defect.name.as_str()))
    }

    pub fn only(&self, chosen: impl Fn(&str) -> bool) -> Self {
        let mut defects = self.clone();
        defects.caught.retain(|defect| chosen(&defect.name));
        defects.fatal.retain(|defect| chosen(&defect.name));
        defects
    }

    pub fn detours(&self) -> impl Iterator<Item = &Detour> {
        self.fatal.iter()
    }

    /// The defect that explains a death at the end of `tape`.
    #[cfg(feature = "worker")]
    pub fn explain_death(&self, tape: &Tape, invariant: &str) -> Option<&str> {
        let explains = |d: &&Detour| d.invariant == invariant && d.lies_ahead(tape, tape.len());
        self.fatal.iter().find(explains).map(|defect| defect.name.as_str())
    }

    /// The defect that `hit` resembles.
    pub fn resembled(&self, tape: &Tape, hit: &Violation) -> Option<&str> {
        self.caught.iter().find(|defect| defect.resembles(tape, hit)).map(|d| d.name.as_str())
    }

    /// The defects that fail at the same check as `hit` and in its words, whatever their routes.
    pub fn beside(&self, hit: &Violation) -> Vec<String> {
        let alike = self.caught.iter().filter(|d| !d.name.is_empty() && d.fails_like(hit));
        alike.map(|defect| defect.name.clone()).collect()
    }

    /// Shrinks `hit`. One that resembles no defect is never shrunk into one that does.
    pub fn shrink(&self, runner: &mut Runner, tape: &Tape, hit: &Violation) -> Tape {
        self.shrink_until(runner, (tape, hit), u64::MAX)
    }

    fn shrink_until(&self, runner: &mut Runner, original: (&Tape, &Violation), limit: u64) -> Tape {
        let mut shrinker = Shrinker::up_to(original.0, original.1.step);
        while runner.work < limit && self.shrink_once(runner, &mut shrinker, original) {}
        shrinker.best
    }

    /// Tries the next candidate, and returns whether there was one.
    pub fn shrink_once(
        &self,
        runner: &mut Runner,
        shrinker: &mut Shrinker,
        original: (&Tape, &Violation),
    ) -> bool {
        let Some(candidate) = shrinker.propose() else { return false };
        if let Some(step) = self.reproduces(runner, candidate, original) {
            shrinker.accept(step);
        }
        true
    }

    /// Runs `candidate`, and gives the step at which it breaks as the `original` did.
    pub fn reproduces(
        &self,
        runner: &mut Runner,
        candidate: &Tape,
        (original, hit): (&Tape, &Violation),
    ) -> Option<usize> {
        runner.run_for(candidate, hit.invariant);
        let again = runner.violations().iter().find(|other| other.is_like(hit))?;
        let hidden =
            self.resembled(candidate, again).is_some() && self.resembled(original, hit).is_none();
        (!hidden).then_some(again.step)
    }

    /// The defect that `hit` is. Shrinks it if it resembles any, until the runner's work is `limit`.
    fn identify(
        &self,
        runner: &mut Runner,
        (tape, hit): (&Tape, &Violation),
        limit: u64,
    ) -> Option<&str> {
        self.resembled(tape, hit)?;
        let small = self.shrink_until(runner, (tape, hit), limit);
        // A kind that is left over proves nothing while the program could still shrink.
        let is_cut_short = runner.work >= limit;
        runner.run_for(&small, hit.invariant);
        let hit = runner.violations().iter().find(|other| other.is_like(hit))?;
        let is_it = |defect: &&Caught| {
            let has_no_other_kind = small.kinds().all(|kind| defect.route.admits(kind));
            defect.resembles(&small, hit) && (is_cut_short || has_no_other_kind)
        };
        self.caught.iter().find(is_it).map(|defect| defect.name.as_str())
    }

    /// Judges the run of `tape` that `runner` has just ended. It may run other programs to do so.
    pub fn judge(&self, runner: &mut Runner, tape: &Tape) -> Verdict {
        self.judge_until(runner, tape, u64::MAX)
    }

    fn judge_until(&self, runner: &mut Runner, tape: &Tape, limit: u64) -> Verdict {
        if let Some(detour) = runner.turned_back {
            return Verdict::Known(runner.detours[detour].name.clone());
        }
        let mut violations = runner.violations().to_vec();
        let mut known = None;
        violations.retain(|hit| {
            self.identify(runner, (tape, hit), limit).inspect(|&d| known = Some(d)).is_none()
        });
        match known {
            _ if !violations.is_empty() => Verdict::Broke(violations),
            Some(name) => Verdict::Known(name.to_owned()),
            None => Verdict::Passed,
        }
    }
}
