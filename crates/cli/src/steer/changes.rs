//! Asks git which lines have changed.

use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, bail, ensure};

use crate::output::canonical;

/// How far back the last commit that changed the code is looked for.
const RECENT_COMMITS: &str = "--max-count=30";

pub struct Changes {
    root: PathBuf,
    /// Commits to compare with, latest first, each with words for it. None outside a repository.
    pub bases: Vec<(String, String)>,
    pub warnings: Vec<String>,
}

impl Changes {
    pub fn open(project: &Path, rev: Option<&str>) -> anyhow::Result<Self> {
        let mut changes =
            Self { root: project.to_owned(), bases: Vec::new(), warnings: Vec::new() };
        match changes.line(&["rev-parse", "--show-toplevel"]) {
            Ok(root) => changes.root = root.into(),
            Err(why) => {
                changes.warnings.push(format!(
                    "--focus-new-code needs a git repository, and does nothing here: {why:#}"
                ));
                return Ok(changes);
            }
        }
        let is_shallow = changes.line(&["rev-parse", "--is-shallow-repository"])? == "true";
        let shallow = "this is a shallow git repository; `git fetch --unshallow` gets its history";
        if let Some(rev) = rev {
            match changes.line(&["merge-base", "--end-of-options", rev, "HEAD"]) {
                Ok(base) => changes.bases.push((base, format!("since {rev}"))),
                Err(why) if is_shallow => bail!("--focus-new-code {rev}: {shallow}: {why}"),
                Err(why) => bail!("--focus-new-code {rev}: {why}"),
            }
        } else {
            // A repository with no commit yet has no list.
            let commits = changes
                .line(&["rev-list", "--first-parent", RECENT_COMMITS, "HEAD"])
                .unwrap_or_default();
            let described =
                |commit: &str| (commit.to_owned(), format!("since commit {}", &commit[..8]));
            changes.bases.extend(commits.lines().map(described));
        }
        changes
            .warnings
            .extend(is_shallow.then(|| format!("--focus-new-code may miss changes: {shallow}")));
        Ok(changes)
    }

    /// The lines of the working tree's Rust files that differ from `base`, among files `wanted`.
    pub fn since(
        &self,
        base: &str,
        wanted: impl Fn(&Path) -> bool,
    ) -> anyhow::Result<Vec<(PathBuf, RangeInclusive<u32>)>> {
        let files = |args: &[&str]| {
            let listed = self.git(&[args, &["-z", "--", "*.rs"]].concat())?;
            let files =
                listed.split(|&byte| byte == 0).map(|it| self.root.join(OsStr::from_bytes(it)));
            anyhow::Ok(
                files.map(|file| canonical(&file)).filter(|file| wanted(file)).collect::<Vec<_>>(),
            )
        };
        let untracked = files(&["ls-files", "--others", "--exclude-standard"])?;
        let mut lines: Vec<_> = untracked.into_iter().map(|file| (file, 1..=u32::MAX)).collect();
        for file in files(&["diff", "--name-only", base])? {
            let flags = ["--no-color", "--no-ext-diff", "--inter-hunk-context=0", "-U0", "-w"];
            let path = format!(":(literal){}", file.display());
            let diff = self.line(&[&["diff"][..], &flags, &[base, "--", &path]].concat())?;
            lines.extend(diff.lines().filter_map(new_lines).map(|lines| (file.clone(), lines)));
        }
        Ok(lines)
    }

    fn line(&self, args: &[&str]) -> anyhow::Result<String> {
        Ok(String::from_utf8_lossy(&self.git(args)?).trim_end().to_owned())
    }

    fn git(&self, args: &[&str]) -> anyhow::Result<Vec<u8>> {
        let git = Command::new("git").args(args).current_dir(&self.root).output();
        let output = git.context("cannot run git")?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{}", said.lines().next().unwrap_or("no common ancestor"));
        Ok(output.stdout)
    }
}

/// Of a hunk's header. Where lines were only removed, those on either side.
fn new_lines(header: &str) -> Option<RangeInclusive<u32>> {
    let range = header.strip_prefix("@@ -")?.split(' ').nth(1)?;
    let (first, count) = range.split_once(',').unwrap_or((range, "1"));
    let (first, count): (u32, u32) = (first.parse().ok()?, count.parse().ok()?);
    Some(first..=first.saturating_add(count.checked_sub(1).unwrap_or(1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hunk_gives_its_new_lines() {
        let last = u32::MAX;
        for (range, lines) in
            [("7", 7..=7), ("7,3", 7..=9), ("7,0", 7..=8), ("4294967295,2", last..=last)]
        {
            assert_eq!(new_lines(&format!("@@ -1 +{range} @@ fn a")), Some(lines));
        }
    }

    #[test]
    fn only_the_last_30_commits_are_looked_at() {
        let folder = tempfile::tempdir().unwrap();
        let script = "git init -q && for n in $(seq 31); do \
                      printf 'commit refs/heads/m\\ncommitter a <a> 0 +0000\\ndata 0\\n'; done \
                      | git fast-import --quiet && git symbolic-ref HEAD refs/heads/m";
        let made = Command::new("sh").args(["-c", script]).current_dir(&folder).status();
        assert!(made.unwrap().success());
        assert_eq!(Changes::open(folder.path(), None).unwrap().bases.len(), 30);
    }

    self_fuzz::survives_fuzzing! {
        steps = 20_000,
        seeds = ["@@ -1,2 +3,4 @@ fn a", "@@ -1 +4294967295,0 @@"],
        tokens = ["@@ -", " +", ",", "0", "4294967295"],
        // `BTreeSet::range` panics on a range that runs backwards.
        |header: &String| assert!(new_lines(header).is_none_or(|lines| !lines.is_empty())),
    }
}
