//! A paused tokio runtime, run only as far as the executor asks.

use std::future::poll_fn;
use std::task::{Poll, Waker};
use std::time::Duration;

use tokio::runtime::{Builder, EnterGuard, Runtime};
use tokio::time::{self, Instant};

use super::Shared;
use super::line::{park, wake};

pub struct Paused {
    pub runtime: Runtime,
    start: Instant,
    /// Woken when the runtime runs out of work, which keeps it from moving the time.
    on_idle: Shared<Option<Waker>>,
}

impl Paused {
    /// tokio does not tell whether it has a timer, so a look for one gives up after this long.
    const HORIZON: Duration = Duration::from_secs(3600);

    pub fn new() -> Self {
        let on_idle = Shared::default();
        let slot = on_idle.clone();
        let runtime = Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .on_thread_park(move || wake(&mut slot.lock()))
            .build()
            .expect("a runtime without IO needs nothing from the system");
        let start = runtime.block_on(async { Instant::now() });
        Self { runtime, start, on_idle }
    }

    pub fn enter(&self) -> EnterGuard<'_> {
        self.runtime.enter()
    }

    /// Runs the tasks from `tokio::spawn` until all are idle.
    pub fn run(&self) {
        let mut has_waited = false;
        self.runtime.block_on(poll_fn(|cx| {
            let mut slot = self.on_idle.lock();
            if std::mem::replace(&mut has_waited, true) && slot.is_none() {
                return Poll::Ready(());
            }
            park(&mut slot, cx.waker())
        }));
    }

    /// Lets the time jump from timer to timer until `woken` is ready, and returns that time.
    pub fn run_until(&mut self, woken: impl Future<Output = ()>) -> Option<Duration> {
        let Self { runtime, start, .. } = self;
        runtime.block_on(async {
            let outcome = time::timeout(Self::HORIZON, woken).await;
            // A look that finds nothing takes none of the run's time.
            outcome.inspect_err(|_| *start += Self::HORIZON).ok().map(|()| start.elapsed())
        })
    }

    pub fn set_time(&self, now: Duration) {
        self.runtime
            .block_on(async { time::advance(now.saturating_sub(self.start.elapsed())).await });
    }
}
