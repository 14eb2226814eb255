//! Makes one known defect cover another route to the same bug.

use std::fmt::Debug;
use std::path::Path;

use super::Defects;
use crate::program::Tape;
use crate::project::write_atomic;
use crate::run::{Rigour, Runner};
use crate::{Error, text};

impl Defects {
    /// Rewrites the defect at `path` to need only the kinds that `other` has too, and names them.
    pub fn widen(runner: &mut Runner, path: &Path, other: &Tape) -> Result<Vec<String>, Error> {
        let (source, mut only) = (text::read_file(path)?, Self::default());
        only.add(runner, path, &source)?;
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

        let old = text::parse(other.vocabulary, &source, path)?;
        let words = [("invariant", &old.invariant), ("reason", &old.reason), ("link", &old.link)];
        let labels = words.into_iter().filter_map(|(name, text)| Some((name, text.as_ref()? as _)));
        let labels: Vec<(_, &dyn Debug)> = labels.chain([("needs", &needs as _)]).collect();
        let source = String::from_utf8_lossy(&source);
        let lines = source.lines().map(|line| line.trim_start_matches(['\u{feff}', ' ', '\t']));
        let comments: String =
            lines.filter(|line| line.starts_with("//")).flat_map(|line| [line, "\n"]).collect();
        let rewritten = comments + &text::print(&old.tape, &labels);
        write_atomic(path, rewritten.as_bytes()).map_err(Error::io(path))?;
        Ok(needs)
    }
}
