//! The example's calls, for stun-proto 0.4.

use std::net::SocketAddr;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use stun_proto::agent::{HandleStunReply, StunAgent, StunRequestMut};
use stun_proto::types::message::Message;

pub fn instant(elapsed: Duration) -> Instant {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    *START + elapsed
}

pub fn send_request(
    agent: &mut StunAgent,
    request: &[u8],
    to: SocketAddr,
    now: Instant,
) -> Option<(Vec<u8>, SocketAddr)> {
    let request = Message::from_bytes(request).expect("a valid message");
    let request = Message::builder(request.get_type(), request.transaction_id());
    agent.send_request(request, to, now).ok().map(|sent| (sent.data.to_vec(), sent.to))
}

pub fn receive(agent: &mut StunAgent, message: Message, from: SocketAddr, _: Instant) -> bool {
    !matches!(agent.handle_stun(message, from), HandleStunReply::Drop)
}

/// Here the count leaves out the first transmission.
pub fn configure(mut request: StunRequestMut, rto: Duration, sends: u32, last_wait: Duration) {
    request.configure_timeout(rto, sends - 1, last_wait);
}
