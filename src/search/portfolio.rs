//! Shares the work among strategies by what each has lately found. None wins on every bug.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Strategy {
    /// A new program, drawn on the live model.
    Fresh,
    /// A corpus entry up to what was new in it, then a few new events.
    Branch,
    /// The start of a corpus entry, then a long walk on the live model.
    Extend,
    /// A corpus entry with a few edits.
    Mutate,
    /// Trims a new entry and solves its comparisons.
    Study,
    /// A long walk of new events, from the start or from what was new in a corpus entry.
    Roam,
    /// A corpus entry with a slip or two in its bytes.
    Respell,
}

const STRATEGIES: [Strategy; 7] = [
    Strategy::Fresh,
    Strategy::Branch,
    Strategy::Extend,
    Strategy::Mutate,
    Strategy::Study,
    Strategy::Roam,
    Strategy::Respell,
];

#[derive(Clone, Copy, Default)]
struct Account {
    /// Work done, over the share that it was due at the time.
    used: f64,
    recent_work: f64,
    recent_finds: f64,
}

/// An account for each of the first strategies.
pub(super) struct Portfolio(Vec<Account>);

impl Portfolio {
    /// The share that each strategy keeps even when it finds nothing, since bugs also lie in
    /// combinations that feedback does not tell apart.
    const FLOORS: [f64; STRATEGIES.len()] = [0.1, 0.08, 0.35, 0.14, 0.08, 0.2, 0.35];
    /// The share that goes by what each has found.
    const EARNED: f64 = 0.25;
    /// The work after which a strategy's record counts half.
    const MEMORY: f64 = 200_000.0;

    pub fn new(has_bytes: bool) -> Self {
        Self(vec![Account::default(); STRATEGIES.len() - usize::from(!has_bytes)])
    }

    pub fn next(&self) -> Strategy {
        let least_used = (STRATEGIES.iter().zip(&self.0))
            .filter(|(strategy, _)| **strategy != Strategy::Roam || !without!("roaming"))
            .min_by(|a, b| a.1.used.total_cmp(&b.1.used));
        least_used.map_or(Strategy::Fresh, |(&strategy, _)| strategy)
    }

    pub fn record(&mut self, strategy: Strategy, work: u64, finds: usize) {
        let rate =
            |account: &Account| (account.recent_finds + 0.1) / (account.recent_work + 1000.0);
        let by_yield = rate(&self.0[strategy as usize]) / self.0.iter().map(rate).sum::<f64>();
        let share = Self::FLOORS[strategy as usize] + Self::EARNED * by_yield;
        let account = &mut self.0[strategy as usize];
        account.used += work as f64 / share;
        account.recent_work += work as f64;
        account.recent_finds += finds as f64;
        if account.recent_work > Self::MEMORY {
            account.recent_work /= 2.0;
            account.recent_finds /= 2.0;
        }
    }
}
