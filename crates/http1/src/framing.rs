//! Where a message ends (RFC 9112 §6.3), and whether its connection goes on (§9.3).

use crate::fields::Known;
use crate::syntax::{decimal, members};
use crate::{Error, Fields, Version};

/// How the end of a body is marked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Framing {
    /// The message has no body.
    #[default]
    None,
    /// The body has this many bytes.
    Length(u64),
    /// The body is in chunks, and may have trailers.
    Chunked,
    /// The body runs to the end of the stream.
    UntilClose,
}

/// What a head's fields say of its body.
#[derive(Default)]
pub(crate) struct Declared {
    pub(crate) framing: Framing,
    /// Whether a transfer coding remains on the body once chunks are decoded.
    pub(crate) coded: bool,
}

pub(crate) fn declared(version: Version, headers: &Fields) -> Result<Declared, Error> {
    let length = content_length(headers)?;
    if !headers.has(Known::TransferEncoding) {
        return Ok(Declared {
            framing: length.map_or(Framing::None, Framing::Length),
            coded: false,
        });
    }
    if length.is_some() || version == Version::Http10 {
        return Err(Error::TransferEncoding);
    }
    let (mut codings, mut chunked, mut chunked_last) = (0, 0, false);
    for coding in headers.values(Known::TransferEncoding).flat_map(members) {
        chunked_last = coding.eq_ignore_ascii_case(b"chunked");
        chunked += usize::from(chunked_last);
        codings += 1;
    }
    match (chunked_last, chunked) {
        (true, 1) => Ok(Declared { framing: Framing::Chunked, coded: codings > 1 }),
        (true, _) => Err(Error::TransferEncoding),
        (false, _) => Ok(Declared { framing: Framing::UntilClose, coded: true }),
    }
}

pub(crate) fn content_length(headers: &Fields) -> Result<Option<u64>, Error> {
    let mut values = headers.values(Known::ContentLength);
    match (values.next(), values.next()) {
        (None, _) => Ok(None),
        (Some(value), None) => decimal(value).map(Some).ok_or(Error::ContentLength),
        (Some(_), Some(_)) => Err(Error::ContentLength),
    }
}

pub(crate) fn keeps_alive(version: Version, headers: &Fields) -> bool {
    !headers.lists(Known::Connection, b"close")
        && (version == Version::Http11 || headers.lists(Known::Connection, b"keep-alive"))
}
