//! What a client makes of the bytes that a server wrote.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;

use super::exchange::{CLOSE, Exchange, Framing, KEEP_ALIVE, Reading, Version};
use super::server::Answer;
use super::syntax::Head;

#[derive(Default)]
pub struct Responses {
    /// The first thing that is wrong or missing.
    pub fault: Option<String>,
    /// All that must not depend on timing.
    pub timeless: Vec<u8>,
    /// Whether a response may have begun before its request had arrived. A server can close for that.
    is_racing: bool,
}

impl Responses {
    /// Reads a response for each step, up to one after which the connection may close.
    pub fn read(steps: impl Iterator<Item = Arc<(Exchange, Answer)>>, mut bytes: &[u8]) -> Self {
        let mut this = Self::default();
        for (number, step) in (1..).zip(steps) {
            match this.take(&step.0, step.1, &mut bytes) {
                Ok(Continue(())) => continue,
                Ok(Break(())) => {}
                Err(fault) => this.fault = Some(format!("{fault} (request {number})")),
            }
            return this;
        }
        this.fault = (!bytes.is_empty()).then(|| "bytes follow the last response".into());
        this
    }

    fn take(
        &mut self,
        exchange: &Exchange,
        answer: Answer,
        bytes: &mut &[u8],
    ) -> Result<ControlFlow<()>, &'static str> {
        let require = |holds: bool, fault| holds.then_some(()).ok_or(fault);
        let Exchange { request, response, .. } = exchange;
        let (has_body, is_echo) = (exchange.response_has_body(), answer == Answer::Echo);
        let is_read = if is_echo { has_body } else { exchange.reading == Reading::All };
        let is_framed = request.framing != Framing::Unframed;
        self.is_racing |= is_framed && (is_echo || !is_read);

        let head = Head::take_past_continue(bytes).ok_or("a request has no response")?;
        head.timeless_lines().for_each(|line| self.keep(line.as_bytes()));
        require(head.is_response(), "other bytes stand where a response should start")?;
        require(head.has_only_fields(), "a head has a line that is no field")?;
        require(head.word(1).parse() == Ok(exchange.status), "a response has the wrong status")?;
        let has_lost_a_field = response.has_lost_a_field(|name| head.values(name).count());
        require(!has_lost_a_field, "a response has lost a field")?;
        let is_old = request.version == Version::Http10;
        if has_body {
            // RFC 9112, section 6.1.
            let is_chunked = head.framing() == Framing::Chunked;
            require(!(is_old && is_chunked), "a response is chunked for HTTP/1.0")?;
            let (body, trailers) = head.take_body(bytes).ok_or("a body is cut short")?;
            self.keep(&body);
            self.keep(trailers);
            let sent = if is_echo { request } else { response };
            require(body == sent.body(), "a response has the wrong body")?;
        }
        let is_left_unread = is_framed && !is_read;
        if let Some(sent) = exchange.tunnel() {
            return require(is_left_unread || *bytes == sent, "the tunnel is broken").map(Break);
        }
        // RFC 9112, section 9.6.
        if head.has(CLOSE) || request.has(CLOSE) {
            return require(bytes.is_empty(), "bytes follow a close").map(Break);
        }
        let may_close = is_left_unread
            || head.word(0) == "http/1.0" && !head.has(KEEP_ALIVE)
            || is_old && !request.has(KEEP_ALIVE)
            || has_body && head.framing() == Framing::Unframed;
        Ok(if may_close { Break(()) } else { Continue(()) })
    }

    fn keep(&mut self, bytes: &[u8]) {
        if !self.is_racing {
            self.timeless.extend(bytes);
        }
    }
}
