//! Cutting the working corpus down to the programs that each add something.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, anyhow};
use bytes::Bytes;

use crate::backlog::Backlog;
use crate::store::Store;
use crate::{Halt, Target};

/// What [`Target::minimize`] did.
#[derive(Clone, Debug)]
pub struct Minimized {
    /// How many programs it ran.
    pub before: usize,
    /// How many it kept.
    pub after: usize,
    /// How many edges they reach.
    pub edges: usize,
    /// Why files were set aside, if any were.
    pub warning: Option<String>,
}

impl Target {
    /// Merges the files `extra` into the working corpus, and deletes each entry that reaches no
    /// more than shorter ones do. A program that fails is always kept.
    pub fn minimize(&self, extra: &[PathBuf]) -> anyhow::Result<Minimized> {
        let mut store = Store::exclusive(self)?;
        let mut worker = self.start(0)?;
        let loaded = store.load(&mut worker)?;
        let mut programs: Vec<Bytes> = loaded.entries.iter().map(|(_, p)| p.clone()).collect();
        for program in worker.read(extra)? {
            programs.push(program.map_err(|message| anyhow!(message))?);
        }
        programs.sort_by_key(Bytes::len);
        let before = programs.len();

        let (mut wanted, mut edges) = (HashSet::new(), 0);
        let mut backlog = Backlog::new(programs);
        while !backlog.is_empty() {
            let progress = match backlog.feed(&mut worker) {
                Err(Halt::Died(death)) => {
                    let cause = death.cause;
                    return Err(anyhow!("an entry dies of {cause}, so nothing is deleted"));
                }
                progress => progress?,
            };
            edges = progress.edges;
            let hits = progress.hits.into_iter().map(|hit| hit.program);
            let kept: Vec<_> = progress.kept.into_iter().chain(hits).collect();
            wanted.extend(kept.iter().cloned());
            store.save(&mut worker, kept)?;
        }

        let after = wanted.len();
        for (file, program) in &loaded.entries {
            // Removed from the set, so that only one of two files with one program stays.
            if !wanted.remove(program) {
                fs::remove_file(file)
                    .with_context(|| format!("cannot delete {}", file.display()))?;
            }
        }
        Ok(Minimized { before, after, edges, warning: loaded.warning })
    }
}
