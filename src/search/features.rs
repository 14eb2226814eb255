//! Turns what a model said during a run into features, which stand beside edges.

use crate::run::{Reading, Signal};

/// One thing that a run reached.
#[derive(Clone, Copy)]
pub(super) struct Feature {
    pub hash: u32,
    pub step: u32,
    pub class: Class,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Class {
    State,
    /// A state, an event kind and the next state.
    Transition,
    /// The size of a quantity.
    Level,
}

fn mix(a: u64, b: u64) -> u64 {
    (a.rotate_left(23) ^ b).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Exact up to 64, then 16 levels for each doubling.
fn level(quantity: usize) -> u64 {
    let shift = (quantity | 1).ilog2().saturating_sub(4);
    (if quantity < 64 { quantity } else { quantity >> shift << shift }) as u64
}

pub(super) fn for_each_feature(signals: &[Signal], mut each: impl FnMut(Feature)) {
    let mut states = [0; 32];
    let mut kind = 0;
    for &Signal { step, channel, reading } in signals {
        let mut emit = |class, hash: u64| each(Feature { hash: (hash >> 32) as u32, step, class });
        let channel = mix(1, channel.into());
        match reading {
            Reading::Event(next) => kind = next as u64 + 1,
            Reading::Skipped => {}
            Reading::State(state) => {
                let state = mix(channel, state);
                let before = std::mem::replace(&mut states[(channel >> 59) as usize], state);
                emit(Class::State, state);
                emit(Class::Transition, mix(mix(before, kind), state));
            }
            Reading::Quantity(quantity) => emit(Class::Level, mix(channel, level(quantity))),
        }
    }
}
