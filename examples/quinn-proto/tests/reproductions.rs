//! The known defects, without eventfuzz. Each test fails once its bug is fixed.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn_proto::rustls::RootCertStore;
use quinn_proto::rustls::pki_types::PrivatePkcs8KeyDer;
use quinn_proto::{
    ClientConfig, Connection, DatagramEvent, Dir, Endpoint, ServerConfig, TransportConfig,
};

/// Only a label: quinn-proto does no IO.
const PEER: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 4000);
const MILLISECOND: Duration = Duration::from_millis(1);

struct Host {
    endpoint: Endpoint,
    connection: Option<Connection>,
    sent: Vec<Vec<u8>>,
    retries: bool,
    /// Where the datagrams that it receives come from.
    peer: SocketAddr,
}

/// Neither has an idle timeout.
fn configs() -> (ClientConfig, ServerConfig) {
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap();
    let params = rcgen::CertificateParams::new(["localhost".to_owned()]).unwrap();
    let certificate = params.self_signed(&key).unwrap().der().clone();
    let mut roots = RootCertStore::empty();
    roots.add(certificate.clone()).unwrap();
    let mut transport = TransportConfig::default();
    transport.max_idle_timeout(None).mtu_discovery_config(None);
    let transport = Arc::new(transport);
    let mut client_config = ClientConfig::with_root_certificates(Arc::new(roots)).unwrap();
    client_config.transport_config(transport.clone());
    let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
    let mut server_config = ServerConfig::with_single_cert(vec![certificate], key).unwrap();
    server_config.transport_config(transport);
    (client_config, server_config)
}

/// A client that has sent its first datagram, and a server.
fn hosts(
    (client_config, server_config): (ClientConfig, ServerConfig),
    now: Instant,
) -> (Host, Host) {
    let [mut client, server] = [None, Some(Arc::new(server_config))].map(|config| Host {
        endpoint: Endpoint::new(Arc::default(), config, true, Some([0; 32])),
        connection: None,
        sent: Vec::new(),
        retries: false,
        peer: PEER,
    });
    client.connection =
        Some(client.endpoint.connect(now, client_config, PEER, "localhost").unwrap().1);
    client.drive(now);
    (client, server)
}

impl Host {
    fn quic(&mut self) -> &mut Connection {
        self.connection.as_mut().unwrap()
    }

    fn drive(&mut self, now: Instant) {
        while let Some(event) = self.quic().poll_endpoint_events() {
            if let Some(reply) = self.endpoint.handle_event(quinn_proto::ConnectionHandle(0), event)
            {
                self.quic().handle_event(reply);
            }
        }
        let mut datagram = Vec::new();
        while self.quic().poll_transmit(now, 1, &mut datagram).is_some() {
            self.sent.push(std::mem::take(&mut datagram));
        }
    }

    fn send_stream(&mut self, bytes: &[u8], now: Instant) {
        let stream = self.quic().streams().open(Dir::Uni).unwrap();
        assert_eq!(self.quic().send_stream(stream).write(bytes), Ok(bytes.len()));
        self.quic().send_stream(stream).finish().unwrap();
        self.drive(now);
    }

    fn receive(&mut self, datagrams: impl IntoIterator<Item = Vec<u8>>, now: &mut Instant) {
        *now += MILLISECOND;
        for datagram in datagrams {
            let response = &mut Vec::new();
            match self.endpoint.handle(*now, self.peer, None, None, datagram[..].into(), response) {
                Some(DatagramEvent::ConnectionEvent(_, event)) => self.quic().handle_event(event),
                Some(DatagramEvent::NewConnection(incoming))
                    if self.retries && incoming.may_retry() =>
                {
                    let _ = self.endpoint.retry(incoming, response).unwrap();
                    self.sent.push(std::mem::take(response));
                }
                Some(DatagramEvent::NewConnection(incoming)) => {
                    self.connection =
                        Some(self.endpoint.accept(incoming, *now, response, None).unwrap().1);
                }
                _ => {}
            }
            if self.connection.is_some() {
                self.drive(*now);
            }
        }
    }
}

fn fire_next_timer(mut hosts: [&mut Host; 2], now: &mut Instant) {
    let deadlines = hosts.iter_mut().filter_map(|host| host.quic().poll_timeout());
    *now = deadlines.min().unwrap().max(*now);
    for host in hosts {
        while host.quic().poll_timeout().is_some_and(|deadline| deadline <= *now) {
            host.quic().handle_timeout(*now);
            host.drive(*now);
        }
    }
}

#[test]
fn closed_by_first_packet() {
    let mut now = Instant::now();
    let (mut client, mut server) = hosts(configs(), now);
    client.quic().close(now, 0_u8.into(), Default::default());
    client.drive(now);
    server.receive(client.sent.pop(), &mut now);
    assert!(server.quic().is_closed() && !server.quic().is_drained());
    assert_eq!(server.quic().poll_timeout(), None);
}

#[test]
fn handshake_stalls() {
    let mut now = Instant::now();
    let (mut client, mut server) = hosts(configs(), now);
    server.receive(client.sent.drain(..), &mut now);
    fire_next_timer([&mut client, &mut server], &mut now);
    client.receive(server.sent.drain(..), &mut now);
    // For a minute, nothing more gets through. The client's Finished is among what is lost.
    for _ in 0..6 {
        fire_next_timer([&mut client, &mut server], &mut now);
    }
    client.sent.clear();
    client.send_stream(b"", now);

    let crypto_frames = client.quic().stats().frame_tx.crypto;
    converse(&mut client, &mut server, &mut now);
    assert!(server.quic().is_handshaking() && !server.quic().is_closed());
    assert_eq!(client.quic().stats().frame_tx.crypto, crypto_frames);
    // The Finished is known to be lost, and 1-RTT packets that nobody can read fill the window.
    let path = client.quic().stats().path;
    assert!(path.lost_packets > 0 && path.congestion_events > 0, "{path:?}");
}

/// Runs a sound link until it is empty and no timer is set, or for 1,000 round trips.
fn converse(client: &mut Host, server: &mut Host, now: &mut Instant) {
    for _ in 0..1000 {
        if client.sent.is_empty() && server.sent.is_empty() {
            if client.quic().poll_timeout().or(server.quic().poll_timeout()).is_none() {
                return;
            }
            fire_next_timer([client, server], now);
        }
        server.receive(client.sent.drain(..), now);
        client.receive(server.sent.drain(..), now);
    }
}

/// As `hosts`, where the client has a session ticket and can send 0-RTT data.
fn resuming_hosts(now: &mut Instant) -> (Host, Host) {
    let configs = configs();
    let (mut client, mut server) = hosts(configs.clone(), *now);
    converse(&mut client, &mut server, now);
    hosts(configs, *now)
}

#[test]
fn retry_loses_0rtt_fin() {
    for retries in [false, true] {
        let mut now = Instant::now();
        let (mut client, mut server) = resuming_hosts(&mut now);
        server.retries = retries;
        client.send_stream(b"", now);
        converse(&mut client, &mut server, &mut now);
        assert!(client.quic().accepted_0rtt());
        assert_eq!(server.quic().streams().accept(Dir::Uni).is_none(), retries);
    }
}

/// The loss timer was set for the new path, and the old one has nothing in flight.
#[test]
#[cfg(debug_assertions)]
#[should_panic(expected = "peer_completed_address_validation")]
fn loss_timer_outlives_failed_path() {
    let mut now = Instant::now();
    let (mut client, mut server) = hosts(configs(), now);
    converse(&mut client, &mut server, &mut now);

    // These bytes keep the server clear of its amplification limit on the new path.
    for _ in 0..5 {
        client.quic().datagrams().send(vec![0; 1000].into(), true).unwrap();
    }
    client.drive(now);
    server.peer.set_port(PEER.port() + 1);
    server.receive(client.sent.drain(..), &mut now);
    assert_ne!(server.quic().remote_address(), PEER);
    // Without a later packet, the second probe would be due just as the validation ends.
    now += MILLISECOND;
    server.quic().ping();
    server.drive(now);
    while server.quic().remote_address() != PEER {
        fire_next_timer([&mut client, &mut server], &mut now);
    }
    now = server.quic().poll_timeout().expect("the stale timer");
    server.quic().handle_timeout(now);
}

#[test]
fn finished_blocked_by_0rtt() {
    let mut now = Instant::now();
    let (mut client, mut server) = resuming_hosts(&mut now);
    server.receive(client.sent.clone(), &mut now);
    // The only loss: the server's first flight.
    server.sent.clear();
    client.send_stream(&[0; 20_000], now);
    converse(&mut client, &mut server, &mut now);
    assert!(!client.quic().is_handshaking() && server.quic().is_handshaking());
    assert!(!client.quic().is_closed() && client.quic().poll_timeout().is_none());
}

/// The server looks at its loss timer just before it counts as established, and not again.
#[test]
fn handshake_done_blocked() {
    for by_datagrams in [false, true] {
        let mut now = Instant::now();
        let (mut client, mut server) = hosts(configs(), now);
        server.receive(client.sent.clone(), &mut now);
        // The only loss: the server's first flight.
        server.sent.clear();
        if by_datagrams {
            (0..8)
                .for_each(|_| server.quic().datagrams().send(vec![0; 1000].into(), true).unwrap());
            server.drive(now);
        } else {
            server.send_stream(&[0; 8000], now);
        }
        converse(&mut client, &mut server, &mut now);
        assert!(!client.quic().is_handshaking() && !server.quic().is_handshaking());
        assert_eq!(server.quic().stats().frame_tx.handshake_done, 0);
        assert!(!server.quic().is_closed() && server.quic().poll_timeout().is_none());
    }
}

/// Each copy of a NEW_CONNECTION_ID frame queues the retirement of the same id again.
#[test]
fn retirements_pile_up() {
    let mut now = Instant::now();
    let (mut client, mut server) = hosts(configs(), now);
    // The copies keep the server clear of its amplification limit.
    server.receive(vec![client.sent.remove(0); 4], &mut now);
    client.receive(server.sent.drain(..), &mut now);
    // The client's Finished is lost and its probes are held up, while the server fills its window.
    client.sent.clear();
    server.send_stream(&[0; 20_000], now);
    while client.quic().stats().frame_tx.new_connection_id < 100 {
        fire_next_timer([&mut client, &mut server], &mut now);
    }
    server.receive(client.sent.drain(..), &mut now);
    let mut events = std::iter::from_fn(|| server.quic().poll());
    assert!(events.any(|event| format!("{event:?}").contains("too many retired CIDs")));
}

/// RFC 9001, section 6.1, allows an update only once a packet with the current keys is acknowledged.
#[test]
fn keys_updated_twice() {
    for updates_again in [false, true] {
        let mut now = Instant::now();
        let (mut client, mut server) = hosts(configs(), now);
        converse(&mut client, &mut server, &mut now);
        // The client learns of the update from an ACK, which it need not answer.
        server.quic().force_key_update();
        client.quic().ping();
        client.drive(now);
        converse(&mut client, &mut server, &mut now);
        if updates_again {
            client.quic().force_key_update();
        }
        client.send_stream(b"a", now);
        converse(&mut client, &mut server, &mut now);
        assert_eq!(server.quic().streams().accept(Dir::Uni).is_none(), updates_again);
    }
}

#[test]
fn old_keys_discarded_with_0rtt() {
    for resumes in [false, true] {
        let mut now = Instant::now();
        let (mut client, mut server) =
            if resumes { resuming_hosts(&mut now) } else { hosts(configs(), now) };
        while !client.sent.is_empty() {
            server.receive(client.sent.drain(..), &mut now);
            client.receive(server.sent.drain(..), &mut now);
        }
        server.quic().force_key_update();
        // The server sends a delayed ACK with the new keys, and its 0-RTT keys expire.
        now += 200 * MILLISECOND;
        server.quic().handle_timeout(now);
        server.drive(now);
        // This is ignored as long as the server has the old keys.
        server.quic().force_key_update();
        server.send_stream(b"a", now);
        client.receive(server.sent.drain(..), &mut now);
        assert_eq!(client.quic().is_closed(), resumes);
    }
}

/// The check for flow control comes before that for a redundant reset.
#[test]
fn resent_reset_is_charged_twice() {
    for is_resent in [false, true] {
        let (mut now, (client_config, mut server_config)) = (Instant::now(), configs());
        let mut transport = TransportConfig::default();
        transport.max_idle_timeout(None).receive_window(2000_u16.into());
        server_config.transport_config(transport.into());
        let (mut client, mut server) = hosts((client_config, server_config), now);
        converse(&mut client, &mut server, &mut now);

        // The data is lost, and the reset that arrives in its place gives its credit back.
        let stream = client.quic().streams().open(Dir::Uni).unwrap();
        assert_eq!(client.quic().send_stream(stream).write(&[0; 1000]), Ok(1000));
        client.drive(now);
        client.sent.clear();
        client.quic().send_stream(stream).reset(0_u8.into()).unwrap();
        client.drive(now);
        server.receive(client.sent.drain(..), &mut now);
        // A probe leaves before the ACK arrives, and is overtaken by data that uses that credit.
        now = client.quic().poll_timeout().unwrap();
        client.quic().handle_timeout(now);
        client.drive(now);
        let probes = std::mem::take(&mut client.sent);
        client.receive(server.sent.drain(..), &mut now);
        client.send_stream(&[0; 2000], now);
        server.receive(client.sent.drain(..), &mut now);
        server.receive(probes.into_iter().filter(|_| is_resent), &mut now);
        assert_eq!(server.quic().is_closed(), is_resent);
    }
}

/// A PATH_CHALLENGE that rides on an ACK is padded, so it is in flight, but starts no probe timer.
#[test]
fn lost_path_challenge_fills_the_window() {
    for is_last_lost in [false, true] {
        let mut now = Instant::now();
        let (mut client, mut server) = hosts(configs(), now);
        converse(&mut client, &mut server, &mut now);
        // An outage, whose losses will shrink the server's window to two packets.
        for host in [&mut client, &mut server] {
            host.quic().ping();
            host.drive(now);
        }
        (0..40).for_each(|_| fire_next_timer([&mut client, &mut server], &mut now));
        server.sent.clear();
        // The client comes back on another port, and gets one of the server's challenges.
        client.quic().datagrams().send(vec![0; 300].into(), true).unwrap();
        client.drive(now);
        server.peer.set_port(PEER.port() + 1);
        server.receive(client.sent.drain(..), &mut now);
        client.receive(server.sent.drain(..).nth_back(is_last_lost.into()), &mut now);
        server.send_stream(b"a", now);
        server.sent.clear();
        converse(&mut client, &mut server, &mut now);
        assert_eq!(client.quic().streams().accept(Dir::Uni).is_none(), is_last_lost);
        assert!(!server.quic().is_closed() && server.quic().poll_timeout().is_none());
    }
}
