use eventfuzz::kit::{Decode, Encoder, Input, Output, StreamRule};
use eventfuzz::{Bytes, Event};
use httparse::{EMPTY_HEADER, ParserConfig, Request, Response, Status};

use crate::{Field, owned, put_fields};

#[derive(Clone, Event)]
pub struct Head {
    kind: Kind,
    #[event(range = 0..=8)]
    slots: usize,
    lenient: [bool; 5],
}

#[derive(Clone, Copy, Event)]
enum Kind {
    Request,
    Response,
    Trailers,
    ChunkSize,
}

#[derive(Event)]
pub struct Message {
    /// Which of its kind's first lines it has.
    #[event(range = 0..=2)]
    start: usize,
    fields: Vec<Field>,
    #[event(from = ["\r\n", "\n"])]
    eol: &'static str,
}

const STARTS: [[&str; 3]; 4] = [
    [
        "GET / HTTP/1.1",
        "POST /a/path/that/fills/a/vector/register?é HTTP/1.0",
        "\r\nPUT  *  HTTP/1.1",
    ],
    ["HTTP/1.1 200 OK", "HTTP/1.0 404", "\r\nHTTP/1.1  500  Très mal"],
    ["a: b", "a:", "a: \tb "],
    ["1f", "0;a=b", "FFFFffffFFFFffff \t"],
];

/// The length, the first line's parts, and the fields.
type Item = (usize, String, Vec<(String, Bytes)>);

impl Decode for Head {
    type Message = Message;
    type Item = Item;
    // httparse allocates nothing: the buffer is the caller's.
    const WAIVED: &[StreamRule] =
        &[StreamRule::BoundedBuffer, StreamRule::BoundedHistory, StreamRule::FreedOnDrop];

    fn send(&self, Message { start, fields, eol }: &Message, out: &mut Encoder<Item>) {
        let mut rest = Vec::new();
        put_fields(&mut rest, fields, ": ", eol);
        out.put(STARTS[self.kind as usize][*start]).put(eol).put(rest);
    }

    /// Parses again after each read, into the same value, until the head is complete.
    fn receive(&self, input: Input, out: &mut Output<Item>) {
        // That value borrows the buffer, so the reads are gathered first.
        let (mut buffer, mut ends) = (Vec::new(), Vec::new());
        for read in input {
            buffer.extend_from_slice(&read);
            ends.push(buffer.len());
        }
        let config = self.config();
        let mut slots = [[EMPTY_HEADER; 8]; 3];
        let [a, b, trailers] = slots.each_mut().map(|slots| &mut slots[..self.slots]);
        let (mut request, mut response) = (Request::new(a), Response::new(b));
        let mut parse = |bytes| {
            Ok::<_, Box<dyn std::error::Error>>(match self.kind {
                Kind::Request => whole(config.parse_request(&mut request, bytes)?).map(|len| {
                    let line = (request.method, request.path, request.version);
                    (len, format!("{line:?}"), owned(request.headers))
                }),
                Kind::Response => whole(config.parse_response(&mut response, bytes)?).map(|len| {
                    let line = (response.version, response.code, response.reason);
                    (len, format!("{line:?}"), owned(response.headers))
                }),
                Kind::Trailers => whole(httparse::parse_headers(bytes, trailers)?)
                    .map(|(len, fields)| (len, String::new(), owned(fields))),
                Kind::ChunkSize => whole(httparse::parse_chunk_size(bytes).or(Err("chunk size"))?)
                    .map(|(len, size)| (len, size.to_string(), Vec::new())),
            })
        };
        match ends.iter().find_map(|&end| parse(&buffer[..end]).transpose()) {
            Some(Ok(item)) => out.item(item),
            Some(Err(error)) => _ = out.error(error),
            None => {}
        }
        while out.call_again() {
            _ = parse(&buffer);
        }
    }
}

impl Head {
    fn config(&self) -> ParserConfig {
        let [name_spaces, line_spaces, folds, first_space, invalid] = self.lenient;
        let mut config = ParserConfig::default();
        config.allow_spaces_after_header_name_in_responses(name_spaces);
        config.allow_multiple_spaces_in_request_line_delimiters(line_spaces);
        config.allow_multiple_spaces_in_response_status_delimiters(line_spaces);
        config.allow_obsolete_multiline_headers_in_responses(folds);
        config.allow_space_before_first_header_name(first_space);
        config.ignore_invalid_headers_in_requests(invalid);
        config.ignore_invalid_headers_in_responses(invalid);
        config
    }
}

fn whole<T>(status: Status<T>) -> Option<T> {
    status.is_complete().then(|| status.unwrap())
}

#[test]
fn head() {
    eventfuzz::check::<eventfuzz::kit::Stream<Head>>("head");
}
