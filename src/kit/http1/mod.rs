//! HTTP/1 peers and applications on the Wire kit, for a server or client that speaks in the types
//! of the `http` and `http-body` crates.

mod app;
mod client;
mod exchange;
mod respelled;
mod responses;
mod server;
mod syntax;

pub use app::Outgoing;
pub use client::{Client, Fetch, Requester};
pub use respelled::{Respelled, RespelledRule};
pub use server::{Responder, Serve, Server};

use super::{ClockRule, WireRule};
use crate::Invariant;

/// What the application fails with.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// The rules of a [`Server`] and a [`Client`].
#[derive(Clone, Copy, Debug, PartialEq, Invariant)]
pub enum HttpRule {
    /// Those of the transport.
    Wire(WireRule),
    /// Those of timers.
    Clock(ClockRule),
    /// A message that is read without an error is the message that was sent.
    Intact,
}
