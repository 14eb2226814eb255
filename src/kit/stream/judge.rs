//! Feeds the script in each way, and compares. Each kind of failure has a check of its own, so that
//! a known defect of one kind hides no other.

use std::fmt::Debug;

use bytes::Bytes;

use super::StreamRule::{self, *};
use super::feed::{self, Flood, Outcome, Source, Stuck};
use super::output::{Entry, Mark, Record, abridged};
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
        let encoder = &script.encoder;
        let returns = round_trip(&encoder.expected, encoder.is_predictable, &full.record, cx);
        go_on(RoundTrip, returns, cx)?;

        let sent = all.slice(..script.end.unwrap_or(all.len()));
        let whole = if sent.len() < all.len() {
            let short = self.feed(Source::whole(&sent), cx)?;
            cx.state(outline(&short.record));
            go_on(NoTruncatedItem, early_end(&short.record, &full.record, cx), cx)?;
            self.release(full, cx)?;
            short
        } else {
            full
        };

        if let Some(source) = script.in_pieces(&sent) {
            let cut = self.feed(source, cx)?;
            let broken = cuts_change(&whole.record, &cut.record, cut.source.idles(), cx);
            broken.into_iter().try_for_each(|rule| go_on(rule, false, cx))?;
            self.release(cut, cx)?;
        }
        self.release(whole, cx)?;
        if script.floods && (cx.enforces(BoundedBuffer) || cx.enforces(BoundedHistory)) {
            self.flood(&all, cx)?;
        }
        Some(())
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

fn go_on<I: Invariant + From<StreamRule>>(
    rule: StreamRule,
    holds: bool,
    cx: &Context<I>,
) -> Option<()> {
    (holds || !cx.enforces(rule)).then_some(())
}

/// A coarse view of a record, to steer the search.
fn outline<T>(record: &Record<T>) -> impl std::hash::Hash + use<T> {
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

/// `is_complete` says that nothing was sent after what is `expected`.
fn round_trip<T: PartialEq + Debug, I: Invariant + From<StreamRule>>(
    expected: &Record<T>,
    is_complete: bool,
    decoded: &Record<T>,
    cx: &mut Context<I>,
) -> bool {
    expected.entries().zip(decoded.entries()).all(|(wanted, got)| {
        let detail = || format!("encoded {wanted}, but decoded {got}");
        match (wanted.mark, got.mark) {
            (Mark::End, Mark::Error(_)) if !is_complete => true,
            (Mark::End, _) if !is_complete => {
                cx.check(RoundTrip, got.body.starts_with(wanted.body), detail)
            }
            (Mark::End, mark) => {
                let is_over = !matches!(mark, Mark::Item(_));
                cx.check(RoundTrip, is_over && got.body == wanted.body, detail)
            }
            (_, Mark::Item(_)) => {
                cx.check(RoundTrip, got.mark == wanted.mark && got.body == wanted.body, detail)
            }
            _ => cx.check(RoundTrip, false, detail),
        }
    })
}

fn early_end<T: PartialEq + Debug, I: Invariant + From<StreamRule>>(
    short: &Record<T>,
    full: &Record<T>,
    cx: &mut Context<I>,
) -> bool {
    for (early, later) in short.entries().zip(full.entries()) {
        let detail = || format!("an early end gives {early}, but the full input gives {later}");
        if !matches!(early.mark, Mark::Item(_)) {
            let fits = later.body.starts_with(early.body) || bodies_agree(&early, &later);
            return cx.check(NoTruncatedItem, fits, detail);
        }
        if !cx.check(NoTruncatedItem, early.mark == later.mark && early.body == later.body, detail)
        {
            return false;
        }
    }
    true
}

/// The rule that is broken, if any. `idles` says that the cut feed had a pause before its end.
fn cuts_change<T: PartialEq + Debug, I: Invariant + From<StreamRule>>(
    whole: &Record<T>,
    cut: &Record<T>,
    idles: bool,
    cx: &mut Context<I>,
) -> Option<StreamRule> {
    use Mark::{End, Error, Item};
    for (one, many) in whole.entries().zip(cut.entries()) {
        let detail = || format!("one read gives {one}, but several give {many}");
        let is_same = one.mark == many.mark;
        let (rule, holds) = match (one.mark, many.mark) {
            (Item(_), Item(_)) | (End, End) => (SameItems, cx.check(SameItems, is_same, detail)),
            (Item(_), End) => (SameItems, cx.check(SameItems, false, detail)),
            (End, Item(_)) => (SameItems, cx.check(SameItems, false, detail)),
            (Item(_), Error(_)) => (SameItems, cx.check(SameItems, false, detail)),
            (Error(_), Item(_)) => (SameItems, cx.check(SameItems, false, detail)),
            (Error(_), Error(_)) => (SameErrors, cx.check(SameErrors, is_same, detail)),
            (Error(_), End) => (SameErrors, cx.check(SameErrors, false, detail)),
            (End, Error(_)) => (SameErrors, cx.check(SameErrors, false, detail)),
        };
        if !holds {
            return Some(rule);
        }
        if !cx.check(SameItems, bodies_agree(&one, &many), detail) {
            return Some(SameItems);
        }
        let is_held = idles && matches!(one.mark, Item(_)) && one.is_after_end != many.is_after_end;
        let how = if one.is_after_end { "one read" } else { "several reads" };
        let detail = || format!("after {how}, it holds back {one} until the stream ends");
        if !cx.check(Progress, !is_held, detail) {
            return Some(Progress);
        }
    }
    None
}

/// How much of a body comes out before an error may depend on the reads.
fn bodies_agree<T>(a: &Entry<T>, b: &Entry<T>) -> bool {
    let is_cut_short =
        |a: &Entry<T>, b: &Entry<T>| matches!(a.mark, Mark::Error(_)) && b.body.starts_with(a.body);
    a.body == b.body || is_cut_short(a, b) || is_cut_short(b, a)
}
