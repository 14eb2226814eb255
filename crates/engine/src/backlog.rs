//! Programs waiting to be added to a worker, any of which may kill it.

use std::collections::VecDeque;

use bytes::Bytes;
use eventfuzz::worker::protocol::Progress;

use crate::{Halt, Worker};

/// Small enough that a slow model still notices the end of its campaign.
const PROGRAMS_PER_ADD: usize = 128;

#[derive(Default)]
pub(crate) struct Backlog {
    pub programs: VecDeque<Bytes>,
    /// Programs from a request that killed its worker. They go first, one at a time.
    suspects: VecDeque<Bytes>,
}

impl Backlog {
    pub fn new(programs: impl IntoIterator<Item = Bytes>) -> Self {
        Self { programs: programs.into_iter().collect(), suspects: VecDeque::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.programs.is_empty() && self.suspects.is_empty()
    }

    /// Adds some programs. One that kills the worker is dropped once it has been singled out.
    pub fn feed(&mut self, worker: &mut Worker) -> Result<Progress, Halt> {
        if let Some(suspect) = self.suspects.pop_front() {
            return worker.add(vec![suspect]);
        }
        let count = self.programs.len().min(PROGRAMS_PER_ADD);
        let programs: Vec<Bytes> = self.programs.drain(..count).collect();
        worker.add(programs.clone()).inspect_err(|_| self.suspects.extend(programs))
    }
}
