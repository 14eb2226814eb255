//! Parses streams given as JSON, one a line, and prints what each holds.
//!
//! In: `{"kind": "request" | "response", "chunks_b64": [...]}`. Responses answer a GET, and are
//! followed by the end of the stream.
//! Out: `{"outcome": "accept" | "reject" | "incomplete", "messages": [...]}`.

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use http1::{Error, Fields, Limits, Part, RequestParser, ResponseParser};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
struct Question {
    kind: Kind,
    chunks_b64: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Request,
    Response,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut out = io::stdout().lock();
    for line in io::stdin().lines() {
        let question: Question = serde_json::from_str(&line?)?;
        let chunks = question.chunks_b64.iter().map(|chunk| BASE64_STANDARD.decode(chunk));
        let chunks = chunks.collect::<Result<Vec<_>, _>>()?;
        let mut messages = Messages::default();
        let result = match question.kind {
            Kind::Request => requests(&chunks, &mut messages),
            Kind::Response => responses(&chunks, &mut messages),
        };
        let outcome = match result {
            Ok(()) => "accept",
            Err(Error::Incomplete) => "incomplete",
            Err(_) => "reject",
        };
        writeln!(out, "{}", json!({ "outcome": outcome, "messages": messages.whole }))?;
    }
    Ok(())
}

fn requests(chunks: &[Vec<u8>], messages: &mut Messages) -> Result<(), Error> {
    let mut parser = RequestParser::new(Limits::default());
    for mut input in chunks.iter().map(Vec::as_slice) {
        while let Some(part) = parser.parse(&mut input)? {
            if !messages.ends(part) {
                continue;
            }
            let head = parser.head();
            let (method, target) = (str::from_utf8(head.method), str::from_utf8(head.target));
            let start = json!({ "method": method.ok(), "target": target.ok() });
            messages.push(start, head.version.number(), head.headers.clone(), parser.trailers());
            if head.may_switch_protocols() {
                return Ok(());
            }
        }
    }
    if parser.is_idle() { Ok(()) } else { Err(Error::Incomplete) }
}

fn responses(chunks: &[Vec<u8>], messages: &mut Messages) -> Result<(), Error> {
    let mut parser = ResponseParser::new(Limits::default());
    let mut record = |parser: &ResponseParser, part: Part| {
        if messages.ends(part) {
            let head = parser.head();
            let start = json!({ "status": head.status });
            messages.push(start, head.version.number(), head.headers, parser.trailers());
        }
    };
    for mut input in chunks.iter().map(Vec::as_slice) {
        while let Some(part) = parser.parse(&mut input)? {
            record(&parser, part);
        }
    }
    if let Some(end) = parser.finish()? {
        record(&parser, end);
    }
    Ok(())
}

#[derive(Default)]
struct Messages {
    whole: Vec<Value>,
    body: Vec<u8>,
}

impl Messages {
    /// Collects the body, and says whether `part` ends the message.
    fn ends(&mut self, part: Part) -> bool {
        if let Part::Data(data) = part {
            self.body.extend_from_slice(data);
        }
        part == Part::End
    }

    fn push(&mut self, mut message: Value, version: &str, headers: Fields, trailers: Fields) {
        let pairs = |fields: Fields| -> Value {
            let pair = |texts: [&[u8]; 2]| json!(texts.map(|text| BASE64_STANDARD.encode(text)));
            fields.map(|field| pair([field.name, field.value])).collect()
        };
        message["version"] = version.into();
        message["headers"] = pairs(headers);
        message["body_b64"] = BASE64_STANDARD.encode(std::mem::take(&mut self.body)).into();
        message["trailers"] = pairs(trailers);
        self.whole.push(message);
    }
}
