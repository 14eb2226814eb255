//! [`Rule::FaithfulRequests`]

use eventfuzz::Context;
use http1::Side::{Client, Upstream};

use super::{Cursor, Pair, is_via, passes};
use crate::program::Rule;
use crate::program::reference::{Field, Message, Role, Stage, absolute_target, number};
use crate::program::session::Session;
use crate::program::wire::PeerEnd;

const RULE: Rule = Rule::FaithfulRequests;

pub(super) fn check(session: &Session, cursor: &mut Cursor, cx: &mut Context<Rule>) {
    let (requests, forwarded) = (&session.seen.requests, &session.seen.forwarded);
    while let Some(written) = forwarded.get(cursor.written) {
        let Some(read) = requests.get(cursor.read).filter(|read| read.stage >= Stage::InBody)
        else {
            let fault = requests.fault();
            cx.check(RULE, false, || format!("{written} was sent despite {fault:?}"));
            return;
        };
        if written.stage < Stage::InBody
            || !cursor.compare(Pair { read, written }, requests, RULE, same_head, cx)
        {
            break;
        }
    }
    let fault = forwarded.fault();
    cx.check(RULE, fault.is_none(), || format!("upstream finds {fault:?}"));

    let (accepted, arrived) = (requests.exchanges(), forwarded.exchanges());
    cx.check(RULE, arrived == accepted || is_disturbed(session), || {
        format!("nothing went wrong, but upstream has {arrived} of {accepted} requests")
    });
}

/// Whether anything has happened that may keep an accepted request from upstream.
fn is_disturbed(session: &Session) -> bool {
    let (client, upstream, seen) = (session.wire(Client), session.wire(Upstream), &session.seen);
    session.clock.any_expired()
        || client.peer >= PeerEnd::Closed
        || upstream.peer != PeerEnd::Open
        || upstream.line.is_blocking()
        || seen.answered_early
        || seen.responses.is_suspect()
        || seen.responses.closes()
}

fn same_head(Pair { read, written }: Pair) -> bool {
    let mut fields = written.headers().filter(|field| field.role() == Role::EndToEnd);
    let host = fields.next().filter(|field| field.is("host"));
    let rewritten = |field: &Field| field.is("host") || (read.is_http10 && field.is("expect"));
    let mut expected = read.headers().filter(|field| passes(read, field) && !rewritten(field));
    host.is_some_and(|host| same_resource(read, written, host.value))
        && expected.all(|sent| fields.next().is_some_and(|got| same_field(read, sent, got)))
        && is_via(fields.next(), read)
        && fields.next().is_none()
        && !written.is_http10
}

/// RFC 9112 §3.2.2 and §3.2.4: an absolute target gives the host, and becomes a path.
fn same_resource(read: Message, written: Message, host: &[u8]) -> bool {
    let (method, target) = read.method_and_target();
    let (new_method, path) = written.method_and_target();
    let same_target = match absolute_target(target) {
        None => {
            let named = read.header("host").filter(|named| !named.is_empty());
            path == target && named.is_none_or(|named| named == host)
        }
        Some((authority, _)) if authority != host => false,
        Some((_, b"")) if method == b"OPTIONS" => path == b"*",
        Some((_, rest)) => path.strip_prefix(b"/") == Some(rest.strip_prefix(b"/").unwrap_or(rest)),
    };
    new_method == method && same_target
}

fn same_field(read: Message, sent: Field, got: Field) -> bool {
    match read.hops_left(&sent) {
        Some(hops) => got.name == sent.name && number(got.value, 10) == hops.checked_sub(1),
        None => got == sent,
    }
}
