//! The real binary on scratch crates.

mod clinic;
mod commands;
mod corpus;
mod coverage;
mod detectors;
mod faults;
mod gate;
mod init;
#[cfg(feature = "live")]
mod live;
mod report;
mod run;
mod sabotage;
mod scale;
mod steering;
mod stored;
mod support;
