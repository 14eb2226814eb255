//! Rewrites a known defect's file: for another route to its bug, or for the seed that it becomes.

use std::fmt::Debug;
use std::path::Path;

use super::Defects;
use crate::program::Tape;
use crate::project::write_atomic;
use crate::run::{Rigour, Runner};
use crate::vocabulary::Vocabulary;
use crate::{Error, text};

impl Defects {
    /// Rewrites the defect at `path` to need only the kinds that `other` has too, and names them.
    pub fn widen(runner: &mut Runner, path: &Path, other: &Tape) -> Result<Vec<String>, Error> {
        let (source, mut only) = (text::read_file(path)?, Self::default());
        let old = text::parse(other.vocabulary, &source, path)?;
        only.add_parsed(runner, path, old.clone())?;
        runner.run(other);
        runner.check_for_leaks(other, Rigour::Quick);
        let same_check = only.caught.first().and_then(|defect| {
            Some((defect, runner.violations().iter().find(|hit| defect.fails_like(hit))?))
        });
        let Some((defect, hit)) = same_check else {
            return Err(Error::file(path, "this does not fail at the same check as the program"));
        };
        let kinds = &other.vocabulary.kinds.all;
        let shared = defect.route.shared_with(other.kinds().take(hit.step));
        let needs: Vec<_> = shared.into_iter().map(|kind| kinds[kind].name.clone()).collect();

        let words = [("invariant", &old.invariant), ("reason", &old.reason), ("link", &old.link)];
        let labels = words.into_iter().filter_map(|(name, text)| Some((name, text.as_ref()? as _)));
        let labels: Vec<(_, &dyn Debug)> = labels.chain([("needs", &needs as _)]).collect();
        let rewritten = text::comments(&source) + &text::print(&old.tape, &labels);
        write_atomic(path, rewritten.as_bytes()).map_err(Error::io(path))?;
        Ok(needs)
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
