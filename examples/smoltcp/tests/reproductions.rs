//! The known defects, without eventfuzz. Each test asserts the bug, and so fails once it is fixed.

use smoltcp::iface::{Config, Interface, SocketHandle, SocketSet};
use smoltcp::phy::{Device, Loopback, Medium, RxToken, TxToken};
use smoltcp::socket::tcp::{RecvError, Socket, SocketBuffer, State};
use smoltcp::time::{Duration, Instant};
use smoltcp::wire::{HardwareAddress, IpAddress, IpCidr};

const WINDOW: usize = 1024;

type Packets = Vec<Vec<u8>>;

struct Host {
    iface: Interface,
    sockets: SocketSet<'static>,
    handle: SocketHandle,
    now: Instant,
}

impl Host {
    fn new(number: u8) -> Self {
        let (config, now) = (Config::new(HardwareAddress::Ip), Instant::ZERO);
        let mut iface = Interface::new(config, &mut Loopback::new(Medium::Ip), now);
        let address = IpCidr::new(IpAddress::v4(192, 0, 2, number), 24);
        iface.update_ip_addrs(|all| all.push(address).unwrap());
        let buffer = || SocketBuffer::new(vec![0; WINDOW]);
        let mut socket = Socket::new(buffer(), buffer());
        socket.set_ack_delay(None);
        match number {
            1 => socket.listen(80).unwrap(),
            _ => socket.connect(iface.context(), (IpAddress::v4(192, 0, 2, 1), 80), 49152).unwrap(),
        }
        let mut sockets = SocketSet::new(Vec::new());
        Self { iface, handle: sockets.add(socket), sockets, now }
    }

    fn socket(&mut self) -> &mut Socket<'static> {
        self.sockets.get_mut(self.handle)
    }

    /// Takes these packets, and returns all that the host then sends.
    fn poll(&mut self, packets: &[Vec<u8>]) -> Packets {
        let mut device = Loopback::new(Medium::Ip);
        for packet in packets {
            let slot = device.transmit(self.now).unwrap();
            slot.consume(packet.len(), |to| to.copy_from_slice(packet));
        }
        for _ in packets {
            self.iface.poll_ingress_single(self.now, &mut device, &mut self.sockets);
        }
        for _ in 0..4 {
            self.iface.poll_egress(self.now, &mut device, &mut self.sockets);
        }
        std::iter::from_fn(|| Some(device.receive(self.now)?.0.consume(<[u8]>::to_vec))).collect()
    }

    fn write(&mut self, len: usize) -> Packets {
        assert_eq!(self.socket().send_slice(&vec![7; len]), Ok(len));
        self.poll(&[])
    }

    fn read(&mut self) -> Packets {
        self.socket().recv_slice(&mut [0; WINDOW]).unwrap();
        self.poll(&[])
    }

    fn close(&mut self) -> Packets {
        self.socket().close();
        self.poll(&[])
    }

    fn wait(&mut self, seconds: u64) -> Packets {
        self.now += Duration::from_secs(seconds);
        self.poll(&[])
    }

    fn timer(&mut self) -> Option<Instant> {
        self.iface.poll_at(self.now, &self.sockets)
    }
}

/// A client, a server, and the ACK that ended their handshake.
fn connect() -> (Host, Host, Packets) {
    let (mut client, mut server) = (Host::new(2), Host::new(1));
    let syn_ack = server.poll(&client.poll(&[]));
    let ack = client.poll(&syn_ack);
    server.poll(&ack);
    assert_eq!(server.socket().state(), State::Established);
    (client, server, ack)
}

#[test]
fn fast_retransmit_forgets_the_fin() {
    let (_, mut server, ack) = connect();
    assert_eq!(server.close().len(), 1); // lost
    for _ in 0..3 {
        assert!(server.poll(&ack).is_empty());
    }
    assert_eq!((server.socket().state(), server.timer()), (State::FinWait1, None));
    assert!(server.wait(3600).is_empty());
}

#[test]
fn timeout_at_a_zero_window_starts_no_probe() {
    let (mut client, mut server, _) = connect();
    let shut = server.poll(&client.write(WINDOW));
    client.poll(&server.read()); // the window update overtakes `shut`
    assert_eq!(client.write(WINDOW).len(), 1); // lost
    client.poll(&shut);
    assert!(client.wait(60).is_empty());
    assert_eq!((client.socket().send_queue(), client.timer()), (WINDOW, None));
    assert_eq!(server.timer(), None);
}

#[test]
fn time_wait_discards_unread_bytes() {
    let (mut client, mut server, _) = connect();
    let ack = server.poll(&client.close());
    client.poll(&ack);
    client.poll(&server.write(3));
    let ack = client.poll(&server.close());
    server.poll(&ack);
    assert_eq!((client.socket().state(), client.socket().recv_queue()), (State::TimeWait, 3));
    assert_eq!(server.socket().state(), State::Closed);
    client.wait(10);
    assert_eq!(client.socket().recv_queue(), 0);
}

#[test]
fn crossed_window_probes_keep_both_fins_out() {
    let (mut a, mut b, _) = connect();
    // Both windows fill, and both hosts probe with their last byte.
    let (from_a, from_b) = (a.write(WINDOW), b.write(WINDOW));
    let (from_a, from_b) = (a.poll(&from_b), b.poll(&from_a));
    a.poll(&from_b);
    b.poll(&from_a);
    let mut from_a = [a.write(1), a.wait(2)].concat();
    let mut from_b = [b.write(1), b.wait(2)].concat();
    // Both windows open before the probes arrive. Nothing is lost or reordered.
    from_a.extend([a.read(), a.close()].concat());
    from_b.extend([b.read(), b.close()].concat());
    for _ in 0..3600 {
        (from_a, from_b) = (a.poll(&from_b), b.poll(&from_a));
        from_a.extend(a.wait(1));
        from_b.extend(b.wait(1));
    }
    for mut host in [a, b] {
        let socket = host.socket();
        assert_eq!(
            (socket.state(), socket.recv_queue(), socket.send_queue()),
            (State::FinWait1, 1, 1)
        );
    }
}

#[test]
fn window_update_cancels_the_timer_of_bytes_in_flight() {
    let (mut client, mut server, _) = connect();
    let one_left = server.poll(&client.write(WINDOW - 1));
    client.poll(&one_left);
    let shut = server.poll(&client.write(WINDOW));
    // The fast retransmit goes past the window, and is lost.
    assert_eq!((0..3).flat_map(|_| client.poll(&one_left)).count(), 1);
    client.poll(&shut);
    assert!(client.poll(&server.read()).is_empty());
    assert_eq!((client.socket().send_queue(), client.timer()), (WINDOW - 1, None));
    assert_eq!(server.timer(), None);
}

#[test]
fn last_ack_ignores_the_window_update_that_bytes_in_flight_wait_for() {
    let (mut client, mut server, _) = connect();
    let ack = client.poll(&server.close());
    server.poll(&ack);
    let one_left = server.poll(&client.write(WINDOW - 1));
    client.poll(&one_left);
    let shut = server.poll(&client.write(2));
    // The fast retransmit goes past the window, and is lost.
    assert_eq!((0..3).flat_map(|_| client.poll(&one_left)).count(), 1);
    client.poll(&shut);
    let (mut from_client, mut from_server) = (client.close(), server.read());
    for _ in 0..3600 {
        (from_client, from_server) = (client.poll(&from_server), server.poll(&from_client));
        from_client.extend(client.wait(1));
        from_server.extend(server.wait(1));
    }
    assert_eq!((client.socket().state(), client.socket().send_queue()), (State::LastAck, 1));
    assert_eq!(server.socket().recv_queue(), 0);
}

#[test]
fn fin_past_the_window_ends_the_stream_short() {
    let (mut client, mut server, _) = connect();
    let one_left = server.poll(&client.write(WINDOW - 1));
    client.poll(&one_left);
    assert_eq!(client.write(2).len(), 1); // lost
    assert!(client.close().is_empty());
    // The fast retransmit holds both bytes and the FIN.
    let resent: Packets = (0..3).flat_map(|_| client.poll(&one_left)).collect();
    server.poll(&resent);
    let mut buffer = [0; 2 * WINDOW];
    assert_eq!(server.socket().recv_slice(&mut buffer), Ok(WINDOW));
    assert_eq!(server.socket().recv_slice(&mut buffer), Err(RecvError::Finished));
}
