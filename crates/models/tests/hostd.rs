//! hostd's dispatcher and relay against their seeds and a short search.

#[test]
fn command() {
    eventfuzz::check::<models::command::Harness>("command");
}

#[test]
fn reply() {
    eventfuzz::check::<models::reply::Harness>("reply");
}
