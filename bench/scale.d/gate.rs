//! Models that cost next to nothing, so that what is timed is eventfuzz.

use std::hint::black_box;
use std::marker::PhantomData;

use eventfuzz::{Bytes, Context, Event, Invariant, Model, NoInvariant};

#[derive(Event)]
pub enum Ev {
    Visit(u16),
    Turn,
    Send(Bytes),
}

#[derive(Invariant)]
pub enum Rule {
    /// It is turned fewer than five times.
    Shut,
}

pub struct Gate(u8);

impl Model for Gate {
    type Event = Ev;
    type Invariant = Rule;
    type Config = ();

    fn new(_: &(), _: &mut Context<Rule>) -> Self {
        Self(0)
    }

    fn apply(&mut self, event: &Ev, cx: &mut Context<Rule>) {
        match event {
            Ev::Visit(place) => cx.state(place % 256),
            Ev::Turn => gate::turn(&mut self.0),
            Ev::Send(bytes) => _ = black_box(bytes),
        }
        cx.check(Rule::Shut, self.0 < 5, String::new);
    }
}

/// Takes any events, and does nothing.
pub struct Any<E>(PhantomData<E>);

impl<E: Event> Model for Any<E> {
    type Event = E;
    type Invariant = NoInvariant;
    type Config = ();

    fn new(_: &(), _: &mut Context<NoInvariant>) -> Self {
        Self(PhantomData)
    }

    fn apply(&mut self, event: &E, _: &mut Context<NoInvariant>) {
        black_box(event);
    }
}
