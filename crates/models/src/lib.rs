//! The models that ship with eventfuzz, one module for each fuzz target.

pub mod command;
mod hostd_grammar;
pub mod program;
pub mod reply;
pub mod transaction_sequence;
