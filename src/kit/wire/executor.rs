//! Polls a task only when it has been woken, so that a lost wake-up shows.

use std::fmt::Debug;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{self, Poll, Wake, Waker};
use std::time::Duration;

use super::checks::{Checks, Pending};
use super::line::MAX_FUTILE;
use super::{Timers, Wire, WireRule};
use crate::{Context, Invariant};

/// Runs a subject's futures on the model's thread, in virtual time.
#[derive(Default)]
pub struct Executor {
    tasks: Vec<Task>,
    timers: Timers,
    checks: Pending,
    /// Whether it stays out of the trace.
    pub(super) is_quiet: bool,
    #[cfg(feature = "tokio")]
    tokio: Option<super::runtime::Paused>,
}

type Outcome = Result<(), Box<dyn Debug>>;

struct Task {
    future: Pin<Box<dyn Future<Output = Outcome>>>,
    flag: Arc<Flag>,
    waker: Waker,
}

impl Task {
    fn is_woken(&self) -> bool {
        self.flag.is_set.load(Relaxed)
    }
}

/// Records a wake-up.
#[derive(Default)]
pub(in crate::kit) struct Flag {
    is_set: AtomicBool,
    /// Whoever waits for the flag inside the tokio runtime.
    #[cfg(feature = "tokio")]
    watcher: super::Shared<Option<Waker>>,
}

impl Flag {
    /// Starts set, since a new task is due its first poll.
    pub fn woken() -> Arc<Self> {
        let flag = Arc::<Self>::default();
        flag.wake_by_ref();
        flag
    }

    /// Clears it, and returns whether it was set.
    pub fn take(&self) -> bool {
        self.is_set.swap(false, Relaxed)
    }
}

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.is_set.store(true, Relaxed);
        #[cfg(feature = "tokio")]
        super::line::wake(&mut self.watcher.lock());
    }
}

impl Executor {
    /// Polls the tasks inside a paused tokio runtime from now on, so that they can use
    /// `tokio::time` and `tokio::spawn`.
    #[cfg(feature = "tokio")]
    pub fn use_tokio(&mut self) {
        self.tokio.get_or_insert_with(super::runtime::Paused::new);
    }

    /// [Checks](Context::check_tasks) that no task from `tokio::spawn` is left running.
    #[cfg(feature = "tokio")]
    #[track_caller]
    pub fn check_tasks<I: Invariant>(&self, cx: &mut Context<I>) {
        if let Some(tokio) = &self.tokio {
            cx.check_tasks(&tokio.runtime);
        }
    }

    /// Adds a task. If it ends in an error, that breaks [`WireRule::NoError`].
    pub fn spawn<E: Debug + 'static>(
        &mut self,
        task: impl Future<Output = Result<(), E>> + 'static,
    ) {
        let future = Box::pin(async { task.await.map_err(|error| Box::new(error) as _) });
        let flag = Flag::woken();
        self.tasks.push(Task { future, waker: Arc::clone(&flag).into(), flag });
    }

    /// How many tasks have not ended.
    pub fn tasks(&self) -> usize {
        self.tasks.len()
    }

    /// Sleeps for the tasks.
    pub fn timers(&self) -> Timers {
        self.timers.clone()
    }

    /// A way for the tasks to check the rules of this context. [`run`](Self::run) reports them.
    pub fn checks<I: Invariant>(&self, _: &Context<I>) -> Checks<I> {
        self.checks.handle()
    }

    /// Polls woken tasks until there are none. Checks [`WireRule::NoSpin`] and [`WireRule::NoError`].
    pub fn run<I: Invariant + From<WireRule>>(&mut self, wire: &Wire, cx: &mut Context<I>) {
        self.run_until_idle(wire, cx);
    }

    /// As [`run`](Self::run). Returns false if it gave up on a spin.
    pub(super) fn run_until_idle<I>(&mut self, wire: &Wire, cx: &mut Context<I>) -> bool
    where
        I: Invariant + From<WireRule>,
    {
        let (mut progress, mut futile_rounds) = (0, 0);
        while futile_rounds <= MAX_FUTILE && self.has_work() {
            self.poll_woken(wire, cx);
            let now = wire.line.lock().progress();
            futile_rounds = if now == progress { futile_rounds + 1 } else { 0 };
            progress = now;
        }
        self.checks.report(cx);
        wire.check_spin(cx)
            && cx.check(WireRule::NoSpin, futile_rounds <= MAX_FUTILE, || {
                format!("tasks were woken {MAX_FUTILE} times in a row and moved no byte")
            })
    }

    /// Polls every task although none was woken, and checks [`WireRule::NoLostWakeUp`].
    pub fn poll_unwoken<I: Invariant + From<WireRule>>(
        &mut self,
        wire: &Wire,
        cx: &mut Context<I>,
    ) {
        self.poll_unwoken_watching(wire, cx, || ());
    }

    /// As [`poll_unwoken`](Self::poll_unwoken), which must not change `view` either. Returns false
    /// if it reports a lost wake-up. There is one check, since one bug can show in all these ways.
    pub(super) fn poll_unwoken_watching<I: Invariant + From<WireRule>, V: PartialEq>(
        &mut self,
        wire: &Wire,
        cx: &mut Context<I>,
        view: impl Fn() -> V,
    ) -> bool {
        if !self.run_until_idle(wire, cx) || self.tasks() == 0 {
            return true;
        }
        // A task that waits for the wire to take more is owed a wake-up, so none is lost.
        let is_blocked = wire.line.lock().writer.is_some();
        let (tasks, seen) = (self.tasks(), view());
        let produced = wire.line.lock().produced();
        self.tasks.iter().for_each(|task| task.waker.wake_by_ref());
        self.run(wire, cx);
        let has_written = wire.line.lock().produced() != produced;
        let effects = [
            (has_written, "made a task write or flush"),
            (self.tasks() != tasks, "made a task end"),
            (view() != seen, "let the application go on"),
        ];
        let is_judged = !is_blocked && cx.enforces(WireRule::NoLostWakeUp);
        let effect = effects.into_iter().find_map(|(has, what)| (is_judged && has).then_some(what));
        cx.check(WireRule::NoLostWakeUp, effect.is_none(), || {
            format!("a poll that nothing asked for {}", effect.unwrap_or_default())
        })
    }

    /// When a timer next wakes a task, counted from the start of the run.
    ///
    /// Follow it with [`set_time`](Self::set_time): tokio can only tell by going there.
    pub fn next_timer(&mut self) -> Option<Duration> {
        #[cfg(feature = "tokio")]
        if let Some(tokio) = &mut self.tokio {
            return tokio.run_until(std::future::poll_fn(|cx| {
                for task in &self.tasks {
                    *task.flag.watcher.lock() = Some(cx.waker().clone());
                }
                if self.tasks.iter().any(Task::is_woken) { Poll::Ready(()) } else { Poll::Pending }
            }));
        }
        self.timers.next()
    }

    /// Moves on to `elapsed` since the start of the run. Returns whether a timer may have fired.
    pub fn set_time(&mut self, elapsed: Duration) -> bool {
        let has_fired = self.timers.set_time(elapsed);
        #[cfg(feature = "tokio")]
        if let Some(tokio) = &self.tokio {
            tokio.set_time(elapsed);
            return true;
        }
        has_fired
    }

    pub(super) fn has_work(&self) -> bool {
        #[cfg(feature = "tokio")]
        if let Some(tokio) = &self.tokio {
            tokio.run();
        }
        self.tasks.iter().any(Task::is_woken)
    }

    fn poll_woken<I: Invariant + From<WireRule>>(&mut self, wire: &Wire, cx: &mut Context<I>) {
        #[cfg(feature = "tokio")]
        let _entered = self.tokio.as_ref().map(super::runtime::Paused::enter);
        self.tasks.retain_mut(|task| {
            if !task.flag.take() {
                return true;
            }
            let poll = task.future.as_mut().poll(&mut task::Context::from_waker(&task.waker));
            let Poll::Ready(outcome) = poll else { return true };
            if !self.is_quiet {
                cx.note(|| format!("a task ended with {outcome:?}"));
            }
            // The wire itself fails the calls of a task that spins.
            let holds = outcome.is_ok() || wire.line.lock().is_spinning();
            cx.check(WireRule::NoError, holds, || format!("a task gave {outcome:?}"));
            false
        });
    }
}

/// Destructors may spawn or sleep, so tasks are dropped inside the runtime.
#[cfg(feature = "tokio")]
impl Drop for Executor {
    fn drop(&mut self) {
        let _entered = self.tokio.as_ref().map(super::runtime::Paused::enter);
        self.tasks.clear();
    }
}
