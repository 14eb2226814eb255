use eventfuzz::Invariant;

/// What the relay promises. Each has its own file in `checks`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Invariant)]
pub enum Rule {
    /// Upstream reads a prefix of the acceptable requests, and all of them if nothing goes wrong.
    FaithfulRequests,
    /// Each request gets one final response, in order, unless the connection has cause to close.
    OneResponseEach,
    /// Where reads are cut changes no whole message and no verdict.
    CutsChangeNothing,
    /// A truncated message never looks whole.
    TruncationShows,
    /// The relay holds no more than its limits allow.
    BoundedBuffers,
    /// Nothing is written, and no timer is armed, after a close.
    QuietAfterClose,
    /// A stale timer changes nothing, and every wait on a peer has its timer.
    SoundTimers,
    /// Hop-by-hop fields are not forwarded.
    NoHopByHop,
    /// Once everything is delivered and drained, nothing is stuck.
    NothingStuck,
}
