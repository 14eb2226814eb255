//! Fuzz protocol code with programs of events, and get broken invariants back as data.

#[cfg(feature = "protocol")]
#[doc(hidden)]
pub mod worker;
