//! The timers that the relay has asked for. Any of them may be the next to fire.

use http1::{Timer, TimerId};

#[derive(Clone, Copy, Debug, Default)]
pub struct Clock {
    running: [Option<TimerId>; Timer::ALL.len()],
    /// For each timer, the last arming that was cancelled, replaced or fired.
    stale: [Option<TimerId>; Timer::ALL.len()],
    expired: [bool; Timer::ALL.len()],
}

impl Clock {
    pub fn arm(&mut self, id: TimerId) {
        self.cancel(id.timer);
        self.running[id.timer as usize] = Some(id);
    }

    pub fn cancel(&mut self, timer: Timer) -> Option<TimerId> {
        let id = self.running[timer as usize].take()?;
        self.stale[timer as usize] = Some(id);
        Some(id)
    }

    /// Lets the timer run out, if it is running.
    pub fn expire(&mut self, timer: Timer) -> Option<TimerId> {
        let id = self.cancel(timer)?;
        self.expired[timer as usize] = true;
        Some(id)
    }

    pub fn running(&self, timer: Timer) -> Option<TimerId> {
        self.running[timer as usize]
    }

    pub fn all_running(&self) -> impl Iterator<Item = Timer> {
        self.running.iter().flatten().map(|id| id.timer)
    }

    pub fn stale(&self, timer: Timer) -> Option<TimerId> {
        self.stale[timer as usize]
    }

    pub fn has_expired(&self, timer: Timer) -> bool {
        self.expired[timer as usize]
    }

    pub fn any_expired(&self) -> bool {
        self.expired.contains(&true)
    }
}
