//! tungstenite's sockets and handshakes, in both roles, on the Wire kit.

mod handshake;
mod socket;

use eventfuzz::kit::Connection;

pub type Socket = Connection<socket::Socket>;
pub type Handshake = Connection<handshake::Handshake>;

#[test]
fn socket() {
    eventfuzz::check::<Socket>("socket");
}

#[test]
fn handshake() {
    eventfuzz::check::<Handshake>("handshake");
}
