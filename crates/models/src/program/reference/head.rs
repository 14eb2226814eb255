//! What a whole head says: whether it is acceptable, and how its body ends (RFC 9112 §6.3).

use super::grammar::{is_authority, number};
use super::message::Message;
use super::stream::Fault;

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    After(u64),
    LastChunk,
    Close,
}

pub struct Head {
    pub ending: Ending,
    pub length: Option<u64>,
    pub closes: bool,
    pub has_connection_field: bool,
    /// Whether it is valid, but asks for a tunnel, an upgrade or no further hop.
    pub stops_here: bool,
}

/// The fields that decide, each counted over all its lines.
#[derive(Default)]
struct Tally {
    hosts: usize,
    bad_host: bool,
    lengths: usize,
    length: Option<u64>,
    encoded: bool,
    codings: usize,
    chunked: bool,
    connection: bool,
    close: bool,
    keep_alive: bool,
    last_hop: bool,
}

/// Judges a head. `to_head` says that it is a response to HEAD.
pub fn judge(message: Message, to_head: bool) -> Result<Head, Fault> {
    let tally = Tally::of(message);
    let Some(status) = message.status else {
        if tally.bad_host || tally.hosts > 1 || (tally.hosts == 0 && !message.is_http10) {
            return Err(Fault::Malformed("no single valid Host"));
        }
        return Ok(Head {
            ending: tally.ending(message)?.unwrap_or(Ending::After(0)),
            length: tally.length,
            // A proxy keeps no connection to an HTTP/1.0 client (§9.3).
            closes: tally.close || message.is_http10,
            has_connection_field: tally.connection,
            stops_here: tally.last_hop || message.start_line().starts_with(b"CONNECT "),
        });
    };
    let lengthless = message.is_interim() || status == 204;
    let ending = if lengthless || to_head || status == 304 {
        Ending::After(0)
    } else {
        tally.ending(message)?.unwrap_or(Ending::Close)
    };
    let closes = tally.close || (message.is_http10 && !tally.keep_alive) || ending == Ending::Close;
    Ok(Head {
        ending,
        length: tally.length.filter(|_| tally.lengths == 1 && !tally.encoded && !lengthless),
        closes: closes && !message.is_interim(),
        has_connection_field: tally.connection,
        stops_here: status == 101,
    })
}

impl Tally {
    fn of(message: Message) -> Self {
        let mut tally = Self::default();
        for field in message.headers() {
            if field.is("host") {
                tally.hosts += 1;
                tally.bad_host |= !field.value.is_empty() && !is_authority(field.value);
            } else if field.is("content-length") {
                tally.lengths += 1;
                tally.length = number(field.value, 10);
            } else if field.is("transfer-encoding") {
                tally.encoded = true;
                tally.codings += field.list().count();
                tally.chunked |= field.lists(b"chunked");
            } else if field.is("connection") {
                tally.connection = true;
                tally.close |= field.lists(b"close");
                tally.keep_alive |= field.lists(b"keep-alive");
            } else {
                tally.last_hop |= message.hops_left(&field) == Some(0);
            }
        }
        tally
    }

    fn ending(&self, message: Message) -> Result<Option<Ending>, Fault> {
        let plain_chunks = self.chunked && self.codings == 1 && !message.is_http10;
        match (self.encoded, self.lengths, self.length) {
            (false, 0, _) => Ok(None),
            (false, 1, Some(length)) => Ok(Some(Ending::After(length))),
            (true, 0, _) if plain_chunks => Ok(Some(Ending::LastChunk)),
            _ => Err(Fault::Malformed("ambiguous framing")),
        }
    }
}
