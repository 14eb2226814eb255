//! Merges the workers' streams into the controller's.

use std::collections::{BTreeMap, VecDeque};
use std::num::NonZeroUsize;

use bytes::{Buf, BufMut, BytesMut};

use crate::protocol::{Description, Gesture};
use crate::splitter::Splitter;
use crate::{Instance, Protocol, words};

/// What the relay holds for each worker.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Bytes in a line, less its NUL. A longer line is dropped whole.
    pub line: usize,
    /// Gestures held at once. One more ends the oldest.
    pub gestures: NonZeroUsize,
}

/// The line is not an event that the protocol declares.
#[derive(Debug, thiserror::Error)]
#[error("the protocol declares no such event")]
pub struct UndeclaredEvent;

/// Passes whole lines from workers to one controller, and leaves no gesture held by a worker that
/// has gone.
///
/// After each call, write [`output`](Self::output) to the controller and report it with
/// [`handle_written`](Self::handle_written). Stop reading from workers while too much waits there.
#[derive(Clone, Debug)]
pub struct Relay<'p> {
    protocol: &'p Description,
    limits: Limits,
    workers: BTreeMap<Instance, Worker>,
    output: BytesMut,
}

#[derive(Clone, Debug, Default)]
struct Worker {
    splitter: Splitter,
    /// The controls in a gesture, oldest first.
    held: VecDeque<Vec<u8>>,
}

impl<'p> Relay<'p> {
    /// A relay with nothing to write.
    pub fn new(protocol: &'p Protocol, limits: Limits) -> Self {
        Self { protocol: &protocol.0, limits, workers: BTreeMap::new(), output: BytesMut::new() }
    }

    /// Takes the next bytes of a worker's stream.
    pub fn handle_read(&mut self, worker: Instance, bytes: &[u8]) {
        let Self { protocol: Description { gesture, .. }, limits, workers, output } = self;
        let Worker { splitter, held } = workers.entry(worker).or_default();
        splitter.feed(bytes, limits.line, |line| {
            if let Some(control) = control(gesture, line, &gesture.end) {
                held.retain(|other| other != control);
            } else if let Some(control) = control(gesture, line, &gesture.begin)
                && !held.iter().any(|other| other == control)
            {
                if held.len() == limits.gestures.get()
                    && let Some(oldest) = held.pop_front()
                {
                    write_end(output, gesture, &oldest);
                }
                held.push_back(control.to_vec());
            }
            write_line(output, &[line]);
        });
    }

    /// A worker has closed or been removed. Drops its unfinished line, and ends its gestures.
    pub fn handle_gone(&mut self, worker: Instance) {
        for control in self.workers.remove(&worker).unwrap_or_default().held {
            write_end(&mut self.output, &self.protocol.gesture, &control);
        }
    }

    /// Sends the controller an event of the daemon's own, given without a NUL.
    ///
    /// # Errors
    /// If the protocol declares no event of that name and shape.
    pub fn announce(&mut self, line: &[u8]) -> Result<(), UndeclaredEvent> {
        let words = words::split(line).unwrap_or_default();
        let (name, arguments) = words.split_first().ok_or(UndeclaredEvent)?;
        let event = self.protocol.events.iter().find(|event| event.name.as_bytes() == *name);
        event.filter(|event| event.arguments.admits(arguments)).ok_or(UndeclaredEvent)?;
        write_line(&mut self.output, &[line]);
        Ok(())
    }

    /// What waits to be written to the controller.
    pub fn output(&self) -> &[u8] {
        &self.output
    }

    /// The controller took the first `len` bytes of the output.
    ///
    /// # Panics
    /// If there are not that many.
    pub fn handle_written(&mut self, len: usize) {
        self.output.advance(len);
    }

    /// The bytes held of a worker's unfinished line.
    pub fn buffered(&self, worker: Instance) -> usize {
        self.workers.get(&worker).map_or(0, |worker| worker.splitter.buffered())
    }
}

/// The control that `line` names, if it is a gesture in this phase.
fn control<'a>(gesture: &Gesture, line: &'a [u8], phase: &str) -> Option<&'a [u8]> {
    line.strip_prefix(gesture.prefix.as_bytes())?.strip_suffix(phase.as_bytes())
}

fn write_end(output: &mut BytesMut, gesture: &Gesture, control: &[u8]) {
    write_line(output, &[gesture.prefix.as_bytes(), control, gesture.end.as_bytes()]);
}

fn write_line(output: &mut BytesMut, parts: &[&[u8]]) {
    parts.iter().for_each(|part| output.put_slice(part));
    output.put_u8(0);
}
