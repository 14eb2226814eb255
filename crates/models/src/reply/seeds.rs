//! Seeds made from the description.

use eventfuzz::{Error, Pick, Program, Seed};

use super::Step::*;
use super::{Control, Count, Cut, Harness, Length, Limits, Line, Step, Worker};
use crate::hostd_grammar::GRAMMAR;

const SMALL: Limits = Limits { line: 64, gestures: 4 };
const LARGE: Limits = Limits { line: 4096, ..SMALL };
const ONE: Worker = Worker(0);
const OTHER: Worker = Worker(1);

pub fn all() -> Result<Vec<Seed<Harness>>, Error> {
    let seeds = [
        ("replies_cut_at_every_byte", SMALL, cut_at_every_byte(replies())),
        ("gestures_cut_at_every_byte", SMALL, cut_at_every_byte(vec![begin(0), end(0)])),
        ("lines_around_the_limit", SMALL, around_the_limit(Line::Filler)),
        ("gestures_around_the_limit", LARGE, around_the_limit(|len| Line::Begin(Control(0, len)))),
        ("gestures_at_close", SMALL, gestures_then(Close)),
        ("gestures_at_removal", SMALL, gestures_then(Remove)),
        ("too_many_gestures", SMALL, (0..=4).map(|id| whole(ONE, begin(id))).collect()),
        ("events", SMALL, events()),
        ("short_writes", SMALL, short_writes()),
    ];
    let seed = |(name, limits, steps): (&str, Limits, Vec<Step>)| {
        Ok(Seed { name: name.into(), program: Program::new(&limits, &steps)? })
    };
    seeds.into_iter().map(seed).collect()
}

fn whole(worker: Worker, line: Line) -> Step {
    Write(worker, line, Cut::Whole)
}

fn begin(id: u8) -> Line {
    Line::Begin(Control(id, Length::Shortest))
}

fn end(id: u8) -> Line {
    Line::End(Control(id, Length::Shortest))
}

/// One reply of each shape.
fn replies() -> Vec<Line> {
    let mut replies: Vec<_> = (0..).take(GRAMMAR.verbs.len()).map(Pick).map(Line::Reply).collect();
    replies.sort_by_key(|reply| reply.bytes(SMALL.line));
    replies.dedup_by_key(|reply| reply.bytes(SMALL.line));
    replies
}

/// Another worker's line comes between the two halves.
fn cut_at_every_byte(lines: Vec<Line>) -> Vec<Step> {
    let mut steps = Vec::new();
    for line in lines {
        for len in 1..line.bytes(SMALL.line).len() {
            let first = Write(ONE, line.clone(), Cut::After(len));
            steps.extend([first, whole(OTHER, line.clone()), Read(ONE, Cut::Whole)]);
        }
    }
    steps
}

/// Each length under each cut, with a short line behind it.
fn around_the_limit(line: fn(Length) -> Line) -> Vec<Step> {
    use Length::*;
    let mut steps = Vec::new();
    for length in [Shortest, OneBelowLimit, AtLimit, OnePastLimit, TwiceLimit] {
        for cut in [Cut::Whole, Cut::BeforeLast, Cut::Pieces(64)] {
            let reply = whole(ONE, Line::Reply(Pick(0)));
            steps.extend([Write(ONE, line(length), cut), reply, Close(ONE)]);
        }
    }
    steps
}

/// A worker goes with gestures ended, repeated, held and unfinished, and a new one takes its place.
fn gestures_then(go: fn(Worker) -> Step) -> Vec<Step> {
    let mut steps =
        Vec::from([begin(0), begin(1), begin(2), begin(1), end(0)].map(|l| whole(ONE, l)));
    steps.extend([whole(OTHER, begin(1)), whole(OTHER, end(2))]);
    steps.extend([Write(ONE, begin(3), Cut::BeforeLast), go(ONE), go(ONE)]);
    steps.extend([whole(ONE, Line::Raw("resp".into())), go(ONE), whole(ONE, begin(0))]);
    steps
}

/// Each event with each count, while a worker's line is unfinished.
fn events() -> Vec<Step> {
    let counts = [Count::Required, Count::All, Count::TooFew, Count::TooMany];
    let declared =
        (0..).take(GRAMMAR.events.len()).flat_map(|i| counts.map(|n| Announce(Pick(i), n)));
    let odd = ["", "resp 0", "load 1\0load 2", "load\t1 \n"].map(|text| AnnounceRaw(text.into()));
    [Write(ONE, begin(0), Cut::After(3))].into_iter().chain(declared).chain(odd).collect()
}

fn short_writes() -> Vec<Step> {
    let round = |len| {
        let event = Announce(Pick(0), Count::All);
        [
            ShortWrites(len),
            whole(ONE, begin(0)),
            event,
            whole(OTHER, Line::Reply(Pick(0))),
            Close(ONE),
        ]
    };
    [1, 0, 7].into_iter().flat_map(round).collect()
}
