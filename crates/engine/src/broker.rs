//! Sharing programs between jobs and machines, through LibAFL's LLMP broker.

use std::convert::Infallible;
use std::net::{SocketAddr, TcpListener};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use anyhow::{Context, anyhow};
use bytes::Bytes;
use libafl_bolts::llmp::{
    LLMP_FLAG_FROM_B2B, Listener, LlmpBroker, LlmpClient, LlmpSharedMap, Tag,
};
use libafl_bolts::shmem::ShMemProvider;

use crate::pages::{Page, Pages};
use crate::stats::Traffic;

/// A program that a job has just found.
const FOUND: Tag = Tag(0xE7F0_0001);
/// A program that a listening node resumed from. Its own jobs have it already.
const RESUMED: Tag = Tag(0xE7F0_0002);

const JOB_PAGE_BYTES: usize = 1 << 20;
const TURN: Duration = Duration::from_millis(5);
const CONNECT_TIME: Duration = Duration::from_secs(15);

/// The other machines of a campaign.
#[derive(Clone, Debug, Default)]
pub struct Network {
    /// Where to accept other nodes.
    pub listen: Option<SocketAddr>,
    /// The listening node to join, as `host:port`.
    pub connect: Option<String>,
}

/// Forwards messages until it is dropped.
pub(crate) struct Broker {
    pub listening: Option<SocketAddr>,
    _running: Sender<Infallible>,
}

/// A job's pages, on their way to its thread.
pub(crate) struct Seat {
    own: Page,
    broadcast: Page,
    fingerprint: u64,
}

/// A job's end of the broker.
pub(crate) struct Link {
    client: LlmpClient<Page, Pages>,
    fingerprint: u64,
}

impl Broker {
    /// Starts a broker with a seat for each job. Nodes that join are sent the `resumed` programs.
    pub fn start(
        jobs: usize,
        network: &Network,
        fingerprint: u64,
        resumed: &[Bytes],
    ) -> anyhow::Result<(Self, Vec<Seat>)> {
        let bind = |at| TcpListener::bind(at).with_context(|| format!("cannot listen on {at}"));
        let listener = network.listen.map(bind).transpose()?;
        let listening = listener.as_ref().map(TcpListener::local_addr).transpose()?;
        // LLMP sends its whole backlog before it reads, so two nodes that both offered a large
        // corpus would block each other for good.
        let offers = listener.is_some() && network.connect.is_none();
        let offered = if offers { resumed.to_vec() } else { Vec::new() };

        let peer = network.connect.clone();
        let (ready, seats) = mpsc::channel();
        let (running, stopped) = mpsc::channel();
        thread::spawn(move || {
            let mut broker = match assemble(jobs, listener, peer, fingerprint, offered) {
                Ok((broker, seats)) => ready.send(Ok(seats)).map(|()| broker)?,
                Err(error) => return ready.send(Err(error)),
            };
            while stopped.recv_timeout(TURN) == Err(RecvTimeoutError::Timeout) {
                // It fails only on a client that is 768 MiB ahead of it, and the rest go on.
                let _ = broker.broker_once();
            }
            Ok(())
        });
        let silent = || Err(anyhow!("no eventfuzz node answers there"));
        let seats = seats.recv_timeout(CONNECT_TIME).unwrap_or_else(|_| silent());
        let seats = seats.with_context(|| match &network.connect {
            Some(peer) => format!("cannot join {peer}"),
            None => "cannot start the broker".to_owned(),
        })?;
        Ok((Self { listening, _running: running }, seats))
    }
}

/// LLMP's listener counts on being the last client to be registered, so the order here matters.
fn assemble(
    jobs: usize,
    listener: Option<TcpListener>,
    peer: Option<String>,
    fingerprint: u64,
    offered: Vec<Bytes>,
) -> anyhow::Result<(LlmpBroker<(), Page, Pages>, Vec<Seat>)> {
    let mut pages = Pages::default();
    let mut broker = LlmpBroker::new(pages.clone(), ())?;
    let broadcast = pages.first().expect("a broker has a page");
    let inner = broker.inner_mut();
    let mut seats = Vec::new();
    for _ in 0..jobs {
        let own = pages.new_shmem(JOB_PAGE_BYTES)?;
        inner.register_client(LlmpSharedMap::new(inner.peek_next_client_id(), own.clone()));
        seats.push(Seat { own, broadcast: broadcast.clone(), fingerprint });
    }
    for program in offered {
        inner.send_buf(RESUMED, &message(fingerprint, &program))?;
    }
    if let Some(peer) = peer {
        inner.connect_b2b(peer)?;
    }
    if let Some(listener) = listener {
        inner.launch_listener(Listener::Tcp(listener))?;
    }
    Ok((broker, seats))
}

fn message(fingerprint: u64, program: &[u8]) -> Vec<u8> {
    [&fingerprint.to_le_bytes(), program].concat()
}

impl Seat {
    pub fn take(self) -> anyhow::Result<Link> {
        let client =
            LlmpClient::on_existing_shmem(Pages::default(), self.own, None, self.broadcast, None)?;
        Ok(Link { client, fingerprint: self.fingerprint })
    }
}

impl Link {
    pub fn send(&mut self, program: &[u8], traffic: &mut Traffic) -> anyhow::Result<()> {
        let message = message(self.fingerprint, program);
        traffic.sent += 1;
        traffic.sent_bytes += message.len() as u64;
        Ok(self.client.send_buf(FOUND, &message)?)
    }

    /// The next program from another job or node.
    pub fn receive(&mut self, traffic: &mut Traffic) -> anyhow::Result<Option<Bytes>> {
        let own = self.client.sender().id();
        while let Some((sender, tag, flags, message)) = self.client.recv_buf_with_flags()? {
            let remote = flags & LLMP_FLAG_FROM_B2B == LLMP_FLAG_FROM_B2B;
            if !remote && (sender == own || tag == RESUMED) {
                continue;
            }
            if let Some(program) = message.strip_prefix(&self.fingerprint.to_le_bytes()) {
                traffic.received += 1;
                return Ok(Some(Bytes::copy_from_slice(program)));
            }
            traffic.foreign += 1;
        }
        Ok(None)
    }
}
