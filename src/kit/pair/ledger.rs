//! What each side of a pair has sent and its peer has yet to read.

use std::collections::{BTreeMap, VecDeque};

use super::{Arrival, PairRule, Side};
use crate::text::counted;
use crate::{Context, Invariant};

#[derive(Clone, Debug, Default)]
pub(super) struct Ledger {
    /// By sender, then channel.
    lanes: [BTreeMap<u64, Lane>; 2],
    /// How many owed bytes and ends have arrived.
    pub arrived: usize,
    pub is_abandoned: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Lane {
    pub bytes: VecDeque<u8>,
    pub owes_end: bool,
    pub is_abandoned: bool,
}

impl Ledger {
    pub fn lane(&mut self, from: Side, channel: u64) -> &mut Lane {
        self.lanes[from as usize].entry(channel).or_default()
    }

    pub fn arrive<I>(&mut self, from: Side, arrival: &Arrival, cx: &mut Context<I>)
    where
        I: Invariant + From<PairRule>,
    {
        let (Arrival::Data { channel, .. } | Arrival::End { channel }) = *arrival;
        let (to, lane) = (from.peer(), self.lane(from, channel));
        let owed = lane.bytes.len();
        self.arrived += if let Arrival::Data { bytes, .. } = arrival {
            let len = bytes.len();
            let amount = || counted(len, "byte");
            cx.note(|| format!("{to:?} reads {} on channel {channel}", amount()));
            cx.check(PairRule::Intact, len <= owed, || {
                format!("{to:?} read {} on channel {channel}, but was owed {owed}", amount())
            });
            let due = &lane.bytes.make_contiguous()[..len.min(owed)];
            cx.check(PairRule::Intact, bytes.starts_with(due), || {
                format!("{to:?} read other bytes on channel {channel} than were sent next")
            });
            lane.bytes.drain(..len.min(owed)).len()
        } else {
            cx.note(|| format!("{to:?} reads the end of channel {channel}"));
            let was_owed = std::mem::take(&mut lane.owes_end);
            cx.check(PairRule::Intact, was_owed, || {
                format!("{to:?} read an end of channel {channel} that was not owed")
            });
            cx.check(PairRule::Intact, owed == 0, || {
                format!(
                    "{to:?} read the end of channel {channel} with {} missing",
                    counted(owed, "byte")
                )
            });
            was_owed.into()
        };
    }

    pub fn is_settled(&self) -> bool {
        self.is_abandoned || self.owed().next().is_none()
    }

    pub fn describe_owed(&self) -> String {
        let describe = |(from, channel, lane): (Side, u64, &Lane)| {
            let bytes = (!lane.bytes.is_empty()).then(|| counted(lane.bytes.len(), "byte"));
            let parts = Vec::from_iter(
                bytes.as_deref().into_iter().chain(lane.owes_end.then_some("the end")),
            );
            format!("{:?} lacks {} of channel {channel}", from.peer(), parts.join(" and "))
        };
        let mut owed = self.owed().map(describe);
        let first: Vec<_> = owed.by_ref().take(3).collect();
        match owed.count() {
            0 => first.join(", "),
            more => format!("{}, and {more} more", first.join(", ")),
        }
    }

    fn owed(&self) -> impl Iterator<Item = (Side, u64, &Lane)> {
        let of = |from| self.lanes[from as usize].iter().map(move |(&id, lane)| (from, id, lane));
        let all = Side::BOTH.into_iter().flat_map(of);
        all.filter(|(.., lane)| !lane.is_abandoned && (lane.owes_end || !lane.bytes.is_empty()))
    }
}
