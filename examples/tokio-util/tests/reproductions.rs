//! The known defects, without eventfuzz. Each test fails once its bug is fixed.

use bytes::BytesMut;
use tokio_util::codec::{Decoder, LengthDelimitedCodec};

#[test]
fn a_zero_length_gives_endless_frames_when_the_head_is_kept() {
    let mut codec = LengthDelimitedCodec::builder().length_field_length(2).num_skip(0).new_codec();
    let mut buffer = BytesMut::from(&[0, 0][..]);
    for _ in 0..1000 {
        assert_eq!(codec.decode(&mut buffer).unwrap(), Some(BytesMut::new()));
    }
    assert_eq!(buffer.len(), 2);
}
