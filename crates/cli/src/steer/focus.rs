//! `--focus-new-code`: from changed lines to the edges whose code they are.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use eventfuzz_engine::{Symbols, Target};

use super::changes::Changes;
use crate::output::{canonical, counted};

/// The last edge of a function is followed by code that is none of its own.
const LONGEST_EDGE: u64 = 4096;

/// For each file, its lines of code and the edge that each belongs to.
type Edges = HashMap<PathBuf, BTreeSet<(u32, usize)>>;

/// Returns what the user should know.
pub fn aim(target: &mut Target, mut changes: Changes) -> anyhow::Result<Vec<String>> {
    if changes.bases.is_empty() && !changes.warnings.is_empty() {
        return Ok(changes.warnings);
    }
    let edges = edges(target)?;
    let mut chosen: Option<(&str, BTreeSet<usize>)> = None;
    for (age, (base, described)) in changes.bases.iter().enumerate() {
        let mut changed = BTreeSet::new();
        for (file, lines) in changes.since(base, |file| edges.contains_key(file))? {
            let within = edges[&file].range((*lines.start(), 0)..=(*lines.end(), usize::MAX));
            changed.extend(within.map(|&(_, edge)| edge));
        }
        // The first base gives what is not committed; the search goes on to a commit that adds to it.
        if chosen.as_ref().is_none_or(|(_, so_far)| changed.len() > so_far.len()) {
            chosen = Some((described, changed));
            if age > 0 {
                break;
            }
        }
    }
    match chosen.filter(|(_, changed)| !changed.is_empty()) {
        Some((described, changed)) => {
            note!("focusing on {} in lines changed {described}", counted(changed.len(), "edge"));
            target.setup.focus = changed.into_iter().collect();
        }
        None => {
            changes.warnings.push("--focus-new-code: no code of this target has changed".into())
        }
    }
    Ok(changes.warnings)
}

fn edges(target: &Target) -> anyhow::Result<Edges> {
    let symbols = Symbols::open(&target.binary)?;
    let mut starts: Vec<_> = target.spawn()?.addresses()?.into_iter().zip(0..).collect();
    starts.sort_unstable();
    let mut by_name = HashMap::<&str, BTreeSet<_>>::new();
    for (index, &(start, edge)) in starts.iter().enumerate() {
        let end = starts.get(index + 1).map_or(u64::MAX, |next| next.0);
        for (file, line) in symbols.lines(start..end.min(start.saturating_add(LONGEST_EDGE))) {
            by_name.entry(file).or_default().insert((line, edge));
        }
    }
    let mut edges = Edges::new();
    for (file, lines) in by_name {
        edges.entry(canonical(file.as_ref())).or_default().extend(lines);
    }
    Ok(edges)
}
