//! Rewrites a known defect's file: for another route to its bug, or for the seed that it becomes.

use std::fmt::Debug;
use std::path::Path;

use super::Defects;
use crate::program::Tape;
use crate::project::write_atomic;
use crate::run::{Rigour, Runner};
use crate::vocabulary::Vocabulary;
use crate::worker::protocol::Scope;
use crate::{Error, text};

impl Defects {
    /// Rewrites the defect at `path` to ask only for the kinds and words that `other` has too.
    pub fn widen(runner: &mut Runner, path: &Path, other: &Tape) -> Result<Scope, Error> {
        let (source, mut only) = (text::read_file(path)?, Self::default());
        let old = text::parse(other.vocabulary, &source, path)?;
        only.add_parsed(runner, path, old.clone())?;
        runner.run(other);
        runner.check_for_leaks(other, Rigour::Quick);
        let same_check = only.caught.first().and_then(|defect| {
            runner.violations().iter().find_map(|hit| {
                Some((defect, defect.violations.iter().find(|known| known.is_like(hit))?, hit))
            })
        });
        let Some((defect, known, hit)) = same_check else {
            return Err(Error::file(path, "this does not fail at the same check as the program"));
        };
        let kinds = &other.vocabulary.kinds.all;
        let shared = defect.route.shared_with(other.kinds().take(hit.step));
        let needs: Vec<_> = shared.into_iter().map(|kind| kinds[kind].name.clone()).collect();
        // What an earlier widening covered must stay covered.
        let is_scoped = old.says.is_some() || old.needs.is_some();
        let is_named =
            old.invariant.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(hit.invariant));
        let keeps_words = !is_named || is_scoped && defect.fails_like(hit);
        let says = if keeps_words { old.says } else { shared_opening(&known.detail, &hit.detail) };

        let words = [
            ("invariant", &old.invariant),
            ("reason", &old.reason),
            ("link", &old.link),
            ("says", &says),
        ];
        let labels = words.into_iter().filter_map(|(name, text)| Some((name, text.as_ref()? as _)));
        let labels: Vec<(_, &dyn Debug)> = labels.chain([("needs", &needs as _)]).collect();
        let rewritten = text::comments(&source) + &text::print(&old.tape, &labels);
        write_atomic(path, rewritten.as_bytes()).map_err(Error::io(path))?;
        Ok(Scope { needs, says })
    }

    /// The invariant of the defect at `path`, and its comments, reason and link as comments.
    pub fn remarks(
        vocabulary: &'static Vocabulary,
        path: &Path,
    ) -> Result<(String, String), Error> {
        let source = text::read_file(path)?;
        let text::Document { invariant, reason, link, .. } =
            text::parse(vocabulary, &source, path)?;
        let labels = [("reason", reason), ("link", link)].into_iter();
        let labels = labels.filter_map(|(name, text)| Some(format!("// {name}: {:?}\n", text?)));
        Ok((invariant.unwrap_or_default(), text::comments(&source) + &labels.collect::<String>()))
    }
}

/// The words that both messages start with, up to any that looks like data.
fn shared_opening(one: &str, other: &str) -> Option<String> {
    let is_plain = |word: &str| word.trim_end_matches([',', ':']).chars().all(char::is_alphabetic);
    let pairs = one.split(' ').zip(other.split(' '));
    let words: Vec<_> = pairs.map_while(|(a, b)| (a == b && is_plain(a)).then_some(a)).collect();
    Some(words.join(" ")).filter(|words| !words.is_empty())
}

#[test]
fn an_opening_ends_at_the_first_difference_number_or_quote() {
    let opening = |one, other| shared_opening(one, other).unwrap_or_default();
    assert_eq!(
        opening("no timer, yet Client is owed", "no timer, yet Server is owed"),
        "no timer, yet"
    );
    assert_eq!(opening("differs at byte 3: a", "differs at byte 3: a"), "differs at byte");
    assert_eq!(opening("lost \"a\" again", "lost \"a\" again"), "lost");
    assert_eq!(shared_opening("1 byte is lost", "1 byte is lost"), None);
}
