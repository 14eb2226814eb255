//! A client connection, with the server as the peer.

use std::fmt::Debug;
use std::hash::Hash;
use std::marker::PhantomData;
use std::sync::Arc;

use bytes::Bytes;
use http::{Request, Response};
use http_body::Body;
use tokio::io::{AsyncRead, AsyncWrite};

use super::app::{App, Outgoing, header};
use super::exchange::{
    Abilities, CHUNKED, CLOSE, Call, Exchange, Framing, HOST, Message, Reading, TOKENS, Version,
};
use super::syntax::Head;
use super::{Error, HttpRule};
use crate::kit::{ClockRule, Connection, Link, WireEnd, WireEvent, WireRule};
use crate::{Context, Event};

/// An HTTP/1 client. The value is its configuration, which the search varies.
pub trait Fetch: Event {
    /// Whether it gives the connection to the application after a 101, or a 2xx to CONNECT.
    const TUNNELS: bool = false;
    /// Whether it gives a response's trailers to the application.
    const TRAILERS: bool = true;
    /// Whether it takes a bare LF for the end of a line in a head.
    const BARE_LF: bool = false;
    /// The rules that it breaks on purpose.
    const WAIVED: &[HttpRule] = &[];

    /// Spawns tasks that send each of `app`'s requests on `link.wire.transport()`, and give it
    /// each response.
    fn start(&self, app: Requester, link: &mut Link);
}

/// The model of a [`Fetch`].
pub type Client<F> = Connection<ClientEnd<F>>;

/// The application behind a client. It has one request open at a time.
pub struct Requester(Arc<App<Answer>>);

impl Requester {
    /// Waits for the next request to send. There is none once the application hangs up.
    pub async fn request(&self) -> Option<Request<Outgoing>> {
        let (exchange, _) = &*self.0.plan.take().await?;
        let (mut fields, body) = self.0.write(&exchange.request);
        fields.extend([header(HOST)]);
        if exchange.request.framing == Framing::Chunked {
            fields.extend([header(CHUNKED)]);
        }
        let version = match exchange.request.version {
            Version::Http11 => http::Version::HTTP_11,
            Version::Http10 => http::Version::HTTP_10,
        };
        let request = Request::builder().method(exchange.method).uri(exchange.target());
        let mut request = request.version(version).body(body).expect("its parts are constants");
        *request.headers_mut() = fields;
        self.0.gate.pass().await;
        Some(request)
    }

    /// Checks the response to the last request, and reads as much of it as the program says.
    pub async fn receive(
        &self,
        response: Response<impl Body<Data = Bytes, Error: Into<Error>>>,
    ) -> Result<(), Error> {
        let (head, body) = response.into_parts();
        let (exchange, _) = &*self.0.current().ok_or("a response to no request")?;
        self.0.checks.check(HttpRule::Intact, head.status == exchange.status, || {
            format!("the application got the status {}, not {}", head.status, exchange.status)
        });
        self.0.check_fields(&head.headers, &exchange.response);
        if exchange.tunnel().is_some() {
            self.0.plan.close();
            return Ok(());
        }
        let empty = Message::default();
        let sent = if exchange.response_has_body() { &exchange.response } else { &empty };
        self.0.read(body, exchange.reading, sent).await
    }

    /// If the last response opened a tunnel, awaits `open` and sends back all that comes through.
    pub async fn tunnel<Io: AsyncRead + AsyncWrite>(
        &self,
        open: impl Future<Output = Result<Io, impl Into<Error>>>,
    ) -> Result<(), Error> {
        self.0.tunnel(open).await
    }
}

#[derive(Event)]
pub enum ClientEvent {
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

pub struct ClientEnd<F> {
    app: Arc<App<Answer>>,
    /// How many requests the server has read, and the head of the next once that has come.
    read: usize,
    head: Option<Head>,
    subject: PhantomData<F>,
}

fn ends_by_close(exchange: &Exchange) -> bool {
    exchange.response_has_body() && exchange.response.framing == Framing::Unframed
}

/// Whether the connection may close after it.
fn is_last(exchange: &Exchange) -> bool {
    let closes = |message: &Message| message.has(CLOSE) || message.version == Version::Http10;
    closes(&exchange.request)
        || closes(&exchange.response)
        || ends_by_close(exchange)
        || exchange.tunnel().is_some()
        || exchange.reading != Reading::All
}

fn respond((exchange, answer): &(Exchange, Answer), link: &Link, cx: &mut Context<HttpRule>) {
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

impl<F: Fetch> WireEnd for ClientEnd<F> {
    type Event = ClientEvent;
    type Invariant = HttpRule;
    type Config = F;

    fn new(config: &F, link: &mut Link, cx: &mut Context<HttpRule>) -> Self {
        cx.waive(ClockRule::WaitEnds);
        let can = Abilities { tunnels: F::TUNNELS, trailers: F::TRAILERS, bare_lf: F::BARE_LF };
        let app = App::new(can, F::WAIVED, link, cx);
        config.start(Requester(app.clone()), link);
        Self { app, read: 0, head: None, subject: PhantomData }
    }

    fn apply(&mut self, event: &ClientEvent, link: &mut Link, cx: &mut Context<HttpRule>) {
        let plan = &self.app.plan;
        let is_over = plan.iter().next_back().is_some_and(|step| is_last(&step.0));
        match event {
            ClientEvent::Send(call) if !is_over => {
                let Some((exchange, mut answer)) = call.conforming(self.app.can) else {
                    return cx.skip();
                };
                // A server reads all of a request before it changes protocols.
                answer.is_early &= exchange.tunnel().is_none();
                // The connection may then close before all of the request is out.
                if answer.is_early && is_last(&exchange) {
                    cx.waive(WireRule::SameOutput);
                    cx.waive(WireRule::NoError);
                }
                plan.push((exchange, answer));
            }
            ClientEvent::Junk(bytes) => {
                Link::excuse(cx);
                cx.waive(HttpRule::Intact);
                link.wire.send(bytes);
            }
            ClientEvent::FailBodies => {
                Link::excuse(cx);
                self.app.fail_bodies();
            }
            ClientEvent::Hangup if plan.close() => {}
            ClientEvent::Send(_) | ClientEvent::Hangup => cx.skip(),
        }
    }

    fn drive(&mut self, link: &mut Link, cx: &mut Context<HttpRule>) {
        while let Some(step @ (exchange, answer)) = self.app.plan.get(self.read).as_deref() {
            if self.head.is_none() {
                self.head = link.wire.take(Head::take);
                if self.head.is_some() && answer.is_early {
                    respond(step, link, cx);
                }
            }
            let Some(head) = &self.head else { return };
            let Some(body) = link.wire.take(|bytes| Some(head.take_body(bytes)?.0)) else { return };
            let is_alike = head.word(0).eq_ignore_ascii_case(exchange.method)
                && !exchange.request.has_lost_a_field(|name| head.values(name).count());
            cx.check(HttpRule::Intact, is_alike, || {
                format!(
                    "the server read another head: {:?}",
                    String::from_iter(head.timeless_lines())
                )
            });
            cx.check(HttpRule::Intact, body == exchange.request.body(), || {
                format!("the server read another body: {} bytes", body.len())
            });
            if !answer.is_early {
                respond(step, link, cx);
            }
            (self.read, self.head) = (self.read + 1, None);
        }
    }

    fn unanswered(&self, received: &[u8]) -> Option<String> {
        let tunnel = self.app.plan.iter().find_map(|step| step.0.tunnel());
        if tunnel.is_some_and(|sent| !self.app.is_tunnelling() || !received.ends_with(sent)) {
            return Some("the tunnel is broken".to_owned());
        }
        let is_read = |it: &Exchange| it.reading == Reading::All && it.tunnel().is_none();
        let wanted = self.app.plan.iter().filter(|step| is_read(&step.0)).count();
        let read = self.app.messages_read();
        (read < wanted).then(|| format!("the application has {read} of {wanted} responses"))
    }

    fn state(&self) -> impl Hash + Debug {
        let current = self.app.plan.get(self.app.messages_read());
        let framing = current.map(|step| (step.0.request.framing, step.0.response.framing));
        (self.read.min(2), self.head.is_some(), framing, self.app.is_tunnelling())
    }
}
