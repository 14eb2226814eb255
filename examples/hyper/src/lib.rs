//! hyper's HTTP/1 server and client, on the HTTP/1 kit.

mod client;
mod server;
mod timer;

use eventfuzz::kit::http1;

pub type Server = http1::Server<server::Options<false>>;
/// With the experimental `pipeline_flush`: a target of its own, so that its defects hide no others.
pub type PipelineFlush = http1::Server<server::Options<true>>;
pub type Respelled = http1::Respelled<server::Options<false>>;
pub type Client = http1::Client<client::Options>;

#[test]
fn server() {
    eventfuzz::check::<Server>("server");
}

#[test]
fn pipeline_flush() {
    eventfuzz::check::<PipelineFlush>("pipeline_flush");
}

#[test]
fn client() {
    eventfuzz::check::<Client>("client");
}

#[test]
fn respelled() {
    eventfuzz::check::<Respelled>("respelled");
}
