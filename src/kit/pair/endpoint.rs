//! What a user implements for each end of a pair.

use std::time::Instant;

use crate::Bytes;

/// What an [`Endpoint`] hands to its application.
#[derive(Clone, Debug, PartialEq)]
pub enum Arrival {
    /// The next bytes of a channel.
    Data {
        /// The number that was given to [`Pair::sent`](super::Pair::sent).
        channel: u64,
        /// Any amount: the pieces need not be those that were sent.
        bytes: Bytes,
    },
    /// The orderly end of a channel.
    End {
        /// The number that was given to [`Pair::ended`](super::Pair::ended).
        channel: u64,
    },
}

/// A sans-IO endpoint together with its application.
pub trait Endpoint {
    /// Takes a datagram from the peer.
    fn receive(&mut self, datagram: &[u8], now: Instant);

    /// The next thing that the application reads. It is drained before [`transmit`](Self::transmit).
    fn read(&mut self) -> Option<Arrival>;

    /// The next datagram for the peer.
    fn transmit(&mut self, now: Instant) -> Option<Vec<u8>>;

    /// When its timer is due.
    fn deadline(&mut self) -> Option<Instant>;

    /// Its timer fires, perhaps late or when nothing is due.
    fn expire(&mut self, now: Instant);

    /// Takes what it can of `bytes`, for an [open](super::Pair::open) channel, and says how many.
    /// The rest are offered again whenever the endpoint has been called.
    fn write(&mut self, channel: u64, bytes: &[u8]) -> usize {
        let _ = (channel, bytes);
        0
    }

    /// Ends such a channel, after its last byte. If it returns false, it is asked again.
    fn end(&mut self, channel: u64) -> bool {
        let _ = channel;
        false
    }

    /// Whether its handshake is unfinished. A stall then fails at a check of its own, so that a
    /// known defect of the handshake hides no loss of data.
    fn is_connecting(&mut self) -> bool {
        false
    }

    /// The error that has ended its connection, if any. A stall then names it, at a check of its own.
    fn failure(&mut self) -> Option<String> {
        None
    }

    /// Whether it waits on its peer, and has promised to give up in time.
    fn is_on_timeout(&mut self) -> bool {
        false
    }

    /// Words for a datagram that it sends, in a trace.
    fn describe(&self, datagram: &[u8]) -> String {
        format!("{} bytes", datagram.len())
    }
}
