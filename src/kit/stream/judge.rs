//! Feeds the script in each way, and checks the rules.
//!
//! A finding is known by its check's site, so each fault has one site, however it shows.

use bytes::Bytes;

use super::StreamRule::{self, *};
use super::compare::{self, Change};
use super::feed::{self, Flood, Outcome, Source, Stuck};
use super::output::{Mark, Record, abridged};
use super::{Decode, Stream};
use crate::kit::heap::{self, Trend};
use crate::{Context, Invariant};

/// A decoder's pass over `source`.
struct Pass<T> {
    source: Source,
    record: Record<T>,
    /// The bytes that it left allocated, the record's included.
    allocated: isize,
}

impl<D: Decode> Stream<D> {
    /// Runs the decoder on the script, and checks every rule. Call it from `Model::finish`.
    pub fn judge<I: Invariant + From<StreamRule>>(&self, cx: &mut Context<I>) {
        self.judge_until_broken(cx);
    }

    /// Stops at the first broken rule, since the rest would only repeat it.
    fn judge_until_broken<I: Invariant + From<StreamRule>>(
        &self,
        cx: &mut Context<I>,
    ) -> Option<()> {
        let script = &self.script;
        let all = Bytes::copy_from_slice(self.bytes());
        let full = self.feed(Source::whole(&all), cx)?;
        cx.state(outline(&full.record));
        let is_complete = script.encoder.is_predictable.get() && !all.is_empty();
        let fault = compare::round_trip(&script.encoder.expected, &full.record, is_complete);
        check(RoundTrip, fault, cx, |(wanted, got)| {
            format!("encoded {wanted}, but decoded {got}")
        })?;

        let sent = all.slice(..script.end.unwrap_or(all.len()));
        let whole = if sent.len() < all.len() {
            let short = self.feed(Source::whole(&sent), cx)?;
            cx.state(outline(&short.record));
            let fault = compare::early_end(&short.record, &full.record);
            check(NoTruncatedItem, fault, cx, |(early, later)| {
                format!("an early end gives {early}, but the full input gives {later}")
            })?;
            self.release(full, cx)?;
            short
        } else {
            full
        };

        if let Some(source) = script.in_pieces(&sent) {
            let cut = self.feed(source, cx)?;
            Self::compare_cuts(&whole, &cut, cx)?;
            self.release(cut, cx)?;
        }
        self.release(whole, cx)?;
        if script.floods {
            self.flood(&all, cx)?;
        }
        Some(())
    }

    fn compare_cuts<I: Invariant + From<StreamRule>>(
        whole: &Pass<D::Item>,
        cut: &Pass<D::Item>,
        cx: &mut Context<I>,
    ) -> Option<()> {
        let rule = |change| if change == Change::Items { SameItems } else { SameErrors };
        let mut first = compare::cuts::<D>(&whole.record, &cut.record, |c| cx.enforces(rule(c)));
        for change in [Change::Items, Change::Errors] {
            let fault = first.take_if(|(found, _)| *found == change);
            check(rule(change), fault, cx, |(_, (one, many))| {
                format!("one read gives {one}, but several give {many}")
            })?;
        }
        // With no pause before the end, a decoder may see the end before it yields.
        let held = compare::held_back::<D>(&whole.record, &cut.record);
        check(Progress, held.filter(|_| cut.source.idles()), cx, |(one, _)| {
            let how = if one.is_after_end { "one read" } else { "several reads" };
            format!("after {how}, it holds back {one} until the stream ends")
        })
    }

    fn run(&self, source: Source) -> Outcome<D::Item> {
        feed::run(&self.decoder, source, self.script.calls_again)
    }

    /// One pass, with the checks that need no other to compare with.
    fn feed<I: Invariant + From<StreamRule>>(
        &self,
        source: Source,
        cx: &mut Context<I>,
    ) -> Option<Pass<D::Item>> {
        cx.note(|| format!("reads: {}", abridged(source.clone().describe())));
        let before = heap::live();
        let Outcome { record, stuck, .. } = self.run(source.clone());
        let allocated = heap::live() - before;
        cx.note(|| {
            let entries: Vec<_> = record.entries().map(|entry| entry.to_string()).collect();
            format!("gives: {}", abridged(entries.join(", ")))
        });
        progresses(stuck, cx)?;
        Some(Pass { source, record, allocated })
    }

    /// Drops a pass's record, which is all that the decoder may have left allocated.
    fn release<I: Invariant + From<StreamRule>>(
        &self,
        Pass { source, record, allocated }: Pass<D::Item>,
        cx: &mut Context<I>,
    ) -> Option<()> {
        if !cx.enforces(FreedOnDrop) {
            return Some(());
        }
        let before = heap::live();
        drop(record);
        let left = allocated + heap::live() - before;
        let leaked = heap::confirmed_leak(left, || drop(self.run(source.clone())));
        cx.check(FreedOnDrop, leaked == 0, || format!("each decoder leaks {leaked} bytes"))
            .then_some(())
    }

    fn flood<I: Invariant + From<StreamRule>>(
        &self,
        bytes: &Bytes,
        cx: &mut Context<I>,
    ) -> Option<()> {
        let watches = [BoundedBuffer, BoundedHistory].map(|rule| cx.enforces(rule));
        let mut source = Source::whole(bytes);
        source.flood = Some(Flood::new(self.script.latest(), D::HORIZON, watches));
        let Outcome { stuck, flood, .. } = self.run(source);
        progresses(stuck, cx)?;
        let Flood { growth, trend, yields, .. } = flood?;
        let grows = trend == Trend::Unbounded;
        cx.check(BoundedBuffer, !grows || yields, || format!("yields no item, and {growth}"));
        cx.check(BoundedHistory, !grows || !yields, || format!("yields items, but {growth}"));
        Some(())
    }
}

/// Reports `fault`, if there is one. Returns whether to go on.
#[track_caller]
fn check<F, I: Invariant + From<StreamRule>>(
    rule: StreamRule,
    fault: Option<F>,
    cx: &mut Context<I>,
    detail: impl FnOnce(F) -> String,
) -> Option<()> {
    let holds = cx.check(rule, fault.is_none(), || fault.map(detail).unwrap_or_default());
    (holds || !cx.enforces(rule)).then_some(())
}

/// A coarse view of a record, to steer the search.
fn outline<T>(record: &Record<T>) -> impl std::hash::Hash + std::fmt::Debug + use<T> {
    let first = record.entries().take(3);
    first.fold(0_u16, |outline, entry| {
        let mark = match entry.mark {
            Mark::Item(_) => 1,
            Mark::Error(_) => 2,
            Mark::End => 3,
        };
        outline << 3 | mark << 1 | u16::from(entry.body.is_empty())
    })
}

fn progresses<I: Invariant + From<StreamRule>>(
    stuck: Option<Stuck>,
    cx: &mut Context<I>,
) -> Option<()> {
    cx.check(Progress, stuck != Some(Stuck::Stalled), || {
        "it is pending, and nothing will wake it".into()
    });
    cx.check(Progress, stuck != Some(Stuck::Spinning), || {
        "it goes round and round without taking input".into()
    });
    stuck.is_none().then_some(())
}
