//! The invariants that eventfuzz itself checks. No model may use their names.

#![allow(missing_docs, reason = "the manual describes each under its name")]

pub const PANIC: &str = "Panic";
pub const TASK_LEAK: &str = "TaskLeak";

pub const CRASH: &str = "Crash";
pub const HANG: &str = "Hang";
pub const OUT_OF_MEMORY: &str = "OutOfMemory";
pub const MEMORY_ERROR: &str = "MemoryError";
pub const DATA_RACE: &str = "DataRace";

/// Their breach ends the process, so they cannot be replayed inside it.
pub const FATAL: [&str; 5] = [CRASH, HANG, OUT_OF_MEMORY, MEMORY_ERROR, DATA_RACE];

pub const LOSSY_CAST: &str = "LossyCast";
pub const FORBIDDEN_CALL: &str = "ForbiddenCall";
pub const FORBIDDEN_LOG: &str = "ForbiddenLog";
pub const HEAP_LEAK: &str = "HeapLeak";
pub const THREAD_LEAK: &str = "ThreadLeak";

/// Only the detectors of `cargo eventfuzz` check them.
pub const DETECTED: [&str; 7] =
    [LOSSY_CAST, FORBIDDEN_CALL, FORBIDDEN_LOG, HEAP_LEAK, THREAD_LEAK, MEMORY_ERROR, DATA_RACE];

/// In any letter case, as files may spell a name.
pub const fn is_built_in(name: &str) -> bool {
    const fn is_among(name: &str, names: &[&str]) -> bool {
        matches!(names, [first, rest @ ..] if name.eq_ignore_ascii_case(first) || is_among(name, rest))
    }
    is_among(name, &[PANIC, TASK_LEAK]) || is_among(name, &FATAL) || is_among(name, &DETECTED)
}
