//! The requests that run many programs, and report what they did together.

use std::time::{Duration, Instant};

use bytes::Bytes;

use super::{Worker, encode, outcome};
use crate::run::Recorder;
use crate::search::{Hit, Parent, Search};
use crate::worker::detect;
use crate::worker::protocol::{Outcome, Payload, Progress};

impl Worker {
    pub(super) fn add(
        &mut self,
        programs: &[Bytes],
        mut after_each: impl FnMut(&Recorder),
    ) -> Progress {
        self.search.runner.take_tally();
        let (mut kept, mut hits) = (Vec::new(), Vec::new());
        for program in programs {
            let (tape, entries) = (self.decode(program), self.search.corpus_len());
            hits.extend(self.search.add(&tape).err());
            after_each(&self.search.runner.recorder);
            kept.extend((self.search.corpus_len() > entries).then(|| program.clone()));
        }
        self.progress(kept, hits)
    }

    pub(super) fn batch(&mut self, parent: Option<Parent>, time: Duration) -> Progress {
        /// The parent gets one turn in this many.
        const PARENT_SHARE: usize = 16;
        let start = Instant::now();
        self.take_turns(
            (1..).take_while(|_| start.elapsed() < time),
            |search, turn| match &parent {
                Some(parent) if turn % PARENT_SHARE == 0 => search.turn_on(parent),
                _ => search.turn(),
            },
        )
    }

    pub(super) fn try_payloads(&mut self, payloads: &[Payload]) -> Progress {
        const PROGRAMS_EACH: usize = 2;
        let (fields, mut fruitful) = (self.vocabulary.payloads(), Vec::new());
        let progress = self.take_turns(0..payloads.len(), |search, place| {
            let ((field, bytes), entries) = (&payloads[place], search.corpus_len());
            (0..PROGRAMS_EACH).try_for_each(|_| search.try_payload(fields[*field].1, bytes))?;
            fruitful.extend((search.corpus_len() > entries).then_some(place));
            Ok(())
        });
        Progress { fruitful, ..progress }
    }

    /// Stops early at a hit.
    fn take_turns(
        &mut self,
        turns: impl Iterator<Item = usize>,
        mut take: impl FnMut(&mut Search, usize) -> Result<(), Hit>,
    ) -> Progress {
        let search = &mut self.search;
        search.runner.take_tally();
        search.clear_edges();
        let entries = search.corpus_len();
        let mut turns = turns.take_while(|_| !detect::is_worn_out());
        let hit = turns.find_map(|turn| take(search, turn).err());
        let kept = (entries..search.corpus_len()).map(|id| encode(search.entry(id))).collect();
        drop(turns);
        self.progress(kept, hit.into_iter().collect())
    }

    fn progress(&mut self, kept: Vec<Bytes>, hits: Vec<Hit>) -> Progress {
        let (tally, (edges, states)) = (self.search.runner.take_tally(), self.search.reach());
        let stepped_over = std::mem::take(&mut self.search.stepped_over).into_iter();
        let unshrunk = |Hit { mut tape, violation }| {
            tape.truncate(violation.step);
            Outcome { violation: Some((*violation).into()), ..outcome(&tape) }
        };
        Progress {
            waived: (0..tally.checks.len()).map(|rule| !tally.enforced.contains(&rule)).collect(),
            executions: tally.runs,
            kinds: tally.kinds,
            checks: tally.checks,
            counts: tally
                .counts
                .into_iter()
                .map(|(what, count)| (what.to_owned(), count))
                .collect(),
            // A campaign's own findings are stepped over under no name.
            known: stepped_over.filter(|(name, _)| !name.is_empty()).collect(),
            edges,
            states,
            kept,
            hits: hits.into_iter().map(unshrunk).collect(),
            fruitful: Vec::new(),
            is_worn_out: detect::is_worn_out(),
        }
    }
}
