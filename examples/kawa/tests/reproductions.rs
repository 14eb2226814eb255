//! The known defects, without eventfuzz. Each test fails once its bug is fixed.

use kawa::{Buffer, Kawa, Kind, SliceBuffer, h1};

#[test]
#[should_panic = "unreachable"]
fn forwarding_a_request_without_host_panics() {
    let mut bytes = *b"GET / HTTP/1.0\r\n\r\n";
    let len = bytes.len();
    let mut kawa = Kawa::new(Kind::Request, Buffer::new(SliceBuffer(&mut bytes)));
    kawa.storage.fill(len);
    h1::parse(&mut kawa, &mut h1::NoCallbacks);
    assert!(kawa.is_terminated());
    kawa.prepare(&mut h1::BlockConverter);
    kawa.as_io_slice();
}
