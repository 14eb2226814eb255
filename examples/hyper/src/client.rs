//! A client connection, with the server as the peer.

use std::hash::Hash;
use std::rc::Rc;

use eventfuzz::kit::{Link, WireEnd, WireEvent, WireRule};
use eventfuzz::{Bytes, Context, Event};
use hyper::Request;
use hyper::client::conn::http1::{Builder, SendRequest};
use tokio::sync::{mpsc, oneshot};

use crate::Rule;
use crate::app::{App, Error, Outgoing, Reading};
use crate::message::*;
use crate::rt::Rt;

#[derive(Event)]
pub enum Ev {
    /// The application queues a request, which the server answers when it gets it.
    #[event(weight = 20)]
    Request(Exchange),
    Junk(#[event(tokens = TOKENS, max_len = 200)] Bytes),
    FailBodies,
    /// The application drops its handle, once it has done what it queued.
    Hangup,
}

#[derive(Clone, Event)]
pub struct Exchange {
    #[event(from = METHODS)]
    method: &'static str,
    #[event(default)]
    request: Message,
    /// Whether the server answers without waiting for the request's body.
    #[event(default)]
    is_early: bool,
    #[event(default, max_len = 2)]
    interim: Vec<Interim>,
    #[event(from = STATUSES)]
    status: u16,
    #[event(default)]
    response: Message,
    #[event(default)]
    line_ends: LineEnds,
    #[event(default)]
    reading: Reading,
}

#[derive(Clone, Event)]
struct Interim(#[event(from = ["100", "102", "103"])] &'static str);

#[derive(Event)]
pub struct Config {
    writev: bool,
    has_small_buffer: bool,
}

pub struct Client {
    app: Rc<App>,
    queue: Option<mpsc::UnboundedSender<Rc<Exchange>>>,
    exchanges: Vec<Rc<Exchange>>,
    /// How many requests the server has answered, how many it has read, and their bytes.
    answered: usize,
    read: usize,
    offset: usize,
    writev: bool,
}

impl Exchange {
    fn has_body(&self) -> bool {
        has_body(self.method, self.status)
    }

    fn ends_by_close(&self) -> bool {
        self.has_body() && self.response.framing == Framing::Unframed
    }

    fn is_last(&self) -> bool {
        let closes = |message: &Message| message.has("close") || message.version == Version::Http10;
        closes(&self.request)
            || closes(&self.response)
            || self.ends_by_close()
            || self.reading != Reading::All
    }

    async fn perform(
        &self,
        app: &Rc<App>,
        sender: &mut SendRequest<Outgoing>,
    ) -> Result<(), Error> {
        let (mut fields, body) = app.write(&self.request, None);
        if self.request.framing() == Framing::Chunked {
            fields.insert("transfer-encoding", "chunked".parse()?);
        }
        let version =
            [hyper::Version::HTTP_11, hyper::Version::HTTP_10][self.request.version as usize];
        let mut request = Request::builder().method(self.method).version(version).body(body)?;
        *request.headers_mut() = fields;
        app.gate.pass().await;
        sender.ready().await?;
        let response = sender.send_request(request).await?;
        if response.status() != self.status {
            return Err(format!("got status {}", response.status()).into());
        }
        let sent = if self.has_body() { &self.response } else { &Message::default() };
        app.read(response.into_body(), self.reading, sent).await
    }

    fn answer(&self, link: &Link, cx: &mut Context<Rule>) {
        for Interim(status) in &self.interim {
            link.wire.send(&Message::default().encode(
                &["HTTP/1.1", status, "Wait"],
                self.line_ends,
                false,
            ));
        }
        let line = [self.response.protocol(), &self.status.to_string(), "Done"];
        link.wire.send(&self.response.encode(&line, self.line_ends, self.has_body()));
        if self.ends_by_close() && link.wire.is_open() {
            link.wire.apply(&WireEvent::HalfClose, cx);
        }
    }
}

impl WireEnd for Client {
    type Event = Ev;
    type Invariant = Rule;
    type Config = Config;

    fn new(config: &Config, link: &mut Link, _: &mut Context<Rule>) -> Self {
        let handshake = Builder::new()
            .writev(config.writev)
            .max_buf_size(if config.has_small_buffer { 8192 } else { 400_000 })
            .handshake(Rt(link.wire.transport()));
        let (hand_over, handle) = oneshot::channel();
        link.executor.spawn(async {
            let (sender, connection) = handshake.await?;
            drop(hand_over.send(sender));
            connection.await
        });
        let (queue, mut queued) = mpsc::unbounded_channel::<Rc<Exchange>>();
        let app = App::new(link);
        let user = Rc::clone(&app);
        link.executor.spawn(async move {
            let mut sender = handle.await?;
            while let Some(exchange) = queued.recv().await {
                exchange.perform(&user, &mut sender).await?;
            }
            Ok::<_, Error>(())
        });
        Self {
            app,
            queue: Some(queue),
            exchanges: Vec::new(),
            answered: 0,
            read: 0,
            offset: 0,
            writev: config.writev,
        }
    }

    fn apply(&mut self, event: &Ev, link: &mut Link, cx: &mut Context<Rule>) {
        let is_over = self.exchanges.last().is_some_and(|last| last.is_last());
        match (event, &self.queue) {
            (Ev::Request(exchange), Some(queue)) if !is_over => {
                let mut exchange = exchange.clone();
                if exchange.request.framing == Framing::Unframed {
                    exchange.request.pieces.clear();
                    exchange.request.has_trailers = false;
                }
                // The connection may then close before all of the request is out.
                if exchange.is_early && exchange.is_last() {
                    cx.waive(WireRule::SameOutput);
                    cx.waive(WireRule::NoError);
                }
                // A known defect. It still breaks `Answered`, which it reaches by fewer routes.
                if exchange.is_early && self.writev {
                    cx.waive(WireRule::NoLostWakeUp);
                }
                self.exchanges.push(Rc::new(exchange));
                drop(queue.send(Rc::clone(self.exchanges.last().unwrap())));
            }
            (Ev::Junk(bytes), _) => {
                Link::excuse(cx);
                cx.waive(Rule::Intact);
                link.wire.send(bytes);
            }
            (Ev::FailBodies, _) => self.app.fail(cx),
            (Ev::Hangup, Some(_)) => self.queue = None,
            (Ev::Request(_) | Ev::Hangup, _) => cx.skip(),
        }
    }

    fn drive(&mut self, link: &mut Link, cx: &mut Context<Rule>) {
        self.app.check(cx);
        while let Some(exchange) = self.exchanges.get(self.read) {
            let request = link.wire.received(|all| {
                let mut rest = &all[self.offset..];
                let head = take_head(&mut rest)?;
                Some(take_body(&head, &mut rest).map(|(body, _)| (body, all.len() - rest.len())))
            });
            let Some(body) = request else { return };
            if self.answered == self.read && (body.is_some() || exchange.is_early) {
                exchange.answer(link, cx);
                self.answered += 1;
            }
            let Some((body, end)) = body else { return };
            cx.check(Rule::Intact, body == exchange.request.body(), || {
                format!("the server read {} bytes", body.len())
            });
            (self.read, self.offset) = (self.read + 1, end);
        }
    }

    fn unanswered(&self, _: &[u8]) -> Option<String> {
        let wanted = self.exchanges.iter().filter(|it| it.reading == Reading::All).count();
        let read = self.app.read.get();
        (read < wanted).then(|| format!("the application has {read} of {wanted} responses"))
    }

    fn state(&self) -> impl Hash {
        let current = self.exchanges.get(self.app.read.get());
        let framing = current.map(|it| (it.request.framing() as u8, it.response.framing() as u8));
        (self.answered.min(2), self.answered > self.read, framing)
    }
}
