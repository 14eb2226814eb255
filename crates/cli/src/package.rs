//! The fuzz package and its targets.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, anyhow, bail, ensure};
use cargo_metadata::{Metadata, MetadataCommand, Package};
use eventfuzz::internal::Project;
use rustc_version::VersionMeta;

use crate::options::{Options, program};

/// A cargo-fuzz package with at least one eventfuzz target.
pub struct FuzzPackage {
    pub project: Project,
    pub options: Options,
    pub rustc: VersionMeta,
    pub metadata: Metadata,
    pub package: Package,
    /// The binaries that call `eventfuzz::target!`, by name. Plain byte targets are left out.
    pub targets: Vec<String>,
    /// The root of the scratch copy that it lies in, where its paths are to read as the original's.
    pub copy_root: Option<PathBuf>,
}

impl FuzzPackage {
    pub fn open(options: &Options) -> anyhow::Result<Self> {
        let start = match &options.manifest_path {
            Some(manifest) => folder_of(manifest)?,
            None => env::current_dir().context("cannot read the current folder")?,
        };
        let project = Project::find(&start);
        let manifest = project.root.join("fuzz/Cargo.toml");
        let init = format!("`{} init` adds one", program());
        ensure!(manifest.is_file(), "no fuzz/Cargo.toml at or above {}; {init}", start.display());

        let rustc = rustc_version::version_meta().context("cannot run rustc")?;
        let metadata = MetadataCommand::new()
            .manifest_path(&manifest)
            .other_options(["--filter-platform".to_owned(), rustc.host.clone()])
            .verbose(true)
            .exec()
            .map_err(|error| match error {
                // Cargo has just printed why.
                cargo_metadata::Error::CargoMetadata { .. } => anyhow!("cargo cannot load it"),
                error => error.into(),
            })
            .with_context(|| manifest.display().to_string())?;
        let package = metadata.root_package().cloned();
        let package = package.with_context(|| format!("{} is no package", manifest.display()))?;

        let mut targets = Vec::new();
        for binary in package.targets.iter().filter(|target| target.is_bin()) {
            let path = &binary.src_path;
            let source = fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?;
            targets.extend(calls_target_macro(&source).then(|| binary.name.clone()));
        }
        ensure!(!targets.is_empty(), "{} has no eventfuzz target; {init}", manifest.display());
        targets.sort();
        Ok(Self {
            project,
            options: options.clone(),
            rustc,
            metadata,
            package,
            targets,
            copy_root: None,
        })
    }

    /// The named target, or else all of them.
    pub fn select(&self, name: Option<&str>) -> anyhow::Result<Vec<String>> {
        let Some(name) = name else { return Ok(self.targets.clone()) };
        if self.targets.iter().any(|target| target == name) {
            return Ok(vec![name.to_owned()]);
        }
        if self.package.targets.iter().any(|target| target.is_bin() && target.name == name) {
            bail!("`{name}` does not call `eventfuzz::target!`; run it with `cargo fuzz`");
        }
        let hint = suggestion(name, self.targets.iter().map(String::as_str));
        bail!("there is no target `{name}`{hint}\nthe targets are: {}", self.targets.join(", "))
    }
}

/// The folder of a manifest named on the command line.
pub fn folder_of(manifest: &Path) -> anyhow::Result<PathBuf> {
    let path = fs::canonicalize(manifest)
        .with_context(|| format!("cannot read {}", manifest.display()))?;
    ensure!(path.is_file(), "--manifest-path must name a Cargo.toml, not a folder");
    Ok(path.parent().expect("a file is in a folder").to_owned())
}

/// "; did you mean ...?" where one of `names` is close.
pub fn suggestion<'a>(wrong: &str, names: impl Iterator<Item = &'a str>) -> String {
    let scored =
        names.map(|name| (strsim::jaro(&wrong.to_lowercase(), &name.to_lowercase()), name));
    let best = scored.filter(|(score, _)| *score > 0.7).max_by(|a, b| a.0.total_cmp(&b.0));
    best.map(|(_, name)| format!("; did you mean `{name}`?")).unwrap_or_default()
}

fn calls_target_macro(source: &str) -> bool {
    let code = source.lines().map(|line| line.split("//").next().unwrap_or_default());
    let mut words = code.flat_map(|line| {
        line.split_inclusive('!').flat_map(|part| part.split([' ', '\t', ':', '\u{feff}']))
    });
    words.any(|word| word == "target!")
}

#[cfg(test)]
mod tests {
    use super::calls_target_macro;

    #[test]
    fn tells_our_targets_from_byte_targets() {
        assert!(calls_target_macro("\u{feff}eventfuzz::target!(model::Harness);\r\n"));
        assert!(calls_target_macro("use eventfuzz::target;\n\ntarget! { Harness }"));
        assert!(!calls_target_macro("libfuzzer_sys::fuzz_target!(|data: &[u8]| {});"));
        assert!(!calls_target_macro("// eventfuzz::target!(Harness);\nfn main() {}"));
    }
}
