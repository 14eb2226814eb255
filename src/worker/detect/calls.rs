//! Notices calls of forbidden functions by their `-Cinstrument-coverage` counters, which survive
//! inlining.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::invariant::built_in::FORBIDDEN_CALL;
use crate::run::Recorder;
use crate::worker::coverage::image_start;
use crate::worker::protocol::Counters;

static FORBIDDEN: OnceLock<Vec<(String, &'static [AtomicU64])>> = OnceLock::new();

#[allow(unsafe_code, reason = "the counters have no symbols")]
pub(super) fn watch(functions: &[Counters]) {
    let locate = |Counters { function, address, count }: &Counters| {
        let first = std::ptr::with_exposed_provenance(image_start() + *address as usize);
        // SAFETY: the tool read the address and the count from this very executable's table of
        // counters, which are aligned, writable, and there for as long as the process.
        (function.clone(), unsafe { std::slice::from_raw_parts(first, *count) })
    };
    FORBIDDEN.get_or_init(|| functions.iter().map(locate).collect());
}

/// No one counter need be a function's entry, but each call moves some counter.
pub(super) fn take(recorder: &mut Recorder) {
    for (function, counters) in FORBIDDEN.get().into_iter().flatten() {
        if counters.iter().any(|counter| counter.load(Ordering::Relaxed) > 0) {
            counters.iter().for_each(|counter| counter.store(0, Ordering::Relaxed));
            recorder.violate(FORBIDDEN_CALL, format!("`{function}` was called"), function);
        }
    }
}
