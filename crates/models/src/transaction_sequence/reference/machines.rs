//! The four machines of RFC 3261 §17, as RFC 6026 amends them, in tables.
//!
//! Where two rows share a state and an input, the RFCs allow either.

use sipx_sip::Timer::{self, A, B, D, E, F, G, H, I, J, K, L, M, Trying100};

use self::Action::*;
use self::Input::*;
use self::State::*;

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Machine {
    InviteClient,
    NonInviteClient,
    InviteServer,
    NonInviteServer,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum State {
    /// Before the first request.
    New,
    Calling,
    Trying,
    Proceeding,
    Completed,
    Confirmed,
    Accepted,
    Terminated,
}

/// A client's requests and a server's responses come from the application, the rest from the peer.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Input {
    Request,
    Ack,
    /// 100 to 199.
    Provisional,
    /// 200 to 299.
    Success,
    /// 300 to 699.
    Failure,
    Fired(Timer),
    TransportError,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    /// Send the input.
    Transmit,
    /// Send the latest message again, if there is one.
    Resend,
    SendAck,
    Send100,
    /// Hand the input to the application.
    PassUp,
    ReportTimeout,
    ReportError,
    Start(Timer),
}

/// In these states, on these inputs: the next state, and what to do.
pub type Row = (&'static [State], &'static [Input], Option<State>, &'static [Action]);

const STAY: Option<State> = None;
const END: Option<State> = Some(Terminated);

/// §17.1.1, §17.1.4 and RFC 6026 §8.4.
const INVITE_CLIENT: &[Row] = &[
    (&[New], &[Request], Some(Calling), &[Transmit, Start(A), Start(B)]),
    (&[Calling], &[Fired(A)], STAY, &[Resend, Start(A)]),
    (&[Calling], &[Fired(B)], END, &[ReportTimeout]),
    (&[Calling, Proceeding], &[Provisional], Some(Proceeding), &[PassUp]),
    (&[Calling, Proceeding], &[Success], Some(Accepted), &[PassUp, Start(M)]),
    (&[Calling, Proceeding], &[Failure], Some(Completed), &[PassUp, SendAck, Start(D)]),
    (&[Completed], &[Failure], STAY, &[Resend]),
    (&[Completed], &[Fired(D)], END, &[]),
    (&[Accepted], &[Success], STAY, &[PassUp]),
    (&[Accepted], &[Fired(M)], END, &[]),
    (&[Calling, Proceeding, Completed, Accepted], &[TransportError], END, &[ReportError]),
    (&[Proceeding, Accepted], &[TransportError], STAY, &[]),
];

/// §17.1.2 and §17.1.4.
const NON_INVITE_CLIENT: &[Row] = &[
    (&[New], &[Request], Some(Trying), &[Transmit, Start(E), Start(F)]),
    (&[Trying, Proceeding], &[Fired(E)], STAY, &[Resend, Start(E)]),
    (&[Trying, Proceeding], &[Fired(F)], END, &[ReportTimeout]),
    (&[Trying, Proceeding], &[Provisional], Some(Proceeding), &[PassUp]),
    (&[Trying, Proceeding], &[Success, Failure], Some(Completed), &[PassUp, Start(K)]),
    (&[Completed], &[Provisional, Success, Failure], STAY, &[]),
    (&[Completed], &[Fired(K)], END, &[]),
    (&[Trying, Proceeding, Completed], &[TransportError], END, &[ReportError]),
    (&[Completed], &[TransportError], STAY, &[]),
];

/// §17.2.1 and RFC 6026 §8.5 to §8.8.
const INVITE_SERVER: &[Row] = &[
    (&[New], &[Request], Some(Proceeding), &[PassUp, Start(Trying100)]),
    (&[New], &[Request], Some(Proceeding), &[PassUp, Send100]),
    (&[Proceeding], &[Fired(Trying100)], STAY, &[Send100]),
    (&[Proceeding, Completed], &[Request], STAY, &[Resend]),
    (&[Proceeding], &[Provisional], STAY, &[Transmit]),
    (&[Proceeding], &[Success], Some(Accepted), &[Transmit, Start(L)]),
    (&[Proceeding], &[Failure], Some(Completed), &[Transmit, Start(G), Start(H)]),
    (&[Completed], &[Fired(G)], STAY, &[Resend, Start(G)]),
    (&[Completed], &[Fired(H)], END, &[ReportTimeout]),
    (&[Completed], &[Ack], Some(Confirmed), &[Start(I)]),
    (&[Confirmed], &[Ack], STAY, &[]),
    (&[Confirmed], &[Fired(I)], END, &[]),
    (&[Accepted], &[Request], STAY, &[]),
    (&[Accepted], &[Success], STAY, &[Transmit]),
    (&[Accepted], &[Ack], STAY, &[PassUp]),
    (&[Accepted], &[Fired(L)], END, &[]),
    (&[Proceeding, Completed, Confirmed, Accepted], &[TransportError], STAY, &[ReportError]),
    (&[Confirmed], &[TransportError], STAY, &[]),
];

/// §17.2.2. On a transport error its figure ends the transaction, and RFC 6026 §8.8 keeps it.
const NON_INVITE_SERVER: &[Row] = &[
    (&[New], &[Request], Some(Trying), &[PassUp]),
    (&[Trying], &[Request], STAY, &[]),
    (&[Trying, Proceeding], &[Provisional], Some(Proceeding), &[Transmit]),
    (&[Trying, Proceeding], &[Success, Failure], Some(Completed), &[Transmit, Start(J)]),
    (&[Proceeding, Completed], &[Request], STAY, &[Resend]),
    (&[Completed], &[Success, Failure], STAY, &[]),
    (&[Completed], &[Fired(J)], END, &[]),
    (&[Trying, Proceeding, Completed], &[TransportError], END, &[ReportError]),
    (&[Trying, Proceeding, Completed], &[TransportError], STAY, &[ReportError]),
];

impl Machine {
    pub fn rows(self) -> impl Iterator<Item = &'static Row> + Clone {
        [INVITE_CLIENT, NON_INVITE_CLIENT, INVITE_SERVER, NON_INVITE_SERVER][self as usize].iter()
    }

    pub fn has_state(self, state: State) -> bool {
        self.rows().any(|(states, ..)| states.contains(&state))
    }

    pub fn has_timer(self, timer: Timer) -> bool {
        self.rows().any(|(_, inputs, ..)| inputs.contains(&Fired(timer)))
    }

    /// Whether a timer ends `state`. The others wait for a final response, however long it takes.
    pub fn times_out(self, state: State) -> bool {
        self.rows().any(|&(states, inputs, next, _)| {
            states.contains(&state) && matches!(inputs, [Fired(_)]) && next == END
        })
    }
}
