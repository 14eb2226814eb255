//! The models that ship with eventfuzz, one module for each fuzz target.

pub mod program;
