//! The only calls into the code under test. The mutants patch this file.

use sipx_sip::transaction::{ClientState, Dispatch, ServerState};
use sipx_sip::{
    Message, Output, Reliability, Timer, Timers, TransactionKey as Key, TransactionLayer,
};

use super::events::Side;
use super::reference::State;

#[derive(Debug)]
pub struct Layer(TransactionLayer);

impl Layer {
    pub fn new(timers: Timers) -> Self {
        Self(TransactionLayer::new(timers))
    }

    pub fn send(&mut self, message: Message, over: Reliability) -> Option<(Key, Vec<Output>)> {
        let Message::Request(request) = message else { unreachable!("not a request") };
        self.0.send_request(request, over)
    }

    pub fn respond(&mut self, key: &Key, message: Message) -> Vec<Output> {
        let Message::Response(response) = message else { unreachable!("not a response") };
        self.0.send_response(key, response)
    }

    pub fn receive(&mut self, message: Message, over: Reliability) -> Dispatch {
        self.0.receive(message, over)
    }

    pub fn fire(&mut self, key: &Key, timer: Timer) -> Vec<Output> {
        self.0.on_timer(key, timer)
    }

    pub fn transport_error(&mut self, key: &Key) -> Vec<Output> {
        self.0.on_transport_error(key)
    }

    pub fn abandon(&mut self, key: &Key) -> bool {
        self.0.abandon(key)
    }

    pub fn stored(&self) -> usize {
        let (clients, servers) = self.0.len();
        clients + servers
    }

    pub fn state(&self, side: Side, key: &Key) -> Option<State> {
        Some(match side {
            Side::Client => match self.0.client_state(key)? {
                ClientState::Calling => State::Calling,
                ClientState::Trying => State::Trying,
                ClientState::Proceeding => State::Proceeding,
                ClientState::Completed => State::Completed,
                ClientState::Accepted => State::Accepted,
                ClientState::Terminated => State::Terminated,
            },
            Side::Server => match self.0.server_state(key)? {
                ServerState::Trying => State::Trying,
                ServerState::Proceeding => State::Proceeding,
                ServerState::Completed => State::Completed,
                ServerState::Confirmed => State::Confirmed,
                ServerState::Accepted => State::Accepted,
                ServerState::Terminated => State::Terminated,
            },
        })
    }
}
