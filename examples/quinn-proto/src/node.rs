//! One QUIC endpoint, with an application that acts only when quinn tells it that it can.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Instant;

use eventfuzz::kit::{self, Arrival};
use quinn_proto::{
    Connection, ConnectionError, ConnectionHandle, DatagramEvent, Dir, Endpoint, Event, ReadError,
    StreamEvent, StreamId, VarInt, WriteError,
};

use crate::DIRECTIONS;

pub const CODE: VarInt = VarInt::from_u32(0);

pub struct Node {
    endpoint: Endpoint,
    connection: Option<(ConnectionHandle, Connection)>,
    /// Travels as the last byte of each datagram.
    pub port: u8,
    pub retries: bool,
    pub lost: Option<ConnectionError>,
    /// By direction, how many streams wait for the peer's permission to open.
    unopened: [u32; 2],
    /// The streams that it sends on, and whether each may take more.
    pub writing: BTreeMap<StreamId, bool>,
    pub reading: BTreeSet<StreamId>,
    readable: BTreeSet<StreamId>,
    responses: VecDeque<Vec<u8>>,
}

/// Only a label: quinn-proto does no IO.
pub fn address(port: u8) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, 4000 + u16::from(port)).into()
}

impl Node {
    pub fn new(endpoint: Endpoint, connection: Option<(ConnectionHandle, Connection)>) -> Self {
        let port = connection.is_some().into();
        let (retries, lost, unopened, writing, reading, readable, responses) = Default::default();
        Self {
            endpoint,
            connection,
            port,
            retries,
            lost,
            unopened,
            writing,
            reading,
            readable,
            responses,
        }
    }

    pub fn quic(&mut self) -> Option<&mut Connection> {
        self.connection.as_mut().map(|(_, connection)| connection)
    }

    pub fn live(&mut self) -> Option<&mut Connection> {
        self.quic().filter(|quic| !quic.is_closed())
    }

    pub fn open(&mut self, dir: Dir) {
        self.unopened[dir as usize] += 1;
        self.open_waiting(dir);
    }

    fn open_waiting(&mut self, dir: Dir) {
        while self.unopened[dir as usize] > 0
            && let Some(id) = self.quic().and_then(|quic| quic.streams().open(dir))
        {
            self.unopened[dir as usize] -= 1;
            self.adopt(id, true, dir == Dir::Bi);
        }
    }

    fn adopt(&mut self, id: StreamId, sends: bool, receives: bool) {
        self.writing.extend(sends.then_some((id, true)));
        self.reading.extend(receives.then_some(id));
        self.readable.insert(id);
    }

    pub fn reset(&mut self, id: StreamId) {
        self.writing.remove(&id);
        // It fails only if the stream is already gone.
        let _ = self.quic().map(|quic| quic.send_stream(id).reset(CODE));
    }

    /// The stream behind a channel, if quinn has said that it may take more.
    fn writable(&mut self, channel: u64) -> Option<StreamId> {
        self.react();
        let id = VarInt::from_u64(channel).ok()?.into();
        (*self.writing.get(&id)? && self.live().is_some()).then_some(id)
    }

    fn react(&mut self) {
        while let Some(event) = self.quic().and_then(Connection::poll) {
            match event {
                Event::Connected => DIRECTIONS.into_iter().for_each(|dir| self.open_waiting(dir)),
                Event::ConnectionLost { reason } => self.lost = Some(reason),
                Event::DatagramReceived => {
                    while self.quic().and_then(|quic| quic.datagrams().recv()).is_some() {}
                }
                Event::Stream(StreamEvent::Available { dir }) => self.open_waiting(dir),
                Event::Stream(StreamEvent::Opened { dir }) => {
                    while let Some(id) = self.quic().and_then(|quic| quic.streams().accept(dir)) {
                        self.adopt(id, dir == Dir::Bi, true);
                    }
                }
                Event::Stream(StreamEvent::Readable { id }) => drop(self.readable.insert(id)),
                Event::Stream(StreamEvent::Writable { id }) => {
                    self.writing.entry(id).and_modify(|is_writable| *is_writable = true);
                }
                Event::Stream(StreamEvent::Stopped { id, .. }) => self.reset(id),
                _ => {}
            }
        }
    }
}

impl kit::Endpoint for Node {
    fn receive(&mut self, datagram: &[u8], now: Instant) {
        let (&port, packets) = datagram.split_last().expect("it ends with a port");
        let mut response = Vec::new();
        match self.endpoint.handle(now, address(port), None, None, packets.into(), &mut response) {
            Some(DatagramEvent::ConnectionEvent(_, event)) => {
                self.quic().expect("the only connection").handle_event(event);
            }
            Some(DatagramEvent::NewConnection(incoming)) if self.connection.is_some() => {
                self.endpoint.ignore(incoming);
            }
            Some(DatagramEvent::NewConnection(incoming))
                if self.retries && incoming.may_retry() =>
            {
                let _ = self.endpoint.retry(incoming, &mut response).expect("it may retry");
            }
            Some(DatagramEvent::NewConnection(incoming)) => {
                match self.endpoint.accept(incoming, now, &mut response, None) {
                    Ok(connection) => self.connection = Some(connection),
                    Err(error) => self.lost = Some(error.cause),
                }
            }
            Some(DatagramEvent::Response(_)) | None => {}
        }
        self.responses.extend(Some(response).filter(|response| !response.is_empty()));
    }

    fn read(&mut self) -> Option<Arrival> {
        self.react();
        let (_, quic) = self.connection.as_mut()?;
        while let Some(id) = self.readable.pop_first() {
            if !self.reading.contains(&id) {
                continue;
            }
            let (channel, mut stream) = (id.into(), quic.recv_stream(id));
            let next = stream.read(true).expect("the stream is open").next(usize::MAX);
            match next {
                Ok(Some(chunk)) => {
                    self.readable.insert(id);
                    return Some(Arrival::Data { channel, bytes: chunk.bytes });
                }
                Ok(None) => {
                    self.reading.remove(&id);
                    return Some(Arrival::End { channel });
                }
                Err(ReadError::Reset(_)) => drop(self.reading.remove(&id)),
                Err(ReadError::Blocked) => {}
            }
        }
        None
    }

    fn write(&mut self, channel: u64, bytes: &[u8]) -> usize {
        let Some(id) = self.writable(channel) else { return 0 };
        match self.quic().expect("it is live").send_stream(id).write(bytes) {
            Ok(written) => return written,
            Err(WriteError::Blocked) => drop(self.writing.insert(id, false)),
            Err(WriteError::Stopped(_)) => self.reset(id),
            Err(error) => panic!("writing to {id}: {error}"),
        }
        0
    }

    fn end(&mut self, channel: u64) -> bool {
        let Some(id) = self.writable(channel) else { return false };
        match self.quic().expect("it is live").send_stream(id).finish() {
            Ok(()) => drop(self.writing.remove(&id)),
            Err(_) => self.reset(id),
        }
        true
    }

    fn transmit(&mut self, now: Instant) -> Option<Vec<u8>> {
        self.react();
        let mut datagram = self.responses.pop_front().or_else(|| {
            let (handle, quic) = self.connection.as_mut()?;
            while let Some(event) = quic.poll_endpoint_events() {
                if let Some(reply) = self.endpoint.handle_event(*handle, event) {
                    quic.handle_event(reply);
                }
            }
            let mut datagram = Vec::new();
            quic.poll_transmit(now, 1, &mut datagram).map(|_| datagram)
        })?;
        datagram.push(self.port);
        Some(datagram)
    }

    fn deadline(&mut self) -> Option<Instant> {
        self.quic()?.poll_timeout()
    }

    fn expire(&mut self, now: Instant) {
        if let Some(quic) = self.quic() {
            quic.handle_timeout(now);
        }
    }

    /// A client's handshake is confirmed only by HANDSHAKE_DONE (RFC 9001, section 4.1.2).
    fn is_connecting(&mut self) -> bool {
        self.quic().is_none_or(|quic| {
            let awaits_done = quic.side().is_client() && quic.stats().frame_rx.handshake_done == 0;
            quic.is_handshaking() || awaits_done
        })
    }

    fn failure(&mut self) -> Option<String> {
        self.lost.as_ref().map(ConnectionError::to_string)
    }

    /// A closed connection drains by itself, with no more word from its peer.
    fn is_on_timeout(&mut self) -> bool {
        self.quic().is_some_and(|quic| quic.is_closed() && !quic.is_drained())
    }
}
