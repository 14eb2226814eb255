//! How long a healed link is given to bring one more byte.

use std::time::Duration;

/// Counts the round trips and timers since anything arrived.
#[derive(Default)]
pub(super) struct Patience {
    pub fruitless: usize,
    longest_lull: Duration,
    has_leapt: bool,
}

impl Patience {
    const ROUNDS: usize = 1000;

    pub fn is_spent(&self) -> bool {
        self.fruitless == Self::ROUNDS
    }

    /// Whether to wait past the next timer, which is a `lull` away, for the longest round trip.
    ///
    /// A pacer may wait that long, while keep-alives use up all patience. The leap takes the place
    /// of a long lull, in which no acknowledgement is pending, or it would be measured as a round
    /// trip itself.
    pub fn leaps(&mut self, lull: Duration) -> bool {
        if (Self::ROUNDS / 4..Self::ROUNDS / 2).contains(&self.fruitless) {
            self.longest_lull = self.longest_lull.max(lull);
        }
        let is_time = self.fruitless >= Self::ROUNDS / 2 && lull >= self.longest_lull / 2;
        is_time && !std::mem::replace(&mut self.has_leapt, true)
    }
}
