//! A mutant's file: a header that names invariants, and then a diff.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use diffy::patch_set::{FileMode, FileOperation, FilePatch, ParseOptions, PatchSet};

use crate::input;
use crate::output::canonical;
use crate::scratch::{Edit, Edits};

const MAX_FILE_MIB: u64 = 16;
/// Resolving a path takes a stack frame for each folder that does not exist.
const LONGEST_PATH: usize = 1024;

#[derive(Default)]
pub struct Header {
    /// The invariant that some seed must break.
    pub invariant: Option<String>,
    /// Others that a seed may break first.
    pub also: Vec<String>,
}

pub struct Patch {
    pub header: Header,
    /// With LF for every line end.
    diff: String,
    /// How many lines come before the diff.
    skipped: usize,
}

impl Patch {
    pub fn read(file: &Path) -> anyhow::Result<Self> {
        Self::parse(&input::text(file, MAX_FILE_MIB)?)
    }

    fn parse(text: &str) -> anyhow::Result<Self> {
        let lines: Vec<_> = text.lines().collect();
        let skipped = lines.windows(2).position(|pair| {
            pair[0].starts_with("diff --git ")
                || (pair[0].starts_with("--- ") && pair[1].starts_with("+++ "))
        });
        let skipped = skipped.context("it holds no diff, as `git diff` or `diff -u` writes one")?;
        let (header, diff) = lines.split_at(skipped);
        let patch = Self { header: Header::parse(header)?, diff: diff.join("\n") + "\n", skipped };
        patch.files()?;
        Ok(patch)
    }

    /// Applies the diff in memory, in the first of `folders` where all of it fits. Files
    /// below `left_out` stay as they are.
    pub fn edits(&self, folders: &[&Path], left_out: &[PathBuf]) -> anyhow::Result<Edits> {
        let files = self.files()?;
        let (mut missing, mut stale) = (None, None);
        // Paths start with `a/` and `b/`, or with nothing.
        for (folder, strip) in folders.iter().flat_map(|folder| [(folder, 1), (folder, 0)]) {
            let mut edits = Edits::new();
            let mut wanted = files.iter().filter(|file| {
                let (from, to) = paths(file, strip);
                let path = folder.join(to.or(from).expect("one side is a file"));
                !left_out.iter().any(|left_out| path.starts_with(left_out))
            });
            match wanted.try_for_each(|file| apply(file, folder, strip, &mut edits)) {
                Ok(()) => {
                    edits.retain(|_, edit| edit.before != edit.after);
                    ensure!(!edits.is_empty(), "it changes no code");
                    return Ok(edits);
                }
                Err(error) if edits.is_empty() => _ = missing.get_or_insert(error),
                Err(error) => _ = stale.get_or_insert(error),
            }
        }
        Err(stale.or(missing).expect("there is a folder"))
    }

    fn files(&self) -> anyhow::Result<Vec<FilePatch<'_, str>>> {
        let is_git = self.diff.starts_with("diff --git ");
        let format = if is_git { ParseOptions::gitdiff() } else { ParseOptions::unidiff() };
        let files: Vec<_> = PatchSet::parse(&self.diff, format)
            .collect::<Result<_, _>>()
            .map_err(|error| anyhow!("the diff from line {}: {error}", self.skipped + 1))?;
        let mut hunks = 0;
        for file in &files {
            let is_link = [file.old_mode(), file.new_mode()]
                .iter()
                .any(|mode| matches!(mode, Some(FileMode::Symlink | FileMode::Gitlink)));
            ensure!(!is_link, "it changes a link");
            hunks += file.patch().as_text().map_or(0, |text| text.hunks().len());
            let (from, to) = paths(file, 0);
            for path in from.iter().chain(&to) {
                ensure!(
                    path.as_os_str().len() <= LONGEST_PATH,
                    "a path is over {LONGEST_PATH} bytes"
                );
                let is_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
                ensure!(
                    path.components().all(is_inside),
                    "{} leads out of the tree",
                    path.display()
                );
            }
        }
        // The parser takes what follows a miscounted hunk for a signature, and drops it.
        let written = self.diff.lines().filter(|line| line.starts_with("@@ ")).count();
        ensure!(hunks == written, "hunk {hunks} has more lines than its `@@` line counts");
        Ok(files)
    }
}

impl Header {
    fn parse(lines: &[&str]) -> anyhow::Result<Self> {
        let mut header = Self::default();
        for (number, line) in (1..).zip(lines) {
            // The first line of a commit's message, as `git format-patch` writes it.
            let subject = line.strip_prefix("Subject: [").and_then(|rest| rest.split_once(']'));
            let line = subject.map_or(*line, |(_, subject)| subject);
            let Some((key, names)) = line.split_once(':') else { continue };
            let names = names.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':');
            let names = names.filter_map(|path| path.rsplit(':').next().filter(|n| !n.is_empty()));
            let mut names: Vec<_> = names.map(String::from).collect();
            match &*key.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase() {
                "invariant" | "invariants" if names.len() == 1 && header.invariant.is_none() => {
                    header.invariant = names.pop();
                }
                "invariant" | "invariants" => {
                    bail!("line {number}: name one `Invariant:`, and any others after `Also:`")
                }
                "also" => header.also.append(&mut names),
                _ => {}
            }
        }
        let is_whole = header.invariant.is_some() || header.also.is_empty();
        ensure!(is_whole, "it has an `Also:` line and no `Invariant:` line");
        Ok(header)
    }
}

/// The file that is read and the one that is written, less `strip` leading folders.
fn paths(file: &FilePatch<str>, strip: usize) -> (Option<PathBuf>, Option<PathBuf>) {
    let path = |path: &str| Some(Path::new(path).components().skip(strip).collect());
    match file.operation() {
        FileOperation::Create(to) => (None, path(to)),
        FileOperation::Delete(from) => (path(from), None),
        FileOperation::Modify { original, modified } => (path(original), path(modified)),
        // Git writes these with no prefix.
        FileOperation::Rename { from, to } | FileOperation::Copy { from, to } => {
            (Some((**from).into()), Some((**to).into()))
        }
    }
}

/// Leaves `edits` empty if it fails because the first file is not in `folder`.
fn apply(
    file: &FilePatch<str>,
    folder: &Path,
    strip: usize,
    edits: &mut Edits,
) -> anyhow::Result<()> {
    let (mut from, mut to) = paths(file, strip);
    if file.operation().is_modify() {
        // `diff -u` compares the file with a copy, and either can come first.
        from = to.filter(|to| folder.join(to).is_file()).or(from);
        to = from.clone();
    }
    let name = from.as_ref().or(to.as_ref()).expect("one side is a file").display();
    let diff = file.patch().as_text().with_context(|| format!("`{name}` is a binary file"))?;
    let mut old = String::new();
    if let Some(from) = &from {
        let path = canonical(&folder.join(from));
        ensure!(path.is_file() || edits.contains_key(&path), "there is no `{name}`");
        let edit = edit(edits, path)?;
        old = edit
            .after
            .take_if(|_| !file.operation().is_copy())
            .or(edit.after.clone())
            .unwrap_or_default();
    }
    let new = diffy::apply(&old.replace("\r\n", "\n"), diff).with_context(|| name.to_string())?;
    if let Some(to) = &to {
        let edit = edit(edits, canonical(&folder.join(to)))?;
        ensure!(edit.after.is_none(), "{} exists already", to.display());
        edit.after = Some(if old.contains("\r\n") { new.replace('\n', "\r\n") } else { new });
    }
    Ok(())
}

fn edit(edits: &mut Edits, path: PathBuf) -> anyhow::Result<&mut Edit> {
    if !edits.contains_key(&path) {
        ensure!(path.is_file() || !path.exists(), "{} is no file", path.display());
        let before = path.exists().then(|| fs::read_to_string(&path)).transpose();
        let before = before.with_context(|| format!("cannot read {}", path.display()))?;
        edits.insert(path.clone(), Edit { after: before.clone(), before });
    }
    Ok(edits.get_mut(&path).expect("just added"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "one\n\ntwo\nthree\n";
    const DIFF: &str = "--- a/src/x.rs\n+++ b/src/x.rs\n@@ -1,3 +1,3 @@\n one\n \n-two\n+2\n";
    const BINARY: &str = "diff --git a/corpus/t/a b/corpus/t/a\ndeleted file mode 100644\n\
                          index 1111111..0000000\nBinary files a/corpus/t/a and /dev/null differ\n";
    const GIT: &str = "diff --git a/src/x.rs b/src/x.rs\nindex 1111111..2222222 100644\n";

    /// The header and the changed files, for a crate at `repository/crate`.
    fn applied(patch: &str, source: &str) -> anyhow::Result<String> {
        let repository = tempfile::tempdir().unwrap();
        let repository = canonical(repository.path());
        let root = repository.join("crate");
        eventfuzz::internal::write_atomic(&root.join("src/x.rs"), source.as_bytes()).unwrap();
        let patch = Patch::parse(patch)?;
        let edits = patch.edits(&[&root, &repository], &[root.join("corpus/t")])?;
        let edits = edits.into_iter().map(|(path, edit)| {
            format!(
                " {}={}",
                path.strip_prefix(&root).unwrap().display(),
                edit.after.unwrap_or_default()
            )
        });
        let Header { invariant, also } = patch.header;
        Ok(format!("{}{also:?}{}", invariant.unwrap_or_default(), edits.collect::<String>()))
    }

    #[test]
    fn every_way_to_save_a_patch_means_the_same() {
        let header = "Invariant: A\nAlso: B, C\n\nWhy: prose.\n\n";
        let clean = format!("{header}{GIT}{DIFF}");
        let mail = format!(
            "From 0123 Mon Sep 17 00:00:00 2001\nFrom: Someone\nSubject: [PATCH 1/2] Invariant: A\n\n\
             Also: B C\n---\n src/x.rs | 2 +-\n\n{GIT}{DIFF}-- \n2.47.3\n\n"
        );
        for patch in [
            clean.clone(),
            mail,
            format!("{header}{BINARY}{GIT}{DIFF}"),
            clean.replace('\n', "\r\n"),
            format!("\n\n# INVARIANT : `Rule::A`\n    also: B\nalso: C.\n{DIFF}\n\n"),
            clean.trim_end().replace("\n \n", "\n\n"),
            clean.replace("a/src", "a/crate/src").replace("b/src", "b/crate/src"),
            clean.replace("a/src", "src").replace("b/src", "src"),
            clean.replace("@@ -1,3 +1,3", "@@ -40,3 +40,3"),
            format!(
                "{header}{}",
                DIFF.replace("a/src/x.rs", "src/x.rs.orig\t2027-01-02").replace("b/", "")
            ),
        ] {
            let wanted = "A[\"B\", \"C\"] src/x.rs=one\n\n2\nthree\n";
            assert_eq!(applied(&patch, SOURCE).unwrap(), wanted, "{patch}");
            let crlf = |text: &str| text.replace('\n', "\r\n");
            assert_eq!(applied(&patch, &crlf(SOURCE)).unwrap(), crlf(wanted), "{patch}");
        }
    }

    #[test]
    fn a_huge_line_number_is_moved_or_refused() {
        let most = usize::MAX;
        for (range, fits) in [(format!("{},3", most / 2), true), (format!("1,{most}"), false)] {
            let patch = DIFF.replace("1,3", &range);
            assert_eq!(applied(&patch, SOURCE).is_ok(), fits, "{patch}");
        }
        let last = DIFF.replace("1,3", &format!("{most},3"));
        assert!(applied(&format!("{last}@@ -4 +4 @@\n-three\n+3\n"), SOURCE).is_err());
    }

    #[test]
    fn files_come_and_go() {
        let rename = "diff --git a/src/x.rs b/src/y.rs\nrename from src/x.rs\nrename to src/y.rs\n";
        assert_eq!(applied(rename, "x\n").unwrap(), "[] src/x.rs= src/y.rs=x\n");
        assert_eq!(applied(&rename.replace("rename", "copy"), "x\n").unwrap(), "[] src/y.rs=x\n");
        let both = "--- /dev/null\n+++ b/new/z.rs\n@@ -0,0 +1 @@\n+z\n\
                    --- a/src/x.rs\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n";
        assert_eq!(applied(both, "x\n").unwrap(), "[] new/z.rs=z\n src/x.rs=");
    }

    #[test]
    fn a_bad_patch_is_refused_with_its_cause() {
        let miscounted = format!("{DIFF}+stray\n@@ -4 +4 @@\n-three\n+3\n");
        let link =
            "diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+/\n";
        for (patch, cause) in [
            ("Invariant: A\n", "holds no diff"),
            (&format!("\nInvariant: A, B\n{DIFF}"), "line 2: name one"),
            (&format!("Also: B\n{DIFF}"), "no `Invariant:` line"),
            (&DIFF.replace("-two", "-deux"), "src/x.rs: error applying hunk #1"),
            (&DIFF.replace("x.rs", "y.rs"), "there is no `src/y.rs`"),
            (&DIFF.replace("+2", "+two"), "changes no code"),
            (&DIFF.replace("/src", "/../src"), "leads out of the tree"),
            (&DIFF.replace("b/src", "/src"), "leads out of the tree"),
            (&format!("Invariant: A\n{}", DIFF.replace("+1,3", "+1,9")), "the diff from line 2"),
            (&miscounted, "hunk 1 has more lines"),
            (&DIFF.replace("src/", &"a/".repeat(50_000)), "a path is over 1024 bytes"),
            (link, "a link"),
            (BINARY, "changes no code"),
            (&BINARY.replace("corpus", "data"), "`data/t/a` is a binary file"),
        ] {
            let error = format!("{:#}", applied(patch, SOURCE).unwrap_err());
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_file_past_the_limit_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(1 << 30).unwrap();
        assert!(Patch::read(file.path()).is_err_and(|it| it.to_string().ends_with("over 16 MiB")));
    }

    // Each seed makes the file that it changes, so the folder need not exist.
    self_fuzz::survives_fuzzing! {
        steps = 20_000,
        seeds = [
            "Invariant: A\nAlso: B\n--- /dev/null\n+++ b/x\n@@ -0,0 +1,2 @@\n+one\n+two\n\
             --- a/x\n+++ b/x\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n\\ No newline at end of file\n",
            "diff --git a/x b/x\nnew file mode 100644\n--- /dev/null\n+++ b/x\n@@ -0,0 +1 @@\n+x\n\
             diff --git a/x \"b/\\303\\251\"\nrename from x\nrename to \"\\303\\251\"\n",
        ],
        tokens = [GIT, DIFF, BINARY, "../", "/", "\"", "é", "\r\n", "/dev/null", "copy from x\n", "18446744073709551615"],
        |text: &String| {
            let folder = canonical(&Path::new(env!("CARGO_MANIFEST_DIR")).join("absent"));
            let edits = Patch::parse(text).and_then(|patch| patch.edits(&[&folder], &[]));
            for path in edits.unwrap_or_default().keys() {
                assert!(path.starts_with(&folder) && !path.iter().any(|part| part == ".."));
            }
        },
    }
}
