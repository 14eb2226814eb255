//! Building fuzz targets as workers.

mod instrumented;
pub mod wrapper;

use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::process::Command;
use std::{env, io};

use anyhow::{Context, ensure};
use eventfuzz_engine::{Target, interrupted};
use tempfile::TempDir;

use crate::options::Options;
use crate::package::FuzzPackage;

const PROFILE: &str = "eventfuzz";

/// Spelt out, so that a release profile with `panic = "abort"` or fat LTO does not carry over.
const PROFILE_SETTINGS: [&str; 8] = [
    "inherits='release'",
    "opt-level=3",
    "panic='unwind'",
    "lto=false",
    // With more, instrumented functions are not inlined from one unit into another.
    "codegen-units=1",
    "debug=false",
    "debug-assertions=false",
    "overflow-checks=false",
];

/// Cargo does not see the wrapper's flags, but it does see these. So it rebuilds a package that
/// starts or stops being instrumented.
const INSTRUMENTED_SETTINGS: [&str; 2] = ["debug-assertions=true", "overflow-checks=true"];

/// Built targets, pinned against any later build for as long as this lives.
pub struct Built {
    pub targets: Vec<Target>,
    /// Their folder, and the lock that shows it to be in use.
    _pinned: (TempDir, File),
}

/// Opens the fuzz package and builds the named target, or else all of them.
pub fn targets(options: &Options, name: Option<&str>) -> anyhow::Result<(FuzzPackage, Built)> {
    let package = FuzzPackage::open(options)?;
    let built = package.build(&package.select(name)?)?;
    Ok((package, built))
}

impl FuzzPackage {
    pub fn build(&self, names: &[String]) -> anyhow::Result<Built> {
        // A folder for each set of flags, since cargo cannot tell that they have changed.
        let flags = BuildHasherDefault::<DefaultHasher>::new().hash_one(wrapper::COVERAGE_FLAGS);
        let folder = self.metadata.target_directory.as_std_path().join("eventfuzz");
        let folder = folder.join(format!("{:08x}", flags >> 32));
        let cannot_write = || format!("cannot write {}", folder.display());
        // Held until the binaries are pinned: two packages can have targets of one name.
        let _lock = lock(&folder).with_context(cannot_write)?;
        let no_libfuzzer = folder.join("libempty.a");
        if !fs::read(&no_libfuzzer).is_ok_and(|archive| archive == b"!<arch>\n") {
            fs::write(&no_libfuzzer, "!<arch>\n").with_context(cannot_write)?;
        }

        let mut cargo = self.cargo_build(names)?;
        cargo.arg("--target-dir").arg(&folder);
        cargo.env("CUSTOM_LIBFUZZER_PATH", no_libfuzzer).env("CUSTOM_LIBFUZZER_STD_CXX", "none");
        let status = cargo.status().context("cannot run cargo")?;
        ensure!(!interrupted(), "interrupted");
        ensure!(status.success(), "the harness does not compile; cargo's errors are above");

        let pinned = new_pinned_folder(&folder.join("pinned")).with_context(cannot_write)?;
        let mut targets = Vec::new();
        for name in names {
            let binary = pinned.0.path().join(name);
            let output = folder.join(&self.rustc.host).join(PROFILE).join(name);
            fs::hard_link(&output, &binary)
                .or_else(|_| fs::copy(&output, &binary).map(drop))
                .with_context(cannot_write)?;
            targets.push(Target {
                name: name.clone(),
                binary,
                directory: self.project.root.clone(),
                findings: self.project.findings(name),
                campaigns: self.project.root.join("fuzz/campaigns").join(name),
                limits: self.options.limits(),
                strict: false,
                echo: false,
            });
        }
        Ok(Built { targets, _pinned: pinned })
    }

    fn cargo_build(&self, names: &[String]) -> anyhow::Result<Command> {
        let manifest = &self.package.manifest_path;
        let library = self.package.dependencies.iter().find(|d| d.name == "eventfuzz");
        let library = library.with_context(|| format!("{manifest} must depend on eventfuzz"))?;
        let mut features =
            vec![format!("{}/worker", library.rename.as_ref().unwrap_or(&library.name))];

        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        cargo.args(["build", "--manifest-path", manifest.as_str(), "-p", &self.package.id.repr]);
        cargo.args(["--profile", PROFILE, "--target", &self.rustc.host]);
        for binary in self.package.targets.iter().filter(|t| t.is_bin() && names.contains(&t.name))
        {
            cargo.args(["--bin", &binary.name]);
            features.extend(binary.required_features.iter().cloned());
        }
        cargo.args(["--features", &features.join(",")]);

        for setting in PROFILE_SETTINGS {
            cargo.arg("--config").arg(format!("profile.{PROFILE}.{setting}"));
        }
        let mut packages = Vec::new();
        for package in self.instrumented()? {
            let spec = format!("{}@{}", package.name, package.version);
            for setting in INSTRUMENTED_SETTINGS {
                cargo.arg("--config").arg(format!("profile.{PROFILE}.package.'{spec}'.{setting}"));
            }
            packages.push(spec);
        }
        wrapper::install(&mut cargo, &packages)?;
        Ok(cargo)
    }
}

/// Also removes the folders of commands that were killed.
fn new_pinned_folder(parent: &Path) -> io::Result<(TempDir, File)> {
    fs::create_dir_all(parent)?;
    for old in fs::read_dir(parent)? {
        let old = old?.path();
        if File::open(&old).is_ok_and(|old| old.try_lock().is_ok()) {
            // Its owner may be removing it too.
            let _ = fs::remove_dir_all(old);
        }
    }
    let folder = TempDir::new_in(parent)?;
    let lock = File::open(folder.path())?;
    lock.lock()?;
    Ok((folder, lock))
}

fn lock(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let lock = File::open(folder)?;
    if lock.try_lock().is_err() {
        note!("waiting for another build in {}", folder.display());
        lock.lock()?;
    }
    Ok(lock)
}
