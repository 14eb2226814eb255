//! Lets the program decide how fast the application works.

use std::future::poll_fn;
use std::task::{Context, Poll, Waker};

use super::Shared;

/// A point at which the application can be held up: pass it before each step, such as reading a
/// piece of a body or giving an answer. It is open until a [`TaskEvent`](super::TaskEvent) pauses it.
#[derive(Clone, Debug, Default)]
pub struct Gate(Shared<Passes>);

#[derive(Debug, Default)]
struct Passes {
    left: Option<u8>,
    waiting: Vec<Waker>,
}

impl Gate {
    /// Waits until the application may take a step.
    pub async fn pass(&self) {
        poll_fn(|cx| self.poll_pass(cx)).await;
    }

    /// As [`pass`](Self::pass), for a `poll` method.
    pub fn poll_pass(&self, cx: &mut Context) -> Poll<()> {
        let mut passes = self.0.lock();
        if passes.left != Some(0) {
            passes.left = passes.left.map(|left| left - 1);
            return Poll::Ready(());
        }
        if !passes.waiting.iter().any(|waker| waker.will_wake(cx.waker())) {
            passes.waiting.push(cx.waker().clone());
        }
        Poll::Pending
    }

    /// Whether the application may take a step now, for one that is not async.
    pub fn try_pass(&self) -> bool {
        self.poll_pass(&mut Context::from_waker(Waker::noop())).is_ready()
    }

    /// Allows so many more steps, or any number. Returns whether that is a change.
    pub(super) fn allow(&self, steps: Option<u8>) -> bool {
        let mut passes = self.0.lock();
        if steps != Some(0) {
            passes.waiting.drain(..).for_each(Waker::wake);
        }
        std::mem::replace(&mut passes.left, steps) != steps
    }

    pub(super) fn is_holding(&self) -> bool {
        !self.0.lock().waiting.is_empty()
    }
}
