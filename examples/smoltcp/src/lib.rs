//! Two of smoltcp's TCP sockets, with a stream each way over a bad link.

use std::collections::VecDeque;
use std::fmt::Debug;
use std::hash::Hash;
use std::time::{Duration, Instant};

use eventfuzz::kit::{Arrival, ClockRule, Connect, Endpoint, Side, Transfer, TransferRule};
use eventfuzz::{Context, Event};
use smoltcp::iface::{Config, Interface, SocketHandle, SocketSet};
use smoltcp::phy::{Device, Loopback, Medium, RxToken, TxToken};
use smoltcp::socket::tcp::{RecvError, Socket, SocketBuffer, State};
use smoltcp::time;
use smoltcp::wire::{HardwareAddress, IpAddress, IpCidr, Ipv4Packet, TcpPacket};

const CLIENT: IpAddress = IpAddress::v4(192, 0, 2, 1);
const SERVER: IpAddress = IpAddress::v4(192, 0, 2, 2);

#[derive(Event)]
pub struct Options {
    #[event(from = [1024, 256, 4096])]
    buffer: usize,
    nagle: bool,
    delay_acks: bool,
}

pub struct Host {
    iface: Interface,
    sockets: SocketSet<'static>,
    handle: SocketHandle,
    /// Only a queue: it is emptied after each call, so nothing loops back.
    device: Loopback,
    outgoing: VecDeque<Vec<u8>>,
    /// smoltcp has a time type of its own, which counts from here.
    start: Instant,
    now: time::Instant,
    ended: bool,
}

impl Connect for Host {
    type Config = Options;

    fn new(side: Side, options: &Options, cx: &mut Context<TransferRule>) -> Self {
        // With no timeout set, a socket retransmits for ever.
        cx.waive(ClockRule::WaitEnds);
        let address = [CLIENT, SERVER][side as usize];
        let (mut device, now) = (Loopback::new(Medium::Ip), time::Instant::ZERO);
        let mut config = Config::new(HardwareAddress::Ip);
        config.random_seed = cx.random();
        let mut iface = Interface::new(config, &mut device, now);
        iface.update_ip_addrs(|all| all.push(IpCidr::new(address, 24)).unwrap());
        let buffer = || SocketBuffer::new(vec![0; options.buffer]);
        let mut socket = Socket::new(buffer(), buffer());
        socket.set_nagle_enabled(options.nagle);
        socket.set_ack_delay(socket.ack_delay().filter(|_| options.delay_acks));
        match address {
            SERVER => socket.listen(80).unwrap(),
            _ => socket.connect(iface.context(), (SERVER, 80), 49152).unwrap(),
        }
        let mut sockets = SocketSet::new(Vec::new());
        let (handle, outgoing) = (sockets.add(socket), VecDeque::new());
        Self { iface, sockets, handle, device, outgoing, start: cx.now(), now, ended: false }
    }

    fn state(&mut self) -> impl Hash + Debug {
        self.socket().state() as u8
    }
}

impl Host {
    fn socket(&mut self) -> &mut Socket<'static> {
        self.sockets.get_mut(self.handle)
    }

    fn empty_device(&mut self) {
        while let Some((packet, _)) = self.device.receive(self.now) {
            self.outgoing.push_back(packet.consume(<[u8]>::to_vec));
        }
    }
}

impl Endpoint for Host {
    fn receive(&mut self, packet: &[u8], now: Instant) {
        self.expire(now);
        let slot = self.device.transmit(self.now).unwrap();
        slot.consume(packet.len(), |to| to.copy_from_slice(packet));
        self.iface.poll_ingress_single(self.now, &mut self.device, &mut self.sockets);
        self.empty_device();
    }

    fn transmit(&mut self, now: Instant) -> Option<Vec<u8>> {
        self.expire(now);
        let unread = self.socket().recv_queue();
        let due = self.deadline().is_some_and(|deadline| deadline <= now);
        self.iface.poll_egress(self.now, &mut self.device, &mut self.sockets);
        self.empty_device();

        // `Arrives` catches all of these, but at one check. A line each keeps their known defects
        // from hiding one another, or a new stall.
        let asleep = self.deadline().is_none();
        let socket = self.socket();
        let (state, unacked) = (socket.state(), socket.send_queue());
        let closing = matches!(state, State::FinWait1 | State::Closing | State::LastAck);
        assert!(socket.recv_queue() == unread, "{unread} unread bytes are discarded");
        let stalled = asleep && socket.is_open() && unacked > 0;
        assert!(!(stalled && due), "a timeout leaves no timer for {unacked} bytes");
        assert!(!stalled, "no timer for {unacked} bytes");
        assert!(!(asleep && closing), "no timer for the FIN in {state}");
        self.outgoing.pop_front()
    }

    fn deadline(&mut self) -> Option<Instant> {
        let at = self.iface.poll_at(self.now, &self.sockets)?;
        Some(self.start + Duration::from_micros(at.total_micros() as u64))
    }

    /// smoltcp has no timeout handler: what is due happens in the next `transmit`.
    fn expire(&mut self, now: Instant) {
        self.now = time::Instant::ZERO + (now - self.start).into();
    }

    fn read(&mut self) -> Option<Arrival> {
        match self.socket().recv(|bytes| (bytes.len(), bytes.to_vec())) {
            Ok(bytes) if bytes.is_empty() => None,
            Ok(bytes) => Some(Arrival::Data { channel: 0, bytes: bytes.into() }),
            // Still connecting. After TIME-WAIT, a closed socket gives this error too.
            Err(RecvError::InvalidState) if self.socket().is_open() => None,
            Err(_) => {
                (!std::mem::replace(&mut self.ended, true)).then_some(Arrival::End { channel: 0 })
            }
        }
    }

    fn write(&mut self, _: u64, bytes: &[u8]) -> usize {
        self.socket().send_slice(bytes).unwrap_or(0)
    }

    fn end(&mut self, _: u64) -> bool {
        // Before the handshake is over, `close` would abandon it.
        self.socket().may_send().then(|| self.socket().close()).is_some()
    }

    fn describe(&self, packet: &[u8]) -> String {
        TcpPacket::new_unchecked(Ipv4Packet::new_unchecked(packet).payload()).to_string()
    }
}

pub type Tcp = Transfer<Host>;

#[test]
fn tcp() {
    eventfuzz::check::<Tcp>("tcp");
}
