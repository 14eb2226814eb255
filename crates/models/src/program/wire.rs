//! A scripted connection between a peer and the relay. It knows nothing of HTTP.
//!
//! The methods that steps call return false when they would change nothing.

use super::events::Cut;

#[derive(Clone, Debug, Default)]
pub struct Wire {
    /// Everything that the peer has sent.
    pub sent: Vec<u8>,
    /// How much of it the relay has read.
    read: usize,
    /// During a hold, how much of it has arrived.
    arrived: Option<usize>,
    cut: Option<Cut>,
    write_size: Option<usize>,
    /// How many more bytes can be written before writes block.
    window: Option<usize>,
    pub peer: PeerEnd,
    pub relay: RelayEnd,
    /// Whether the relay has been told that the peer has finished sending.
    pub eof_read: bool,
}

/// What the peer has done to its end. It only moves down this list.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum PeerEnd {
    #[default]
    Open,
    HalfClosed,
    Closed,
    Reset,
}

/// What the relay has done to its end. It only moves down this list.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Hash)]
pub enum RelayEnd {
    #[default]
    Open,
    Shut,
    Closed,
    Aborted,
}

impl Wire {
    /// Whether the relay has let go of the connection.
    pub fn is_closed(&self) -> bool {
        self.relay >= RelayEnd::Closed
    }

    pub fn peer_can_send(&self) -> bool {
        self.peer == PeerEnd::Open && !self.is_closed()
    }

    pub fn is_blocking(&self) -> bool {
        self.window.is_some()
    }

    /// Whether every write goes through at once.
    pub fn takes_all_writes(&self) -> bool {
        !self.is_blocking() && self.peer < PeerEnd::Closed
    }

    pub fn end(&mut self, end: PeerEnd) -> bool {
        let moved = end > self.peer && !self.is_closed();
        if moved {
            self.peer = end;
        }
        moved
    }

    pub fn can_split(&self) -> bool {
        self.cut.is_none() && !self.is_closed() && !self.eof_read
    }

    pub fn split(&mut self, cut: Cut) -> bool {
        self.can_split() && self.cut.replace(cut).is_none()
    }

    pub fn hold(&mut self) -> bool {
        let applies = self.arrived.is_none() && self.peer_can_send();
        applies && self.arrived.replace(self.sent.len()).is_none()
    }

    pub fn deliver(&mut self, len: usize) -> bool {
        let Some(arrived) = &mut self.arrived else { return false };
        let more = len.min(self.sent.len() - *arrived);
        *arrived += more;
        more > 0
    }

    pub fn release(&mut self) -> bool {
        self.arrived.take().is_some()
    }

    pub fn shorten_writes(&mut self, len: usize) -> bool {
        self.relay == RelayEnd::Open && self.write_size.replace(len) != Some(len)
    }

    pub fn block(&mut self, after: usize) -> bool {
        self.relay == RelayEnd::Open && self.window.replace(after) != Some(after)
    }

    pub fn unblock(&mut self) -> bool {
        self.window.take().is_some()
    }

    /// The bytes that have arrived and that the relay has not read.
    pub fn unread(&self) -> &[u8] {
        &self.sent[self.read..self.arrived.unwrap_or(self.sent.len())]
    }

    /// What the relay's next read returns.
    pub fn next_piece(&self) -> &[u8] {
        let unread = self.unread();
        let len = match self.cut {
            None => unread.len(),
            Some(Cut::After(len) | Cut::Every(len)) => unread.len().min(len.into()),
            Some(Cut::BeforeLast(len)) => unread.len().saturating_sub(len.into()).max(1),
        };
        &unread[..len]
    }

    pub fn consume(&mut self, len: usize) {
        self.read += len;
        if !matches!(self.cut, Some(Cut::Every(_))) || self.unread().is_empty() {
            self.cut = None;
        }
    }

    /// True once, when the end of the peer's stream is next to be read.
    pub fn take_eof(&mut self) -> bool {
        let finished = matches!(self.peer, PeerEnd::HalfClosed | PeerEnd::Closed);
        let due = finished && !self.eof_read && !self.is_closed() && self.read == self.sent.len();
        self.eof_read |= due;
        due
    }

    /// How many of `len` bytes one write takes.
    pub fn write(&mut self, len: usize) -> usize {
        let len = [self.write_size, self.window].into_iter().flatten().fold(len, usize::min);
        if let Some(window) = &mut self.window {
            *window -= len;
        }
        len
    }
}
