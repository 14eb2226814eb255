use eventfuzz::Event;

#[derive(Event)]
struct Backwards(#[event(range = 8..=1)] u8);

fn main() {}
