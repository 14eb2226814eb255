//! [`Rule::CutsChangeNothing`]

use eventfuzz::Context;
use http1::Side::{Client, Upstream};

use crate::program::session::Session;
use crate::program::{Rule, Step};

const RULE: Rule = Rule::CutsChangeNothing;

/// A copy of the session, made at the first split, that takes every step but the splits.
///
/// It lasts while all writes go through. One that blocks or fails could fall between two pieces,
/// and then the cut rightly matters.
#[derive(Clone, Debug, Default)]
pub struct Twin {
    uncut: Option<Box<Session>>,
    /// How many of the messages written to each side are known to match.
    matched: [usize; 2],
}

impl Twin {
    pub fn before_step(&mut self, session: &Session, step: &Step) {
        if let (None, &Step::SplitRead { side, .. }) = (&self.uncut, step)
            && session.wire(side.into()).can_split()
            && takes_all_writes(session)
        {
            self.uncut = Some(Box::new(session.clone()));
            self.matched = [Client, Upstream].map(|side| session.seen.written_to(side).whole());
        }
    }

    pub fn after_step(&mut self, session: &Session, step: &Step, cx: &mut Context<Rule>) {
        self.uncut.take_if(|_| !takes_all_writes(session));
        let Some(uncut) = &mut self.uncut else { return };
        if !matches!(step, Step::SplitRead { .. }) {
            uncut.apply(step, cx);
        }
        for side in [Client, Upstream] {
            let streams = [session, uncut].map(|session| session.seen.written_to(side));
            let matched = &mut self.matched[side as usize];
            while streams.iter().any(|stream| stream.whole() > *matched) {
                let [cut, whole] =
                    streams.map(|it| it.get(*matched).filter(|_| it.whole() > *matched));
                cx.check(
                    RULE,
                    cut.zip(whole).is_some_and(|(cut, whole)| cut.reads_as(whole)),
                    || {
                        let [cut, whole] =
                            [cut, whole].map(|it| it.map_or("nothing".into(), |it| it.to_string()));
                        format!("{side:?} is sent {cut} with the cut, and {whole} without")
                    },
                );
                *matched += 1;
            }
            let (cut, whole) = (session.wire(side).relay, uncut.wire(side).relay);
            cx.check(RULE, cut == whole, || {
                format!("{side:?} is {cut:?} with the cut, and {whole:?} without")
            });
        }
    }
}

fn takes_all_writes(session: &Session) -> bool {
    session.wire(Client).takes_all_writes() && session.wire(Upstream).takes_all_writes()
}
