//! The read loop for a `tokio_util` decoder.

use std::fmt::Debug;
use std::marker::PhantomData;

use bytes::{Bytes, BytesMut};
use tokio_util::codec::Decoder;

use super::{Decode, Encoder, Input, Output};
use crate::program::{Place, Tape};
use crate::vocabulary::shape::{ShapeId, Shapes};
use crate::{Error, Event};

impl Input {
    /// The whole read loop for a `tokio_util` decoder: `decode` after each read, then `decode_eof`.
    pub fn decode<D: Decoder<Error: Debug>>(self, out: &mut Output<D::Item>, mut decoder: D) {
        let mut buffer = BytesMut::new();
        for read in self {
            buffer.extend_from_slice(&read);
            while let Some(result) = decoder.decode(&mut buffer).transpose() {
                match result {
                    Ok(item) => out.item(item),
                    Err(error) if out.error(&error) => {}
                    Err(_) => return,
                }
            }
        }
        while let Some(result) = decoder.decode_eof(&mut buffer).transpose() {
            match result {
                Ok(item) => out.item(item),
                // Nothing can come to mend it, so even a decoder that recovers stops here.
                Err(error) => {
                    out.error(error);
                    break;
                }
            }
        }
        while out.call_again() {
            _ = decoder.decode_eof(&mut buffer);
        }
    }
}

/// A `tokio_util` decoder that has a default, fed raw bytes: `Stream<Codec<MyDecoder>>`.
pub struct Codec<D>(PhantomData<fn() -> D>);

impl<D: Decoder<Item: PartialEq + Debug, Error: Debug> + Default + 'static> Decode for Codec<D> {
    type Message = Bytes;
    type Item = D::Item;

    fn send(&self, message: &Bytes, out: &mut Encoder<D::Item>) {
        out.put(message);
    }

    fn receive(&self, input: Input, out: &mut Output<D::Item>) {
        input.decode(out, D::default());
    }
}

// The derives would ask `D` to be `Clone` and an `Event`.
impl<D> Clone for Codec<D> {
    fn clone(&self) -> Self {
        Self(PhantomData)
    }
}

impl<D: 'static> Event for Codec<D> {
    const WIDTH: usize = 0;

    fn describe(shapes: &mut Shapes) -> ShapeId {
        <()>::describe(shapes)
    }

    fn decode(_: &[u8], _: &[u8]) -> Self {
        Self(PhantomData)
    }

    fn encode(&self, _: &mut Tape, _: Place) -> Result<(), Error> {
        Ok(())
    }
}
