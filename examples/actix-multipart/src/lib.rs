//! actix-multipart's reader of multipart bodies.

use actix_multipart::{Multipart, MultipartError};
use actix_web::http::header::{CONTENT_TYPE, HeaderMap};
use eventfuzz::kit::{Counting, Decode, Encoder, Input, Output};
use eventfuzz::{Bytes, Event};
use futures_util::TryStreamExt;

#[global_allocator]
static HEAP: Counting = Counting::SYSTEM;

#[derive(Clone, Event)]
pub struct Form {
    #[event(from = ["form-data", "mixed"])]
    subtype: &'static str,
    #[event(from = ["edge", "b", "----edge", "--"])]
    boundary: &'static str,
    /// Whether the application drops each field without reading it.
    skips_data: bool,
}

#[derive(Event)]
pub enum Message {
    #[event(weight = 4)]
    Part {
        headers: Vec<Header>,
        has_length: bool,
        #[event(tokens = ["text", "\r\n", "--", "edge"])]
        data: Bytes,
    },
    /// The closing delimiter.
    Close,
    /// A preamble or an epilogue.
    Text(Bytes),
}

#[derive(Event)]
pub struct Header(#[event(from = HEADERS)] &'static str);

const HEADERS: [&str; 6] = [
    "Content-Disposition: form-data; name=\"a\"",
    "Content-Disposition: form-data; name=b; filename=\"b.txt\"",
    "Content-Disposition: attachment",
    "Content-Type: text/plain",
    "Content-Type: image/png",
    "Content-Type: multipart/mixed; boundary=inner",
];

#[derive(Debug, PartialEq)]
pub enum Item {
    Field { name: Option<String>, headers: usize },
    EndOfField,
}

impl Decode for Form {
    type Message = Message;
    type Item = Item;

    fn send(&self, message: &Message, out: &mut Encoder<Item>) {
        match message {
            Message::Part { headers, has_length, data } => {
                write!(out, "--{}\r\n", self.boundary);
                headers.iter().for_each(|header| write!(out, "{}\r\n", header.0));
                if *has_length {
                    let len = out.length(data.len());
                    write!(out, "Content-Length: {len}\r\n");
                }
                out.put("\r\n").put(data).put("\r\n");
            }
            Message::Close => write!(out, "--{}--\r\n", self.boundary),
            Message::Text(text) => _ = out.put(text).put("\r\n"),
        }
    }

    fn receive(&self, input: Input, out: &mut Output<Item>) {
        let mut headers = HeaderMap::new();
        let content_type = format!("multipart/{}; boundary={}", self.subtype, self.boundary);
        headers.insert(CONTENT_TYPE, content_type.try_into().unwrap());
        let mut form = Multipart::new(&headers, input.stream());
        loop {
            match input.block_on(self.read(&mut form, out)) {
                Err(error) if out.error(&error) => {}
                Ok(()) if out.call_again() => {}
                _ => break,
            }
        }
    }
}

impl Form {
    async fn read(
        &self,
        form: &mut Multipart,
        out: &mut Output<Item>,
    ) -> Result<(), MultipartError> {
        while let Some(mut field) = form.try_next().await? {
            out.item(Item::Field {
                name: field.name().map(Into::into),
                headers: field.headers().len(),
            });
            if !self.skips_data {
                while let Some(data) = field.try_next().await? {
                    out.body(data);
                }
                out.item(Item::EndOfField);
            }
        }
        Ok(())
    }
}

#[test]
fn form() {
    eventfuzz::check::<eventfuzz::kit::Stream<Form>>("form");
}
