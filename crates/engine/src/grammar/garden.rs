//! A job's turns with grammars, between its batches of search.

use std::time::{Duration, Instant};

use bytes::Bytes;
use eventfuzz::worker::protocol::Progress;
use libafl_bolts::rands::{Rand, StdRand};

use super::nursery::Nursery;
use crate::{Halt, Target, Worker};

pub(crate) struct Garden {
    nurseries: Vec<Nursery>,
    rand: StdRand,
    /// How many payloads the next turn tries.
    batch: usize,
}

impl Garden {
    /// Parsing is given no longer than this, however large the corpus.
    const PARSING_TIME: Duration = Duration::from_secs(2);

    pub fn new(target: &Target, seed: u64) -> Option<Self> {
        let grammars = target.grammars.iter().cloned();
        let nurseries: Vec<_> = grammars.map(|(field, it)| Nursery::new(field, it)).collect();
        (!nurseries.is_empty()).then(|| Self {
            nurseries,
            rand: StdRand::with_seed(seed),
            batch: 8,
        })
    }

    /// Makes trees of the payloads in `programs` that fit their grammars, and counts them.
    pub fn adopt(&mut self, worker: &mut Worker, programs: &[Bytes]) -> Result<usize, Halt> {
        let (started, mut adopted) = (Instant::now(), 0);
        let has_time = || started.elapsed() < Self::PARSING_TIME;
        for programs in programs.chunks(256).take_while(|_| has_time()) {
            for (field, bytes) in worker.payloads(programs)?.into_iter().take_while(|_| has_time())
            {
                let nursery = self.nurseries.iter_mut().find(|nursery| nursery.field == field);
                adopted += usize::from(nursery.is_some_and(|nursery| nursery.adopt(&bytes)));
            }
        }
        Ok(adopted)
    }

    /// Tries new trees for about `time`, and keeps those that reach anything new.
    pub fn turn(&mut self, worker: &mut Worker, time: Duration) -> Result<Progress, Halt> {
        let (started, index) = (Instant::now(), self.rand.below_or_zero(self.nurseries.len()));
        let nursery = &mut self.nurseries[index];
        let (trees, payloads): (Vec<_>, Vec<_>) =
            (0..self.batch).map(|_| nursery.grow(&mut self.rand)).unzip();
        let progress =
            worker.try_payloads(payloads.into_iter().map(|it| (nursery.field, it)).collect())?;
        progress.fruitful.iter().for_each(|&place| nursery.keep(trees[place].clone()));
        let pace = time.div_duration_f64(started.elapsed()).min(2.0);
        self.batch = ((self.batch as f64 * pace) as usize).max(1);
        Ok(progress)
    }
}
