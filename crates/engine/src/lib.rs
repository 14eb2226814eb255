//! The engine behind `cargo eventfuzz`: it drives worker processes, keeps their corpus in LibAFL,
//! and turns what they hit into confirmed, shrunk findings.
//!
//! A [`Target`] is a built worker. It can replay and examine one program, or run a [`Campaign`].

mod backlog;
mod broker;
mod campaign;
mod failure;
mod findings;
mod grammar;
mod interrupt;
mod job;
mod minimize;
mod pages;
mod process;
mod queue;
mod sanitizer;
mod session;
mod stats;
mod store;
mod symbols;
mod target;
mod triage;
mod worker;

pub use broker::Network;
pub use campaign::{Campaign, Notice, Stop, Summary};
pub use failure::{Failure, Verdict};
pub use findings::Finding;
pub use grammar::Grammar;
pub use interrupt::{catch_interrupts, interrupted};
pub use minimize::Minimized;
pub use process::{Death, Halt};
pub use session::Session;
pub use stats::{Stats, Traffic};
pub use store::Loaded;
pub use symbols::Symbols;
pub use target::{Limits, Target};
pub use triage::{Examined, Standing};
pub use worker::Worker;
