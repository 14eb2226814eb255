//! A client connection, with the server as the peer.

use std::fmt::Debug;
use std::hash::Hash;
use std::pin::pin;
use std::rc::Rc;
use std::task::{self, Poll, Waker};

use eventfuzz::kit::{Link, WireEnd, WireEvent, WireRule};
use eventfuzz::{Bytes, Context, Event};
use hyper::Request;
use hyper::client::conn::http1::{Builder, SendRequest};
use hyper_util::rt::TokioIo;

use crate::Rule;
use crate::app::{App, Error, Outgoing};
use crate::message::*;

#[derive(Event)]
pub enum Ev {
    /// The application queues a request, which the server answers when it gets it.
    #[event(weight = 20)]
    Send(Call<Answer>),
    Junk(#[event(tokens = TOKENS, max_len = 200)] Bytes),
    FailBodies,
    /// The application drops its handle, once it has done what it queued.
    Hangup,
}

#[derive(Clone, Default, Event)]
pub struct Answer {
    /// Whether the server answers without waiting for the request's body.
    #[event(default)]
    is_early: bool,
    #[event(default, max_len = 2)]
    interim: Vec<Interim>,
}

#[derive(Clone, Event)]
struct Interim(#[event(from = ["100", "102", "103"])] &'static str);

#[derive(Event)]
pub struct Config {
    #[event(default)]
    writev: bool,
    #[event(default)]
    has_small_buffer: bool,
}

type Step = (Exchange, Answer);

pub struct Client {
    app: Rc<App<Step>>,
    /// How many requests the server has read, and the head of the next once that has come.
    read: usize,
    head: Option<String>,
}

fn ends_by_close(exchange: &Exchange) -> bool {
    exchange.response_has_body() && exchange.response.framing == Framing::Unframed
}

fn is_last(exchange: &Exchange) -> bool {
    let closes = |message: &Message| message.has("close") || message.version == Version::Http10;
    closes(&exchange.request)
        || closes(&exchange.response)
        || ends_by_close(exchange)
        || exchange.tunnel().is_some()
        || exchange.reading != Reading::All
}

async fn run(app: Rc<App<Step>>, mut sender: SendRequest<Outgoing<Step>>) -> Result<(), Error> {
    while let Some((exchange, _)) = app.plan.take().await.as_deref() {
        let (mut fields, body) = app.write(&exchange.request);
        if exchange.request.framing == Framing::Chunked {
            fields.insert("transfer-encoding", "chunked".parse()?);
        }
        let versions = [hyper::Version::HTTP_11, hyper::Version::HTTP_10];
        let request = Request::builder().method(exchange.method).uri(exchange.target());
        let mut request =
            request.version(versions[exchange.request.version as usize]).body(body)?;
        *request.headers_mut() = fields;
        app.gate.pass().await;
        sender.ready().await?;
        let response = sender.send_request(request).await?;
        if response.status() != exchange.status {
            return Err(format!("got status {}", response.status()).into());
        } else if exchange.tunnel().is_some() {
            return app.tunnel(hyper::upgrade::on(response)).await;
        }
        let sent =
            if exchange.response_has_body() { &exchange.response } else { &Message::default() };
        app.read(response.into_body(), exchange.reading, sent).await?;
    }
    Ok(())
}

fn respond((exchange, answer): &Step, link: &Link, cx: &mut Context<Rule>) {
    for Interim(status) in &answer.interim {
        link.wire.send(&exchange.encode(["HTTP/1.1", status, "Wait"], &Message::default(), false));
    }
    let line = [exchange.response.protocol(), &exchange.status.to_string(), "Done"];
    link.wire.send(&exchange.encode(line, &exchange.response, exchange.response_has_body()));
    link.wire.send(exchange.tunnel().unwrap_or_default());
    if ends_by_close(exchange) && link.wire.is_open() {
        link.wire.apply(&WireEvent::HalfClose, cx);
    }
}

impl WireEnd for Client {
    type Event = Ev;
    type Invariant = Rule;
    type Config = Config;

    fn new(config: &Config, link: &mut Link, cx: &mut Context<Rule>) -> Self {
        let handshake = Builder::new()
            .writev(config.writev)
            .max_buf_size(if config.has_small_buffer { 8192 } else { 400_000 })
            .handshake(TokioIo::new(link.wire.transport()));
        let started = pin!(handshake).poll(&mut task::Context::from_waker(Waker::noop()));
        let Poll::Ready(Ok((sender, connection))) = started else { panic!("it needs no IO") };
        let app = App::new(link, cx);
        link.executor.spawn(connection.with_upgrades());
        link.executor.spawn(run(app.clone(), sender));
        Self { app, read: 0, head: None }
    }

    fn apply(&mut self, event: &Ev, link: &mut Link, cx: &mut Context<Rule>) {
        let plan = &self.app.plan;
        let is_over = plan.iter().next_back().is_some_and(|step| is_last(&step.0));
        match event {
            Ev::Send(call) if !is_over => {
                let (exchange, mut answer) = call.conforming();
                // A server reads all of a request before it changes protocols.
                answer.is_early &= exchange.tunnel().is_none();
                // The connection may then close before all of the request is out.
                if answer.is_early && is_last(&exchange) {
                    cx.waive(WireRule::SameOutput);
                    cx.waive(WireRule::NoError);
                }
                plan.push((exchange, answer));
            }
            Ev::Junk(bytes) => {
                Link::excuse(cx);
                cx.waive(Rule::Intact);
                link.wire.send(bytes);
            }
            Ev::FailBodies => {
                Link::excuse(cx);
                self.app.is_failing.set(true);
            }
            Ev::Hangup if plan.close() => {}
            Ev::Send(_) | Ev::Hangup => cx.skip(),
        }
    }

    fn drive(&mut self, link: &mut Link, cx: &mut Context<Rule>) {
        while let Some(step @ (exchange, answer)) = self.app.plan.get(self.read).as_deref() {
            if self.head.is_none() {
                self.head = link.wire.take(take_head);
                if self.head.is_some() && answer.is_early {
                    respond(step, link, cx);
                }
            }
            let take = |head| link.wire.take(|bytes| Some(take_body(head, bytes)?.0));
            let Some(body) = self.head.as_deref().and_then(take) else { return };
            cx.check(Rule::Intact, body == exchange.request.body(), || {
                format!("the server read {} bytes", body.len())
            });
            if !answer.is_early {
                respond(step, link, cx);
            }
            (self.read, self.head) = (self.read + 1, None);
        }
    }

    fn unanswered(&self, received: &[u8]) -> Option<String> {
        let tunnel = self.app.plan.iter().find_map(|step| step.0.tunnel());
        if tunnel.is_some_and(|sent| !self.app.is_tunnelling.get() || !received.ends_with(sent)) {
            return Some("the tunnel is broken".to_owned());
        }
        let is_read = |it: &Exchange| it.reading == Reading::All && it.tunnel().is_none();
        let wanted = self.app.plan.iter().filter(|step| is_read(&step.0)).count();
        let read = self.app.read.get();
        (read < wanted).then(|| format!("the application has {read} of {wanted} responses"))
    }

    fn state(&self) -> impl Hash + Debug {
        let current = self.app.plan.get(self.app.read.get());
        let framing = current.map(|step| (step.0.request.framing, step.0.response.framing));
        (self.read.min(2), self.head.is_some(), framing, self.app.is_tunnelling.get())
    }
}
