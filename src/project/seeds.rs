//! Seeds, and the corpus that is generated from them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Project, files, name_of, text_files, write_atomic};
use crate::format::{check_stamp, stamped};
use crate::program::Tape;
use crate::{Error, Model, Program, ProgramFor, text};

/// Marks the files in a corpus folder that were generated, and may be removed.
const EXTENSION: &str = "seed";

/// A named program that every search starts from, and every test replays.
pub struct Seed<M: Model> {
    /// Its file name, less the extension.
    pub name: String,
    /// The program.
    pub program: ProgramFor<M>,
}

/// A target's seeds, by name.
pub(crate) type Seeds = BTreeMap<String, Tape>;

impl Project {
    pub(crate) fn read_seeds<M: Model>(&self, target: &str) -> Result<Seeds, Error> {
        if cfg!(race) {
            return Ok(Seeds::new());
        }
        let from_code = M::seeds()?.into_iter().map(|seed| (seed.name, seed.program.tape));
        gather(&self.seeds(target), ProgramFor::<M>::vocabulary(), from_code.collect())
    }
}

fn gather(
    folder: &Path,
    vocabulary: &'static crate::vocabulary::Vocabulary,
    mut named: Vec<(String, Tape)>,
) -> Result<Seeds, Error> {
    for path in text_files(folder.parent().unwrap_or(folder))? {
        if text::read_either(vocabulary, &path).is_ok() {
            return Err(Error::file(
                &path,
                format!("no target reads this; move it into {}", folder.display()),
            ));
        }
    }
    for path in text_files(folder)? {
        named
            .push((name_of(&path), text::parse(vocabulary, &text::read_file(&path)?, &path)?.tape));
    }
    let mut seeds = Seeds::new();
    for (name, tape) in named {
        if name.is_empty() || name.contains(['/', '\\']) {
            return Err(Error::file(
                folder,
                format!("the seed `{name}` needs a name that a file can have"),
            ));
        }
        if seeds.insert(name.clone(), tape).is_some() {
            return Err(Error::file(folder, format!("two seeds are named `{name}`; rename one")));
        }
    }
    Ok(seeds)
}

/// The seeds in `seeds/<target>/` and from [`Model::seeds`], by name.
///
/// # Errors
/// If the folder exists and cannot be read, or a file in it is not a program.
pub fn seeds<M: Model>(target: &str) -> Result<Vec<Seed<M>>, Error> {
    let seeds = Project::current().read_seeds::<M>(target)?.into_iter();
    Ok(seeds.map(|(name, tape)| Seed { name, program: Program::from_tape(&tape) }).collect())
}

/// `corpus/<target>/`, beside the nearest `fuzz/` at or above the running crate.
pub fn corpus_dir(target: &str) -> PathBuf {
    Project::current().corpus(target)
}

/// Writes each seed as bytes to `corpus/<target>/<name>.seed`, and removes other `.seed` files.
///
/// Returns the files that changed.
///
/// # Errors
/// If the seeds cannot be read, or the corpus cannot be written.
pub fn write_corpus<M: Model>(target: &str) -> Result<Vec<PathBuf>, Error> {
    sync_corpus(&Project::current().read_seeds::<M>(target)?, &corpus_dir(target), true)
}

/// The files that [`write_corpus`] would change.
///
/// # Errors
/// If the seeds or the corpus cannot be read.
pub fn check_corpus<M: Model>(target: &str) -> Result<Vec<PathBuf>, Error> {
    sync_corpus(&Project::current().read_seeds::<M>(target)?, &corpus_dir(target), false)
}

pub(crate) fn sync_corpus(
    seeds: &Seeds,
    folder: &Path,
    write: bool,
) -> Result<Vec<PathBuf>, Error> {
    let mut stale = files(folder)?;
    stale.retain(|path| {
        path.extension().is_some_and(|e| e == EXTENSION) && !seeds.contains_key(&name_of(path))
    });
    if write {
        stale.iter().try_for_each(|path| fs::remove_file(path).map_err(Error::io(path)))?;
    }
    for (name, tape) in seeds {
        let (path, bytes) = (folder.join(format!("{name}.{EXTENSION}")), stamped(&tape.encode()));
        let saved = fs::read(&path).unwrap_or_default();
        check_stamp(&saved, &path)?;
        if saved == bytes {
            continue;
        }
        if write {
            write_atomic(&path, &bytes).map_err(Error::io(&path))?;
        }
        stale.push(path);
    }
    Ok(stale)
}
