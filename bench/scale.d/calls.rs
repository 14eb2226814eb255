//! The library's entry points on a failing program of 1,000 events and one of 10,000.

use std::hint::black_box;
use std::time::Instant;

use eventfuzz::Program;
use scale::{Any, Ev, Gate};

fn micros<T>(call: impl Fn() -> T) -> f64 {
    let once = |_| {
        let started = Instant::now();
        black_box(call());
        started.elapsed().as_secs_f64() * 1e6
    };
    (0..9).map(once).fold(f64::MAX, f64::min)
}

fn main() {
    let [usual, large] = [1000, 10_000].map(|len: u16| {
        let event = |place| if place % (len / 5) == 0 { Ev::Turn } else { Ev::Visit(place) };
        let events: Vec<_> = (1..=len).map(event).collect();
        let program = Program::new(&(), &events).unwrap();
        let (text, bytes) = (program.to_string(), program.encode());
        [
            ("Program::new", micros(|| Program::new(&(), &events))),
            ("to_string", micros(|| program.to_string())),
            ("parse", micros(|| text.parse::<Program<Ev>>())),
            ("Program::decode", micros(|| Program::<Ev>::decode(&bytes))),
            ("run_strict", micros(|| eventfuzz::run_strict::<Gate>(&program))),
            ("trace", micros(|| eventfuzz::trace::<Gate>(&program))),
            ("shrink", micros(|| eventfuzz::shrink::<Gate>(&program))),
            (
                "find, at 100 steps for each",
                micros(|| eventfuzz::find::<Any<Ev>>(100 * u64::from(len), 0)),
            ),
        ]
    });
    for ((call, usual), (_, large)) in usual.into_iter().zip(large) {
        println!(
            "| µs for `{call}`, 1,000 events | {usual:.1} | {large:.1} | {:.1} |",
            large / usual
        );
    }
}
