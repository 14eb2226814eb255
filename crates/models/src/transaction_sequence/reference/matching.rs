//! Which transaction a message belongs to: RFC 3261 §17.1.3 and §17.2.3.

use super::Transaction;
use crate::transaction_sequence::events::{Method, Side};
use crate::transaction_sequence::message::{Fields, Via};

/// Whether a message belongs to a transaction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fit {
    No,
    /// The RFC leaves it open.
    May,
    Must,
}

impl Transaction {
    pub fn fit(&self, message: &Fields) -> Fit {
        match (self.side, message.status) {
            (Side::Client, Some(_)) => self.fit_response(message),
            (Side::Server, None) => self.fit_request(message),
            _ => Fit::No,
        }
    }

    fn fit_response(&self, response: &Fields) -> Fit {
        let (ours, theirs) = (self.request.via, response.via);
        if (branch(ours), self.request.method) != (branch(theirs), response.method) {
            return Fit::No;
        }
        let is_binding = if ours.cookie {
            // §18.1.2 has the element discard another's sent-by, in this layer or below it.
            sent_by(ours) == sent_by(theirs)
        } else {
            // §8.1.1.7 forbids such a request, so only a faithful echo of it has to match.
            dialog(&self.request) == dialog(response)
                && ours == Via { received: 0, ..theirs }
                && response.spelling.is_none()
        };
        if is_binding { Fit::Must } else { Fit::May }
    }

    fn fit_request(&self, request: &Fields) -> Fit {
        let (first, is_ack) = (&self.request, request.method == Method::Ack);
        let method = if is_ack { Method::Invite } else { request.method };
        let must_if = |matches| if matches { Fit::Must } else { Fit::No };
        if method != first.method {
            Fit::No
        } else if request.via.cookie {
            let id = |via| (branch(via), sent_by(via));
            must_if(id(first.via) == id(request.via))
        } else if (first.uri, first.via, dialog(first))
            != (request.uri, request.via, dialog(request))
        {
            Fit::No
        } else if !is_ack {
            must_if(first.to_tag == request.to_tag)
        } else if self.final_tags.is_empty() {
            // There is no response yet to compare its tag with, and no arc for it to take.
            Fit::May
        } else {
            must_if(self.final_tags.contains(&request.to_tag))
        }
    }
}

fn branch(via: Via) -> (bool, Option<usize>) {
    (via.cookie, via.branch)
}

fn sent_by(via: Via) -> (usize, usize) {
    (via.host, via.port)
}

fn dialog(message: &Fields) -> (usize, usize, usize) {
    (message.from_tag, message.call_id, message.sequence)
}
