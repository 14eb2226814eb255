use eventfuzz::kit::{Compare, Parsed};
use eventfuzz::{Bytes, Event};
use httparse::{EMPTY_HEADER, Request, Status};

use crate::{Field, owned, put_fields};

/// A request spelt another way means what the usual spelling does.
#[derive(Clone, Event)]
pub struct Spellings {
    #[event(from = [":", ":\t", ":  "])]
    colon: &'static str,
    #[event(from = ["\r\n", "\n"])]
    eol: &'static str,
}

impl Compare for Spellings {
    type Message = Vec<Field>;
    type Value = Vec<(String, Bytes)>;

    fn subject(&self, fields: &Vec<Field>) -> Parsed<Self::Value> {
        parse(fields, self.colon, self.eol)
    }

    fn reference(&self, fields: &Vec<Field>) -> Parsed<Self::Value> {
        parse(fields, ": ", "\r\n")
    }
}

fn parse(fields: &[Field], colon: &str, eol: &str) -> Parsed<Vec<(String, Bytes)>> {
    // A value with a line break of its own makes the two spellings different messages.
    if fields.iter().any(|field| field.value.iter().any(|byte| b"\r\n".contains(byte))) {
        return Parsed::Rejected;
    }
    let mut bytes = b"GET / HTTP/1.1\r\n".to_vec();
    put_fields(&mut bytes, fields, colon, eol);
    let mut slots = [EMPTY_HEADER; 8];
    let mut request = Request::new(&mut slots);
    match request.parse(&bytes) {
        Ok(Status::Complete(len)) => {
            Parsed::Accepted { value: owned(request.headers), left: bytes.len() - len }
        }
        Ok(Status::Partial) => Parsed::Incomplete,
        Err(_) => Parsed::Rejected,
    }
}

#[test]
fn spellings() {
    eventfuzz::check::<eventfuzz::kit::Differential<Spellings>>("spellings");
}
