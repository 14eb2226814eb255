//! Finding and reading the mutants.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use eventfuzz::internal::Project;
use walkdir::{DirEntry, WalkDir};

use super::patch::{Header, Patch};
use super::{Fate, Outcome};
use crate::output::canonical;
use crate::output::word;
use crate::package::FuzzPackage;
use crate::scratch::{Edits, local_folders};

pub struct Mutant {
    pub file: PathBuf,
    pub header: Header,
    /// What it changes, or why it cannot be tried.
    pub edits: Result<Edits, Outcome>,
}

impl Mutant {
    pub fn name(&self) -> String {
        self.file.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// `must_name` refuses a patch that names no invariant.
    fn read(package: &FuzzPackage, file: PathBuf, must_name: bool) -> Self {
        let refuse = |fate, why: String| Err(Outcome::new(fate, why));
        let patch = match Patch::read(&file) {
            Ok(patch) => patch,
            Err(why) => {
                let edits = refuse(Fate::Invalid, format!("{why:#}"));
                return Self { file, header: Header::default(), edits };
            }
        };
        // A diff starts at the root of the project, of its repository, or of a dependency's.
        let starts = [&*package.project.root].into_iter().chain(local_folders(package));
        let starts: Vec<_> = starts.map(canonical).collect();
        let folders: Vec<_> = starts.iter().flat_map(|start| start.ancestors()).collect();
        // The commit that fixes a bug also moves its known defect, which would hide the mutant.
        let project = Project { root: starts[0].clone() };
        let stored =
            |name| [project.seeds(name), project.known_defects(name), project.corpus(name)];
        let stored: Vec<_> = package.targets.iter().map(String::as_str).flat_map(stored).collect();
        let edits = if must_name && patch.header.invariant.is_none() {
            refuse(Fate::Invalid, "it needs a line `Invariant: NAME` above the diff".into())
        } else {
            patch
                .edits(&folders, &stored)
                .or_else(|why| refuse(Fate::DoesNotApply, format!("{why:#}")))
        };
        Self { file, header: patch.header, edits }
    }
}

/// The mutants in `fuzz/mutants/TARGET/`.
pub fn committed(package: &FuzzPackage, target: &str) -> anyhow::Result<Vec<Mutant>> {
    let folder = package.project.root.join("fuzz/mutants").join(target);
    let files = if folder.symlink_metadata().is_ok() { patches_in(&folder)? } else { Vec::new() };
    Ok(files.into_iter().map(|file| Mutant::read(package, file, true)).collect())
}

/// Refuses patches in `fuzz/mutants/` that no target would try.
pub fn check_for_strays(package: &FuzzPackage) -> anyhow::Result<()> {
    let home = package.project.root.join("fuzz/mutants");
    for file in if home.exists() { entries_below(&home)? } else { Vec::new() } {
        let mut parts = file.strip_prefix(&home)?.iter();
        if let Some(name) = parts.next().filter(|_| is_patch(&file)) {
            ensure!(parts.next().is_some(), "{} belongs in the folder of a target", word(&file));
            package.select(Some(&name.to_string_lossy())).with_context(|| word(&file))?;
        }
    }
    Ok(())
}

/// The mutants in folders and files that the user names.
pub fn given(package: &FuzzPackage, paths: &[PathBuf]) -> anyhow::Result<Vec<Mutant>> {
    let mut files = Vec::new();
    for path in paths {
        let found = if path.is_file() { vec![path.clone()] } else { patches_in(path)? };
        ensure!(!found.is_empty(), "{} holds no .patch or .diff file", word(path));
        files.extend(found);
    }
    Ok(files.into_iter().map(|file| Mutant::read(package, file, false)).collect())
}

fn patches_in(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let mut patches = Vec::new();
    for path in entries_below(folder)? {
        if is_patch(&path) {
            patches.push(path);
        } else if Patch::read(&path).is_ok() {
            note!("warning: {} is left out, since it does not end in .patch or .diff", word(&path));
        }
    }
    Ok(patches)
}

/// In order, and without hidden files such as an editor's.
fn entries_below(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let walk = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    let walk = walk.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let paths: Result<_, _> = walk.map(|entry| entry.map(DirEntry::into_path)).collect();
    paths.map_err(io::Error::from).with_context(|| format!("cannot read {}", word(folder)))
}

fn is_patch(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["patch", "diff"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}
