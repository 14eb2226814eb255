//! A server connection, with the client as the peer.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::hash::Hash;
use std::pin::{Pin, pin};
use std::rc::Rc;

use eventfuzz::kit::{Link, WireEnd, WireRule};
use eventfuzz::{Bytes, Context, Event};
use hyper::body::Incoming;
use hyper::server::conn::http1::Builder;
use hyper::service::service_fn;
use hyper::{Request, Response};
use tokio::sync::oneshot;

use crate::Rule;
use crate::app::{App, Error, Outgoing, Reading};
use crate::message::*;
use crate::rt::{HEAD_TIMEOUT, Rt};

#[derive(Event)]
pub enum Ev {
    /// The client sends a request, whether or not the last one has been answered.
    #[event(weight = 20)]
    Request(Exchange),
    Junk(#[event(tokens = TOKENS, max_len = 200)] Bytes),
    FailBodies,
    GracefulShutdown,
}

#[derive(Clone, Default, Event)]
pub struct Exchange {
    #[event(from = METHODS)]
    method: &'static str,
    #[event(default)]
    request: Message,
    #[event(default)]
    line_ends: LineEnds,
    #[event(default)]
    reading: Reading,
    /// Whether the response streams the request's body back.
    #[event(default)]
    echoes: bool,
    #[event(from = STATUSES)]
    status: u16,
    #[event(default)]
    response: Message,
}

#[derive(Event)]
pub struct Config {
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
}

pub struct Server<const PIPELINE_FLUSH: bool> {
    app: Rc<App>,
    exchanges: Rc<RefCell<Vec<Rc<Exchange>>>>,
    served: Rc<Cell<usize>>,
    shutdown: Option<oneshot::Sender<()>>,
    has_timeout: bool,
    keeps_alive: bool,
    half_close: bool,
}

impl Exchange {
    /// hyper then keeps the connection only if the rest of the body happens to have arrived.
    fn leaves_body_unread(&self) -> bool {
        let is_read = match self.echoes {
            true => has_body(self.method, self.status),
            false => self.reading == Reading::All,
        };
        !is_read && self.request.framing != Framing::Unframed
    }

    async fn serve(&self, app: &Rc<App>, body: Incoming) -> Result<Response<Outgoing>, Error> {
        let mut echo = Some(body);
        if let Some(body) = echo.take_if(|_| !self.echoes) {
            app.read(body, self.reading, &self.request).await?;
        }
        app.gate.pass().await;
        let (fields, body) = app.write(&self.response, echo);
        let mut response = Response::builder().status(self.status).body(body)?;
        *response.headers_mut() = fields;
        Ok(response)
    }
}

impl<const PIPELINE_FLUSH: bool> Server<PIPELINE_FLUSH> {
    /// Reads the responses into `seen`, up to one after which the connection may close.
    fn read_responses(&self, mut bytes: &[u8], seen: &mut Vec<u8>) -> Result<(), &'static str> {
        for exchange in self.exchanges.borrow().iter() {
            let mut heads = std::iter::from_fn(|| take_head(&mut bytes))
                .inspect(|head| seen.extend(head.bytes()));
            let head =
                heads.find(|head| !head.contains(" 100 ")).ok_or("a request has no response")?;
            if has_body(exchange.method, exchange.status) {
                let (body, trailers) =
                    take_body(&head, &mut bytes).ok_or("a response is cut short")?;
                seen.extend(body.iter().chain(trailers));
                let sent = if exchange.echoes { &exchange.request } else { &exchange.response };
                (body == sent.body()).then_some(()).ok_or("a response has the wrong body")?;
            }
            let is_open_ended =
                has_body(exchange.method, exchange.status) && !head.contains("content-length");
            let is_last = head.contains("close")
                || head.starts_with("http/1.0") && (is_open_ended || !head.contains("keep-alive"));
            if is_last || exchange.request.announces_close() || exchange.leaves_body_unread() {
                return Ok(());
            }
        }
        bytes.is_empty().then_some(()).ok_or("bytes follow the last response")
    }
}

impl<const PIPELINE_FLUSH: bool> WireEnd for Server<PIPELINE_FLUSH> {
    type Event = Ev;
    type Invariant = Rule;
    type Config = Config;

    fn new(config: &Config, link: &mut Link, _: &mut Context<Rule>) -> Self {
        let (shutdown, mut signal) = oneshot::channel();
        let Config { has_timeout, half_close, .. } = *config;
        let (app, shutdown) = (App::new(link), Some(shutdown));
        let this = Self {
            app,
            exchanges: Rc::default(),
            served: Rc::default(),
            shutdown,
            has_timeout,
            keeps_alive: !config.closes_at_once,
            half_close,
        };
        let (app, exchanges, served) =
            (this.app.clone(), this.exchanges.clone(), this.served.clone());
        let service = service_fn(move |request: Request<Incoming>| {
            let exchange = exchanges.borrow().get(served.replace(served.get() + 1)).cloned();
            let app = app.clone();
            async move {
                exchange.ok_or("a request that nobody sent")?.serve(&app, request.into_body()).await
            }
        });
        let connection = Builder::new()
            .auto_date_header(false)
            .timer(Rt(link.executor.timers()))
            .header_read_timeout(has_timeout.then_some(HEAD_TIMEOUT))
            .keep_alive(this.keeps_alive)
            .half_close(half_close)
            .writev(config.writev)
            .pipeline_flush(PIPELINE_FLUSH)
            .max_buf_size(if config.has_small_buffer { 8192 } else { 400_000 })
            .serve_connection(Rt(link.wire.transport()), service);
        link.executor.spawn(async move {
            let mut connection = pin!(connection);
            poll_fn(|cx| {
                if !signal.is_terminated() && Pin::new(&mut signal).poll(cx).is_ready() {
                    connection.as_mut().graceful_shutdown();
                }
                connection.as_mut().poll(cx)
            })
            .await
        });
        this
    }

    fn apply(&mut self, event: &Ev, link: &mut Link, cx: &mut Context<Rule>) {
        match event {
            Ev::Request(_) | Ev::Junk(_) if !link.wire.is_open() => cx.skip(),
            Ev::Request(exchange) => {
                let mut exchange = exchange.clone();
                let request = &mut exchange.request;
                if request.framing == Framing::Unframed {
                    request.pieces.clear();
                }
                // An application that turned keep-alive off does not offer it.
                exchange
                    .response
                    .fields
                    .retain(|field| self.keeps_alive || !field.0.contains("alive"));
                let line = [exchange.method, "/", request.protocol()];
                link.wire.send(&request.encode(&line, exchange.line_ends, true));
                if exchange.leaves_body_unread() {
                    cx.waive(WireRule::SameOutput);
                }
                self.exchanges.borrow_mut().push(Rc::new(exchange));
            }
            Ev::Junk(bytes) => {
                Link::excuse(cx);
                cx.waive(Rule::Intact);
                // Junk can open a body, and no timeout covers those.
                self.has_timeout = false;
                link.wire.send(bytes);
            }
            Ev::FailBodies => self.app.fail(cx),
            Ev::GracefulShutdown if self.shutdown.take().is_some() => Link::excuse(cx),
            Ev::GracefulShutdown => cx.skip(),
        }
    }

    fn drive(&mut self, _: &mut Link, cx: &mut Context<Rule>) {
        self.app.check(cx);
    }

    fn unanswered(&self, received: &[u8]) -> Option<String> {
        self.read_responses(received, &mut Vec::new()).err().map(String::from)
    }

    fn outcome(&self, received: &[u8]) -> Vec<u8> {
        let mut seen = Vec::new();
        self.read_responses(received, &mut seen).map_or(received.to_vec(), |()| seen)
    }

    fn allows_half_close(&self) -> bool {
        self.half_close
    }

    fn is_on_timeout(&self, link: &Link) -> bool {
        self.has_timeout && link.executor.tasks() > 0
    }

    fn state(&self) -> impl Hash {
        let (exchanges, served) = (self.exchanges.borrow(), self.served.get());
        let current = served.checked_sub(1).and_then(|last| exchanges.get(last));
        (served.min(2), exchanges.len() > served, current.map(|it| it.request.framing() as u8))
    }
}
