//! What a turn cost, counted in events of the average cost.

use std::time::Instant;

/// Without a clock every event costs the same, so a seed decides the whole search.
#[derive(Default)]
pub(super) struct Meter {
    work_at_start: u64,
    clock: Option<Clock>,
}

struct Clock {
    started: Instant,
    /// Totals over all turns.
    seconds: f64,
    work: f64,
}

impl Meter {
    /// A turn that was kept waiting for a core costs no more than this many times its events.
    const MOST: f64 = 32.0;

    /// Also charges for what events do not show, such as one that moves a megabyte.
    pub fn with_clock() -> Self {
        let clock = Clock { started: Instant::now(), seconds: 0.0, work: 0.0 };
        Self { work_at_start: 0, clock: Some(clock).filter(|_| !without!("clock")) }
    }

    pub fn start(&mut self, work: u64) {
        self.work_at_start = work;
        self.clock.iter_mut().for_each(|clock| clock.started = Instant::now());
    }

    pub fn stop(&mut self, work: u64) -> u64 {
        let work = work - self.work_at_start;
        let Some(clock) = &mut self.clock else { return work };
        let seconds = clock.started.elapsed().as_secs_f64();
        (clock.seconds, clock.work) = (clock.seconds + seconds, clock.work + work as f64);
        (clock.work * seconds / clock.seconds).min(Self::MOST * work as f64) as u64
    }
}
