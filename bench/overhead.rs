//! Compares `eventfuzz::run` with a decode-and-apply loop written by hand, in time and allocations.
//!
//!     cargo bench -p models --bench overhead

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use eventfuzz::{Context, Event, Invariant, Model, Program, ProgramFor};
use models::program::Harness;

const MAX_RATIO: f64 = 1.2;

static ALLOCATIONS: AtomicU64 = AtomicU64::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[allow(unsafe_code, reason = "an allocator is the only way to count allocations")]
// SAFETY: both calls go unchanged to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.store(ALLOCATIONS.load(Relaxed) + 1, Relaxed);
        // SAFETY: as above.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// A model that does almost nothing, so that the library's cost is nearly all there is.
struct Counter(u64);

#[derive(Event)]
enum Count {
    Add(u8),
    Halve,
}

#[derive(Invariant)]
enum Rule {
    Small,
}

impl Model for Counter {
    type Event = Count;
    type Invariant = Rule;
    type Config = ();

    fn new(_: &(), _: &mut Context<Rule>) -> Self {
        Self(0)
    }

    fn apply(&mut self, event: &Count, cx: &mut Context<Rule>) {
        self.0 = match event {
            Count::Add(n) => self.0 + u64::from(*n),
            Count::Halve => self.0 / 2,
        };
        cx.check(Rule::Small, self.0 < 1 << 40, || self.0.to_string());
        cx.state(self.0 % 4);
    }
}

fn by_hand<M: Model>(bytes: &[u8]) {
    let violations = eventfuzz::internal::with_context(|cx| {
        let (count, width) =
            (usize::from(u16::from_le_bytes([bytes[0], bytes[1]])), M::Event::WIDTH.max(4));
        let (config, rest) = bytes[10..].split_at(M::Config::WIDTH);
        let (records, pool) = rest.split_at(count * width);
        let mut model = M::new(&M::Config::decode(config, pool), cx);
        for record in records.chunks_exact(width) {
            model.apply(&M::Event::decode(record, pool), cx);
        }
        model.finish(cx);
    });
    assert!(violations.is_empty());
}

/// The time and allocations of one call, after warm-up.
fn measure(mut call: impl FnMut()) -> (Duration, u64) {
    call();
    let (start, allocations) = (Instant::now(), ALLOCATIONS.load(Relaxed));
    call();
    (start.elapsed(), ALLOCATIONS.load(Relaxed) - allocations)
}

/// Prints one row, and returns the ratio of times and the library's own allocations.
fn compare<M: Model>(name: &str, target: &str, programs: &[ProgramFor<M>]) -> (f64, i64) {
    let encoded: Vec<_> = programs.iter().map(Program::encode).collect();
    let passes =
        |program| assert!(eventfuzz::run::<M>(target, black_box(program)).violations.is_empty());
    let rounds = (0..500).map(|_| {
        (
            measure(|| programs.iter().for_each(passes)),
            measure(|| encoded.iter().for_each(|b| by_hand::<M>(black_box(b)))),
        )
    });
    let (ours, hand) =
        rounds.reduce(|a, b| (a.0.min(b.0), a.1.min(b.1))).expect("there are rounds");
    let events = programs.iter().map(Program::len).sum::<usize>() as f64;
    let [run_ns, hand_ns] = [ours.0, hand.0].map(|time| time.as_nanos() as f64 / events);
    let (ratio, extra) = (run_ns / hand_ns, ours.1.cast_signed() - hand.1.cast_signed());
    println!("{name:<34} {run_ns:>8.1} {hand_ns:>8.1} {ratio:>6.2} {extra:>18}");
    (ratio, extra)
}

fn main() -> Result<ExitCode, eventfuzz::Error> {
    let seeds = eventfuzz::seeds::<Harness>("program")?.into_iter().map(|seed| seed.program);
    let counts = |len: usize| {
        let events =
            (0..len).map(|i| if i * i % 7 == 2 { Count::Halve } else { Count::Add(i as u8) });
        Program::new(&(), &events.collect::<Vec<_>>())
    };
    println!(
        "{:<34} {:>8} {:>8} {:>6} {:>18}",
        "ns per event", "run", "by hand", "ratio", "extra allocations"
    );
    let rows = [
        compare::<Harness>("program, its seeds", "program", &seeds.collect::<Vec<_>>()),
        compare::<Counter>("a bare counter, 30 events", "counter", &vec![counts(30)?; 100]),
        compare::<Counter>("a bare counter, 10,000 events", "counter", &[counts(10_000)?]),
    ];
    let is_met = rows[0].0 <= MAX_RATIO && rows.iter().all(|row| row.1 <= 0);
    Ok(if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
