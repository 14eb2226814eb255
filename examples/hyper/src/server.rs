//! A server connection, with the client as the peer.

use std::cell::Cell;
use std::fmt::Debug;
use std::future::poll_fn;
use std::hash::Hash;
use std::pin::Pin;
use std::rc::Rc;

use eventfuzz::kit::{Link, Plan, WireEnd, WireRule};
use eventfuzz::{Bytes, Context, Event};
use http_body_util::Either;
use hyper::server::conn::http1::Builder;
use hyper::{Request, Response, body::Incoming, service::service_fn, upgrade::OnUpgrade};
use hyper_util::rt::TokioIo;

use crate::Rule;
use crate::app::{App, Error, Outgoing};
use crate::message::*;
use crate::timer::{HEAD_TIMEOUT, Virtual};

#[derive(Event)]
pub enum Ev {
    /// The client sends a request, whether or not the last one has been answered.
    #[event(weight = 20)]
    Send(Call<Answer>),
    Junk(#[event(tokens = TOKENS, max_len = 200)] Bytes),
    FailBodies,
    GracefulShutdown,
}

#[derive(Clone, Copy, Default, PartialEq, Event)]
pub enum Answer {
    #[default]
    AfterReading,
    /// The response streams the request's body back.
    Echo,
}

#[derive(Clone, Event)]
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

type Step = (Exchange, Answer);

pub struct Server<const PIPELINE_FLUSH: bool> {
    app: Rc<App<Step>>,
    shutdown: Plan<()>,
    config: Config,
}

/// hyper then keeps the connection only if the rest of the body happens to have arrived.
fn leaves_body_unread((exchange, answer): &Step) -> bool {
    let is_read = match answer {
        Answer::AfterReading => exchange.reading == Reading::All,
        Answer::Echo => exchange.response_has_body(),
    };
    !is_read && exchange.request.framing != Framing::Unframed
}

async fn serve(
    app: &Rc<App<Step>>,
    upgrade: &Cell<Option<OnUpgrade>>,
    mut request: Request<Incoming>,
) -> Result<Response<Either<Outgoing<Step>, Incoming>>, Error> {
    let (exchange, answer) = &*app.plan.try_take().ok_or("a request that nobody sent")?;
    upgrade.set(exchange.tunnel().map(|_| hyper::upgrade::on(&mut request)));
    let (fields, body) = app.write(&exchange.response);
    let body = match answer {
        Answer::AfterReading => {
            app.read(request.into_body(), exchange.reading, &exchange.request).await?;
            Either::Left(body)
        }
        Answer::Echo => Either::Right(request.into_body()),
    };
    app.gate.pass().await;
    let mut response = Response::builder().status(exchange.status).body(body)?;
    *response.headers_mut() = fields;
    Ok(response)
}

impl<const PIPELINE_FLUSH: bool> Server<PIPELINE_FLUSH> {
    fn request(&self, call: &Call<Answer>, link: &Link, cx: &mut Context<Rule>) {
        let (mut exchange, answer) = call.conforming();
        // An application that turned keep-alive off does not offer it.
        exchange
            .response
            .fields
            .retain(|it| !(self.config.closes_at_once && it.0.ends_with("alive")));
        let line = [exchange.method, exchange.target(), exchange.request.protocol()];
        let (bytes, tunnel) = (exchange.encode(line, &exchange.request, true), exchange.tunnel());
        let step = (exchange, answer);
        let is_racy = leaves_body_unread(&step);
        if !self.app.plan.push(step) {
            return cx.skip();
        }
        link.wire.send(&bytes);
        if is_racy {
            cx.waive(WireRule::SameOutput);
        }
        if let Some(bytes) = tunnel {
            link.wire.send(bytes);
            self.app.plan.close();
        }
    }

    /// Reads the responses, up to one after which the connection may close.
    fn read_responses(&self, mut bytes: &[u8]) -> Result<Vec<u8>, &'static str> {
        let mut seen = Vec::new();
        for step in self.app.plan.iter() {
            let (exchange @ Exchange { request, response, .. }, answer) = &*step;
            let mut heads = std::iter::from_fn(|| take_head(&mut bytes))
                .inspect(|head| seen.extend(head.bytes()));
            let head = heads.find(|it| !it.contains(" 100 ")).ok_or("a request has no response")?;
            if exchange.response_has_body() {
                let (body, trailers) = take_body(&head, &mut bytes).ok_or("a body is cut short")?;
                seen.extend([&body, trailers].concat());
                let sent = if *answer == Answer::Echo { request } else { response };
                (body == sent.body()).then_some(()).ok_or("a response has the wrong body")?;
            }
            let is_open_ended = exchange.response_has_body() && !head.contains("content-length");
            let is_last = head.contains("close")
                || head.starts_with("http/1.0") && (is_open_ended || !head.contains("keep-alive"))
                || request.has("close")
                || request.version == Version::Http10 && !request.has("keep-alive");
            match exchange.tunnel() {
                _ if leaves_body_unread(&step) => return Ok(seen),
                Some(sent) => return (bytes == sent).then_some(seen).ok_or("the tunnel is broken"),
                None if is_last => return Ok(seen),
                None => {}
            }
        }
        bytes.is_empty().then_some(seen).ok_or("bytes follow the last response")
    }
}

impl<const PIPELINE_FLUSH: bool> WireEnd for Server<PIPELINE_FLUSH> {
    type Event = Ev;
    type Invariant = Rule;
    type Config = Config;

    fn new(config: &Config, link: &mut Link, cx: &mut Context<Rule>) -> Self {
        let mut builder = Builder::new();
        builder
            .auto_date_header(false)
            .timer(Virtual(link.executor.timers()))
            .header_read_timeout(config.has_timeout.then_some(HEAD_TIMEOUT))
            .keep_alive(!config.closes_at_once)
            .half_close(config.half_close)
            .writev(config.writev)
            .pipeline_flush(PIPELINE_FLUSH)
            .max_buf_size(if config.has_small_buffer { 8192 } else { 400_000 });
        let this =
            Self { app: App::new(link, cx), shutdown: Plan::default(), config: config.clone() };
        let (app, shutdown, io) = (this.app.clone(), this.shutdown.clone(), link.wire.transport());
        link.executor.spawn(async move {
            let upgrade = Cell::new(None);
            let service = service_fn(|request| serve(&app, &upgrade, request));
            let mut connection =
                builder.serve_connection(TokioIo::new(io), service).with_upgrades();
            poll_fn(move |cx| {
                while shutdown.poll_take(cx).is_ready() {
                    Pin::new(&mut connection).graceful_shutdown();
                }
                Pin::new(&mut connection).poll(cx)
            })
            .await?;
            let Some(upgrade) = upgrade.take() else { return Ok(()) };
            app.tunnel(upgrade).await
        });
        this
    }

    fn apply(&mut self, event: &Ev, link: &mut Link, cx: &mut Context<Rule>) {
        match event {
            Ev::Send(_) | Ev::Junk(_) if !link.wire.is_open() => return cx.skip(),
            Ev::Send(call) => return self.request(call, link, cx),
            Ev::Junk(bytes) => {
                cx.waive(Rule::Intact);
                // Junk can open a body, and no timeout covers those.
                self.config.has_timeout = false;
                link.wire.send(bytes);
            }
            Ev::FailBodies => self.app.is_failing.set(true),
            Ev::GracefulShutdown => drop(self.shutdown.push(())),
        }
        Link::excuse(cx);
    }

    fn unanswered(&self, received: &[u8]) -> Option<String> {
        self.read_responses(received).err().map(String::from)
    }

    fn outcome(&self, received: &[u8]) -> Vec<u8> {
        self.read_responses(received).unwrap_or_else(|_| received.to_vec())
    }

    fn allows_half_close(&self) -> bool {
        self.config.half_close
    }

    fn is_on_timeout(&self, link: &Link) -> bool {
        self.config.has_timeout && link.executor.tasks() > 0 && !self.app.is_tunnelling.get()
    }

    fn state(&self) -> impl Hash + Debug {
        let (plan, served) = (&self.app.plan, self.app.plan.taken());
        let current = plan.get(served.wrapping_sub(1)).map(|step| step.0.request.framing);
        (served.min(2), plan.get(served).is_some(), current, self.app.is_tunnelling.get())
    }
}
