//! A sans-IO HTTP/1.1 parser and relay.
//!
//! [`RequestParser`] and [`ResponseParser`] take a stream in pieces of any size and yield the
//! [`Part`]s of each message. [`Relay`] joins one client connection to one upstream connection.
//!
//! Where RFC 9112 allows either refusal or repair (a bare LF, a folded line, `Content-Length`
//! repeated or beside `Transfer-Encoding`), they refuse.
//!
//! ```
//! use http1::{Limits, Part, RequestParser};
//!
//! let mut parser = RequestParser::new(Limits::default());
//! let mut input = &b"PUT /a HTTP/1.1\r\nHost: h\r\nContent-Length: 2\r\n\r\nhi"[..];
//! assert_eq!(parser.parse(&mut input)?, Some(Part::Head));
//! assert_eq!(parser.head().target, b"/a");
//! assert_eq!(parser.parse(&mut input)?, Some(Part::Data(b"hi")));
//! assert_eq!(parser.parse(&mut input)?, Some(Part::End));
//! assert_eq!(parser.parse(&mut input)?, None);
//! # Ok::<(), http1::Error>(())
//! ```

mod chunked;
mod error;
mod fields;
mod framing;
mod limits;
mod reader;
mod relay;
mod request;
mod response;
mod syntax;
mod target;

pub use error::Error;
pub use fields::{Field, Fields};
pub use framing::Framing;
pub use limits::Limits;
pub use reader::Part;
pub use relay::{Action, Config, Relay, Side, Timeouts, Timer, TimerId};
pub use request::{Request, RequestParser};
pub use response::{Response, ResponseParser};
pub use syntax::Version;
