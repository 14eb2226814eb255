//! The process that `cargo eventfuzz` builds from a fuzz target, and the messages that drive it.

#[cfg(feature = "worker")]
mod coverage;
#[cfg(feature = "worker")]
mod detect;
pub mod protocol;
#[cfg(feature = "worker")]
mod serve;
#[cfg(feature = "worker")]
mod survey;

#[cfg(feature = "worker")]
pub use serve::serve;

/// The body of a target's `main`.
#[cfg(feature = "worker")]
#[doc(hidden)]
#[macro_export]
macro_rules! host {
    ($target:ident) => {
        $crate::worker::serve($target)
    };
}
