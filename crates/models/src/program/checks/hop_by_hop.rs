//! [`Rule::NoHopByHop`]

use eventfuzz::Context;

use super::Pair;
use crate::program::Rule;
use crate::program::reference::{Field, Role};

pub(super) fn headers(Pair { read, written }: Pair, cx: &mut Context<Rule>) {
    let leaked = written.headers().find(|field| match field.role() {
        Role::Framing => false,
        // The relay tells the client, and only the client, when it is going to close.
        Role::HopByHop => {
            written.status.is_none() || !field.is("connection") || field.value != b"close"
        }
        Role::EndToEnd => {
            read.nominates(field) && !["host", "via", "date"].iter().any(|own| field.is(own))
        }
    });
    report(leaked, cx);
}

pub(super) fn trailers(Pair { read, written }: Pair, cx: &mut Context<Rule>) {
    report(written.trailers().find(|field| !super::passes(read, field)), cx);
}

fn report(leaked: Option<Field>, cx: &mut Context<Rule>) {
    cx.check(Rule::NoHopByHop, leaked.is_none(), || {
        format!("`{}` was passed on", leaked.map_or(&b""[..], |field| field.name).escape_ascii())
    });
}
