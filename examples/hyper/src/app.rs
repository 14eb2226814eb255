//! The application above hyper: the bodies that it sends, and how it reads those that it gets.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{self, Poll, ready};

use eventfuzz::kit::{Gate, Link};
use eventfuzz::{Context, Event};
use hyper::HeaderMap;
use hyper::body::{Body, Bytes, Frame, Incoming, SizeHint};
use hyper::header::{HeaderName, HeaderValue};

use crate::Rule;
use crate::message::{Field, Framing, Message};

pub type Error = Box<dyn std::error::Error + Send + Sync>;

#[derive(Clone, Copy, Default, PartialEq, Event)]
pub enum Reading {
    #[default]
    #[event(weight = 6)]
    All,
    OneFrame,
    Nothing,
}

#[derive(Default)]
pub struct App {
    pub gate: Gate,
    /// How many whole messages it has read.
    pub read: Cell<usize>,
    is_failing: Cell<bool>,
    damage: RefCell<Option<String>>,
}

impl App {
    pub fn new(link: &Link) -> Rc<Self> {
        Rc::new(Self { gate: link.gate.clone(), ..Self::default() })
    }

    /// Makes every body that it sends end in an error.
    pub fn fail(&self, cx: &mut Context<Rule>) {
        Link::excuse(cx);
        self.is_failing.set(true);
    }

    pub fn check(&self, cx: &mut Context<Rule>) {
        let damage = self.damage.take();
        cx.check(Rule::Intact, damage.is_none(), || damage.unwrap_or_default());
    }

    pub async fn read(
        &self,
        mut body: Incoming,
        how: Reading,
        sent: &Message,
    ) -> Result<(), Error> {
        if how == Reading::Nothing {
            return Ok(());
        }
        let (mut data, mut has_trailers) = (Vec::new(), false);
        loop {
            self.gate.pass().await;
            match poll_fn(|cx| Pin::new(&mut body).poll_frame(cx)).await.transpose()? {
                _ if how == Reading::OneFrame => break,
                Some(frame) if frame.is_trailers() => has_trailers = true,
                Some(frame) => data.extend_from_slice(frame.data_ref().unwrap()),
                None => {
                    let is_chunked = sent.framing() == Framing::Chunked;
                    // Only framing can show that a body was cut short.
                    let is_cut =
                        sent.framing() == Framing::Unframed && sent.body().starts_with(&data);
                    if !is_cut
                        && (data != sent.body()
                            || has_trailers != (is_chunked && sent.has_trailers))
                    {
                        let damage = format!("read {} bytes, trailers: {has_trailers}", data.len());
                        self.damage.replace(Some(damage));
                    }
                    self.read.set(self.read.get() + usize::from(data == sent.body()));
                    break;
                }
            }
        }
        Ok(())
    }

    /// The fields and body of `message`. With `echo`, that is the body instead.
    pub fn write(
        self: &Rc<Self>,
        message: &Message,
        echo: Option<Incoming>,
    ) -> (HeaderMap, Outgoing) {
        let field = |line: &'static str| {
            let (name, value) = line.split_once(": ").unwrap();
            (HeaderName::try_from(name).unwrap(), HeaderValue::from_static(value))
        };
        let mut fields: HeaderMap = message.fields.iter().map(|&Field(line)| field(line)).collect();
        let mut frames: VecDeque<_> =
            message.pieces().map(|piece| Frame::data(piece.into())).collect();
        if message.has_trailers {
            fields.extend([field("trailer: x-sum")]);
            frames.push_back(Frame::trailers([field("x-sum: 1")].into_iter().collect()));
        }
        let is_sized = message.framing() == Framing::Length;
        (fields, Outgoing { app: Rc::clone(self), frames, is_sized, echo })
    }
}

pub struct Outgoing {
    app: Rc<App>,
    frames: VecDeque<Frame<Bytes>>,
    is_sized: bool,
    echo: Option<Incoming>,
}

impl Body for Outgoing {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut task::Context,
    ) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        ready!(self.app.gate.poll_pass(cx));
        let is_failing = self.app.is_failing.get();
        match &mut self.echo {
            Some(echo) => Pin::new(echo).poll_frame(cx).map_err(Error::from),
            None if is_failing => Poll::Ready(Some(Err("the body failed".into()))),
            None => Poll::Ready(self.frames.pop_front().map(Ok)),
        }
    }

    fn is_end_stream(&self) -> bool {
        self.echo.as_ref().map_or(self.frames.is_empty(), Body::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        let len = self.frames.iter().filter_map(Frame::data_ref).map(|data| data.len() as u64);
        match &self.echo {
            Some(echo) => echo.size_hint(),
            None if self.is_sized => SizeHint::with_exact(len.sum()),
            None => SizeHint::new(),
        }
    }
}
