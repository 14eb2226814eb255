//! Which packages get coverage.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context, bail};
use cargo_metadata::{DependencyKind, Package};
use serde::Deserialize;

use crate::package::{FuzzPackage, suggestion};

/// The engine's side of a worker. What only these need is left out with them.
const ENGINE: [&str; 2] = ["eventfuzz", "libfuzzer-sys"];

/// `[package.metadata.eventfuzz]` in the fuzz manifest.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Settings {
    /// Only these, beside the fuzz package itself.
    instrument: Option<Vec<String>>,
    /// Not these, nor what only they need.
    #[serde(default)]
    skip: Vec<String>,
    /// What `coverage` measures, by target.
    #[serde(default, rename = "under-test")]
    pub under_test: BTreeMap<String, Vec<String>>,
}

impl FuzzPackage {
    /// The fuzz package, and the harness and code under test that it links.
    pub fn instrumented(&self) -> anyhow::Result<Vec<&Package>> {
        let Settings { instrument, skip, .. } = self.settings()?;
        for name in instrument.iter().flatten().chain(&skip) {
            self.linked_as(name)?;
        }
        let mut chosen = self.linked(&skip);
        if let Some(only) = instrument {
            // Generic and inlined code is compiled into the target, so that always counts.
            chosen.retain(|p| p.id == self.package.id || only.iter().any(|name| is_named(p, name)));
        }
        Ok(chosen)
    }

    pub(super) fn settings(&self) -> anyhow::Result<Settings> {
        let settings = self.package.metadata.get("eventfuzz").map(Settings::deserialize);
        Ok(settings.transpose().with_context(|| self.in_settings())?.unwrap_or_default())
    }

    pub(super) fn in_settings(&self) -> String {
        format!("in [package.metadata.eventfuzz] of {}", self.package.manifest_path)
    }

    /// Each linked version of the package that a setting names.
    pub(super) fn linked_as(&self, name: &str) -> anyhow::Result<Vec<&Package>> {
        let (named, others): (Vec<_>, _) =
            self.linked(&[]).into_iter().partition(|package| is_named(package, name));
        if named.is_empty() {
            let hint = suggestion(name, others.iter().map(|package| package.name.as_str()));
            bail!("{}: the harness links no package `{name}`{hint}", self.in_settings());
        }
        Ok(named)
    }

    pub fn linked(&self, skip: &[String]) -> Vec<&Package> {
        let packages: HashMap<_, _> = self.metadata.packages.iter().map(|p| (&p.id, p)).collect();
        let nodes = self.metadata.resolve.iter().flat_map(|resolve| &resolve.nodes);
        let dependencies: HashMap<_, _> = nodes.map(|node| (&node.id, &node.deps)).collect();
        let mut linked = BTreeSet::from([&self.package.id]);
        let mut unvisited = vec![&self.package.id];
        while let Some(id) = unvisited.pop() {
            for dependency in dependencies[id] {
                let package = packages[&dependency.pkg];
                if dependency.dep_kinds.iter().any(|kind| kind.kind == DependencyKind::Normal)
                    && !package.targets.iter().any(|target| target.is_proc_macro())
                    && !ENGINE.contains(&package.name.as_str())
                    && !skip.iter().any(|name| is_named(package, name))
                    && linked.insert(&package.id)
                {
                    unvisited.push(&package.id);
                }
            }
        }
        linked.into_iter().map(|id| packages[id]).collect()
    }
}

fn is_named(package: &Package, name: &str) -> bool {
    package.name.replace('-', "_").eq_ignore_ascii_case(&name.replace('-', "_"))
}
