//! One job: a thread that keeps one worker busy, and replaces it when it dies.

mod suspects;

use std::collections::HashSet;
use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use bytes::Bytes;
use eventfuzz::worker::protocol::Progress;
use libafl_bolts::hash_std;
use libafl_bolts::rands::{Rand, StdRand};

use crate::backlog::Backlog;
use crate::broker::{Link, Seat};
use crate::findings::Findings;
use crate::grammar::Garden;
use crate::queue::Queue;
use crate::{Campaign, Failure, Finding, Halt, Stats, Target, Verdict, Worker, interrupted};

/// Batches start short, so that a worker which soon dies has still reported what it found.
const FIRST_BATCH: Duration = Duration::from_micros(500);
const LONGEST_BATCH: Duration = Duration::from_millis(20);

/// What the jobs of a campaign have in common.
pub(crate) struct Shared<'a> {
    pub campaign: &'a Campaign,
    pub started: Instant,
    pub seeds: &'a [Bytes],
    pub resumed: &'a [Bytes],
    pub stopped: AtomicBool,
    pub stats: Mutex<Stats>,
    /// Held while a suspect is examined, so that two jobs do not both shrink one bug.
    pub findings: Mutex<Findings>,
    /// What every worker steps over: a copy that can be read while a suspect is examined.
    pub found: Mutex<Vec<Failure>>,
}

/// From a job to the thread that writes files and talks to the user.
pub(crate) enum Message {
    Kept(Vec<Bytes>),
    Examining(String),
    Found(Box<Finding>),
    Warning(String),
}

pub(crate) struct Job<'a> {
    shared: &'a Shared<'a>,
    target: &'a Target,
    role: Role,
    messages: Sender<Message>,
    link: Option<Link>,
    garden: Option<Garden>,
    rand: StdRand,
    queue: Queue,
    seeds: Backlog,
    backlog: Backlog,
    limit: Duration,
}

pub(crate) enum Role {
    /// It searches, and passes on what it keeps to any job that follows.
    Search(Option<Sender<Vec<Bytes>>>),
    /// It replays that under a sanitizer, until the others have ended and it has caught up.
    Follow { kept: Option<Receiver<Vec<Bytes>>>, seen: HashSet<u64> },
}

/// Whether a worker can go on after a suspect.
#[derive(PartialEq)]
enum Health {
    Sound,
    /// It failed where a fresh process does not, so earlier runs have left something behind.
    Tainted,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("another job panicked")
}

impl<'a> Job<'a> {
    pub fn new(
        shared: &'a Shared<'a>,
        target: &'a Target,
        role: Role,
        messages: Sender<Message>,
        seat: Option<Seat>,
        seed: u64,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            backlog: match role {
                Role::Search(_) => Backlog::new(shared.resumed.iter().cloned()),
                Role::Follow { .. } => Backlog::default(),
            },
            garden: Garden::new(target, seed),
            shared,
            target,
            role,
            messages,
            link: seat.map(Seat::take).transpose()?,
            rand: StdRand::with_seed(seed),
            queue: Queue::new(seed)?,
            seeds: Backlog::new(shared.seeds.iter().cloned()),
            limit: target.limits.step,
        })
    }

    pub fn run(mut self, mut worker: Worker) -> Result<(), Halt> {
        if let Some(garden) = &mut self.garden {
            let trees =
                garden.adopt(&mut worker, &[self.shared.seeds, self.shared.resumed].concat())?;
            lock(&self.shared.stats).parsed_payloads = trees;
        }
        let mut lost_since = None;
        loop {
            let mut stall = None;
            match self.drive(&mut worker, lost_since) {
                Err(Halt::Died(death)) => {
                    stall = Some(death.at.elapsed());
                    self.on_death(&death, &mut worker)?;
                }
                result => result?,
            }
            lost_since = stall.and_then(|stall| Instant::now().checked_sub(stall));
            if self.is_over() {
                return Ok(());
            }
            // A new seed, or the next worker would walk into the same death.
            worker = self.target.start(self.rand.next())?;
            self.requeue()?;
        }
    }

    /// The seeds are always run, however short the time.
    fn is_over(&self) -> bool {
        let Shared { campaign, started, stopped, .. } = self.shared;
        let late = match &self.role {
            Role::Search(_) => campaign.time.is_some_and(|time| started.elapsed() >= time),
            Role::Follow { kept, .. } => kept.is_none() && self.backlog.is_empty(),
        };
        interrupted() || stopped.load(Ordering::Relaxed) || (late && self.seeds.is_empty())
    }

    /// Runs batches until the campaign is over or the worker has to be replaced.
    ///
    /// After a death, runs stop short of those met so far for twice the time that it has cost, so
    /// that a shallow one leaves most of the time for the rest. Detours hide whatever lies behind
    /// them, so they do not last.
    fn drive(&mut self, worker: &mut Worker, mut lost_since: Option<Instant>) -> Result<(), Halt> {
        let mut detour_until = Instant::now();
        worker.limit = self.limit;
        let (mut batch, mut stepped_over) = (FIRST_BATCH, 0);
        let mut is_turn_of_grammar = false;
        while !self.is_over() {
            let found = lock(&self.shared.found)[stepped_over..].to_vec();
            stepped_over += found.len();
            found.iter().try_for_each(|failure| worker.step_over(failure))?;

            self.receive()?;
            let (progress, searched) = if !self.seeds.is_empty() {
                (self.seeds.feed(worker)?, false)
            } else if !self.backlog.is_empty() {
                (self.backlog.feed(worker)?, false)
            } else if let Role::Follow { kept, seen } = &mut self.role {
                match kept.as_ref().map(|kept| kept.recv_timeout(LONGEST_BATCH)) {
                    Some(Ok(programs)) => {
                        let new = programs.into_iter().filter(|it| seen.insert(hash_std(it)));
                        self.backlog.programs.extend(new);
                    }
                    Some(Err(RecvTimeoutError::Timeout)) => {}
                    _ => *kept = None,
                }
                continue;
            } else if let Some(garden) = &mut self.garden
                && mem::take(&mut is_turn_of_grammar)
            {
                (garden.turn(worker, batch)?, true)
            } else {
                is_turn_of_grammar = true;
                let parent = self.queue.next_parent().map_err(anyhow::Error::from)?;
                batch = LONGEST_BATCH.min(batch * 2);
                if let Some(lost_since) = lost_since.take() {
                    detour_until = Instant::now() + 2 * lost_since.elapsed();
                }
                (worker.search(parent, batch, Instant::now() < detour_until)?, true)
            };
            if self.on_progress(progress, searched)? == Health::Tainted {
                break;
            }
        }
        Ok(())
    }

    fn receive(&mut self) -> anyhow::Result<()> {
        let Some(link) = &mut self.link else { return Ok(()) };
        let traffic = &mut lock(&self.shared.stats).traffic;
        let warned = traffic.foreign > 0;
        while let Some(program) = link.receive(traffic)? {
            self.backlog.programs.push_back(program);
        }
        if traffic.foreign > 0 && !warned {
            let warning = "another node has different events, so its programs are dropped";
            self.tell(Message::Warning(warning.to_owned()));
        }
        Ok(())
    }

    /// Queues the corpus for a new worker, ahead of what the old one had yet to see.
    fn requeue(&mut self) -> anyhow::Result<()> {
        let old = mem::replace(&mut self.queue, Queue::new(self.rand.next())?);
        old.programs()?.into_iter().rev().for_each(|old| self.backlog.programs.push_front(old));
        Ok(())
    }

    fn on_progress(&mut self, progress: Progress, searched: bool) -> anyhow::Result<Health> {
        let now = self.shared.started.elapsed();
        if let Role::Search(follower) = &self.role {
            progress.kept.iter().try_for_each(|kept| self.queue.add(kept))?;
            let mut stats = lock(&self.shared.stats);
            stats.add(&progress, self.queue.len(), now);
            if let Some(link) = self.link.as_mut().filter(|_| searched) {
                progress.kept.iter().try_for_each(|kept| link.send(kept, &mut stats.traffic))?;
            }
            drop(stats);
            if !progress.kept.is_empty() {
                // It fails only if that job has ended the campaign.
                follower.iter().for_each(|follower| drop(follower.send(progress.kept.clone())));
                self.tell(Message::Kept(progress.kept));
            }
        }

        let mut health = if progress.is_worn_out { Health::Tainted } else { Health::Sound };
        for hit in progress.hits {
            if let Verdict::Failed(suspect) = hit.into()
                && self.examine(suspect, now, |_| false)? == Health::Tainted
            {
                health = Health::Tainted;
            }
        }
        Ok(health)
    }

    fn tell(&self, message: Message) {
        self.messages.send(message).expect("the campaign listens until its jobs end");
    }
}
