//! The copy of the user's files in which mutants and checked casts are built.
//!
//! Each file lies at its own absolute path below the copy's root, so every relative path between
//! files holds. Packages and patched files are copied. Whatever else lies beside or above them is a
//! link to the original, since a build can read anything.
//!
//! Cargo rebuilds what is newer than its last build. So a file is written only when its contents
//! differ, and always gets the present time.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use anyhow::{Context, ensure};
use eventfuzz_engine::interrupted;
use toml_edit::visit_mut::{VisitMut, visit_table_like_kv_mut};
use toml_edit::{DocumentMut, Item, KeyMut};

use crate::compile::lock;
use crate::output::canonical;
use crate::package::FuzzPackage;

/// A larger file is data, and is linked unless a patch changes it.
const LARGEST_COPY: u64 = 8 << 20;

/// What a patch does to files, by their canonical paths.
pub type Edits = BTreeMap<PathBuf, Edit>;

/// `None` where the file does not exist.
pub struct Edit {
    pub before: Option<String>,
    pub after: Option<String>,
}

pub struct Scratch {
    /// Holds the copy, its builds and its campaigns.
    pub home: PathBuf,
    root: PathBuf,
    /// The files and folders to copy.
    wanted: BTreeSet<PathBuf>,
    /// Files whose copies have other contents.
    replaced: BTreeMap<PathBuf, String>,
    /// Folders that only tools write to.
    outputs: Vec<PathBuf>,
    /// The links outside any package, which are not left lying about.
    outer_links: Vec<PathBuf>,
    _lock: File,
}

impl Scratch {
    /// Brings the copy in line with the user's files, whatever state an earlier run left it in.
    pub fn open<'a>(
        package: &FuzzPackage,
        purpose: &str,
        patched: impl Iterator<Item = &'a PathBuf>,
        replaced: BTreeMap<PathBuf, String>,
    ) -> anyhow::Result<Self> {
        let (metadata, project) = (&package.metadata, canonical(&package.project.root));
        let target_folder = canonical(metadata.target_directory.as_ref());
        let home = target_folder.join("eventfuzz").join(purpose);
        let lock = lock(&home, purpose)?;
        // Cargo looks no higher than a folder of this name for a package's workspace.
        let root = home.join("target/package");

        let workspace = metadata.workspace_root.as_std_path();
        let mut wanted: BTreeSet<_> = patched.cloned().collect();
        wanted.extend(local_folders(package).chain([&*project, workspace]).map(canonical));
        wanted.insert(canonical(&workspace.join("Cargo.lock")));
        let of_fuzzers = ["artifacts", "campaigns", "corpus"].map(|f| project.join("fuzz").join(f));
        let outputs = of_fuzzers.into_iter().chain([target_folder]).collect();
        let mut scratch =
            Self { home, root, wanted, replaced, outputs, outer_links: Vec::new(), _lock: lock };

        let cannot_write = format!("cannot write {}", scratch.home.display());
        scratch.claim(&project).and_then(|()| scratch.await_tick()).context(cannot_write)?;
        scratch.mirror(Path::new("/"), false)?;
        Ok(scratch)
    }

    /// The copy of `original`.
    pub fn package(&self, original: &FuzzPackage) -> anyhow::Result<FuzzPackage> {
        let mut options = original.options.clone();
        options.manifest_path =
            Some(self.place(&canonical(&original.project.root)).join("fuzz/Cargo.toml"));
        let mut package = FuzzPackage::open(&options).context("the scratch copy is not whole")?;
        // Never the user's own: cargo would take a build of the copy for that of the original.
        package.metadata.target_directory = self.home.clone().try_into()?;
        package.copy_root = (!self.replaced.is_empty()).then(|| self.root.clone());
        Ok(package)
    }

    /// Where the user's `path` lies in the copy.
    pub fn place(&self, path: &Path) -> PathBuf {
        self.root.join(path.strip_prefix("/").expect("an absolute path"))
    }

    /// A message with each path into the copy turned back to the user's file.
    pub fn with_original_paths(&self, message: &str) -> String {
        message.replace(&*self.root.to_string_lossy(), "")
    }

    /// Calls `work` with the edits in place.
    pub fn with<T>(&self, edits: &Edits, work: impl FnOnce() -> T) -> anyhow::Result<T> {
        self.edit(edits, |edit| &edit.after)?;
        let result = work();
        self.edit(edits, |edit| &edit.before)?;
        Ok(result)
    }

    fn edit(&self, edits: &Edits, side: fn(&Edit) -> &Option<String>) -> anyhow::Result<()> {
        let written = self.await_tick().and_then(|()| {
            edits.iter().try_for_each(|(path, edit)| match side(edit) {
                Some(text) => self.put(path, text.as_bytes()),
                None => remove(&self.place(path)),
            })
        });
        written.with_context(|| format!("cannot write {}", self.root.display()))
    }

    /// Projects can share a target folder, and cargo takes their packages of one name for one.
    fn claim(&self, project: &Path) -> io::Result<()> {
        let (file, project) = (self.home.join("project"), project.as_os_str().as_bytes());
        if !fs::read(&file).is_ok_and(|owner| owner == project) {
            remove(&self.root)?;
            fs::write(file, project)?;
        }
        Ok(())
    }

    /// Waits until a new file is newer than the last build, however coarse the file system's clock.
    fn await_tick(&self) -> io::Result<()> {
        let clock = self.home.join("clock");
        let now = || fs::write(&clock, "tick").and_then(|()| fs::metadata(&clock)?.modified());
        let before = now()?;
        while now()? == before {
            thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }

    fn mirror(&mut self, folder: &Path, in_package: bool) -> anyhow::Result<()> {
        ensure!(!interrupted(), "interrupted");
        let in_package = in_package || self.wanted.contains(folder);
        let cannot_copy = |path: &Path| format!("cannot copy {}", path.display());
        // A folder can be closed to listing and still lead somewhere.
        let mut names = names_in(folder).unwrap_or_default();
        let leads =
            self.wanted.iter().filter_map(|path| path.strip_prefix(folder).ok()?.iter().next());
        names.extend(leads.map(OsString::from));
        self.clear(folder, &names).with_context(|| cannot_copy(folder))?;

        for path in names.iter().map(|name| folder.join(name)) {
            let place = self.place(&path);
            let Ok(found) = path.symlink_metadata() else {
                remove(&place).with_context(|| cannot_copy(&path))?;
                continue;
            };
            // What was once a copy stays one: the original may be older than a mutant's build.
            let is_needed = self.wanted.iter().any(|wanted| wanted.starts_with(&path))
                || place.symlink_metadata().is_ok_and(|place| !place.is_symlink());
            let is_source = in_package && !self.is_output(&path);
            if found.is_dir() && (is_needed || is_source) {
                self.mirror(&path, is_source)?;
            } else if found.is_file()
                && (is_needed || is_manifest(&path) || (is_source && found.len() <= LARGEST_COPY))
                && let Ok(contents) = fs::read(&path)
            {
                let contents = self.replaced.get(&path).map_or(&*contents, String::as_bytes);
                self.put(&path, contents).with_context(|| cannot_copy(&path))?;
            } else {
                let to = match found.is_symlink().then(|| fs::canonicalize(&path)) {
                    Some(Ok(to)) => self.place(&to),
                    Some(Err(_)) => {
                        remove(&place).with_context(|| cannot_copy(&path))?;
                        continue;
                    }
                    None => path.clone(),
                };
                if !fs::read_link(&place).is_ok_and(|old| old == to) {
                    let linked = remove(&place).and_then(|()| symlink(to, &place));
                    linked.with_context(|| cannot_copy(&path))?;
                }
                self.outer_links.extend((!in_package).then_some(place));
            }
        }
        Ok(())
    }

    /// Makes the copy of `folder` a real folder, with nothing in it but `names`.
    fn clear(&self, folder: &Path, names: &BTreeSet<OsString>) -> io::Result<()> {
        let place = self.place(folder);
        if !place.symlink_metadata().is_ok_and(|place| place.is_dir()) {
            remove(&place)?;
            fs::create_dir_all(&place)?;
        }
        names_in(&place)?.difference(names).try_for_each(|name| remove(&place.join(name)))
    }

    fn is_output(&self, path: &Path) -> bool {
        self.outputs.iter().any(|output| output == path)
            || [".git", "node_modules"].iter().any(|name| path.ends_with(name))
            || (path.ends_with("target") && path.with_file_name("Cargo.toml").exists())
            || path.join("CACHEDIR.TAG").exists()
    }

    fn put(&self, path: &Path, contents: &[u8]) -> io::Result<()> {
        let relocated = is_manifest(path).then(|| self.relocate(contents)).flatten();
        let contents = relocated.as_ref().map_or(contents, String::as_bytes);
        let place = self.place(path);
        if place.is_symlink() || !fs::read(&place).is_ok_and(|old| old == contents) {
            remove(&place)?;
            fs::create_dir_all(place.parent().expect("below the root"))?;
            fs::write(&place, contents)?;
        }
        // A build script may run it.
        let mode = fs::metadata(path).map_or(0, |original| original.permissions().mode());
        fs::set_permissions(place, Permissions::from_mode(mode & 0o777 | 0o600))
    }

    /// A manifest with its absolute paths turned to the copy. Cargo reports one that is no TOML.
    fn relocate(&self, manifest: &[u8]) -> Option<String> {
        struct Relocate<'a>(&'a Scratch);
        impl VisitMut for Relocate<'_> {
            fn visit_table_like_kv_mut(&mut self, key: KeyMut, item: &mut Item) {
                match item.as_str().map(Path::new) {
                    Some(path)
                        if path.is_absolute() && matches!(key.get(), "path" | "workspace") =>
                    {
                        *item = toml_edit::value(&*self.0.place(path).to_string_lossy());
                    }
                    _ => visit_table_like_kv_mut(self, key, item),
                }
            }
        }
        let mut manifest: DocumentMut = str::from_utf8(manifest).ok()?.parse().ok()?;
        Relocate(self).visit_document_mut(&mut manifest);
        Some(manifest.to_string())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        for link in &self.outer_links {
            // The next run takes care of any that stay.
            let _ = fs::remove_file(link);
        }
    }
}

/// The folder of each package that is on this machine's disk, and not from a registry or git.
pub fn local_folders(package: &FuzzPackage) -> impl Iterator<Item = &Path> {
    let local = package.metadata.packages.iter().filter(|package| package.source.is_none());
    local.filter_map(|package| package.manifest_path.as_std_path().parent())
}

fn is_manifest(path: &Path) -> bool {
    path.ends_with("Cargo.toml")
}

fn names_in(folder: &Path) -> io::Result<BTreeSet<OsString>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
}

/// Removes whatever is there, and follows no link.
pub fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
    }
}
