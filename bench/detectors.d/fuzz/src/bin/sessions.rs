use eventfuzz::{Context, Event, Model, NoInvariant};
use subject::sessions::{SERVICES, Sessions};

#[derive(Event)]
struct Command {
    #[event(range = 0..SERVICES)]
    service: usize,
    #[event(range = 0..8)]
    command: u8,
}

#[derive(Clone, Default)]
struct Harness(Sessions);

impl Model for Harness {
    type Event = Command;
    type Invariant = NoInvariant;
    type Config = ();

    fn new(_: &(), _: &mut Context<NoInvariant>) -> Self {
        Self::default()
    }

    fn apply(&mut self, &Command { service, command }: &Command, cx: &mut Context<NoInvariant>) {
        cx.state((service, self.0.handle(service, command)));
    }

    fn snapshot(&self) -> Option<Self> {
        Some(self.clone())
    }
}

eventfuzz::target!(Harness);
