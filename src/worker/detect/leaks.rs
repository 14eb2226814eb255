//! A leak is what grows on every repeat of a program. A cache or a pool stops growing.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use super::origin;
use super::resources::{heap_growth, threads};
use crate::invariant::built_in::{HEAP_LEAK, THREAD_LEAK};
use crate::program::Tape;
use crate::run::{Rigour, Runner};

/// No fewer repeats make a heap leak.
const LEAST_REPEATS: usize = 4;

static HAS_LEAKED: AtomicBool = AtomicBool::new(false);
static MEMORY_LIMIT: AtomicU64 = AtomicU64::new(u64::MAX);

pub(super) fn watch(runner: &mut Runner, memory_limit: u64) {
    MEMORY_LIMIT.store(memory_limit, Ordering::Relaxed);
    runner.leak_check = Some(check);
}

/// Repeats `tape`, which has just passed, for as long as something grows.
fn check(runner: &mut Runner, tape: &Tape, rigour: Rigour) {
    let (thread_repeats, heap_repeats, patience) = match rigour {
        Rigour::Quick => (2, LEAST_REPEATS, Duration::from_millis(20)),
        Rigour::Sure => (24, 1 << 16, Duration::from_secs(1)),
    };
    // A cache that counts its entries takes many megabytes to fill with large ones.
    let room = (MEMORY_LIMIT.load(Ordering::Relaxed) / 4).min(512 << 20) as isize;
    let (started, threads_before) = (Instant::now(), threads());
    let (mut least, mut total, mut adds_threads) = (isize::MAX, 0, true);
    for repeats in 1.. {
        let running = threads();
        let growth = heap_growth(|| runner.run(tape));
        (least, total) = (least.min(growth), total + growth);
        adds_threads &= threads() > running;
        if !runner.violations().is_empty() || least <= 0 && !adds_threads {
            return;
        }
        if adds_threads && repeats == thread_repeats {
            if stay_running(threads_before + repeats, patience, runner, tape) {
                let detail = "each run leaves a thread running".to_owned();
                leak(runner, tape, THREAD_LEAK, detail);
            }
            // What the threads held has been counted as growth.
            return;
        }
        let is_enough = repeats >= heap_repeats || total >= room || started.elapsed() > patience;
        if !adds_threads && repeats >= LEAST_REPEATS && is_enough {
            let detail = format!("each run leaves at least {least} more bytes allocated");
            return leak(runner, tape, HEAP_LEAK, detail);
        }
    }
}

/// Gives threads that nobody joined the time to end.
fn stay_running(count: usize, patience: Duration, runner: &mut Runner, tape: &Tape) -> bool {
    let started = Instant::now();
    while threads() >= count && started.elapsed() < patience {
        thread::sleep(Duration::from_millis(1));
        // Waiting is no hang.
        runner.journal.iter_mut().for_each(|journal| journal.step(tape, tape.len()));
    }
    threads() >= count
}

/// A thread that is left running holds blocks too, which tell where it was started.
fn leak(runner: &mut Runner, tape: &Tape, invariant: &'static str, detail: String) {
    HAS_LEAKED.store(true, Ordering::Relaxed);
    let origin = origin::of_leak(&mut || runner.run(tape)).unwrap_or(0);
    runner.recorder.violate(invariant, detail, format!("allocation site {origin}"));
}

pub(super) fn is_worn_out() -> bool {
    let memory_limit = MEMORY_LIMIT.load(Ordering::Relaxed);
    let data_bytes = || {
        let status = fs::read_to_string("/proc/self/status").ok()?;
        let kib = status.split_once("VmData:")?.1.split_whitespace().next()?;
        kib.parse::<u64>().ok().map(|kib| kib << 10)
    };
    // Thread stacks count as data.
    HAS_LEAKED.load(Ordering::Relaxed) && data_bytes().is_some_and(|used| used > memory_limit / 2)
}
