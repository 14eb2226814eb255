//! Takes a model through a program, one step at a time.

use super::journal::Journal;
use super::recorder::{Progress, Reading, Recorder, Signal, Tally};
use super::subject::{Subject, Typed};
use super::trace::Trace;
use super::{Violation, panics};
use crate::Model;
use crate::defects::Detour;
use crate::invariant::built_in::{HEAP_LEAK, LOSSY_CAST, PANIC, THREAD_LEAK};
use crate::program::Tape;

/// Starts the message of the panic in a checked cast. Its site and a line break follow.
pub const LOSSY_CAST_MARK: &str = "a lossy cast at ";

/// How hard to try to tell a leak from a cache that is filling up.
#[derive(Clone, Copy)]
pub(crate) enum Rigour {
    Quick,
    Sure,
}

/// The search holds a `Runner<dyn Subject>`; a single run has its model inlined.
pub(crate) struct Runner<S: ?Sized = dyn Subject> {
    pub recorder: Recorder,
    pub journal: Option<Journal>,
    /// Known defects that would end the process, which runs stop short of.
    pub detours: Vec<Detour>,
    /// The detour that ended this run.
    pub turned_back: Option<usize>,
    /// Steps taken over all runs: the search's measure of cost.
    pub work: u64,
    /// Turns what detectors have noticed since its last call into violations.
    pub alarms: Option<fn(&mut Recorder)>,
    /// Repeats a program that has just passed, and records a violation if it leaks.
    pub leak_check: Option<fn(&mut Runner, &Tape, Rigour)>,
    /// The progress and the signals at the snapshot.
    saved: (Progress, Vec<Signal>),
    pub subject: S,
}

impl<M: Model> Runner<Typed<M>> {
    #[inline]
    pub fn new() -> Self {
        panics::install_hook();
        Self {
            recorder: Recorder::default(),
            journal: None,
            detours: Vec::new(),
            turned_back: None,
            work: 0,
            alarms: None,
            leak_check: None,
            saved: Default::default(),
            subject: Typed::default(),
        }
    }
}

impl Runner {
    pub fn boxed<M: Model>() -> Box<Self> {
        Box::new(Runner::<Typed<M>>::new())
    }

    /// Starts to keep signals and totals.
    pub fn observe(&mut self) {
        self.recorder.observing = true;
        self.recorder.waivers.scores = vec![0; self.subject.vocabulary().kinds.all.len()];
        self.take_tally();
    }

    /// The totals since the last call.
    pub fn take_tally(&mut self) -> Tally {
        let kinds = vec![0; self.subject.vocabulary().kinds.all.len()];
        let checks = vec![0; self.subject.invariants().len()];
        std::mem::replace(&mut self.recorder.tally, Tally { kinds, checks, ..Tally::default() })
    }

    /// The events of the last observed run that were applied and not skipped.
    pub fn effective_events(&self) -> Vec<usize> {
        let mut effective = Vec::new();
        for signal in &self.recorder.signals {
            match signal.reading {
                Reading::Event(_) => effective.push(signal.step as usize - 1),
                Reading::Skipped => drop(effective.pop()),
                _ => {}
            }
        }
        effective
    }

    /// Looks for leaks in `tape`, if its run has just passed.
    pub fn check_for_leaks(&mut self, tape: &Tape, rigour: Rigour) {
        if let (Some(check), [], None) = (self.leak_check, self.violations(), self.turned_back) {
            check(self, tape, rigour);
        }
    }

    /// Runs `tape` in such a way that it can break `invariant`.
    pub fn run_for(&mut self, tape: &Tape, invariant: &str) {
        self.run(tape);
        if [HEAP_LEAK, THREAD_LEAK].iter().any(|leak| leak.eq_ignore_ascii_case(invariant)) {
            self.check_for_leaks(tape, Rigour::Quick);
        }
    }

    /// Takes a snapshot of a live run, if the model makes them.
    pub fn save(&mut self) -> bool {
        self.saved.0 = self.recorder.progress;
        self.saved.1.clone_from(&self.recorder.signals);
        let mut saved = false;
        self.guard(|subject, _| saved = subject.save());
        saved
    }

    /// Begins a run from the snapshot. `tape` must start with the events that led to it.
    pub fn resume(&mut self, tape: &Tape) {
        self.reset(tape, self.saved.0);
        self.recorder.signals.clone_from(&self.saved.1);
        self.guard(|subject, _| subject.restore());
    }
}

impl<S: Subject + ?Sized> Runner<S> {
    /// Runs a whole program.
    #[inline]
    pub fn run(&mut self, tape: &Tape) {
        self.begin(tape);
        self.play(tape, tape.len());
        self.end(tape);
    }

    /// Runs a whole program, and returns its trace.
    pub fn trace(&mut self, tape: &Tape) -> String {
        self.hear_alarms();
        self.recorder.trace = Some(Trace::default());
        self.run(tape);
        self.recorder.trace.take().unwrap_or_default().into_text()
    }

    pub fn violations(&self) -> &[Violation] {
        &self.recorder.violations
    }

    /// How many events have been applied, until the run ends.
    #[inline]
    pub fn applied(&self) -> usize {
        self.recorder.progress.step
    }

    /// Whether another event would be applied.
    #[inline]
    pub fn is_live(&self) -> bool {
        !self.recorder.progress.stopped && self.recorder.violations.is_empty()
    }

    #[inline]
    pub fn begin(&mut self, tape: &Tape) {
        self.reset(tape, Progress { random: tape.seed(), ..Progress::default() });
        if let Some(trace) = &mut self.recorder.trace {
            trace.start(tape);
        }
        if !self.turn_back(tape, 0) {
            self.guard(|subject, recorder| subject.start(tape, recorder));
        }
    }

    #[inline]
    fn reset(&mut self, tape: &Tape, progress: Progress) {
        #[cfg(race)]
        referee::begin_run();
        // What happened between runs is none of this one's doing.
        self.hear_alarms();
        self.recorder.progress = progress;
        self.recorder.signals.clear();
        self.recorder.violations.clear();
        self.recorder.tally.runs += 1;
        self.turned_back = None;
        if let Some(journal) = &mut self.journal {
            journal.begin(tape, progress.step);
        }
    }

    /// Applies events until `until` have been applied, or the run is no longer live.
    #[inline]
    pub fn play(&mut self, tape: &Tape, until: usize) {
        let outcome = panics::catch(|| {
            while self.applied() < until && self.is_live() {
                self.step(tape);
            }
        });
        self.note_panic(outcome);
    }

    #[inline]
    fn step(&mut self, tape: &Tape) {
        let event = self.applied();
        if self.turn_back(tape, event + 1) {
            return;
        }
        let recorder = &mut self.recorder;
        (recorder.progress.step, recorder.skipped) = (event + 1, false);
        recorder.waivers.is_waiving = false;
        if let Some(journal) = &mut self.journal {
            journal.step(tape, event + 1);
        }
        if let Some(trace) = &mut recorder.trace {
            trace.event(tape, event);
        }
        let kind = recorder.observing.then(|| tape.kind(event));
        if let Some(kind) = kind {
            recorder.push(0, Reading::Event(kind));
        }
        self.work += 1;
        self.subject.apply(tape.record(event), &tape.pool, recorder);
        match kind {
            Some(_) if recorder.skipped => recorder.push(0, Reading::Skipped),
            Some(kind) => {
                recorder.tally.kinds[kind] += 1;
                recorder.waivers.learn(kind);
            }
            None => {}
        }
        if let (true, Some(trace)) = (recorder.skipped, &mut recorder.trace) {
            trace.note("skipped");
        }
        self.hear_alarms();
    }

    /// Finishes the model, unless something broke, and drops it.
    #[inline]
    pub fn end(&mut self, tape: &Tape) {
        /// Starting, finishing and dropping a model costs about as much as this many events.
        const OVERHEAD: u64 = 4;
        self.work += OVERHEAD;
        if self.recorder.violations.is_empty() && self.turned_back.is_none() {
            self.recorder.progress.step = tape.len() + 1;
            if let Some(trace) = &mut self.recorder.trace {
                trace.finish(tape.len() + 1);
            }
            self.guard(|subject, recorder| subject.finish(recorder));
        }
        self.guard(|subject, _| subject.discard());
        self.recorder.tally.enforced.insert_all_but(&self.recorder.progress.waived);
        #[cfg(race)]
        if !self.violations().is_empty() && !referee::upholds_text(|| crate::text::print(tape, &[]))
        {
            self.recorder.violations.clear();
        }
    }

    /// Stops the run if reaching `events` could meet a fatal known defect.
    #[inline]
    fn turn_back(&mut self, tape: &Tape, events: usize) -> bool {
        if self.detours.is_empty() {
            return false;
        }
        self.turned_back = self.detours.iter().position(|d| d.lies_ahead(tape, events));
        self.recorder.progress.stopped |= self.turned_back.is_some();
        self.turned_back.is_some()
    }

    #[inline]
    fn guard(&mut self, call: impl FnOnce(&mut S, &mut Recorder)) {
        let outcome = panics::catch(|| call(&mut self.subject, &mut self.recorder));
        self.note_panic(outcome);
    }

    #[inline]
    fn note_panic(&mut self, outcome: Result<(), panics::Panic>) {
        if let Err(panics::Panic { message, site }) = outcome {
            match message.strip_prefix(LOSSY_CAST_MARK).and_then(|rest| rest.split_once('\n')) {
                Some((site, detail)) => self.recorder.violate(LOSSY_CAST, detail.to_owned(), site),
                None => self.recorder.violate(PANIC, message, site),
            }
        }
        self.hear_alarms();
    }

    #[inline]
    fn hear_alarms(&mut self) {
        if let Some(alarms) = self.alarms {
            alarms(&mut self.recorder);
        }
    }
}
