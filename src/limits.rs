//! How large a program may be. Text past a limit is refused; bytes are clamped to it.

/// The most events in a program.
pub const MAX_EVENTS: usize = u16::MAX as usize;

/// The most bytes in a program's records and data together.
pub const MAX_BYTES: usize = 4 << 20;

/// How deeply `Vec`s may nest in one event.
pub const MAX_NESTING: usize = 16;

/// The most rules that one model can have.
pub const MAX_INVARIANTS: usize = 256;

/// The largest file that is read as a program. An escaped byte takes four characters.
pub const MAX_FILE_BYTES: usize = 8 * MAX_BYTES;
