//! The process that `cargo eventfuzz` builds from a fuzz target, and the messages that drive it.

pub mod protocol;
