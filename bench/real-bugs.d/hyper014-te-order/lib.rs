//! The example's `respelled` target, for hyper 0.14, whose `http` types are older than the kit's.

use eventfuzz::Event;
use eventfuzz::kit::Link;
use eventfuzz::kit::http1::{self, Responder, Serve};
use hyper::server::conn::Http;
use hyper::service::service_fn;
use hyper::{Body, Request, Response};

pub type Respelled = http1::Respelled<Defaults>;

#[derive(Clone, Event)]
pub struct Defaults;

impl Serve for Defaults {
    /// Answers each request with its body, as the kit's application would.
    fn start(&self, _: Responder, link: &mut Link) {
        let echo = service_fn(|request: Request<Body>| async {
            let body = hyper::body::to_bytes(request.into_body()).await?;
            hyper::Result::Ok(Response::new(Body::from(body)))
        });
        link.executor.spawn(Http::new().serve_connection(link.wire.transport(), echo));
    }
}
