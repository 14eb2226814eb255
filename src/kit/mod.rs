//! Ready events and rules for what most protocol code has in common.

mod clock;

pub use clock::{Clock, ClockEvent, ClockRule, Wait};
