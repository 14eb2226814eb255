/// Why a stream cannot be read any further.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error("a line ends without CRLF")]
    LineEnding,
    #[error("malformed start line")]
    StartLine,
    #[error("malformed request target")]
    Target,
    #[error("the major version is not 1")]
    UnsupportedVersion,
    #[error("malformed field line")]
    Field,
    #[error("Host is missing, repeated or malformed")]
    Host,
    #[error("Content-Length is repeated or malformed")]
    ContentLength,
    #[error("Transfer-Encoding leaves the length of the body in doubt")]
    TransferEncoding,
    #[error("a transfer coding other than chunked")]
    UnsupportedCoding,
    #[error("malformed chunk")]
    Chunk,
    #[error("the start line is over the limit")]
    StartLineTooLong,
    #[error("the fields are over the limit")]
    FieldsTooLarge,
    #[error("the body or its chunk extensions are over the limit")]
    BodyTooLarge,
    #[error("bytes follow the last message of the connection")]
    AfterClose,
    #[error("the stream ends inside a message")]
    Incomplete,
}

impl Error {
    /// The status with which a server answers a request that has this error.
    pub fn status(self) -> u16 {
        match self {
            Self::BodyTooLarge => 413,
            Self::StartLineTooLong => 414,
            Self::FieldsTooLarge => 431,
            Self::UnsupportedCoding => 501,
            Self::UnsupportedVersion => 505,
            _ => 400,
        }
    }
}
