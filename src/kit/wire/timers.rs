//! Sleeps in virtual time.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::Shared;
use super::line::{park, wake};

/// Makes sleeps in an [`Executor`](super::Executor)'s time, for a subject that accepts a timer.
#[derive(Clone, Debug, Default)]
pub struct Timers(Shared<Schedule>);

#[derive(Debug, Default)]
struct Schedule {
    now: Duration,
    issued: u64,
    /// The sleeps that are neither due nor dropped.
    pending: Vec<Entry>,
}

#[derive(Debug)]
struct Entry {
    id: u64,
    due: Duration,
    sleeper: Option<Waker>,
}

/// A future that is ready once the virtual time has reached its deadline.
#[derive(Debug)]
pub struct Sleep {
    timers: Timers,
    id: u64,
}

impl Timers {
    /// A sleep that starts now.
    pub fn sleep(&self, duration: Duration) -> Sleep {
        let mut schedule = self.0.lock();
        schedule.issued += 1;
        let (id, due) = (schedule.issued, schedule.now.saturating_add(duration));
        if !duration.is_zero() {
            schedule.pending.push(Entry { id, due, sleeper: None });
        }
        Sleep { timers: self.clone(), id }
    }

    /// The earliest deadline that would wake a task. A sleep that was never polled wakes none.
    pub(super) fn next(&self) -> Option<Duration> {
        let schedule = self.0.lock();
        schedule.pending.iter().filter(|entry| entry.sleeper.is_some()).map(|entry| entry.due).min()
    }

    /// Returns whether a sleep came due.
    pub(super) fn set_time(&self, now: Duration) -> bool {
        let mut schedule = self.0.lock();
        schedule.now = now;
        let due = schedule.pending.extract_if(.., |entry| entry.due <= now);
        due.map(|mut entry| wake(&mut entry.sleeper)).count() > 0
    }
}

impl Future for Sleep {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context) -> Poll<()> {
        match self.timers.0.lock().pending.iter_mut().find(|entry| entry.id == self.id) {
            Some(entry) => park(&mut entry.sleeper, cx.waker()),
            None => Poll::Ready(()),
        }
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        self.timers.0.lock().pending.retain(|entry| entry.id != self.id);
    }
}
