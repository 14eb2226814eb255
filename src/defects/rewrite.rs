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
    /// Rewrites the defect at `path` to need only the kinds that `other` has too, and to allow its message.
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
        let (shared, _) = defect.route.part(other.kinds().take(hit.step));
        let needs: Vec<_> = shared.into_iter().map(|kind| kinds[kind].name.clone()).collect();
        let mut says = old.says;
        let is_named =
            old.invariant.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(hit.invariant));
        let gists = [known, hit].map(|it| text::gist(&it.detail).to_owned());
        if !defect.fails_like(hit) {
            if hit.detail.trim().is_empty() {
                return Err(Error::file(path, "no `says` fits a failure without a message"));
            }
            says.push(if gists[1].is_empty() { hit.detail.clone() } else { gists[1].clone() });
        } else if is_named && says.is_empty() && old.needs.is_none() && !gists.contains(&"".into())
        {
            // The first widening. After one that named no words, all that it covered must stay so.
            says.extend(gists);
            says.dedup();
        }

        let words = [("invariant", &old.invariant), ("reason", &old.reason), ("link", &old.link)];
        let labels = words.into_iter().filter_map(|(name, text)| Some((name, text.as_ref()? as _)));
        let phrases = (!says.is_empty()).then_some(("says", &says as _));
        let labels: Vec<(_, &dyn Debug)> =
            labels.chain(phrases).chain([("needs", &needs as _)]).collect();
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
