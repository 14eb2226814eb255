use std::borrow::Cow;
use std::num::NonZeroUsize;

use super::Timeouts;
use crate::Limits;

/// The settings of a [`Relay`](super::Relay).
#[derive(Clone, Debug)]
pub struct Config {
    /// The most that is accepted in one message, from either side.
    pub limits: Limits,
    /// With this much output waiting for one side, the relay stops reading from the other.
    pub buffer: NonZeroUsize,
    /// How long each wait may last.
    pub timeouts: Timeouts,
    /// The `Host` that upstream is given for a request that names none.
    pub default_host: Cow<'static, str>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            limits: Limits::default(),
            buffer: const { NonZeroUsize::new(64 << 10).unwrap() },
            timeouts: Timeouts::default(),
            default_host: Cow::Borrowed("localhost"),
        }
    }
}
