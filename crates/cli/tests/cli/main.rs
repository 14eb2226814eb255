//! The real binary on scratch crates.

mod commands;
mod corpus;
mod faults;
mod init;
mod run;
mod scale;
mod support;
