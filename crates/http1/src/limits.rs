/// The most that a parser accepts in one message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Bytes in a head, line endings included; and again in the trailers.
    pub head: usize,
    /// Field lines in a head; and again in the trailers.
    pub fields: usize,
    /// Bytes of chunk extensions. Digits of a chunk size after the sixteenth count too.
    pub extensions: usize,
    /// Bytes in the body of a request. Bodies are never held, so responses have no such limit.
    pub request_body: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { head: 32 << 10, fields: 128, extensions: 16 << 10, request_body: 1 << 30 }
    }
}
