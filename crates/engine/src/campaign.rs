//! A campaign on one target: loading, running the jobs, and saving what they keep.

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{iter, mem, panic, thread};

use bytes::Bytes;
use eventfuzz::worker::protocol::Hello;
use serde::Serialize;

use crate::broker::Broker;
use crate::job::{Job, Message, Role, Shared, lock};
use crate::store::Store;
use crate::{Finding, Halt, Network, Stats, Target, Worker, interrupted};

const TICK: Duration = Duration::from_millis(100);
/// Most programs are kept in the first moments. Writing them later leaves those to the search.
const SAVE_EVERY: Duration = Duration::from_secs(1);

/// How to fuzz.
#[derive(Clone, Debug)]
pub struct Campaign {
    /// For how long, or `None` until interrupted.
    pub time: Option<Duration>,
    /// How many workers search at once.
    pub jobs: NonZeroUsize,
    /// Seeds the search.
    pub seed: u64,
    /// Go on after a finding.
    pub keep_going: bool,
    /// Delete the working corpus first.
    pub clean: bool,
    /// Leave out the seeds.
    pub unseeded: bool,
    /// Other machines.
    pub network: Network,
}

/// News from a running campaign.
#[derive(Debug)]
pub enum Notice<'a> {
    /// The jobs are starting.
    Started {
        /// How many seeds they begin with.
        seeds: usize,
        /// How many programs came from the working corpus.
        resumed: usize,
        /// Where other nodes can join.
        listening: Option<SocketAddr>,
    },
    /// The counts so far, several times a second.
    Tick(&'a Stats),
    /// A hit on this invariant is being shrunk and confirmed.
    Examining(&'a str),
    /// A finding has been saved.
    Found(&'a Finding),
    /// Something that the user should know.
    Warning(&'a str),
}

/// Why a campaign ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stop {
    /// Its time was up.
    Time,
    /// It made a finding, and was not asked to keep going.
    Finding,
    /// The user stopped it.
    Interrupted,
    /// It could not go on.
    Error,
}

/// A finished campaign.
#[derive(Debug)]
pub struct Summary {
    /// The model's events and invariants.
    pub hello: Hello,
    /// The final counts.
    pub stats: Stats,
    /// What it found, in order.
    pub findings: Vec<Finding>,
    /// How many programs came from the working corpus.
    pub resumed: usize,
    /// How many files of the working corpus this build cannot read.
    pub set_aside: usize,
    /// Why it ended.
    pub stop: Stop,
    /// The cause of [`Stop::Error`].
    pub error: Option<anyhow::Error>,
}

impl Campaign {
    /// Fuzzes `target`. An error once the jobs have started is part of the summary.
    pub fn run(&self, target: &Target, notify: &mut dyn FnMut(Notice)) -> anyhow::Result<Summary> {
        let seeds_of_jobs = (0..self.jobs.get() as u64).map(|job| self.seed.wrapping_add(job));
        let mut workers: Vec<_> =
            seeds_of_jobs.clone().map(|seed| target.start(seed)).collect::<Result<_, _>>()?;
        let hello = workers[0].hello.clone();
        let seeds = if self.unseeded { Vec::new() } else { workers[0].seeds()? };
        let seeds: Vec<Bytes> = seeds.into_iter().map(|(_, seed)| seed).collect();

        let mut store = if self.clean { Store::clean(target) } else { Store::shared(target) }?;
        // It runs no program, so it outlives any that the jobs meet.
        let mut clerk = target.spawn()?;
        let loaded = store.load(&mut clerk)?;
        store.hold(seeds.iter());
        workers[0]
            .warnings
            .iter()
            .chain(&loaded.warning)
            .for_each(|warning| notify(Notice::Warning(warning)));
        let resumed: Vec<Bytes> = loaded.entries.into_iter().map(|(_, entry)| entry).collect();

        let Network { listen, connect } = &self.network;
        let (broker, seats) = (workers.len() > 1 || listen.is_some() || connect.is_some())
            .then(|| Broker::start(workers.len(), &self.network, hello.fingerprint, &resumed))
            .transpose()?
            .unzip();
        let seats = seats.into_iter().flatten().map(Some).chain(iter::repeat_with(|| None));
        let listening = broker.as_ref().and_then(|broker| broker.listening);
        notify(Notice::Started { seeds: seeds.len(), resumed: resumed.len(), listening });

        let twin =
            target.twin.as_ref().map(|it| Target { strict: target.strict, ..(**it).clone() });
        let (to_follower, kept) = twin.as_ref().map(|_| mpsc::channel()).unzip();
        let searchers = workers.into_iter().zip(seats).zip(seeds_of_jobs);
        let mut parts: Vec<_> = searchers
            .map(|((worker, seat), seed)| {
                (target, Role::Search(to_follower.clone()), worker, seat, seed)
            })
            .collect();
        drop(to_follower);
        if let Some(twin) = &twin {
            let role = Role::Follow { kept, seen: Default::default() };
            parts.push((twin, role, twin.start(0)?, None, 0));
        }

        let shared = &Shared {
            campaign: self,
            started: Instant::now(),
            seeds: &seeds,
            resumed: &resumed,
            stopped: AtomicBool::new(false),
            stats: Mutex::new(Stats::new(&hello)),
            findings: Mutex::default(),
            found: Mutex::default(),
        };
        let error = thread::scope(|scope| {
            let (sender, messages) = mpsc::channel();
            let mut jobs = Vec::new();
            for (target, role, worker, seat, seed) in parts {
                let sender = sender.clone();
                jobs.push(scope.spawn(move || {
                    let job =
                        Job::new(shared, target, role, sender, seat, seed).map_err(Halt::from);
                    let result = job.and_then(|job| job.run(worker));
                    shared.stopped.fetch_or(result.is_err(), Ordering::Relaxed);
                    (result.err(), shared.started.elapsed())
                }));
            }
            drop(sender);
            let mut error = serve(shared, &messages, &mut store, &mut clerk, notify).err();
            for job in jobs {
                let (halt, ended) = job.join().unwrap_or_else(|panic| panic::resume_unwind(panic));
                let stats = &mut lock(&shared.stats);
                stats.elapsed = stats.elapsed.max(ended);
                // A job's error goes first: it may hold a finding that could not be saved.
                error = halt.filter(|h| !matches!(h, Halt::Interrupted)).map(Into::into).or(error);
            }
            error
        });

        let findings = lock(&shared.findings).list.clone();
        let stop = match () {
            () if error.is_some() => Stop::Error,
            () if interrupted() => Stop::Interrupted,
            () if !findings.is_empty() && !self.keep_going => Stop::Finding,
            () => Stop::Time,
        };
        let stats = lock(&shared.stats).clone();
        let (resumed, set_aside) = (resumed.len(), loaded.set_aside);
        Ok(Summary { hello, stats, findings, resumed, set_aside, stop, error })
    }
}

/// Does the slow work for the jobs, until all have ended.
fn serve(
    shared: &Shared,
    messages: &Receiver<Message>,
    store: &mut Store,
    clerk: &mut Worker,
    notify: &mut dyn FnMut(Notice),
) -> anyhow::Result<()> {
    let (mut saved, mut unsaved) = (Ok(()), Vec::new());
    let mut next_save = Instant::now() + SAVE_EVERY;
    let mut next_tick = Instant::now() + TICK;
    let mut ended = false;
    while !ended {
        match messages.recv_timeout(next_tick.saturating_duration_since(Instant::now())) {
            Ok(Message::Kept(kept)) => unsaved.extend(kept),
            Ok(Message::Examining(invariant)) => notify(Notice::Examining(&invariant)),
            Ok(Message::Found(finding)) => notify(Notice::Found(&finding)),
            Ok(Message::Warning(warning)) => notify(Notice::Warning(&warning)),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => ended = true,
        }
        if ended || Instant::now() >= next_save {
            next_save = Instant::now() + SAVE_EVERY;
            saved = saved.and_then(|()| store.save(clerk, mem::take(&mut unsaved)));
            shared.stopped.fetch_or(saved.is_err(), Ordering::Relaxed);
        }
        if !ended && Instant::now() >= next_tick {
            next_tick = Instant::now() + TICK;
            let stats = Stats { elapsed: shared.started.elapsed(), ..lock(&shared.stats).clone() };
            notify(Notice::Tick(&stats));
        }
    }
    saved
}
