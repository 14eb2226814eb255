//! httparse's parsers of heads, trailers and chunk sizes.

mod head;
mod spellings;

use eventfuzz::{Bytes, Event};
pub use head::Head;
pub use spellings::Spellings;

#[derive(Event)]
pub struct Field {
    #[event(from = ["Host", "a", "X-Long-Name-That-Fills-A-Vector-Register", " b", "c ", ""])]
    name: &'static str,
    #[event(tokens = ["text", "a value that fills a vector register", "\r\n "])]
    value: Bytes,
}

fn put_fields(bytes: &mut Vec<u8>, fields: &[Field], colon: &str, eol: &str) {
    for Field { name, value } in fields {
        bytes.extend(
            [name.as_bytes(), colon.as_bytes(), value, eol.as_bytes()].into_iter().flatten(),
        );
    }
    bytes.extend(eol.as_bytes());
}

fn owned(headers: &[httparse::Header]) -> Vec<(String, Bytes)> {
    headers
        .iter()
        .map(|header| (header.name.into(), Bytes::copy_from_slice(header.value)))
        .collect()
}
