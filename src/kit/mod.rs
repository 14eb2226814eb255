//! Ready events and rules for what most protocol code has in common.

mod clock;
mod differential;
mod heap;
#[cfg(feature = "http1")]
pub mod http1;
mod pair;
mod stream;
mod wire;

pub use clock::{Alarm, Clock, ClockEvent, ClockRule, Wait};
pub use differential::{Compare, Differential, DifferentialRule, Parsed};
pub use heap::{Counting, Heap, HeapEvent, HeapRule};
pub use pair::{
    Arrival, ChannelEvent, Connect, Endpoint, Pair, PairEvent, PairRule, Side, Transfer,
    TransferEvent, TransferRule,
};
#[cfg(feature = "tokio-util")]
pub use stream::Codec;
pub use stream::{Decode, Encoder, Input, Lie, Output, Stream, StreamEvent, StreamRule};
pub use wire::{
    Call, Checks, Connection, ConnectionEvent, ConnectionRule, Executor, Gate, Line, Link, Part,
    Plan, Sleep, TaskEvent, Timers, Transport, Wire, WireEnd, WireEvent, WireRule, unless_blocked,
};
