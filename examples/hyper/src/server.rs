//! A server connection.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::Pin;

use eventfuzz::Event;
use eventfuzz::kit::Link;
use eventfuzz::kit::http1::{Responder, Serve};
use hyper::server::conn::http1::Builder;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;

use crate::timer::{HEAD_TIMEOUT, Virtual};

#[derive(Clone, Event)]
pub struct Options<const PIPELINE_FLUSH: bool> {
    #[event(default)]
    has_timeout: bool,
    #[event(default)]
    closes_at_once: bool,
    #[event(default)]
    half_close: bool,
    #[event(default)]
    writev: bool,
    #[event(default)]
    has_small_buffer: bool,
    #[event(default)]
    title_case: bool,
    #[event(default)]
    keeps_case: bool,
    #[event(default)]
    adds_date: bool,
}

impl<const PIPELINE_FLUSH: bool> Serve for Options<PIPELINE_FLUSH> {
    const TUNNELS: bool = true;
    const BARE_LF: bool = true;

    fn start(&self, app: Responder, link: &mut Link) {
        let mut builder = Builder::new();
        builder
            .timer(Virtual(link.executor.timers()))
            .header_read_timeout(self.has_timeout.then_some(HEAD_TIMEOUT))
            .keep_alive(!self.closes_at_once)
            .half_close(self.half_close)
            .writev(self.writev)
            .max_buf_size(if self.has_small_buffer { 8192 } else { 400_000 })
            .title_case_headers(self.title_case)
            .preserve_header_case(self.keeps_case)
            .auto_date_header(self.adds_date)
            .pipeline_flush(PIPELINE_FLUSH);
        let io = TokioIo::new(link.wire.transport());
        link.executor.spawn(async move {
            let (app, upgrade) = (&app, Cell::new(None));
            let service = service_fn(|mut request| {
                upgrade.set(Some(hyper::upgrade::on(&mut request)));
                app.respond(request)
            });
            let mut connection = builder.serve_connection(io, service).with_upgrades();
            poll_fn(move |cx| {
                while app.poll_shutdown(cx).is_ready() {
                    Pin::new(&mut connection).graceful_shutdown();
                }
                Pin::new(&mut connection).poll(cx)
            })
            .await?;
            app.tunnel(async { upgrade.take().unwrap().await.map(TokioIo::new) }).await
        });
    }

    fn keeps_alive(&self) -> bool {
        !self.closes_at_once
    }

    fn allows_half_close(&self) -> bool {
        self.half_close
    }

    fn has_timeout(&self) -> bool {
        self.has_timeout
    }
}
