//! One request up and its response down, and each way in which that can end.

use super::link::Ending;
use super::{Relay, Side, Timer, write};
use crate::{Framing, Part, Version};

#[derive(Clone, Copy, Debug)]
pub(super) struct Exchange {
    pub(super) upload: Upload,
    /// The framing sent to the client, once the final response has begun.
    download: Option<Framing>,
    client_version: Version,
    /// Whether the connections end with this exchange.
    last: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Upload {
    /// The client may be holding the body back for a `100 Continue`, so the wait is on upstream.
    Expecting,
    Sending,
    Done,
    /// Upstream has refused the rest, which is discarded (RFC 9112 §9.5).
    Abandoned,
}

impl Relay {
    /// Takes one part of a request, or all of `input` if that ends first.
    pub(super) fn read_client(&mut self, input: &mut &[u8]) {
        let mut room = match self.exchange.as_mut().map(|exchange| &mut exchange.upload) {
            None => input.len(),
            Some(Upload::Abandoned) => return *input = &[],
            Some(upload) => {
                *upload = Upload::Sending;
                self.timers.restart(Timer::Body);
                self.room(Side::Upstream)
            }
        };
        // The end of a message can take no input, so it is asked for after each other part.
        loop {
            match within(input, room, |window| self.requests.parse(window)) {
                Ok(None) => return,
                Ok(Some(Part::Head)) => self.begin_request(),
                Ok(Some(Part::Data(data))) => {
                    write::data(&mut self.upstream.output, self.requests.head().framing, data);
                }
                Ok(Some(Part::End)) => return self.end_request(),
                Err(error) => return self.fail(error.status()),
            }
            room = 0;
        }
    }

    fn begin_request(&mut self) {
        let request = self.requests.head();
        let mut headers = request.headers.clone();
        if headers.any(|field| write::hops_left(request.method, &field) == Some(0)) {
            return self.fail(if request.method == b"OPTIONS" { 200 } else { 501 });
        }
        if request.method == b"CONNECT" {
            return self.fail(501);
        }
        if !self.upstream.is_open() {
            return self.fail(502);
        }
        write::request(&mut self.upstream.output, &request, &self.config.default_host);
        self.responses.expect(request.method);
        self.exchange = Some(Exchange {
            upload: if request.expects_continue() { Upload::Expecting } else { Upload::Sending },
            download: None,
            client_version: request.version,
            last: !request.keep_alive || request.version == Version::Http10,
        });
        self.timers.restart(Timer::Idle);
        self.timers.restart(Timer::Head);
    }

    fn end_request(&mut self) {
        let Some(exchange) = &mut self.exchange else { return };
        exchange.upload = Upload::Done;
        let (head, trailers) = (self.requests.head(), self.requests.trailers());
        write::end(&mut self.upstream.output, head.framing, &head.headers, trailers);
    }

    pub(super) fn client_finished(&mut self) {
        match &mut self.exchange {
            None if self.requests.is_idle() => self.close(Ending::Linger),
            Some(Exchange { upload: Upload::Done | Upload::Abandoned, last, .. }) => *last = true,
            _ => self.fail(400),
        }
    }

    /// Takes one part of a response, or all of `input` if that ends first.
    pub(super) fn read_upstream(&mut self, input: &mut &[u8]) {
        let Some(Exchange { download, .. }) = self.exchange else {
            // Anything but empty lines would be taken for the answer to the next request.
            if self.responses.parse(input) != Ok(None) || !self.responses.is_idle() {
                self.lose_upstream();
            }
            return;
        };
        self.timers.restart(Timer::Upstream);
        let mut room = download.map_or(input.len(), |_| self.room(Side::Client));
        loop {
            match within(input, room, |window| self.responses.parse(window)) {
                Ok(None) => return,
                Ok(Some(Part::Head)) => self.begin_response(),
                Ok(Some(Part::Data(data))) => {
                    write::data(&mut self.client.output, download.unwrap_or_default(), data);
                }
                Ok(Some(Part::End)) => return self.end_response(),
                Err(_) => return self.fail(502),
            }
            room = 0;
        }
    }

    fn begin_response(&mut self) {
        let Some(exchange) = &mut self.exchange else { return };
        let response = self.responses.head();
        // The relay offers neither upgrades nor codings.
        if response.status == 101 || response.coded {
            return self.fail(502);
        }
        let out = &mut self.client.output;
        if response.is_interim() {
            if response.status == 100 && exchange.upload == Upload::Expecting {
                exchange.upload = Upload::Sending;
            }
            if exchange.client_version == Version::Http11 {
                write::response(out, &response, Framing::None, false, None);
            }
            return;
        }
        let early = exchange.upload != Upload::Done || !self.upstream.output.is_empty();
        if early && !response.keep_alive && response.status >= 300 {
            exchange.upload = Upload::Abandoned;
            self.upstream.output.clear();
        }
        exchange.last |= early || !response.keep_alive;
        let framing = match (response.framing, exchange.client_version) {
            (Framing::Chunked | Framing::UntilClose, Version::Http10) => Framing::UntilClose,
            (Framing::UntilClose, Version::Http11) => Framing::Chunked,
            (framing, _) => framing,
        };
        exchange.download = Some(framing);
        write::response(out, &response, framing, exchange.last, self.date);
    }

    fn end_response(&mut self) {
        let Some(Exchange { download: Some(framing), last, .. }) = self.exchange else { return };
        let (head, trailers) = (self.responses.head(), self.responses.trailers());
        write::end(&mut self.client.output, framing, &head.headers, trailers);
        self.exchange = None;
        self.reused = true;
        if last {
            self.close(Ending::Linger);
        }
    }

    pub(super) fn upstream_finished(&mut self) {
        match self.responses.finish() {
            Ok(Some(_)) => self.end_response(),
            Ok(None) | Err(_) => self.lose_upstream(),
        }
    }

    /// A client that has been served, and is idle, is told by a close. Any other is owed a 502.
    pub(super) fn lose_upstream(&mut self) {
        self.upstream.end_now(Ending::Close);
        if self.exchange.is_some() {
            self.fail(502);
        } else if self.reused && self.requests.is_idle() {
            self.close(Ending::Linger);
        }
    }

    /// Gives up on the request. The client gets `status`, unless its response has begun; that is
    /// then left visibly unfinished.
    pub(super) fn fail(&mut self, status: u16) {
        match self.exchange.and_then(|exchange| exchange.download) {
            None => write::answer(&mut self.client.output, status, self.date),
            Some(Framing::UntilClose) => return self.close(Ending::Abort),
            Some(_) => {}
        }
        self.close(Ending::Linger);
    }

    /// Drops upstream, and ends the client's connection once its output is written.
    pub(super) fn close(&mut self, ending: Ending) {
        self.exchange = None;
        self.upstream.end_now(Ending::Close);
        self.client.end_after_output(ending);
    }

    pub(super) fn abort(&mut self) {
        self.close(Ending::Abort);
        self.client.end_now(Ending::Abort);
    }
}

/// Lets `read` advance `input` by no more than `limit` bytes.
fn within<'a, T>(input: &mut &'a [u8], limit: usize, read: impl FnOnce(&mut &'a [u8]) -> T) -> T {
    let offered = input.len().min(limit);
    let mut window = &input[..offered];
    let result = read(&mut window);
    *input = &input[offered - window.len()..];
    result
}
