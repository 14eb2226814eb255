//! Many services, each of which opens to a sequence of its own. One has a deep branch.

pub const SERVICES: usize = 32;
const STAGES: u8 = 6;

#[derive(Clone, Default)]
pub struct Sessions {
    stages: [u8; SERVICES],
    ledger: u32,
}

impl Sessions {
    /// Returns the stage that the service is at.
    pub fn handle(&mut self, service: usize, command: u8) -> u8 {
        let stage = self.stages[service];
        if stage < STAGES {
            let expected = (service as u8 + 3 * stage) % 8;
            self.stages[service] = if command == expected { stage + 1 } else { stage / 2 };
        } else if service == 17 {
            self.book(command);
        }
        self.stages[service]
    }

    #[inline(never)]
    fn book(&mut self, command: u8) {
        self.ledger = self.ledger << 4 | u32::from(command); // The benchmark changes this line.
    }
}
