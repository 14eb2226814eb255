//! The application above the subject: the bodies that it sends, and how it reads those that it gets.

use std::collections::VecDeque;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::task::{self, Poll, ready};

use bytes::Bytes;
use http::header::{HeaderMap, HeaderName, HeaderValue};
use http_body::{Body, Frame, SizeHint};
use http_body_util::BodyExt;
use tokio::io::{AsyncRead, AsyncWrite};

use super::exchange::{Abilities, Exchange, Field, Framing, Message, Reading, TRAILER};
use super::{Error, HttpRule};
use crate::Context;
use crate::kit::{Checks, ClockRule, Gate, Link, Plan};

/// It takes one step for each exchange, with an `A` for how that is answered.
pub struct App<A> {
    pub plan: Plan<(Exchange, A)>,
    pub gate: Gate,
    pub checks: Checks<HttpRule>,
    pub can: Abilities,
    /// How many whole messages it has read.
    read: AtomicUsize,
    is_failing: Arc<AtomicBool>,
    is_tunnelling: AtomicBool,
}

impl<A> App<A> {
    pub fn new(
        can: Abilities,
        waived: &[HttpRule],
        link: &Link,
        cx: &mut Context<HttpRule>,
    ) -> Arc<Self> {
        // The executor keeps the deadlines, and fires each one that is due.
        cx.waive(ClockRule::DeadlineAhead);
        waived.iter().for_each(|&rule| cx.waive(rule));
        let (gate, checks) = (link.gate.clone(), link.executor.checks(cx));
        let (plan, read, is_failing, is_tunnelling) = Default::default();
        Arc::new(Self { plan, gate, checks, can, read, is_failing, is_tunnelling })
    }

    pub fn messages_read(&self) -> usize {
        self.read.load(Relaxed)
    }

    pub fn is_tunnelling(&self) -> bool {
        self.is_tunnelling.load(Relaxed)
    }

    /// Makes the bodies that it sends end in an error.
    pub fn fail_bodies(&self) {
        self.is_failing.store(true, Relaxed);
    }

    /// The step that it took last.
    pub fn current(&self) -> Option<Arc<(Exchange, A)>> {
        self.plan.get(self.plan.taken().checked_sub(1)?)
    }

    pub fn check_fields(&self, fields: &HeaderMap, sent: &Message) {
        let is_lost = sent.has_lost_a_field(|name| fields.get_all(name).iter().count());
        self.checks.check(HttpRule::Intact, !is_lost, || format!("a field is lost: {fields:?}"));
    }

    pub async fn read(
        &self,
        body: impl Body<Data = Bytes, Error: Into<Error>>,
        how: Reading,
        sent: &Message,
    ) -> Result<(), Error> {
        let (mut body, mut data, mut has_trailers) = (pin!(body), Vec::new(), false);
        if how == Reading::Nothing {
            return Ok(());
        }
        loop {
            self.gate.pass().await;
            match body.frame().await.transpose().map_err(Into::into)?.map(Frame::into_data) {
                _ if how == Reading::OneFrame => return Ok(()),
                Some(Ok(piece)) => data.extend_from_slice(&piece),
                Some(Err(_)) => has_trailers = true,
                None => break,
            }
        }
        let had_trailers = sent.framing == Framing::Chunked && sent.has_trailers;
        let sent_data = sent.body();
        let is_whole = data == sent_data && (has_trailers == had_trailers || !self.can.trailers);
        // Only framing can show that a body was cut short.
        let is_cut = sent.framing == Framing::Unframed && sent_data.starts_with(&data);
        self.checks.check(HttpRule::Intact, is_whole || is_cut, || {
            let describe = |data: &[u8], has_trailers| {
                format!(
                    "{} bytes {} trailers",
                    data.len(),
                    if has_trailers { "and" } else { "without" }
                )
            };
            let (read, sent) = (describe(&data, has_trailers), describe(&sent_data, had_trailers));
            format!("the application read another body: {read}, of {sent}")
        });
        self.read.fetch_add(is_whole.into(), Relaxed);
        Ok(())
    }

    /// The fields and body of `message`.
    pub fn write(&self, message: &Message) -> (HeaderMap, Outgoing) {
        let mut fields: HeaderMap = message.fields.iter().copied().map(header).collect();
        let mut frames: VecDeque<_> =
            message.pieces.iter().map(|piece| Frame::data(piece.bytes().into())).collect();
        if message.has_trailers {
            fields.extend([header(Field("trailer: x-sum"))]);
            frames.push_back(Frame::trailers([header(TRAILER)].into_iter().collect()));
        }
        let (gate, is_failing) = (self.gate.clone(), self.is_failing.clone());
        (
            fields,
            Outgoing { frames, is_sized: message.framing == Framing::Length, gate, is_failing },
        )
    }

    /// If the current exchange opens a tunnel, sends back all that comes through it.
    pub async fn tunnel<Io: AsyncRead + AsyncWrite>(
        &self,
        open: impl Future<Output = Result<Io, impl Into<Error>>>,
    ) -> Result<(), Error> {
        if self.current().is_none_or(|step| step.0.tunnel().is_none()) {
            return Ok(());
        }
        let (mut from, mut to) = tokio::io::split(open.await.map_err(Into::into)?);
        self.is_tunnelling.store(true, Relaxed);
        self.gate.pass().await;
        Ok(tokio::io::copy(&mut from, &mut to).await.map(drop)?)
    }
}

pub fn header(field: Field) -> (HeaderName, HeaderValue) {
    let (name, value) = field.parts();
    (name.parse().expect("every name here is a token"), HeaderValue::from_static(value))
}

/// A body that the application sends. The program decides when each frame is ready, and whether
/// the body fails.
pub struct Outgoing {
    frames: VecDeque<Frame<Bytes>>,
    is_sized: bool,
    gate: Gate,
    is_failing: Arc<AtomicBool>,
}

impl Outgoing {
    /// One that is ready at once.
    pub(super) fn whole(data: Bytes) -> Self {
        let (gate, is_failing) = Default::default();
        Self { frames: [Frame::data(data)].into(), is_sized: true, gate, is_failing }
    }
}

impl Body for Outgoing {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut task::Context,
    ) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        ready!(self.gate.poll_pass(cx));
        let failure = self.is_failing.load(Relaxed).then(|| Err("the body failed".into()));
        Poll::Ready(failure.or_else(|| self.frames.pop_front().map(Ok)))
    }

    fn is_end_stream(&self) -> bool {
        self.frames.is_empty()
    }

    fn size_hint(&self) -> SizeHint {
        let len = self.frames.iter().filter_map(Frame::data_ref).map(|data| data.len() as u64);
        if self.is_sized { SizeHint::with_exact(len.sum()) } else { SizeHint::new() }
    }
}
