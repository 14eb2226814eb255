//! Holds what the relay queues, and then what it delivers, to the lines that are due.

use std::collections::VecDeque;

use eventfuzz::Context;
use hostd::Relay;

use super::Rule;
use super::reference::{Cause, Due};

#[derive(Clone, Debug, Default)]
pub struct Controller {
    /// What the relay has queued and not yet written.
    owed: VecDeque<u8>,
    /// The most that one write takes.
    pub appetite: Option<usize>,
}

impl Controller {
    /// Checks the lines that a call added to the output. One too many breaks `surplus`.
    pub fn expect(&mut self, relay: &Relay, due: &[Due], surplus: Rule, cx: &mut Context<Rule>) {
        let added = relay.output().get(self.owed.len()..).unwrap_or_default();
        self.owed.extend(added);
        let mut written = added.split_inclusive(|&byte| byte == 0);
        for (index, Due { line, cause }) in due.iter().enumerate() {
            let next = written.next();
            cx.note(|| format!("queued {}", shown(next)));
            let detail = || format!("{} was due, but came {}", shown(Some(line)), shown(next));
            if *cause == Cause::HeldGesture {
                let is_later = |next| due[index + 1..].iter().any(|later| later.line == next);
                let is_missing = next != Some(line) && next.is_none_or(is_later);
                if !cx.check(Rule::GesturesEnd, !is_missing, detail) {
                    return;
                }
            }
            let rule = if *cause == Cause::Worker { Rule::EveryLineOnce } else { Rule::OwnLines };
            if !cx.check(rule, next == Some(line), detail) {
                return;
            }
        }
        let next = written.next();
        cx.check(surplus, next.is_none(), || format!("{} was not due", shown(next)));
    }

    /// Takes one write.
    pub fn receive(&mut self, relay: &mut Relay, cx: &mut Context<Rule>) {
        let len = relay.output().len().min(self.appetite.unwrap_or(usize::MAX));
        let taken = &relay.output()[..len];
        let is_next = self.owed.drain(..len.min(self.owed.len())).eq(taken.iter().copied());
        cx.check(Rule::EveryLineOnce, is_next, || {
            format!("{} came out of turn", shown(Some(taken)))
        });
        relay.handle_written(len);
        let (left, owed) = (relay.output().len(), self.owed.len());
        cx.check(Rule::EveryLineOnce, left == owed, || {
            format!("{left} bytes wait, of {owed} owed")
        });
    }
}

fn shown(line: Option<&[u8]>) -> String {
    match line {
        None => "nothing".into(),
        Some(line) if line.len() <= 80 => format!("\"{}\"", line.escape_ascii()),
        Some(line) => {
            let (start, end) = (line[..24].escape_ascii(), line[line.len() - 24..].escape_ascii());
            format!("\"{start}...{end}\" ({} bytes)", line.len())
        }
    }
}
