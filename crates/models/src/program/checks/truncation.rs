//! [`Rule::TruncationShows`]

use eventfuzz::Context;

use super::Pair;
use crate::program::Rule;
use crate::program::reference::{Stage, Stream};

/// Judges a pair whose written half looks whole to the peer that read it.
pub(super) fn check(Pair { read, written }: Pair, source: &Stream, cx: &mut Context<Rule>) {
    cx.check(Rule::TruncationShows, read.stage == Stage::Whole, || match source.fault() {
        Some(fault) => format!("{written} looks whole, but its source broke off at {fault:?}"),
        None => format!("{written} looks whole, but its source is unfinished"),
    });
    cx.check(Rule::TruncationShows, written.body.len >= read.body.len, || {
        format!("{written} looks whole, but its source has {} body bytes", read.body.len)
    });
}
