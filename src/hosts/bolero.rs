//! `Program` as a bolero generator: `bolero::check!().with_type::<Program<Ev>>()`.

use bolero_generator::{Driver, TypeGenerator};

use crate::{Event, Program};

impl<E: Event, C: Event> TypeGenerator for Program<E, C> {
    fn generate<D: Driver>(driver: &mut D) -> Option<Self> {
        driver.gen_from_bytes(|| (0, None), |bytes| Some((bytes.len(), Self::decode(bytes))))
    }
}
