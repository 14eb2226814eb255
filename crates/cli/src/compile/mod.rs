//! Building fuzz targets as workers.

mod instrumented;
mod recipe;
mod under_test;
pub mod wrapper;

use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fmt, io, mem, thread};

use anyhow::{Context, bail, ensure};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use cargo_metadata::{Message, PackageId};
use eventfuzz_engine::{Target, interrupted};
use tempfile::TempDir;

pub use self::recipe::Recipe;
use crate::options::Options;
use crate::package::FuzzPackage;

const PROFILE: &str = "eventfuzz";

/// Built targets, pinned against any later build for as long as this lives.
pub struct Built {
    pub targets: Vec<Target>,
    /// The archives of [`Recipe::libraries`].
    pub libraries: Vec<(PackageId, PathBuf)>,
    /// Their folders, each with the lock that shows it to be in use.
    pub pinned: Vec<(TempDir, File)>,
}

/// The failure of a [quiet](Recipe::quiet) build, with what cargo said.
#[derive(Debug)]
pub struct DoesNotCompile(pub String);

impl fmt::Display for DoesNotCompile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.0.trim_end())
    }
}

/// Opens the fuzz package and builds the named target, or else all of them.
pub fn targets(options: &Options, name: Option<&str>) -> anyhow::Result<(FuzzPackage, Built)> {
    let package = FuzzPackage::open(options)?;
    let built = package.build(&package.select(name)?, false)?;
    Ok((package, built))
}

impl FuzzPackage {
    /// What clippy says of the packages of a [`Recipe::lint`].
    pub fn lint(&self, recipe: &Recipe, names: &[String]) -> anyhow::Result<Vec<Diagnostic>> {
        let has_clippy = Command::new("clippy-driver").arg("--version").output();
        ensure!(
            has_clippy.is_ok_and(|it| it.status.success()),
            "this needs clippy: run `rustup component add clippy`"
        );
        let (said, ..) = self.run_cargo(recipe, names)?;
        let messages = Message::parse_stream(&said[..]).flatten();
        Ok(messages
            .filter_map(
                |it| if let Message::CompilerMessage(it) = it { Some(it.message) } else { None },
            )
            .collect())
    }

    /// Returns cargo's messages, the folder that it built in, and the lock on that.
    fn run_cargo(
        &self,
        recipe: &Recipe,
        names: &[String],
    ) -> anyhow::Result<(Vec<u8>, PathBuf, File)> {
        let flags = BuildHasherDefault::<DefaultHasher>::new()
            .hash_one((&recipe.flags, &recipe.unstable_flags));
        let folder = self.metadata.target_directory.as_std_path().join("eventfuzz");
        let folder = folder.join(format!("{:08x}", flags >> 32));
        let lock = lock(&folder, "build")?;
        let no_libfuzzer = folder.join("libempty.a");
        if !fs::read(&no_libfuzzer).is_ok_and(|archive| archive == b"!<arch>\n") {
            fs::write(&no_libfuzzer, "!<arch>\n")
                .with_context(|| format!("cannot write {}", folder.display()))?;
        }

        let mut cargo = self.cargo(recipe, names)?;
        // A `build.build-dir` of the user's would put every set of flags, and mutants, in one place.
        cargo.arg("--target-dir").arg(&folder).env("CARGO_BUILD_BUILD_DIR", &folder);
        cargo.env("CUSTOM_LIBFUZZER_PATH", no_libfuzzer).env("CUSTOM_LIBFUZZER_STD_CXX", "none");
        // The errors in a copy are for the command that made it to explain.
        let is_quiet = recipe.quiet || self.copy_root.is_some();
        if is_quiet {
            cargo.args(["--quiet", "--color=never"]);
        } else {
            cargo.stderr(Stdio::inherit());
        }
        let said = cargo.output().context("cannot run cargo")?;
        ensure!(!interrupted(), "interrupted");
        if !said.status.success() {
            let rendered =
                Message::parse_stream(&said.stdout[..]).flatten().filter_map(|it| match it {
                    Message::CompilerMessage(it) if it.message.level == DiagnosticLevel::Error => {
                        it.message.rendered
                    }
                    _ => None,
                });
            let errors = rendered.collect::<String>() + &String::from_utf8_lossy(&said.stderr);
            ensure!(!is_quiet, DoesNotCompile(errors));
            bail!("the harness does not compile; cargo's errors are above");
        }
        Ok((said.stdout, folder, lock))
    }

    pub fn build_as(&self, recipe: &Recipe, names: &[String]) -> anyhow::Result<Built> {
        // The lock is held until the binaries are pinned: two packages can have targets of one name.
        let (said, folder, _lock) = self.run_cargo(recipe, names)?;
        let cannot_write = || format!("cannot write {}", folder.display());
        let pinned = new_pinned_folder(&folder.join("pinned")).with_context(cannot_write)?;
        let pin = |output: &Path| {
            let file = pinned.0.path().join(output.file_name().expect("a file"));
            fs::hard_link(output, &file)
                .or_else(|_| fs::copy(output, &file).map(drop))
                .with_context(cannot_write)
                .map(|()| file)
        };
        let outputs = folder.join(&self.rustc.host).join(PROFILE);
        let mut libraries = Vec::new();
        for message in Message::parse_stream(&said[..]) {
            if let Message::CompilerArtifact(built) = message?
                && recipe.libraries.iter().any(|package| package.id == built.package_id)
                && let Some(file) = built.filenames.iter().find(|f| f.extension() == Some("rlib"))
                // A package that a build script uses is compiled a second time, elsewhere.
                && file.starts_with(&outputs)
            {
                libraries.push((built.package_id, pin(file.as_std_path())?));
            }
        }
        let mut targets = Vec::new();
        for name in names {
            let (binary, limits) = (pin(&outputs.join(name))?, self.options.limits());
            let mut target = Target { name: name.clone(), binary, limits, ..Target::default() };
            self.place(&mut target);
            targets.push(target);
        }
        Ok(Built { targets, libraries, pinned: vec![pinned] })
    }

    /// Makes `target` read and write the files of this project.
    pub fn place(&self, target: &mut Target) {
        target.directory.clone_from(&self.project.root);
        target.findings = self.project.findings(&target.name);
        target.campaigns = self.project.root.join("fuzz/campaigns").join(&target.name);
        target.twin.iter_mut().for_each(|twin| self.place(twin));
    }

    fn cargo(&self, recipe: &Recipe, names: &[String]) -> anyhow::Result<Command> {
        let manifest = &self.package.manifest_path;
        let library = self.package.dependencies.iter().find(|d| d.name == "eventfuzz");
        let library = library.with_context(|| format!("{manifest} must depend on eventfuzz"))?;
        let library = library.rename.as_ref().unwrap_or(&library.name);
        let features = ["worker"].iter().chain(&recipe.features);
        let mut features: Vec<_> = features.map(|feature| format!("{library}/{feature}")).collect();

        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        if recipe.only_lints {
            cargo.args(["check", "--message-format=json"]);
        } else {
            cargo.args(["build", "--message-format=json-render-diagnostics"]);
        }
        if recipe.rebuilds_std {
            cargo.arg("-Zbuild-std").env("RUSTC_BOOTSTRAP", "1");
        }
        cargo.args(["--manifest-path", manifest.as_str(), "-p", &self.package.id.repr]);
        cargo.args(["--profile", PROFILE, "--target", &self.rustc.host]);
        // It would overrule the profile, and CI often sets it to 0.
        cargo.env_remove("CARGO_INCREMENTAL");
        for binary in self.package.targets.iter().filter(|t| t.is_bin() && names.contains(&t.name))
        {
            cargo.args(["--bin", &binary.name]);
            features.extend(binary.required_features.iter().cloned());
        }
        cargo.args(["--features", &features.join(",")]);

        for setting in recipe.profile_settings() {
            cargo.arg("--config").arg(format!("profile.{PROFILE}.{setting}"));
        }
        let mut packages = Vec::new();
        for package in &recipe.packages {
            let spec = format!("{}@{}", package.name, package.version);
            for setting in recipe.package_settings() {
                cargo.arg("--config").arg(format!("profile.{PROFILE}.package.'{spec}'.{setting}"));
            }
            packages.push(spec);
        }
        wrapper::install(&mut cargo, packages, recipe, self.copy_root.as_deref())?;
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

/// Takes `folder` for this process, once any other `user` of it has finished.
pub fn lock(folder: &Path, user: &str) -> anyhow::Result<File> {
    let cannot_write = || format!("cannot write {}", folder.display());
    let lock =
        fs::create_dir_all(folder).and_then(|()| File::open(folder)).with_context(cannot_write)?;
    let mut told = false;
    loop {
        match lock.try_lock() {
            // Polled, since Ctrl-C would not end a blocking call.
            Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(20)),
            locked => return locked.map(|()| lock).with_context(cannot_write),
        }
        ensure!(!interrupted(), "interrupted");
        if !mem::replace(&mut told, true) {
            note!("waiting for another {user} in {}", folder.display());
        }
    }
}
