use eventfuzz::{Event, Invariant};

#[derive(Event)]
struct Unknown(#[event(rnge = 1..=8)] u8);

#[derive(Event)]
struct OpenRange(#[event(range = 1..)] u8);

#[derive(Event)]
struct Both(#[event(range = 1..=2, from = [1, 2])] u8);

#[derive(Event)]
enum ZeroWeight {
    #[event(weight = 0)]
    Never,
}

#[derive(Event)]
enum Empty {}

#[derive(Event)]
struct Borrowed<'a>(&'a [u8]);

#[derive(Event)]
struct Chain(Option<Box<Chain>>);

#[derive(Invariant)]
enum WithData {
    Bounded { limit: usize },
}

#[derive(Invariant)]
enum Reserved {
    DataRace,
}

fn main() {}
