//! The known defects, without eventfuzz. Each test fails once its bug is fixed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Wake, Waker};

use actix_multipart::Multipart;
use actix_web::http::header::{CONTENT_TYPE, HeaderMap};
use actix_web::web::Bytes;
use futures_util::{StreamExt, stream};

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

/// The body is always ready, so a reader that is pending must have woken itself.
#[test]
fn an_empty_chunk_after_a_full_buffer_hangs() {
    for has_empty_chunk in [false, true] {
        let mime = "multipart/form-data; boundary=b".try_into().unwrap();
        let mut chunks = vec![Bytes::from(vec![b'a'; 65_536])];
        chunks.extend(has_empty_chunk.then(Bytes::new));
        let body = stream::iter(chunks).map(Ok);
        let mut form = Multipart::new(&HeaderMap::from_iter([(CONTENT_TYPE, mime)]), body);

        let woken = Arc::new(Woken(true.into()));
        let (waker, mut is_pending) = (Waker::from(woken.clone()), true);
        while is_pending && woken.0.swap(false, Relaxed) {
            is_pending = form.poll_next_unpin(&mut Context::from_waker(&waker)).is_pending();
        }
        assert_eq!(is_pending, has_empty_chunk);
    }
}
