//! A job's corpus in LibAFL, and the choice of each batch's parent.

use bytes::Bytes;
use libafl::Error;
use libafl::corpus::{Corpus, InMemoryCorpus, Testcase};
use libafl::inputs::BytesInput;
use libafl::schedulers::{QueueScheduler, Scheduler};
use libafl::state::{HasCorpus, StdState};
use libafl_bolts::rands::StdRand;

type Programs = InMemoryCorpus<BytesInput>;

pub(crate) struct Queue {
    state: StdState<Programs, BytesInput, StdRand, Programs>,
    scheduler: QueueScheduler,
}

impl Queue {
    pub fn new(seed: u64) -> Result<Self, Error> {
        // The worker judges each run, so there is no feedback and no objective here.
        let rand = StdRand::with_seed(seed);
        let state = StdState::new(rand, Programs::new(), Programs::new(), &mut (), &mut ())?;
        Ok(Self { state, scheduler: QueueScheduler::new() })
    }

    pub fn len(&self) -> usize {
        self.state.corpus().count()
    }

    pub fn add(&mut self, program: &[u8]) -> Result<(), Error> {
        let id = self.state.corpus_mut().add(Testcase::new(program.to_vec().into()))?;
        self.scheduler.on_add(&mut self.state, id)
    }

    pub fn next_parent(&mut self) -> Result<Option<Bytes>, Error> {
        if self.len() == 0 {
            return Ok(None);
        }
        let id = self.scheduler.next(&mut self.state)?;
        Ok(Some(self.state.corpus().cloned_input_for_id(id)?.into_inner().into()))
    }

    /// Every program, oldest first.
    pub fn programs(&self) -> Result<Vec<Bytes>, Error> {
        let corpus = self.state.corpus();
        corpus.ids().map(|id| Ok(corpus.cloned_input_for_id(id)?.into_inner().into())).collect()
    }
}
