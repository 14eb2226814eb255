//! Ready events and rules for what most protocol code has in common.

mod clock;
mod pair;
mod wire;

pub use clock::{Clock, ClockEvent, ClockRule, Wait};
pub use pair::{Arrival, Endpoint, Pair, PairEvent, PairRule, Side};
pub use wire::{
    Connection, ConnectionEvent, ConnectionRule, Executor, Gate, Line, Link, Sleep, TaskEvent,
    Timers, Transport, Wire, WireEnd, WireEvent, WireRule,
};
