//! What starts the search: `cargo test`, libFuzzer, proptest and bolero.

#[cfg(feature = "bolero")]
mod bolero;
pub mod check;
pub mod libfuzzer;
#[cfg(feature = "proptest")]
pub mod proptest;
#[cfg(feature = "proptest-state-machine")]
mod state_machine;
pub mod target;
mod watchdog;
