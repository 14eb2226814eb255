//! The states that programs pass through, by name.

use rustc_hash::FxHashMap;

use super::protocol::Transition;
use crate::run::{Reading, Recorder};
use crate::vocabulary::KindId;

/// A call site of `Context::state`, and the hashes of the states before and after an event.
type Move = (u32, Option<u64>, Option<KindId>, u64);

#[derive(Default)]
pub(super) struct Survey(FxHashMap<Move, u64>);

impl Survey {
    /// Takes in the run that has just ended.
    pub fn add(&mut self, recorder: &Recorder) {
        let (mut states, mut event) = (FxHashMap::default(), None);
        for signal in &recorder.signals {
            match signal.reading {
                Reading::Event(kind) => event = Some((signal.step, kind)),
                Reading::State(state) => {
                    let kind = event.filter(|&(step, _)| step == signal.step).map(|(_, kind)| kind);
                    let before = states.insert(signal.channel, state);
                    *self.0.entry((signal.channel, before, kind, state)).or_default() += 1;
                }
                _ => {}
            }
        }
    }

    /// Takes the names that `recorder` has kept.
    pub fn transitions(self, recorder: &mut Recorder) -> Vec<Transition> {
        let names = recorder.state_names.take().unwrap_or_default();
        let named = |((channel, from, kind, to), count): (Move, u64)| {
            let (site, to) = names[&(channel, to)].clone();
            let from = from.map(|from| names[&(channel, from)].1.clone());
            Transition { site, from, kind, to, count }
        };
        self.0.into_iter().map(named).collect()
    }
}
