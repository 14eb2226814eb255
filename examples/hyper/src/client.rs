//! A client connection.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use eventfuzz::Event;
use eventfuzz::kit::Link;
use eventfuzz::kit::http1::{Error, Fetch, Requester};
use hyper::client::conn::http1::Builder;
use hyper_util::rt::TokioIo;

#[derive(Event)]
pub struct Options {
    #[event(default)]
    writev: bool,
    #[event(default)]
    has_small_buffer: bool,
    /// Whether the read buffer never grows.
    #[event(default)]
    has_fixed_buffer: bool,
    #[event(default)]
    title_case: bool,
    #[event(default)]
    keeps_case: bool,
}

impl Fetch for Options {
    const TUNNELS: bool = true;
    const BARE_LF: bool = true;

    fn start(&self, app: Requester, link: &mut Link) {
        let mut builder = Builder::new();
        builder
            .writev(self.writev)
            .max_buf_size(if self.has_small_buffer { 8192 } else { 400_000 })
            .title_case_headers(self.title_case)
            .preserve_header_case(self.keeps_case);
        if self.has_fixed_buffer {
            builder.read_buf_exact_size(Some(512));
        }
        let handshake = pin!(builder.handshake(TokioIo::new(link.wire.transport())));
        let started = handshake.poll(&mut Context::from_waker(Waker::noop()));
        let Poll::Ready(Ok((mut sender, connection))) = started else { panic!("it needs no IO") };
        link.executor.spawn(connection.with_upgrades());
        link.executor.spawn(async move {
            while let Some(request) = app.request().await {
                sender.ready().await?;
                let mut response = sender.send_request(request).await?;
                let upgrade = hyper::upgrade::on(&mut response);
                app.receive(response).await?;
                app.tunnel(async { upgrade.await.map(TokioIo::new) }).await?;
            }
            Ok::<_, Error>(())
        });
    }
}
