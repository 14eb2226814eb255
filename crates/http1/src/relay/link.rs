//! One connection: its unsent output, and how far it has got in closing.

use bytes::BytesMut;

use super::{Action, Side};

#[derive(Clone, Debug)]
pub(super) struct Link {
    pub(super) output: BytesMut,
    /// Whether the peer has finished sending.
    pub(super) eof: bool,
    state: State,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Open,
    /// Ends once the output has been written.
    Flushing(Ending),
    /// Shut for writing. Input is discarded, since closing over it would send a reset that
    /// could erase the last response (RFC 9112 §9.6).
    Lingering,
    Closed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Ending {
    Linger,
    Close,
    Abort,
}

impl Link {
    pub(super) fn new() -> Self {
        Self { output: BytesMut::with_capacity(512), eof: false, state: State::Open }
    }

    pub(super) fn is_open(&self) -> bool {
        self.state == State::Open
    }

    pub(super) fn is_lingering(&self) -> bool {
        self.state == State::Lingering
    }

    pub(super) fn is_closed(&self) -> bool {
        self.state == State::Closed
    }

    pub(super) fn end_after_output(&mut self, ending: Ending) {
        if self.is_open() {
            self.state = State::Flushing(ending);
        }
    }

    pub(super) fn end_now(&mut self, ending: Ending) {
        self.output.clear();
        if !self.is_closed() {
            self.state = State::Flushing(ending);
        }
    }

    pub(super) fn poll(&mut self, side: Side) -> Option<Action> {
        let (state, action) = match self.state {
            State::Open | State::Closed => return None,
            State::Flushing(_) if !self.output.is_empty() => return None,
            State::Flushing(Ending::Abort) => (State::Closed, Action::Abort(side)),
            State::Flushing(Ending::Linger) if !self.eof => {
                (State::Lingering, Action::Shutdown(side))
            }
            State::Lingering if !self.eof => return None,
            State::Flushing(_) | State::Lingering => (State::Closed, Action::Close(side)),
        };
        self.state = state;
        Some(action)
    }
}
