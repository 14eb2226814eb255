//! The example's `echo.rs`, for hyper 0.14.

use eventfuzz::kit::Transport;
use hyper::server::conn::Http;
use hyper::service::service_fn;
use hyper::{Body, Request, Response};

/// Answers each request with its body.
pub async fn serve(io: Transport) -> hyper::Result<()> {
    let echo = service_fn(|request: Request<Body>| async {
        let body = hyper::body::to_bytes(request.into_body()).await?;
        // Without a date of its own, the response would carry the real one.
        let response = Response::builder().header("date", "Thu, 01 Jan 1970 00:00:00 GMT");
        hyper::Result::Ok(response.body(Body::from(body)).unwrap())
    });
    Http::new().serve_connection(io, echo).await
}
