//! A server connection, with the client as the peer.

use std::fmt::Debug;
use std::hash::Hash;
use std::sync::Arc;
use std::task::{self, Poll};

use bytes::Bytes;
use http::{Request, Response};
use http_body::Body;
use http_body_util::{BodyExt, Either};
use tokio::io::{AsyncRead, AsyncWrite};

use super::app::{App, Outgoing};
use super::exchange::{Abilities, Call, KEEP_ALIVE, TOKENS};
use super::responses::Responses;
use super::{Error, HttpRule};
use crate::kit::{ClockRule, Connection, Link, Plan, WireEnd};
use crate::{Context, Event};

/// An HTTP/1 server. The value is its configuration, which the search varies.
pub trait Serve: Event + Clone {
    /// Whether it gives the connection to the application after a 101, or a 2xx to CONNECT.
    const TUNNELS: bool = false;
    /// Whether it gives a request's trailers to the application.
    const TRAILERS: bool = true;
    /// Whether it takes a bare LF for the end of a line in a head.
    const BARE_LF: bool = false;
    /// The rules that it breaks on purpose.
    const WAIVED: &[HttpRule] = &[];

    /// Spawns a task that serves `link.wire.transport()`, and asks `app` for each response.
    fn start(&self, app: Responder, link: &mut Link);

    /// Whether it serves more than one request on a connection. By default it does.
    fn keeps_alive(&self) -> bool {
        true
    }

    /// Whether it answers a client that has closed its sending side. By default it need not.
    fn allows_half_close(&self) -> bool {
        false
    }

    /// Whether it gives up on a client that is silent before or inside a head. By default it need not.
    fn has_timeout(&self) -> bool {
        false
    }
}

/// The model of a [`Serve`].
pub type Server<S> = Connection<ServerEnd<S>>;

/// The application behind a server. Clones share it.
#[derive(Clone, Default)]
pub struct Responder {
    /// Without one, each request is answered with its own body.
    app: Option<Arc<App<Answer>>>,
    shutdowns: Plan<()>,
}

impl Responder {
    /// Checks `request`, reads as much of it as the program says, and answers it.
    pub fn respond<B: Body<Data = Bytes, Error: Into<Error>>>(
        &self,
        request: Request<B>,
    ) -> impl Future<Output = Result<Response<Either<Outgoing, B>>, Error>> + use<B> {
        let app = self.app.clone();
        async move {
            let (head, body) = request.into_parts();
            let Some(app) = app else {
                let data = body.collect().await.map_err(Into::into)?.to_bytes();
                return Ok(Response::new(Either::Left(Outgoing::whole(data))));
            };
            let (exchange, answer) = &*app.plan.try_take().ok_or("a request that nobody sent")?;
            app.checks.check(HttpRule::Intact, head.method == exchange.method, || {
                format!("the application got the method {}, not {}", head.method, exchange.method)
            });
            app.check_fields(&head.headers, &exchange.request);
            let (fields, own) = app.write(&exchange.response);
            let body = match answer {
                Answer::AfterReading => {
                    app.read(body, exchange.reading, &exchange.request).await?;
                    Either::Left(own)
                }
                Answer::Echo => Either::Right(body),
            };
            app.gate.pass().await;
            let mut response = Response::builder().status(exchange.status).body(body)?;
            *response.headers_mut() = fields;
            Ok(response)
        }
    }

    /// Is ready once for each time that the program asks for a graceful shutdown.
    pub fn poll_shutdown(&self, cx: &mut task::Context) -> Poll<()> {
        self.shutdowns.poll_take(cx).map(drop)
    }

    /// If the last response opened a tunnel, awaits `open` and sends back all that comes through.
    pub async fn tunnel<Io: AsyncRead + AsyncWrite>(
        &self,
        open: impl Future<Output = Result<Io, impl Into<Error>>>,
    ) -> Result<(), Error> {
        let Some(app) = &self.app else { return Ok(()) };
        app.tunnel(open).await
    }
}

#[derive(Event)]
pub enum ServerEvent {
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

pub struct ServerEnd<S> {
    config: S,
    app: Arc<App<Answer>>,
    shutdowns: Plan<()>,
    has_sent_junk: bool,
}

impl<S: Serve> ServerEnd<S> {
    fn request(&self, call: &Call<Answer>, link: &Link, cx: &mut Context<HttpRule>) {
        let Some((mut exchange, answer)) = call.conforming(self.app.can) else { return cx.skip() };
        // An application that turned keep-alive off does not offer it.
        exchange.response.fields.retain(|&it| self.config.keeps_alive() || it != KEEP_ALIVE);
        let line = [exchange.method, exchange.target(), exchange.request.protocol()];
        let (bytes, tunnel) = (exchange.encode(line, &exchange.request, true), exchange.tunnel());
        if !self.app.plan.push((exchange, answer)) {
            return cx.skip();
        }
        link.wire.send(&bytes);
        if let Some(bytes) = tunnel {
            link.wire.send(bytes);
            self.app.plan.close();
        }
    }
}

impl<S: Serve> WireEnd for ServerEnd<S> {
    type Event = ServerEvent;
    type Invariant = HttpRule;
    type Config = S;

    fn new(config: &S, link: &mut Link, cx: &mut Context<HttpRule>) -> Self {
        if !config.has_timeout() {
            cx.waive(ClockRule::WaitEnds);
        }
        let can = Abilities { tunnels: S::TUNNELS, trailers: S::TRAILERS, bare_lf: S::BARE_LF };
        let (app, shutdowns) = (App::new(can, S::WAIVED, link, cx), Plan::default());
        config.start(Responder { app: Some(app.clone()), shutdowns: shutdowns.clone() }, link);
        Self { config: config.clone(), app, shutdowns, has_sent_junk: false }
    }

    fn apply(&mut self, event: &ServerEvent, link: &mut Link, cx: &mut Context<HttpRule>) {
        match event {
            ServerEvent::Send(_) | ServerEvent::Junk(_) if !link.wire.is_open() => {
                return cx.skip();
            }
            ServerEvent::Send(call) => return self.request(call, link, cx),
            ServerEvent::Junk(bytes) => {
                cx.waive(HttpRule::Intact);
                self.has_sent_junk = true;
                link.wire.send(bytes);
            }
            ServerEvent::FailBodies => self.app.fail_bodies(),
            ServerEvent::GracefulShutdown => drop(self.shutdowns.push(())),
        }
        Link::excuse(cx);
    }

    fn unanswered(&self, received: &[u8]) -> Option<String> {
        Responses::read(self.app.plan.iter(), received).fault
    }

    fn outcome(&self, received: &[u8]) -> Vec<u8> {
        Responses::read(self.app.plan.iter(), received).timeless
    }

    fn allows_half_close(&self) -> bool {
        self.config.allows_half_close()
    }

    fn is_on_timeout(&self, link: &Link) -> bool {
        // Junk can open a body, and the timeout covers neither those nor tunnels.
        let awaits_head = !self.has_sent_junk && !self.app.is_tunnelling();
        self.config.has_timeout() && link.executor.tasks() > 0 && awaits_head
    }

    fn state(&self) -> impl Hash + Debug {
        let (plan, served) = (&self.app.plan, self.app.plan.taken());
        let current = self.app.current().map(|step| step.0.request.framing);
        (served.min(2), plan.get(served).is_some(), current, self.app.is_tunnelling())
    }
}
