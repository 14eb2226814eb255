//! Shrinking gets rid of events that matter only because a number counts them.

mod common;

use eventfuzz::{Context, Event, Invariant, Model, Pick};

#[derive(Event)]
enum Ev {
    Pad,
    Arm,
    Touch { item: Pick },
}

#[derive(Invariant)]
enum Rule {
    /// No armed item is touched twice while a later one exists.
    Safe,
}

/// Whether each item is armed, and how often an armed one has been touched.
struct Items(Vec<bool>, usize);

impl Model for Items {
    type Event = Ev;
    type Invariant = Rule;
    type Config = ();

    fn new(_: &(), _: &mut Context<Rule>) -> Self {
        Self(Vec::new(), 0)
    }

    fn apply(&mut self, event: &Ev, cx: &mut Context<Rule>) {
        let Ev::Touch { item } = *event else { return self.0.push(matches!(event, Ev::Arm)) };
        if let Some(index) = cx.pick(item, 0..self.0.len()) {
            self.1 += usize::from(self.0[index] && index + 1 < self.0.len());
            cx.check(Rule::Safe, self.1 < 2, String::new);
        }
    }
}

#[test]
fn picks_follow_their_value_as_earlier_ones_go() {
    let padded = common::program("Pad, Pad, Pad, Arm, Pad, Touch(item: 3), Touch(item: 3)");
    let small = eventfuzz::shrink::<Items>(&padded).unwrap();
    let expected = common::program::<Ev, ()>("Arm, Pad, Touch(item: 0), Touch(item: 0)");
    assert_eq!(small.to_string(), expected.to_string());
}
