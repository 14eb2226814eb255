//! The reads that a decoder gets, in the forms that decoders take them.

use std::fmt::Debug;
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{self, Poll, Waker};

use bytes::Bytes;

use super::Output;
use super::feed::{Feed, Stuck};
use crate::kit::wire::Flag;

/// An iterator over reads, some of which may be empty. Clones share their place.
#[derive(Clone)]
pub struct Input(pub(super) Rc<Feed>);

impl Iterator for Input {
    type Item = Bytes;

    fn next(&mut self) -> Option<Bytes> {
        self.0.read()
    }
}

impl Input {
    /// The whole read loop for a parser that is given all unconsumed bytes, and returns how many it
    /// consumed and perhaps an item.
    pub fn parse<T, E: Debug>(
        self,
        out: &mut Output<T>,
        mut parser: impl FnMut(&[u8]) -> Result<(usize, Option<T>), E>,
    ) {
        let mut buffer = Vec::new();
        for read in self {
            buffer.extend_from_slice(&read);
            let mut start = 0;
            loop {
                match parser(&buffer[start..]) {
                    Ok((0, None)) => break,
                    Ok((consumed, item)) => {
                        start += consumed;
                        item.into_iter().for_each(|item| out.item(item));
                    }
                    Err(error) if out.error(&error) => {}
                    Err(_) => return,
                }
            }
            buffer.drain(..start);
        }
        while out.call_again() {
            _ = parser(&buffer);
        }
    }

    /// The next read, or `Pending` at a pause. Call it inside [`block_on`](Self::block_on).
    pub fn poll_next(&self, cx: &mut task::Context) -> Poll<Option<Bytes>> {
        if self.0.is_paused.get() {
            self.0.burn();
            self.0.reader.set(Some(cx.waker().clone()));
            return Poll::Pending;
        }
        Poll::Ready(self.0.read())
    }

    /// The reads as a `futures` stream that never fails.
    #[cfg(feature = "futures-core")]
    pub fn stream<E>(&self) -> impl futures_core::Stream<Item = Result<Bytes, E>> + Unpin + use<E> {
        struct Reads<E>(Input, std::marker::PhantomData<fn() -> E>);

        impl<E> futures_core::Stream for Reads<E> {
            type Item = Result<Bytes, E>;

            fn poll_next(
                self: std::pin::Pin<&mut Self>,
                cx: &mut task::Context,
            ) -> Poll<Option<Self::Item>> {
                self.0.poll_next(cx).map(|read| read.map(Ok))
            }
        }

        Reads(self.clone(), std::marker::PhantomData)
    }

    /// Runs an async read loop, polling it only when it has been woken.
    ///
    /// A pause lasts until the loop is idle. Being idle with no read to wait for breaks `Progress`.
    pub fn block_on<T>(&self, reader: impl Future<Output = T>) -> T {
        let woken = Flag::woken();
        let waker = Waker::from(Arc::clone(&woken));
        let mut reader = pin!(reader);
        loop {
            if !woken.take() {
                self.0.is_paused.set(false);
                self.0.reader.take().unwrap_or_else(|| Stuck::Stalled.raise()).wake();
                continue;
            }
            self.0.burn();
            if let Poll::Ready(value) = reader.as_mut().poll(&mut task::Context::from_waker(&waker))
            {
                return value;
            }
        }
    }
}
