//! The known defects, without eventfuzz. Each test fails once its bug is fixed.

use std::cell::RefCell;
use std::convert::Infallible;
use std::io::Result;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};

use hyper::body::{Body, Bytes, Frame, Incoming};
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper::server::conn::http1::Builder;
use hyper::service::service_fn;
use hyper::{Request, Response};

#[derive(Default)]
struct Peer {
    input: &'static [u8],
    output: Vec<u8>,
    /// The length of `output` at which writes block.
    limit: Option<usize>,
    /// The most that one read returns.
    max_read: Option<usize>,
}

#[derive(Clone, Default)]
struct Io(Rc<RefCell<Peer>>);

impl Read for Io {
    fn poll_read(self: Pin<&mut Self>, _: &mut Context, mut to: ReadBufCursor) -> Poll<Result<()>> {
        let mut peer = self.0.borrow_mut();
        let len = peer.max_read.unwrap_or(usize::MAX).min(peer.input.len());
        let input = peer.input.split_off(..len).unwrap();
        to.put_slice(input);
        if input.is_empty() { Poll::Pending } else { Poll::Ready(Ok(())) }
    }
}

impl Write for Io {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<Result<usize>> {
        let mut peer = self.0.borrow_mut();
        let len =
            peer.limit.map_or(bytes.len(), |limit| bytes.len().min(limit - peer.output.len()));
        peer.output.extend(&bytes[..len]);
        if len == 0 { Poll::Pending } else { Poll::Ready(Ok(len)) }
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<Result<()>> {
        Poll::Ready(Ok(()))
    }
}

#[test]
fn pipeline_flush_drops_the_last_response_if_input_is_left() {
    for pipeline_flush in [false, true] {
        let input = b"GET / HTTP/1.1\r\nconnection: close\r\n\r\nGET / HTTP/1.1\r\n\r\n";
        let io = Io::default();
        io.0.borrow_mut().input = input;
        let service = service_fn(|_| async { Ok::<_, Infallible>(Response::new(String::new())) });
        let connection =
            Builder::new().pipeline_flush(pipeline_flush).serve_connection(io.clone(), service);
        let end = pin!(connection).poll(&mut Context::from_waker(Waker::noop()));
        assert!(matches!(end, Poll::Ready(Ok(()))));
        assert_eq!(io.0.borrow().output.is_empty(), pipeline_flush);
    }
}

#[derive(Default)]
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

#[test]
fn client_is_not_ready_again_after_an_early_response_and_a_blocked_body() {
    const HEAD: &str = "PUT / HTTP/1.1\r\ncontent-length: 1\r\n\r\n";
    let (io, woken) = (Io::default(), Arc::new(Woken::default()));
    let waker = Waker::from(woken.clone());
    let handshake = hyper::client::conn::http1::Builder::new().writev(true).handshake(io.clone());
    let Poll::Ready(Ok((mut sender, mut connection))) =
        pin!(handshake).poll(&mut Context::from_waker(&waker))
    else {
        panic!()
    };
    // Polls once, for what the test has just changed, and then for as long as hyper asks.
    let mut wake = || {
        woken.0.store(true, Relaxed);
        while woken.0.swap(false, Relaxed) {
            assert!(Pin::new(&mut connection).poll(&mut Context::from_waker(&waker)).is_pending());
        }
        String::from_utf8(io.0.borrow().output.clone()).unwrap()
    };

    io.0.borrow_mut().limit = Some(HEAD.len());
    let _first = sender.send_request(Request::put("/").body("a".to_owned()).unwrap());
    assert_eq!(wake(), HEAD);
    io.0.borrow_mut().input = b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n";
    wake();

    io.0.borrow_mut().limit = None;
    assert_eq!(wake(), format!("{HEAD}a"));
    assert!(!sender.is_ready());
    wake();
    assert!(sender.is_ready(), "it takes a poll that nothing asked for");
}

/// A body of trailers alone.
struct Trailers(Option<hyper::HeaderMap>);

impl Body for Trailers {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context,
    ) -> Poll<Option<std::result::Result<Frame<Bytes>, Infallible>>> {
        Poll::Ready(self.0.take().map(|trailers| Ok(Frame::trailers(trailers))))
    }
}

#[test]
fn a_pipelined_request_stalls_after_a_blocked_response() {
    let io = Io::default();
    let input = b"GET / HTTP/1.1\r\ncontent-length: 2\r\n\r\nabGET / HTTP/1.1\r\n\r\n";
    *io.0.borrow_mut() = Peer { input, limit: Some(0), max_read: Some(1), ..Peer::default() };
    let service = service_fn(|mut request: Request<Incoming>| async move {
        std::future::poll_fn(|cx| Pin::new(request.body_mut()).poll_frame(cx)).await;
        Ok::<_, Infallible>(Response::new(Trailers(Some(hyper::HeaderMap::new()))))
    });
    let mut connection = pin!(Builder::new().writev(true).serve_connection(io.clone(), service));
    let woken = Arc::new(Woken::default());
    let waker = Waker::from(woken.clone());
    let mut responses_after_a_wake = || {
        waker.wake_by_ref();
        while woken.0.swap(false, Relaxed) {
            assert!(connection.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
        }
        String::from_utf8_lossy(&io.0.borrow().output).matches("200 OK").count()
    };
    assert_eq!(responses_after_a_wake(), 0);
    io.0.borrow_mut().limit = None;
    assert_eq!(responses_after_a_wake(), 1, "the write is unblocked, yet the second request waits");
    assert_eq!(responses_after_a_wake(), 2, "a stray poll finds it");
}
