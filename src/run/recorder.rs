//! Everything that a model says during a run.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::panic::Location;
use std::time::Duration;

use super::Violation;
use super::trace::Trace;
use crate::limits::MAX_INVARIANTS;
use crate::vocabulary::KindId;

#[derive(Default)]
pub(crate) struct Recorder {
    pub progress: Progress,
    /// Whether the current event did nothing.
    pub skipped: bool,
    pub waivers: Waivers,
    pub violations: Vec<Violation>,
    pub trace: Option<Trace>,
    /// Whether a search is listening. Only then are `signals` and `tally` kept.
    pub observing: bool,
    pub signals: Vec<Signal>,
    pub tally: Tally,
    /// For a survey: each state's call site and name, by its channel and hash.
    pub state_names: Option<BTreeMap<(u32, u64), (String, String)>>,
}

/// The part of a run that a snapshot must carry.
#[derive(Clone, Copy, Default)]
pub(crate) struct Progress {
    pub step: usize,
    pub stopped: bool,
    pub random: u64,
    pub elapsed: Duration,
    pub waived: RuleSet,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct RuleSet([u64; MAX_INVARIANTS / 64]);

impl RuleSet {
    pub fn insert(&mut self, rule: usize) {
        self.0[rule / 64] |= 1 << (rule % 64);
    }

    pub fn insert_all_but(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(word, other)| *word |= !other);
    }

    pub fn contains(&self, rule: &usize) -> bool {
        self.0[rule / 64] & 1 << (rule % 64) != 0
    }
}

/// Learns which kinds of event turn a rule off.
#[derive(Default)]
pub(crate) struct Waivers {
    /// Whether the current event has.
    pub is_waiving: bool,
    /// By kind. A score climbs if over three in four of its events do.
    pub scores: Vec<u8>,
}

impl Waivers {
    /// Takes in an event that took effect.
    #[inline]
    pub fn learn(&mut self, kind: KindId) {
        let score = &mut self.scores[kind];
        *score = score.saturating_add_signed(if self.is_waiving { 1 } else { -3 });
    }

    pub fn habitual(&self) -> impl Iterator<Item = KindId> {
        (0..self.scores.len()).filter(|&kind| self.scores[kind] >= 16)
    }
}

/// One thing for the search to learn from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Signal {
    pub step: u32,
    /// Tells the model's call sites apart.
    pub channel: u32,
    pub reading: Reading,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reading {
    /// An event is about to be applied.
    Event(KindId),
    /// That event did nothing.
    Skipped,
    State(u64),
    Quantity(usize),
}

/// Totals over many runs.
#[derive(Default)]
pub(crate) struct Tally {
    pub runs: u64,
    /// Events that took effect, by kind.
    pub kinds: Vec<u64>,
    pub checks: Vec<u64>,
    /// The rules that some run did not waive.
    pub enforced: RuleSet,
    pub counts: BTreeMap<&'static str, u64>,
}

impl Recorder {
    #[cold]
    pub fn violate(&mut self, invariant: &'static str, detail: String, site: impl ToString) {
        let violation =
            Violation { invariant, step: self.progress.step, detail, site: site.to_string() };
        if let Some(trace) = &mut self.trace {
            trace.violation(&violation);
        }
        self.violations.push(violation);
    }

    pub fn state(&mut self, site: &Location, hash: u64, state: &dyn Debug) {
        self.signal(site, Reading::State(hash));
        if let (Some(names), Some(signal)) = (&mut self.state_names, self.signals.last()) {
            let name = || (format!("{}:{}", site.file(), site.line()), format!("{state:?}"));
            names.entry((signal.channel, hash)).or_insert_with(name);
        }
    }

    pub fn signal(&mut self, site: &Location, reading: Reading) {
        if without!("hints") {
            return;
        }
        // Only the end of the path counts, so that a search takes the same course in any checkout.
        let name = site
            .file()
            .as_bytes()
            .last_chunk::<7>()
            .map_or(0, |end| u32::from_le_bytes([end[0], end[1], end[2], end[3]]));
        let channel = site.line() << 16 ^ site.column() << 8 ^ name;
        self.push(channel, reading);
    }

    #[inline]
    pub fn push(&mut self, channel: u32, reading: Reading) {
        self.signals.push(Signal { step: self.progress.step as u32, channel, reading });
    }
}
