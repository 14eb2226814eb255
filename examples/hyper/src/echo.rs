//! A server with hyper's defaults.

use std::future::poll_fn;
use std::pin::Pin;

use eventfuzz::kit::Transport;
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1::Builder;
use hyper::service::service_fn;
use hyper::{Request, Response};

use crate::rt::Rt;

/// Answers each request with its body.
pub async fn serve(io: Transport) -> hyper::Result<()> {
    let echo = service_fn(|mut request: Request<Incoming>| async move {
        let mut body = String::new();
        while let Some(frame) = poll_fn(|cx| Pin::new(request.body_mut()).poll_frame(cx)).await {
            body += &String::from_utf8_lossy(&frame?.into_data().unwrap_or_default());
        }
        hyper::Result::Ok(Response::new(body))
    });
    Builder::new().auto_date_header(false).serve_connection(Rt(io), echo).await
}
