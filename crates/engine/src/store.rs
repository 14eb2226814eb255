//! The working corpus on disk: one text file for each program, named by its contents.
//!
//! Campaigns only add files, each by a rename, so any number can share the folder and any can be
//! killed. Whatever deletes entries takes the folder for itself first.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use bytes::Bytes;
use eventfuzz::internal::write_atomic;
use libafl_bolts::hash_std;

use crate::{Target, Worker};

/// Files are read and written in pieces, so that no message to the worker grows with the corpus.
const FILES_AT_ONCE: usize = 4096;

pub(crate) struct Store {
    corpus: PathBuf,
    aside: PathBuf,
    lock: File,
    /// Hashes of the programs that need no saving.
    held: HashSet<u64>,
}

/// A working corpus, as it was on disk.
#[derive(Default)]
pub struct Loaded {
    /// Shortest first, so that a worker keeps the shortest way to each thing.
    pub entries: Vec<(PathBuf, Bytes)>,
    /// How many files cannot be read by this build.
    pub set_aside: usize,
    /// Why, if any of them could be read before.
    pub warning: Option<String>,
}

impl Store {
    /// Opens the folder beside any other campaigns.
    pub fn shared(target: &Target) -> anyhow::Result<Self> {
        let store = Self::open(target)?;
        store.share()?;
        Ok(store)
    }

    /// Opens the folder to delete from it.
    pub fn exclusive(target: &Target) -> anyhow::Result<Self> {
        let store = Self::open(target)?;
        match store.lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!("another campaign is using {}; stop it first", store.corpus.display())
            }
            locked => locked.with_context(|| cannot("lock", &store.corpus))?,
        }
        Ok(store)
    }

    /// Deletes the working corpus, then opens the folder beside any other campaigns.
    pub fn clean(target: &Target) -> anyhow::Result<Self> {
        let store = Self::exclusive(target)?;
        for folder in [&store.corpus, &store.aside] {
            fs::remove_dir_all(folder)
                .and_then(|()| fs::create_dir(folder))
                .with_context(|| cannot("empty", folder))?;
        }
        store.share()?;
        Ok(store)
    }

    fn open(target: &Target) -> anyhow::Result<Self> {
        let home = &target.campaigns;
        let (corpus, aside) = (home.join("corpus"), home.join("set-aside"));
        let lock = fs::create_dir_all(&corpus)
            .and_then(|()| fs::create_dir_all(&aside))
            .and_then(|()| fs::write(home.join(".gitignore"), "*\n"))
            .and_then(|()| File::open(home))
            .with_context(|| cannot("write", home))?;
        Ok(Self { corpus, aside, lock, held: HashSet::new() })
    }

    fn share(&self) -> anyhow::Result<()> {
        self.lock.lock_shared().with_context(|| cannot("lock", &self.corpus))
    }

    /// Reads every entry. Those that do not parse are set aside, and come back when they do.
    pub fn load(&mut self, worker: &mut Worker) -> anyhow::Result<Loaded> {
        let files = [entries(&self.corpus)?, entries(&self.aside)?].concat();
        let mut loaded = Loaded::default();
        let mut problems = Vec::new();
        for files in files.chunks(FILES_AT_ONCE) {
            for (file, program) in files.iter().zip(worker.read(files)?) {
                let folder = if program.is_ok() { &self.corpus } else { &self.aside };
                let place = folder.join(file.file_name().expect("listed from a folder"));
                let moved = *file != place;
                match moved.then(|| fs::rename(file, &place)) {
                    // Another campaign has just moved it.
                    Some(Err(error)) if error.kind() == ErrorKind::NotFound => continue,
                    Some(Err(error)) => return Err(error).context(cannot("move", file)),
                    _ => {}
                }
                match program {
                    Ok(program) => loaded.entries.push((place, program)),
                    Err(problem) => {
                        loaded.set_aside += 1;
                        problems.extend(moved.then_some(problem));
                    }
                }
            }
        }
        loaded.entries.sort_by_key(|(_, program)| program.len());
        self.hold(loaded.entries.iter().map(|(_, program)| program));
        loaded.warning = problems.first().map(|first| {
            let (count, aside) = (problems.len(), self.aside.display());
            format!("unreadable corpus files moved to {aside}: {count}. The first: {first}")
        });
        Ok(loaded)
    }

    /// Notes programs that are kept elsewhere, such as seeds.
    pub fn hold<'a>(&mut self, programs: impl Iterator<Item = &'a Bytes>) {
        self.held.extend(programs.map(|program| hash_std(program)));
    }

    /// Saves the programs that are not held already. `worker` turns them into text.
    pub fn save(&mut self, worker: &mut Worker, mut programs: Vec<Bytes>) -> anyhow::Result<()> {
        programs.retain(|program| self.held.insert(hash_std(program)));
        for programs in programs.chunks(FILES_AT_ONCE) {
            for text in worker.texts(programs)? {
                let path = self.corpus.join(format!("{:016x}.ron", hash_std(text.as_bytes())));
                write_atomic(&path, text.as_bytes()).with_context(|| cannot("write", &path))?;
            }
        }
        Ok(())
    }
}

fn entries(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let mut files: Vec<PathBuf> = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .with_context(|| cannot("read", folder))?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "ron"));
    files.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(files)
}

fn cannot(verb: &str, path: &Path) -> String {
    format!("cannot {verb} {}", path.display())
}
