//! The relay against its seeds and a short search.

use models::program::Harness;

#[test]
fn program() {
    eventfuzz::check::<Harness>("program");
}
