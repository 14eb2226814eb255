//! Messages as the relay sends them (RFC 9110 §7.6).
//!
//! Framing and `Host` are written from what was parsed, and never copied, so the next hop cannot
//! read a message otherwise than the relay did.

use std::fmt::Write;

use bytes::BytesMut;
use httpdate::HttpDate;

use crate::fields::Known;
use crate::syntax::decimal;
use crate::{Field, Fields, Framing, Request, Response, Version, framing, target};

pub(super) fn request(out: &mut BytesMut, request: &Request, default_host: &str) {
    let named = request.headers.values(Known::Host).find(|host| !host.is_empty());
    let (host, path) = target::split_absolute(request.target)
        .unwrap_or((named.unwrap_or(default_host.as_bytes()), request.target));
    let root: &[u8] = match path {
        [] if request.method == b"OPTIONS" => b"*",
        [] | [b'?', ..] => b"/",
        _ => b"",
    };
    put(out, [request.method, b" ", root, path, b" HTTP/1.1\r\nHost: ", host, b"\r\n"]);
    for field in end_to_end(request.headers.clone(), &request.headers) {
        match (field.known, hops_left(request.method, &field)) {
            (Known::Host, _) => {}
            // HTTP/1.0 has no expectations, and forwarding as HTTP/1.1 must not give it any.
            (Known::Expect, _) if request.version == Version::Http10 => {}
            (_, Some(hops @ 1..)) => number_line(out, field.name, hops - 1),
            _ => line(out, field.name, field.value),
        }
    }
    via(out, request.version);
    end_head(out, request.framing, false);
}

/// The value of `Max-Forwards`, if `field` is that and `method` obeys it.
pub(super) fn hops_left(method: &[u8], field: &Field) -> Option<u64> {
    let obeyed = field.known == Known::MaxForwards && matches!(method, b"OPTIONS" | b"TRACE");
    if obeyed { decimal(field.value) } else { None }
}

pub(super) fn response(
    out: &mut BytesMut,
    response: &Response,
    framing: Framing,
    close: bool,
    date: Option<HttpDate>,
) {
    let headers = &response.headers;
    status_line(out, response.status, response.reason);
    let mut dated = false;
    for field in end_to_end(headers.clone(), headers) {
        dated |= field.known == Known::Date;
        line(out, field.name, field.value);
    }
    via(out, response.version);
    date_line(out, date.filter(|_| !dated));
    // An answer to HEAD, or a 304, may give the length of the body that it leaves out.
    let describes_body = framing == Framing::None
        && !matches!(response.status, 100..200 | 204)
        && !headers.has(Known::TransferEncoding);
    match framing::content_length(headers) {
        Ok(Some(len)) if describes_body => end_head(out, Framing::Length(len), close),
        _ => end_head(out, framing, close),
    }
}

/// The relay's own answer, which is always the last of its connection.
pub(super) fn answer(out: &mut BytesMut, status: u16, date: Option<HttpDate>) {
    let reason = match status {
        200 => "OK",
        408 => "Request Timeout",
        413 => "Content Too Large",
        414 => "URI Too Long",
        431 => "Request Header Fields Too Large",
        501 => "Not Implemented",
        502 => "Bad Gateway",
        504 => "Gateway Timeout",
        505 => "HTTP Version Not Supported",
        _ => "Bad Request",
    };
    status_line(out, status, reason.as_bytes());
    date_line(out, date);
    end_head(out, Framing::Length(0), true);
}

pub(super) fn data(out: &mut BytesMut, framing: Framing, data: &[u8]) {
    if framing != Framing::Chunked {
        return out.extend_from_slice(data);
    }
    for digit in (0..=data.len().ilog2() / 4).rev() {
        out.extend_from_slice(&[b"0123456789abcdef"[(data.len() >> (4 * digit)) & 15]]);
    }
    put(out, [b"\r\n", data, b"\r\n"]);
}

pub(super) fn end(out: &mut BytesMut, framing: Framing, headers: &Fields, trailers: Fields) {
    if framing != Framing::Chunked {
        return;
    }
    out.extend_from_slice(b"0\r\n");
    for field in end_to_end(trailers, headers).filter(|field| field.known != Known::Host) {
        line(out, field.name, field.value);
    }
    out.extend_from_slice(b"\r\n");
}

/// `fields` without those that concern one connection, or that `headers` says do.
fn end_to_end<'a>(fields: Fields<'a>, headers: &Fields) -> impl Iterator<Item = Field<'a>> {
    let has_options = headers.has(Known::Connection);
    fields.filter(move |field| match field.known {
        Known::Connection | Known::KeepAlive | Known::ProxyConnection => false,
        Known::Te | Known::Upgrade => false,
        Known::ContentLength | Known::TransferEncoding => false,
        _ => !(has_options && headers.lists(Known::Connection, field.name)),
    })
}

fn status_line(out: &mut BytesMut, status: u16, reason: &[u8]) {
    let digits = [100, 10, 1].map(|place| b"0123456789"[usize::from(status / place % 10)]);
    put(out, [b"HTTP/1.1 ", &digits, b" ", reason, b"\r\n"]);
}

fn via(out: &mut BytesMut, received: Version) {
    put(out, [b"Via: ", received.number().as_bytes(), b" relay\r\n"]);
}

fn date_line(out: &mut BytesMut, date: Option<HttpDate>) {
    if let Some(date) = date {
        write!(out, "Date: {date}\r\n").expect("the buffer grows");
    }
}

fn end_head(out: &mut BytesMut, framing: Framing, close: bool) {
    match framing {
        Framing::Length(len) => number_line(out, b"Content-Length", len),
        Framing::Chunked => out.extend_from_slice(b"Transfer-Encoding: chunked\r\n"),
        Framing::None | Framing::UntilClose => {}
    }
    if close {
        out.extend_from_slice(b"Connection: close\r\n");
    }
    out.extend_from_slice(b"\r\n");
}

fn number_line(out: &mut BytesMut, name: &[u8], number: u64) {
    line(out, name, itoa::Buffer::new().format(number).as_bytes());
}

fn line(out: &mut BytesMut, name: &[u8], value: &[u8]) {
    put(out, [name, b": ", value, b"\r\n"]);
}

fn put<const N: usize>(out: &mut BytesMut, pieces: [&[u8]; N]) {
    for piece in pieces {
        out.extend_from_slice(piece);
    }
}
