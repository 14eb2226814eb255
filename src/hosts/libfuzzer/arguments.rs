//! libFuzzer's command line, with our defaults and the committed corpus added.

use std::ffi::{CString, OsString, c_char, c_int};
use std::path::PathBuf;
use std::{env, fs};

use crate::Error;
use crate::format::check_stamp;
use crate::hosts::target::Target;
use crate::program::Tape;
use crate::project::files;

/// libFuzzer's own default is 20 minutes.
const TIMEOUT: &str = "-timeout=10";
/// The longest program that a search keeps, unless a seed is longer.
const MAX_LEN: usize = 1 << 16;

pub(super) struct Arguments {
    binary: OsString,
    /// Of two that disagree, the later wins.
    flags: Vec<OsString>,
    pub paths: Vec<PathBuf>,
}

impl Arguments {
    pub fn from_env() -> Self {
        let mut words = env::args_os();
        let binary = words.next().unwrap_or_default();
        let (flags, paths): (Vec<_>, Vec<_>) =
            words.partition(|word| word.as_encoded_bytes().starts_with(b"-"));
        let flags = [TIMEOUT.into()].into_iter().chain(flags).collect();
        Self { binary, flags, paths: paths.into_iter().map(PathBuf::from).collect() }
    }

    /// Whether libFuzzer will search, and not replay, minimise or merge.
    pub fn is_search(&self) -> bool {
        let merges =
            |flag: &OsString| flag.as_encoded_bytes().windows(6).any(|word| word == b"merge=");
        self.paths.iter().all(|path| path.is_dir()) && !self.flags.iter().any(merges)
    }

    /// Adds `corpus/<target>/` for libFuzzer to read. If there is none, returns the seeds instead.
    pub fn start_from_seeds(&mut self, target: &Target) -> Result<Vec<Tape>, Error> {
        let corpus = target.project().corpus(target.name);
        let mut seeds = Vec::new();
        if corpus.is_dir() {
            // libFuzzer writes to its first folder, and only reads the others.
            self.paths.retain(|path| fs::canonicalize(path).ok() != fs::canonicalize(&corpus).ok());
            if self.paths.is_empty() {
                let working = target.project().root.join("fuzz/corpus").join(target.name);
                fs::create_dir_all(&working).map_err(Error::io(&working))?;
                self.paths.push(working);
            }
            self.paths.push(corpus.clone());
        } else {
            seeds.extend(target.seeds()?.into_values());
        }
        let mut max_len = seeds.iter().map(|seed| seed.encode().len()).fold(MAX_LEN, usize::max);
        for path in files(&corpus)? {
            let saved = fs::read(&path).unwrap_or_default();
            check_stamp(&saved, &path)?;
            max_len = max_len.max(saved.len());
        }
        self.flags.insert(0, format!("-max_len={max_len}").into());
        Ok(seeds)
    }

    /// `argc` and `argv`, which are never freed.
    pub fn into_c(self) -> (c_int, *mut *mut c_char) {
        let words = [self.binary]
            .into_iter()
            .chain(self.flags)
            .chain(self.paths.into_iter().map(Into::into));
        let strings =
            words.flat_map(|word| CString::new(word.into_encoded_bytes())).map(CString::into_raw);
        let argv: Vec<_> = strings.chain([std::ptr::null_mut()]).collect();
        (argv.len() as c_int - 1, argv.leak().as_mut_ptr())
    }
}
