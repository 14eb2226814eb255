//! One function for each rule.

use eventfuzz::{Context, Invariant};

use super::daemon::{Call, Daemon, Outcome, Script};
use super::reference::Message;
use crate::hostd_grammar::is_refusal;

/// What the dispatcher promises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Invariant)]
pub enum Rule {
    /// A command's words, joined by one space, make the same calls, reply and state.
    SpacingChangesNothing,
    /// Each message gets one reply of a declared shape, and the host's is passed on unchanged.
    OneReplyEach,
    /// A verb acts only with an argument count that its grammar allows.
    ArgumentCount,
    /// A refused command changes nothing.
    RefusalChangesNothing,
    /// A sound command reaches the right worker word for word, and any other gets its own refusal.
    FaithfulCalls,
}

/// One message, and all that came of it.
pub struct Exchange<'a> {
    pub message: &'a Message<'a>,
    pub script: &'a Script,
    pub before: &'a Daemon,
    pub after: &'a Daemon,
    pub outcome: &'a Outcome,
    pub expected: &'a Outcome,
}

impl Exchange<'_> {
    /// Reports only the first rule that breaks, since the last covers much of the others.
    pub fn check(&self, cx: &mut Context<Rule>) {
        let _ = self.spacing(cx)
            && self.one_reply(cx)
            && self.argument_count(cx)
            && self.refusal(cx)
            && self.faithful(cx);
    }

    fn spacing(&self, cx: &mut Context<Rule>) -> bool {
        let mut joined = self.message.words.join(&b' ');
        joined.push(0);
        let mut twin = self.before.clone();
        let plain = twin.handle(&joined, self.script);
        let same = plain == *self.outcome && twin.state() == self.after.state();
        cx.check(Rule::SpacingChangesNothing, same, || {
            format!("{:?}, but with single spaces {plain:?}", self.outcome)
        })
    }

    fn one_reply(&self, cx: &mut Context<Rule>) -> bool {
        let Outcome { calls, reply } = self.outcome;
        let hosts = &self.script.reply[..];
        let is_due = calls.iter().any(|call| matches!(call, Call::Ask(..)))
            && self.message.is_answered_by(hosts);
        let is_right = |line: &[u8]| if is_due { line == hosts } else { is_refusal(line) };
        cx.check(Rule::OneReplyEach, reply.strip_suffix(b"\0").is_some_and(is_right), || {
            format!("replied {reply:?}, with a host that says \"{}\"", hosts.escape_ascii())
        })
    }

    fn argument_count(&self, cx: &mut Context<Rule>) -> bool {
        let Message { words, verb } = self.message;
        let allowed = verb.is_some_and(|verb| verb.form.arguments.allows_count(words.len() - 1));
        let calls = &self.outcome.calls;
        cx.check(Rule::ArgumentCount, allowed || calls.is_empty(), || {
            format!("{} words led to {calls:?}", words.len())
        })
    }

    fn refusal(&self, cx: &mut Context<Rule>) -> bool {
        let (before, after) = (self.before.state(), self.after.state());
        !self.outcome.reply.strip_suffix(b"\0").is_some_and(is_refusal)
            || cx.check(Rule::RefusalChangesNothing, before == after, || {
                format!("(instances, workers, quit) went from {before:?} to {after:?}")
            })
    }

    fn faithful(&self, cx: &mut Context<Rule>) -> bool {
        cx.check(Rule::FaithfulCalls, self.outcome == self.expected, || {
            format!("expected {:?}, got {:?}", self.expected, self.outcome)
        })
    }
}
