//! What a run reports, what the context gives a model, and shrinking.

mod common;

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use common::*;
use eventfuzz::{
    Bytes, Context, Event, Invariant, Model, Pick, Program, find, run_strict, shrink, trace,
};

#[derive(Event)]
enum Step {
    Add(u8),
    Issue,
    Revoke(Pick),
    Wait(u16),
    Say(Bytes),
    Waive,
    Stop,
    Report,
}

#[derive(Event)]
struct Capacity(#[event(range = 1..=1000)] usize);

#[derive(Invariant)]
enum Outer {
    Reported,
    Inner(Rule),
    /// No more tokens than the capacity.
    Bounded,
}

#[derive(Default)]
struct Desk {
    capacity: usize,
    sum: u8,
    tokens: Vec<u64>,
    said: Vec<u8>,
}

static SETUPS: AtomicUsize = AtomicUsize::new(0);

impl Model for Desk {
    type Event = Step;
    type Invariant = Outer;
    type Config = Capacity;

    fn new(config: &Capacity, cx: &mut Context<Outer>) -> Self {
        assert_eq!(*cx.setup(|| SETUPS.fetch_add(1, Ordering::Relaxed)), 0);
        Self { capacity: config.0, ..Self::default() }
    }

    fn apply(&mut self, step: &Step, cx: &mut Context<Outer>) {
        match step {
            Step::Add(n) => self.sum += n,
            Step::Issue => self.tokens.push(cx.random() % 100),
            Step::Revoke(pick) => {
                if let Some(&token) = cx.pick(*pick, &self.tokens) {
                    self.tokens.retain(|&other| other != token);
                }
            }
            Step::Wait(millis) => {
                let before = cx.now();
                cx.advance(Duration::from_millis((*millis).into()));
                assert_eq!((cx.now() - before).as_millis(), (*millis).into());
            }
            Step::Say(bytes) => {
                cx.note(|| String::from_utf8_lossy(bytes).into());
                self.said.extend_from_slice(bytes);
            }
            Step::Waive => cx.waive(Outer::Bounded),
            Step::Stop => cx.stop(),
            Step::Report => {
                let elapsed = cx.elapsed();
                cx.check(Outer::Reported, false, || format!("{:?} {elapsed:?}", self.tokens));
            }
        }
        cx.check(Outer::Bounded, self.tokens.len() <= self.capacity, String::new);
    }

    fn finish(&mut self, cx: &mut Context<Outer>) {
        cx.check(Rule::Drained, !self.said.windows(2).any(|pair| pair == b"\r\n"), String::new);
    }
}

fn desk(capacity: usize, events: &str) -> Program<Step, Capacity> {
    format!("(config: ({capacity}), events: [{events}])").parse().unwrap()
}

fn broken(capacity: usize, events: &str) -> Vec<(&'static str, usize)> {
    run_strict::<Desk>(&desk(capacity, events))
        .violations
        .iter()
        .map(|v| (v.invariant, v.step))
        .collect()
}

#[test]
fn a_run_ends_at_the_first_violation() {
    assert_eq!(broken(1, "Issue, Issue, Report"), [("Bounded", 2)]);
    assert_eq!(broken(1, "Waive, Issue, Issue"), []);
    assert_eq!(broken(1, r#"Say(b"\r\n"), Stop, Report"#), [("Drained", 4)]);
}

#[test]
#[cfg(debug_assertions)]
fn an_overflow_is_a_violation_with_its_line() {
    let panic = run_strict::<Desk>(&desk(1, "Add(200), Add(100)")).violations.remove(0);
    assert_eq!(
        (panic.invariant, panic.step, &*panic.detail),
        ("Panic", 2, "attempt to add with overflow")
    );
    let line =
        include_str!("runs.rs").lines().position(|line| line.contains("self.sum += n")).unwrap();
    assert_contains(&panic.site, &format!("runs.rs:{}:", line + 1));
}

#[test]
fn rules_have_names_and_descriptions() {
    assert_eq!(Outer::COUNT, 3);
    let inner = Outer::from(Rule::Drained);
    assert_eq!((inner.name(), inner.description()), ("Drained", "A close leaves nothing queued."));
    assert_eq!(Outer::Bounded.description(), "No more tokens than the capacity.");
}

#[test]
fn the_trace_shows_picks_notes_and_skips_as_text() {
    let events = r#"Revoke(0), Issue, Issue, Revoke(-1), Wait(1500), Say(b"\x1b[2J\n"), Report"#;
    assert_eq!(run_strict::<Desk>(&desk(5, events)).trace, None);
    // SplitMix64 from 0 begins 16294208416658607535, 7960286522194355700.
    let expected = r#"     start (5)
   1 Revoke(0)
       skipped
   2 Issue
   3 Issue
   4 Revoke(-1)
       picked 0
   5 Wait(1500)
   6 Say(b"\x1b[2J\n")
       \u{1b}[2J\n
   7 Report
  !!   Reported: [35] 1.5s
"#;
    assert_eq!(trace::<Desk>(&desk(5, events)).trace.unwrap(), expected);
    assert_ne!(trace::<Desk>(&desk(5, events).with_seed(1)).trace.unwrap(), expected);
}

#[test]
fn shrinking_simplifies_the_configuration_and_joins_bytes() {
    let long = desk(40, &"Issue, Wait(7), ".repeat(41)).with_seed(9);
    assert_eq!(shrink::<Desk>(&long), Some(desk(1, "Issue, Issue")));
    let cut = desk(9, r#"Say(b"GET /\r"), Add(1), Say(b"\nHost")"#);
    assert_eq!(shrink::<Desk>(&cut), Some(desk(1, r#"Say(b"\r\n")"#)));
    assert_eq!(shrink::<Desk>(&desk(1, "Issue")), None);
}

#[test]
fn shrinking_keeps_the_violation_and_leaves_no_spare_event() {
    let (mut rng, mut shrunk) = (fastrand::Rng::with_seed(4), 0);
    let first =
        |program: &_| run_strict::<Desk>(program).violations.pop().map(|v| (v.invariant, v.site));
    for _ in 0..200 {
        let program = Program::decode(&[(); 300].map(|()| rng.u8(..)));
        let Some(small) = shrink::<Desk>(&program) else { continue };
        shrunk += 1;
        assert_eq!(first(&small), first(&program));
        for spare in 0..small.len() {
            let mut events: Vec<_> = small.events().collect();
            events.remove(spare);
            let smaller = Program::new(&small.config(), &events).unwrap().with_seed(small.seed());
            assert_ne!(first(&smaller), first(&small));
        }
    }
    assert!(shrunk > 50);
}

/// Opens after 12 right digits in a row, which blind search would not guess in 10^10 tries.
struct Lock<const HINTS: bool>(usize);

#[derive(Event)]
struct Digit(#[event(range = 0..10)] usize);

impl<const HINTS: bool> Model for Lock<HINTS> {
    type Event = Digit;
    type Invariant = Rule;
    type Config = ();

    fn new(_: &(), _: &mut Context<Rule>) -> Self {
        Self(0)
    }

    fn apply(&mut self, digit: &Digit, cx: &mut Context<Rule>) {
        self.0 =
            if digit.0 == [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8][self.0] { self.0 + 1 } else { 0 };
        cx.check(Rule::Drained, self.0 < 12, String::new);
        cx.state(if HINTS { self.0 } else { 0 });
    }
}

#[test]
fn states_steer_the_search() {
    assert_eq!(find::<Lock<true>>(300_000, 0).map(|program| program.len()), Some(12));
    assert_eq!(find::<Lock<false>>(300_000, 0), None);
}

#[test]
fn a_search_depends_only_on_its_seed() {
    let found = |seed| find::<Queue>(10_000, seed).unwrap();
    assert!((0..8).all(|seed| found(seed) == found(seed)));
    assert!((1..8).any(|seed| found(seed) != found(0)));
}

/// Fails when a delivery ends two bytes into a `Frame`.
#[derive(Default)]
struct Framed {
    frame_starts: Vec<usize>,
    sent: usize,
    delivered: usize,
}

#[derive(Event)]
enum Traffic {
    Filler(Bytes),
    Frame,
    Deliver(#[event(range = 1..=16)] usize),
}

impl Model for Framed {
    type Event = Traffic;
    type Invariant = Rule;
    type Config = ();

    fn new(_: &(), _: &mut Context<Rule>) -> Self {
        Self::default()
    }

    fn apply(&mut self, event: &Traffic, cx: &mut Context<Rule>) {
        match event {
            Traffic::Filler(bytes) => self.sent += 3 + bytes.len(),
            Traffic::Frame => {
                self.frame_starts.push(self.sent);
                self.sent += 4;
            }
            Traffic::Deliver(len) => self.delivered = self.sent.min(self.delivered + len),
        }
        let is_cut = self.frame_starts.iter().any(|start| start + 2 == self.delivered);
        cx.check(Rule::Drained, !is_cut, String::new);
    }
}

#[test]
fn shrinking_lowers_a_length_along_with_what_it_counted() {
    for events in
        [r#"Filler(b"abcde"), Frame, Deliver(10)"#, r#"Filler(b""), Deliver(1), Frame, Deliver(4)"#]
    {
        assert_eq!(shrink::<Framed>(&program(events)), Some(program("Frame, Deliver(2)")));
    }
}

/// Counts the long runs that end, and those among them that hold no `Step::Waive`.
struct Lax<const WAIVES: bool> {
    events: usize,
    is_strict: bool,
}

thread_local!(static LONG_AND_STRICT: Cell<[u32; 2]> = const { Cell::new([0; 2]) });

impl<const WAIVES: bool> Model for Lax<WAIVES> {
    type Event = Step;
    type Invariant = common::Rule;
    type Config = ();

    fn new(_: &(), _: &mut Context<common::Rule>) -> Self {
        Self { events: 0, is_strict: true }
    }

    fn apply(&mut self, event: &Step, cx: &mut Context<common::Rule>) {
        self.events += 1;
        self.is_strict &= !matches!(event, Step::Waive);
        if WAIVES && matches!(event, Step::Waive) {
            cx.waive(common::Rule::Drained);
        }
    }

    fn finish(&mut self, _: &mut Context<common::Rule>) {
        if self.events >= 100 {
            LONG_AND_STRICT.with(|it| {
                it.update(|[long, strict]| [long + 1, strict + u32::from(self.is_strict)])
            });
        }
    }
}

#[test]
fn half_of_the_long_programs_leave_out_an_event_that_waives_a_rule() {
    fn strict_share<const WAIVES: bool>() -> f64 {
        assert!(find::<Lax<WAIVES>>(400_000, 0).is_none());
        let [long, strict] = LONG_AND_STRICT.take();
        f64::from(strict) / f64::from(long)
    }
    let (by_chance, by_design) = (strict_share::<false>(), strict_share::<true>());
    assert!(by_chance < 0.35 && (0.45..0.8).contains(&by_design), "{by_chance} {by_design}");
}
