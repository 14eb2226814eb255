use bytes::BytesMut;
use tokio_util::codec::{self, Decoder as _, LinesCodecError};

pub struct LinesCodec(codec::LinesCodec);

impl LinesCodec {
    pub fn new_with_max_length(max_length: usize) -> Self {
        Self(codec::LinesCodec::new_with_max_length(max_length))
    }
}

impl current::codec::Decoder for LinesCodec {
    type Item = String;
    type Error = LinesCodecError;

    fn decode(&mut self, buffer: &mut BytesMut) -> Result<Option<String>, LinesCodecError> {
        self.0.decode(buffer)
    }

    fn decode_eof(&mut self, buffer: &mut BytesMut) -> Result<Option<String>, LinesCodecError> {
        self.0.decode_eof(buffer)
    }
}
