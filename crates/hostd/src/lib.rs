//! The sans-IO core of a daemon that runs each plugin instance in a worker of its own.
//!
//! A controller sends NUL-terminated text commands, which the [`Dispatcher`] checks and routes.
//! The [`Relay`] merges the workers' streams into one for the controller. Both follow a
//! [`Protocol`], which is read from JSON.
//!
//! ```
//! use hostd::{DESCRIPTION, Limits, Protocol, Relay};
//!
//! let protocol: Protocol = DESCRIPTION.parse()?;
//! let mut relay = Relay::new(&protocol, Limits { line: 4096, gestures: 16.try_into()? });
//! relay.handle_read(7, b"gesture 7 gain begin\0unfini");
//! relay.handle_gone(7);
//! assert_eq!(relay.output(), b"gesture 7 gain begin\0gesture 7 gain end\0");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod dispatcher;
mod protocol;
mod relay;
mod splitter;
mod words;

pub use dispatcher::{Dispatcher, Host};
pub use protocol::{DESCRIPTION, DescriptionError, Protocol};
pub use relay::{Limits, Relay, UndeclaredEvent};

/// Names a plugin instance, and the worker that runs it.
pub type Instance = u16;
