//! Known defects: open bugs that runs step over, without hiding any other bug.
//!
//! A hit *resembles* a defect when the same check fails, on the same kind of event, after the
//! defect's kinds in order. That is quick to test, and the search takes it on trust for most hits.
//! A hit *is* the defect when it still resembles it after shrinking, and has no other kind left.

use std::any::TypeId;
use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use crate::invariant::FATAL;
use crate::program::Tape;
use crate::project::{Project, text_files};
use crate::run::Runner;
use crate::shrink::shrink_while;
use crate::vocabulary::KindId;
use crate::{Error, Model, Violation, text};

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
}

/// A defect that ends the process. Hosts that cannot restart turn back before it.
#[derive(Clone)]
pub(crate) struct Detour {
    pub name: String,
    #[cfg_attr(not(feature = "worker"), expect(dead_code))]
    invariant: String,
    route: Route,
}

/// The kinds of the events that lead to a failure.
#[derive(Clone)]
struct Route {
    kinds: Vec<KindId>,
    /// Whether it fails in `Model::finish`, and not on the last of them.
    at_finish: bool,
}

pub(crate) enum Verdict {
    Passed,
    Known(String),
    /// Never empty.
    Broke(Vec<Violation>),
}

impl Route {
    fn to(tape: &Tape, step: usize) -> Self {
        Self { kinds: tape.kinds().take(step).collect(), at_finish: step > tape.len() }
    }

    /// Whether the first `events` of `tape` contain this route and end as it does.
    fn is_followed(&self, tape: &Tape, events: usize, at_finish: bool) -> bool {
        let last = events.checked_sub(1).map(|event| tape.kind(event));
        let mut taken = (0..events).map(|event| tape.kind(event));
        self.at_finish == at_finish
            && (at_finish || self.kinds.last().copied() == last)
            && self.kinds.iter().all(|&kind| taken.any(|other| other == kind))
    }
}

impl Detour {
    pub fn lies_ahead(&self, tape: &Tape, events: usize) -> bool {
        self.route.is_followed(tape, events, false)
    }
}

impl Caught {
    fn resembles(&self, tape: &Tape, hit: &Violation) -> bool {
        self.violations.iter().any(|known| known.is_like(hit))
            && self.route.is_followed(tape, hit.step.min(tape.len()), hit.step > tape.len())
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
        let text::Document { tape, invariant, reason } =
            text::parse(runner.subject.vocabulary(), source, path)?;
        let (Some(invariant), Some(_)) = (invariant, reason) else {
            return Err(Error::file(
                path,
                "a known defect needs `invariant: \"...\"` and `reason: \"...\"`",
            ));
        };
        let name = crate::project::name_of(path);
        if let Some(fatal) = FATAL.iter().find(|fatal| fatal.eq_ignore_ascii_case(&invariant)) {
            self.add_detour(name, (*fatal).to_owned(), &tape);
            return Ok(());
        }
        runner.run(&tape);
        let violations = runner.violations();
        if violations.iter().any(|violation| violation.invariant.eq_ignore_ascii_case(&invariant)) {
            self.step_over(name, &tape, violations);
            return Ok(());
        }
        let advice = match violations.first() {
            None => {
                let target = path.parent().and_then(Path::file_name).unwrap_or_default().display();
                format!(
                    "no longer reproduces; if it is fixed, move it to seeds/{target}/ with `cargo eventfuzz accept {target} FILE`"
                )
            }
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

    /// Makes a shrunk program and its `violations` known.
    pub fn step_over(&mut self, name: String, tape: &Tape, violations: &[Violation]) {
        if let Some(first) = violations.first() {
            let route = Route::to(tape, first.step);
            self.caught.push(Caught { name, violations: violations.to_vec(), route });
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

    /// Shrinks `hit`. One that resembles no defect is never shrunk into one that does.
    pub fn shrink(&self, runner: &mut Runner, tape: &Tape, hit: &Violation) -> Tape {
        let mut start = tape.clone();
        start.truncate(hit.step);
        shrink_while(&start, |candidate| self.reproduces(runner, candidate, (tape, hit)))
    }

    /// Runs `candidate`, and gives the step at which it breaks as the `original` did.
    pub fn reproduces(
        &self,
        runner: &mut Runner,
        candidate: &Tape,
        (original, hit): (&Tape, &Violation),
    ) -> Option<usize> {
        runner.run(candidate);
        let again = runner.violations().iter().find(|other| other.is_like(hit))?;
        let hidden =
            self.resembled(candidate, again).is_some() && self.resembled(original, hit).is_none();
        (!hidden).then_some(again.step)
    }

    /// The defect that `hit` is. Shrinks it if it resembles any.
    fn identify(&self, runner: &mut Runner, tape: &Tape, hit: &Violation) -> Option<&str> {
        self.resembled(tape, hit)?;
        let small = self.shrink(runner, tape, hit);
        runner.run(&small);
        let hit = runner.violations().iter().find(|other| other.is_like(hit))?;
        let is_it = |defect: &&Caught| {
            defect.resembles(&small, hit) && small.kinds().all(|k| defect.route.kinds.contains(&k))
        };
        self.caught.iter().find(is_it).map(|defect| defect.name.as_str())
    }

    /// Judges the run of `tape` that `runner` has just ended. It may run other programs to do so.
    pub fn judge(&self, runner: &mut Runner, tape: &Tape) -> Verdict {
        if let Some(detour) = runner.turned_back {
            return Verdict::Known(runner.detours[detour].name.clone());
        }
        let mut violations = runner.violations().to_vec();
        let mut known = None;
        violations
            .retain(|hit| self.identify(runner, tape, hit).inspect(|&d| known = Some(d)).is_none());
        match known {
            _ if !violations.is_empty() => Verdict::Broke(violations),
            Some(name) => Verdict::Known(name.to_owned()),
            None => Verdict::Passed,
        }
    }
}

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
        let verdict = self.defects.judge(runner, tape);
        self.due = self.due.max(before + (runner.work - before) * Self::SHARE);
        verdict
    }
}
