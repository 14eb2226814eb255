//! Seeds made from the description. Most take every verb through one way of sending it.

use eventfuzz::{Bytes, Error, Pick, Program, Seed};

use super::events::ODD_WORDS;
use super::{Answer, Blank, Command, Count, Flaw, Harness, Step};
use crate::hostd_grammar::{BLANKS, GRAMMAR, Route};

const MANUAL: &str = include_str!("../../../../docs/hostd.md");
const ACCEPT: Answer = Answer::Accept(Count::Required);

pub fn all() -> Result<Vec<Seed<Harness>>, Error> {
    let full = |command| Command { count: Count::All, ..command };
    let answered = |answer: Answer| each_verb(|c| Command { answer: answer.clone(), ..c });
    let seeds = [
        ("plain", each_verb(|command| command)),
        (
            "optional_words",
            each_verb(|c| Command { answer: Answer::Accept(Count::All), ..full(c) }),
        ),
        ("one_word_too_many", each_verb(|c| Command { count: Count::TooMany, ..c })),
        ("one_word_too_few", each_verb(|c| Command { count: Count::TooFew, ..c })),
        ("split_by_tabs", each_verb(|c| Command { gap: "\t", ..full(c) })),
        ("refused", answered(Answer::Refuse)),
        ("cannot_start", answered(Answer::CannotStart)),
        ("reply_too_long", answered(Answer::Accept(Count::TooMany))),
        ("odd_replies", odd_replies()),
        ("odd_words", odd_words()),
        ("endings", endings()),
        ("framing", framing()),
        ("manual", manual()),
    ];
    let seed = |(name, steps): (&str, Vec<Step>)| {
        Ok(Seed { name: name.into(), program: Program::new(&(), &steps)? })
    };
    seeds.into_iter().map(seed).collect()
}

/// The plain command for each verb on a route.
fn plain(route: Route) -> impl Iterator<Item = Command> + Clone {
    let verbs = (0..).zip(&GRAMMAR.verbs).filter(move |(_, verb)| verb.route == route);
    verbs.map(|(index, _)| Command {
        verb: Pick(index),
        instance: 0,
        count: Count::Required,
        flaw: Flaw::None,
        gap: " ",
        ending: Vec::new(),
        answer: ACCEPT,
    })
}

/// Creates instance 0, then sends `commands`.
fn after_start(commands: impl Iterator<Item = Command>) -> Vec<Step> {
    plain(Route::Start).take(1).chain(commands).map(Step::Command).collect()
}

/// Every verb, in an order that lets each one act.
fn each_verb(vary: impl Fn(Command) -> Command) -> Vec<Step> {
    let starts = plain(Route::Start).map(|command| Command { instance: 1, ..command });
    let others = [Route::Worker, Route::Supervisor, Route::Stop, Route::Quit].map(plain);
    after_start(starts.chain(others.into_iter().flatten()).map(vary))
}

fn odd_replies() -> Vec<Step> {
    let replies = ["", "resp", "resp 1", "resp -0", "resp -1 x", "resp 0\0", " resp\t0 \r\n"];
    let answers = replies.map(|reply| Answer::Raw(reply.into()));
    let commands = plain(Route::Supervisor).cycle().zip(answers);
    after_start(commands.map(|(command, answer)| Command { answer, ..command }))
}

/// Each odd word in each place after the verb.
fn odd_words() -> Vec<Step> {
    let places = plain(Route::Worker).flat_map(|command| {
        let form = &GRAMMAR.verbs[command.verb.0 as usize].form;
        (1..form.sample(Count::Required, 0).len()).map(move |place| (command.clone(), place))
    });
    after_start(places.flat_map(|(command, place)| {
        ODD_WORDS.map(|word| Command { flaw: Flaw::Replace(place, word.into()), ..command.clone() })
    }))
}

/// Each pair of blanks at the end of a command.
fn endings() -> Vec<Step> {
    let pairs = BLANKS.iter().flat_map(|&first| BLANKS.map(|last| vec![Blank(first), Blank(last)]));
    let commands = pairs.zip(plain(Route::Worker).cycle());
    after_start(commands.map(|(ending, command)| Command { ending, ..command }))
}

fn framing() -> Vec<Step> {
    let raw =
        |(text, unterminated)| Step::Raw { text: Bytes::from(text), unterminated, answer: ACCEPT };
    [("", true), ("", false), (" \t", false), ("quit", true), ("quit\0quit", false)].map(raw).into()
}

/// The exchange that the manual shows.
fn manual() -> Vec<Step> {
    let marked = |mark| MANUAL.lines().filter_map(move |line| line.strip_prefix(mark));
    let step = |(text, reply): (&'static str, &'static str)| Step::Raw {
        text: text.into(),
        unterminated: false,
        answer: Answer::Raw(reply.into()),
    };
    marked("> ").zip(marked("< ")).map(step).collect()
}
