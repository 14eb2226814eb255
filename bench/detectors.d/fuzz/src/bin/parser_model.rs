//! `parser` as a model, which a checkout from before the detectors can build too.

use eventfuzz::{Context, Event, Invariant, Model};
use subject::expression::{parse, slots};

#[derive(Event)]
struct Input {
    text: String,
}

#[derive(Invariant)]
enum Rule {
    Unchecked,
}

struct Parser;

impl Model for Parser {
    type Event = Input;
    type Invariant = Rule;
    type Config = ();

    fn new(_: &(), _: &mut Context<Rule>) -> Self {
        Self
    }

    fn apply(&mut self, Input { text }: &Input, cx: &mut Context<Rule>) {
        std::hint::black_box(parse(text).map(|it| slots(&it, 0, false)));
        cx.stop();
    }
}

eventfuzz::target!(Parser);
