//! Ready events and rules for what most protocol code has in common.

mod clock;
mod pair;

pub use clock::{Clock, ClockEvent, ClockRule, Wait};
pub use pair::{Arrival, Endpoint, Pair, PairEvent, PairRule, Side};
