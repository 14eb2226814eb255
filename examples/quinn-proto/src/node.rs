//! One QUIC endpoint, with an application that acts only when quinn tells it that it can.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Instant;

use eventfuzz::kit::{self, Arrival};
use quinn_proto::{
    Connection, ConnectionError, ConnectionHandle, DatagramEvent, Dir, Endpoint, Event, ReadError,
    StreamEvent, StreamId, VarInt, WriteError,
};

/// What the application has yet to hand to a stream.
#[derive(Default)]
pub struct Outbox {
    pub bytes: Vec<u8>,
    pub ends: bool,
    /// Whether the stream has been opened or accepted.
    pub is_open: bool,
    is_blocked: bool,
}

pub struct Node {
    endpoint: Endpoint,
    pub connection: Option<(ConnectionHandle, Connection)>,
    /// Travels as the last byte of each datagram.
    pub port: u8,
    pub retries: bool,
    pub was_accepted_closed: bool,
    pub is_paused: bool,
    pub lost: Option<ConnectionError>,
    /// By direction, how many streams wait for the peer's permission to open.
    unopened: [u32; 2],
    pub outboxes: BTreeMap<StreamId, Outbox>,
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
        Self {
            endpoint,
            port: connection.is_some().into(),
            connection,
            retries: false,
            was_accepted_closed: false,
            is_paused: false,
            lost: None,
            unopened: [0; 2],
            outboxes: BTreeMap::new(),
            reading: BTreeSet::new(),
            readable: BTreeSet::new(),
            responses: VecDeque::new(),
        }
    }

    pub fn quic(&mut self) -> Option<&mut Connection> {
        self.connection.as_mut().map(|(_, connection)| connection)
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
            self.adopt(id, dir == Dir::Bi);
        }
    }

    fn adopt(&mut self, id: StreamId, receives: bool) {
        if receives {
            self.reading.insert(id);
            self.readable.insert(id);
        }
        self.outboxes.entry(id).and_modify(|outbox| outbox.is_open = true);
        self.write(id);
    }

    pub fn write(&mut self, id: StreamId) {
        let Some((_, quic)) = self.connection.as_mut().filter(|(_, quic)| !quic.is_closed()) else {
            return;
        };
        let Some(outbox) = self.outboxes.get_mut(&id) else { return };
        while outbox.is_open && !outbox.is_blocked {
            if outbox.bytes.is_empty() {
                if outbox.ends {
                    match quic.send_stream(id).finish() {
                        Ok(()) => drop(self.outboxes.remove(&id)),
                        Err(_) => self.reset(id),
                    }
                }
                return;
            }
            match quic.send_stream(id).write(&outbox.bytes) {
                Ok(written) => drop(outbox.bytes.drain(..written)),
                Err(WriteError::Blocked) => outbox.is_blocked = true,
                Err(WriteError::Stopped(_)) => return self.reset(id),
                Err(error) => panic!("writing to {id}: {error}"),
            }
        }
    }

    pub fn reset(&mut self, id: StreamId) {
        self.outboxes.remove(&id);
        // It fails only if the stream is already gone.
        let _ = self.quic().map(|quic| quic.send_stream(id).reset(VarInt::from_u32(0)));
    }

    fn react(&mut self, event: Event) {
        match event {
            Event::Connected => {
                [Dir::Bi, Dir::Uni].into_iter().for_each(|dir| self.open_waiting(dir))
            }
            Event::ConnectionLost { reason } => self.lost = Some(reason),
            Event::DatagramReceived => {
                while self.quic().and_then(|quic| quic.datagrams().recv()).is_some() {}
            }
            Event::Stream(StreamEvent::Available { dir }) => self.open_waiting(dir),
            Event::Stream(StreamEvent::Opened { dir }) => {
                while let Some(id) = self.quic().and_then(|quic| quic.streams().accept(dir)) {
                    self.adopt(id, true);
                }
            }
            Event::Stream(StreamEvent::Readable { id }) => drop(self.readable.insert(id)),
            Event::Stream(StreamEvent::Writable { id }) => {
                self.outboxes.entry(id).and_modify(|outbox| outbox.is_blocked = false);
                self.write(id);
            }
            Event::Stream(StreamEvent::Stopped { id, .. }) => self.reset(id),
            _ => {}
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
                    Ok(connection) => {
                        self.was_accepted_closed = connection.1.is_closed();
                        self.connection = Some(connection);
                    }
                    Err(error) => self.lost = Some(error.cause),
                }
            }
            Some(DatagramEvent::Response(_)) | None => {}
        }
        self.responses.extend(Some(response).filter(|response| !response.is_empty()));
    }

    fn read(&mut self) -> Option<Arrival> {
        while let Some(event) = self.quic()?.poll() {
            self.react(event);
        }
        let (_, quic) = self.connection.as_mut().filter(|_| !self.is_paused)?;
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

    fn transmit(&mut self, now: Instant) -> Option<Vec<u8>> {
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
}
