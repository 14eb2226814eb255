//! The HTTP/1 kit, on a small server and client with one fault each.

use bytes::{Buf, Bytes, BytesMut};
use eventfuzz::kit::http1::{Client, Error, Fetch, Requester, Respelled, Responder, Serve, Server};
use eventfuzz::kit::{Link, Transport};
use eventfuzz::{Event, Model};
use http::{HeaderMap, HeaderName, Method, Request, Response};
use http_body::Body;
use http_body_util::{BodyExt, Full};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

const CORRECT: u8 = 0;
const DROPS_A_BYTE_READ: u8 = 1;
const DROPS_A_BYTE_WRITTEN: u8 = 2;
const DROPS_EMPTY_FIELDS: u8 = 3;
const OVERLOOKS_PIPELINED_BYTES: u8 = 4;
const HEEDS_ONLY_LOWER_CASE: u8 = 5;
const READS_A_BODY_AFTER_HEAD: u8 = 6;
const MISREADS_THE_FIRST_LINE: u8 = 7;
const IGNORES_A_CLOSE: u8 = 8;
const ALWAYS_CHUNKS: u8 = 9;
const WRITES_A_STRAY_LINE: u8 = 10;

/// One end of a connection, which handles each message whole.
struct End<const FAULT: u8> {
    io: Transport,
    buffer: BytesMut,
}

impl<const FAULT: u8> End<FAULT> {
    fn new(link: &Link) -> Self {
        Self { io: link.wire.transport(), buffer: BytesMut::new() }
    }

    async fn fill(&mut self) -> Result<bool, Error> {
        Ok(self.io.read_buf(&mut self.buffer).await? > 0)
    }

    async fn take(&mut self, len: usize) -> Result<BytesMut, Error> {
        while self.buffer.len() < len {
            self.fill().await?.then_some(()).ok_or("cut short")?;
        }
        Ok(self.buffer.split_to(len))
    }

    async fn line(&mut self) -> Result<String, Error> {
        let mut line = String::new();
        while !line.ends_with('\n') {
            line.push(self.take(1).await?.get_u8().into());
        }
        Ok(line.trim_end().to_owned())
    }

    async fn fields(&mut self) -> Result<HeaderMap, Error> {
        let mut fields = HeaderMap::new();
        while let Some((name, value)) = self.line().await?.split_once(':') {
            if FAULT != DROPS_EMPTY_FIELDS || !value.is_empty() {
                fields.append(name.parse::<HeaderName>()?, value.trim().parse()?);
            }
        }
        Ok(fields)
    }

    async fn body(&mut self, fields: &HeaderMap, to_the_end: bool) -> Result<Full<Bytes>, Error> {
        let mut body = BytesMut::new();
        if let Some(codings) = fields.get_all("transfer-encoding").iter().next_back() {
            let last = codings.to_str()?.rsplit(',').next().unwrap().trim();
            let is_heeded = FAULT != HEEDS_ONLY_LOWER_CASE || last == "chunked";
            last.eq_ignore_ascii_case("chunked").then_some(()).ok_or("unknown coding")?;
            while is_heeded
                && let len @ 1.. =
                    u16::from_str_radix(self.line().await?.split(';').next().unwrap(), 16)?
            {
                body.extend(self.take(len.into()).await?);
                self.line().await?;
            }
            if is_heeded {
                self.fields().await?;
            }
        } else if let Some(len) = fields.get("content-length") {
            body = self.take(len.to_str()?.parse()?).await?;
        } else if to_the_end {
            while self.fill().await? {}
            body = self.buffer.split();
        }
        body.truncate(body.len().saturating_sub((FAULT == DROPS_A_BYTE_READ).into()));
        Ok(body.freeze().into())
    }

    async fn write(
        &mut self,
        mut head: String,
        fields: &HeaderMap,
        body: Option<impl Body<Error = Error>>,
    ) -> Result<(), Error> {
        let mut data = match body {
            Some(body) => body.collect().await?.to_bytes(),
            None => Bytes::new(),
        };
        data.truncate(data.len().saturating_sub((FAULT == DROPS_A_BYTE_WRITTEN).into()));
        if FAULT == WRITES_A_STRAY_LINE {
            head += "\r\n0";
        }
        for (name, value) in fields.iter().filter(|field| field.0 != "transfer-encoding") {
            head += &format!("\r\n{name}: {}", value.to_str()?);
        }
        if FAULT == ALWAYS_CHUNKS && !data.is_empty() {
            head += &format!("\r\ntransfer-encoding: chunked\r\n\r\n{:x}\r\n", data.len());
            data = [&data, &b"\r\n0\r\n\r\n"[..]].concat().into();
        } else {
            head += &format!("\r\ncontent-length: {}\r\n\r\n", data.len());
        }
        self.io.write_all(&[head.as_bytes(), &data].concat()).await?;
        Ok(self.io.flush().await?)
    }

    async fn serve(mut self, app: Responder) -> Result<(), Error> {
        while FAULT != OVERLOOKS_PIPELINED_BYTES && !self.buffer.is_empty() || self.fill().await? {
            let line = self.line().await?;
            let method: Method = line.split(' ').next().unwrap().parse()?;
            let fields = self.fields().await?;
            let mut request = Request::new(self.body(&fields, false).await?);
            let is_last = closes(&fields);
            *request.headers_mut() = fields;
            if FAULT != MISREADS_THE_FIRST_LINE {
                *request.method_mut() = method.clone();
            }
            let (head, body) = app.respond(request).await?.into_parts();
            let body = has_body(&method, head.status.as_u16()).then_some(body);
            self.write(format!("HTTP/1.1 {}", head.status), &head.headers, body).await?;
            if (is_last || closes(&head.headers)) && FAULT != IGNORES_A_CLOSE {
                break;
            }
        }
        Ok(())
    }

    async fn fetch(mut self, app: Requester) -> Result<(), Error> {
        while let Some(request) = app.request().await {
            let (head, body) = request.into_parts();
            self.write(format!("{} / HTTP/1.1", head.method), &head.headers, Some(body)).await?;
            let (mut status, mut fields) = (100, HeaderMap::new());
            while status < 200 {
                status = self.line().await?.split(' ').nth(1).ok_or("no status")?.parse()?;
                fields = self.fields().await?;
            }
            let method = if FAULT == READS_A_BODY_AFTER_HEAD { Method::GET } else { head.method };
            let mut response = Response::new(Full::default());
            if has_body(&method, status) {
                *response.body_mut() = self.body(&fields, true).await?;
            }
            if FAULT != MISREADS_THE_FIRST_LINE {
                *response.status_mut() = status.try_into()?;
            }
            *response.headers_mut() = fields;
            app.receive(response).await?;
        }
        Ok(())
    }
}

fn closes(fields: &HeaderMap) -> bool {
    let lists = fields.get_all("connection").iter().filter_map(|list| list.to_str().ok());
    lists.flat_map(|list| list.split(',')).any(|it| it.trim().eq_ignore_ascii_case("close"))
}

fn has_body(method: &Method, status: u16) -> bool {
    method != Method::HEAD && ![204, 304].contains(&status)
}

#[derive(Clone, Event)]
struct Small<const FAULT: u8>;

impl<const FAULT: u8> Serve for Small<FAULT> {
    const TRAILERS: bool = false;

    fn start(&self, app: Responder, link: &mut Link) {
        link.executor.spawn(End::<FAULT>::new(link).serve(app));
    }
}

impl<const FAULT: u8> Fetch for Small<FAULT> {
    const TRAILERS: bool = false;

    fn start(&self, app: Requester, link: &mut Link) {
        link.executor.spawn(End::<FAULT>::new(link).fetch(app));
    }
}

/// The first violation that a short search finds, as `Rule: message`.
fn found<M: Model>() -> Option<String> {
    let program = eventfuzz::find::<M>(50_000, 0)?;
    let violation = eventfuzz::run_strict::<M>(&program).violations.remove(0);
    Some(format!("{}: {}\n{program}", violation.invariant, violation.detail))
}

#[track_caller]
fn assert_caught<M: Model>(start: &str) {
    let found = found::<M>().expect("nothing was found");
    assert!(found.starts_with(start), "{found}");
}

#[test]
fn a_correct_server_and_client_pass() {
    assert_eq!(found::<Server<Small<CORRECT>>>(), None);
    assert_eq!(found::<Respelled<Small<CORRECT>>>(), None);
    assert_eq!(found::<Client<Small<CORRECT>>>(), None);
}

#[test]
fn a_changed_request_is_not_intact() {
    assert_caught::<Server<Small<MISREADS_THE_FIRST_LINE>>>(
        "Intact: the application got the method",
    );
    assert_caught::<Server<Small<DROPS_EMPTY_FIELDS>>>("Intact: a field is lost");
    assert_caught::<Client<Small<DROPS_A_BYTE_WRITTEN>>>("Intact: the server read another body");
}

#[test]
fn a_changed_response_is_not_intact() {
    assert_caught::<Client<Small<MISREADS_THE_FIRST_LINE>>>(
        "Intact: the application got the status",
    );
    assert_caught::<Client<Small<DROPS_EMPTY_FIELDS>>>("Intact: a field is lost");
    assert_caught::<Client<Small<DROPS_A_BYTE_READ>>>("Intact: the application read another body");
}

#[test]
fn a_missing_or_changed_response_is_no_answer() {
    assert_caught::<Server<Small<OVERLOOKS_PIPELINED_BYTES>>>(
        "Answered: a request has no response",
    );
    assert_caught::<Server<Small<DROPS_A_BYTE_WRITTEN>>>("Answered: a response has the wrong body");
    assert_caught::<Server<Small<WRITES_A_STRAY_LINE>>>("Answered: a head has a line");
    assert_caught::<Client<Small<READS_A_BODY_AFTER_HEAD>>>("Answered: the application has 0 of 1");
}

#[test]
fn a_server_must_heed_a_close_and_the_version() {
    assert_caught::<Server<Small<IGNORES_A_CLOSE>>>("Answered: bytes follow a close");
    assert_caught::<Server<Small<ALWAYS_CHUNKS>>>("Answered: a response is chunked");
}

#[test]
fn a_trace_shows_what_was_sent_and_no_defaults_in_a_long_event() {
    let text = r#"(events: [Do(Send(Request((method: "PUT", request: (framing: Length), status: 404))))])"#;
    let trace = eventfuzz::trace::<Server<Small<CORRECT>>>(&text.parse().unwrap()).trace.unwrap();
    let event =
        r#"Request((method: "PUT", request: (framing: Length), status: 404), AfterReading)"#;
    assert!(trace.contains(event), "{trace}");
    assert_eq!(trace.matches(r#"the peer sends "PUT / HTTP/1.1\r\n"#).count(), 1, "{trace}");
}

#[test]
fn a_server_must_read_every_spelling_alike() {
    let found = found::<Respelled<Small<HEEDS_ONLY_LOWER_CASE>>>().unwrap();
    assert!(found.contains("chunked") && found.contains("is_upper_case: true"), "{found}");
}
