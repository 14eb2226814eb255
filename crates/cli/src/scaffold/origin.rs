//! Where this tool came from, which is where a new project must get the library.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, ensure};
use cargo_metadata::Package;
use toml_edit::{DocumentMut, InlineTable, Value};

use super::manifest::path_dependency;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub enum Origin {
    Registry(String),
    /// A URL, and the `rev`, `tag` or `branch` to take from it.
    Git(String, Option<(String, String)>),
    /// The library's folder: a checkout, or the output of `cargo package` unpacked beside the rest.
    Folder {
        library: PathBuf,
        derive: Option<PathBuf>,
    },
}

impl Origin {
    /// A crate that has the library already keeps to that copy.
    pub fn find(package: &Package) -> anyhow::Result<Self> {
        let source = match package.dependencies.iter().find(|d| d.name == "eventfuzz") {
            Some(library) => match (&library.path, &library.source) {
                (Some(path), _) => return Ok(Self::Folder { library: path.into(), derive: None }),
                (None, Some(source)) if source.repr.starts_with("git+") => {
                    Some(source.repr.clone())
                }
                (None, _) => return Ok(Self::Registry(library.req.to_string())),
            },
            None => installed_source(),
        };
        match source.as_deref().and_then(|source| source.split_once('+')) {
            Some(("git", url)) => Ok(Self::git(url)),
            Some(("registry" | "sparse", _)) => Ok(Self::Registry(VERSION.to_owned())),
            _ => Self::folder(),
        }
    }

    /// Reads cargo's `url?branch=name#commit`. The commit wins, since it matches this tool.
    fn git(source: &str) -> Self {
        let (source, commit) = source.split_once('#').map_or((source, None), |(s, c)| (s, Some(c)));
        let (url, query) = source.split_once('?').unwrap_or((source, ""));
        let pin = commit.map(|commit| ("rev", commit)).or_else(|| query.split_once('='));
        Self::Git(url.to_owned(), pin.map(|(key, value)| (key.to_owned(), value.to_owned())))
    }

    fn folder() -> anyhow::Result<Self> {
        let own = Path::new(env!("CARGO_MANIFEST_DIR"));
        let sibling = |name| own.with_file_name(format!("{name}-{VERSION}"));
        let (library, derive) = if own.ends_with("crates/cli") {
            (own.ancestors().nth(2).context("no checkout above crates/cli")?.to_owned(), None)
        } else {
            (sibling("eventfuzz"), Some(sibling("eventfuzz-derive")))
        };
        ensure!(
            library.join("Cargo.toml").is_file(),
            "this tool was built from sources that are no longer in {}; \
             put eventfuzz in the crate's [dev-dependencies], then run `init` again",
            library.display()
        );
        Ok(Self::Folder { library, derive })
    }

    pub fn dependency(&self) -> Value {
        match self {
            Self::Registry(version) => version.into(),
            Self::Folder { library, .. } => path_dependency(library),
            Self::Git(url, pin) => {
                let pin = pin.iter().map(|(key, value)| (key.as_str(), value));
                InlineTable::from_iter([("git", url)].into_iter().chain(pin)).into()
            }
        }
    }

    /// A packaged library looks for its derives on crates.io, unless it is patched to this folder.
    pub fn unpublished_derive(&self) -> Option<&Path> {
        let Self::Folder { derive, .. } = self else { return None };
        derive.as_deref()
    }
}

/// The source that `cargo install` recorded for this binary, such as `git+https://...#commit`.
fn installed_source() -> Option<String> {
    let list = env::current_exe().ok()?.parent()?.with_file_name(".crates.toml");
    let list: DocumentMut = fs::read_to_string(list).ok()?.parse().ok()?;
    let prefix = format!("cargo-eventfuzz {VERSION} (");
    let mut packages = list.get("v1")?.as_table()?.iter();
    packages.find_map(|(id, _)| Some(id.strip_prefix(&prefix)?.strip_suffix(')')?.to_owned()))
}
