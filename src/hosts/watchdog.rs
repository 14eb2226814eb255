//! Notices when the code under test hangs inside a test.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{io, panic, thread};

use crate::run::Journal;

/// As much as a main thread usually has.
const STACK_SIZE: usize = 8 << 20;
const POLL: Duration = Duration::from_millis(100);

/// Runs `work` on a thread of its own. If one step takes over `limit`, gives up on that thread and
/// returns the byte form of the program that it is stuck in.
pub(super) fn watch<T: Send + 'static>(
    limit: Duration,
    work: impl FnOnce(Journal) -> T + Send + 'static,
) -> io::Result<Result<T, Vec<u8>>> {
    let file = tempfile::NamedTempFile::new()?;
    let journal = Journal::create(file.path())?;
    let (alive, ended) = mpsc::channel::<()>();
    let worker = thread::Builder::new().stack_size(STACK_SIZE).spawn(move || {
        let _alive = alive;
        work(journal)
    })?;
    // Polls are counted, not timed, so that a suspended machine is no hang.
    let (mut last_beat, mut still) = (0, Duration::ZERO);
    while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
        let beat = Journal::beat(file.path())?;
        still = if beat == last_beat && beat != 0 { still + POLL } else { Duration::ZERO };
        last_beat = beat;
        if still > limit {
            return Ok(Err(Journal::read(file.path())?.program));
        }
    }
    Ok(Ok(worker.join().unwrap_or_else(|panic| panic::resume_unwind(panic))))
}
