//! The calls whose form differs between releases of stun-proto.

use std::net::SocketAddr;
use std::time::Duration;

use stun_proto::Instant;
use stun_proto::agent::{StunAgent, StunRequestMut};
use stun_proto::types::message::Message;

/// The agent's time, given the time since the start.
pub fn instant(elapsed: Duration) -> Instant {
    Instant::ZERO + elapsed
}

/// Starts a transaction, and returns what is sent and where, unless the agent refuses.
pub fn send_request(
    agent: &mut StunAgent,
    request: &[u8],
    to: SocketAddr,
    now: Instant,
) -> Option<(Vec<u8>, SocketAddr)> {
    agent.send_request(request, to, now).ok().map(|sent| (sent.data.to_vec(), sent.to))
}

/// Whether the agent accepts the message.
pub fn receive(agent: &mut StunAgent, message: Message, from: SocketAddr, now: Instant) -> bool {
    agent.handle_stun_message_with_time(&message, from, now)
}

pub fn configure(mut request: StunRequestMut, rto: Duration, sends: u32, last_wait: Duration) {
    request.configure_timeout(rto, sends, last_wait);
}
