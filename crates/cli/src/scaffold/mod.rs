//! The files that `init` adds to a crate.
//!
//! The model gets a crate beside `fuzz/` and not inside it: the user's tests depend on it, and
//! must not pull in the fuzz package's workspace or libFuzzer.

mod manifest;
mod origin;

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use cargo_metadata::{Metadata, MetadataCommand, Package};
use eventfuzz::internal::write_atomic;
use toml_edit::{Table, value};

use self::manifest::{Manifest, path_dependency};
use self::origin::Origin;
use crate::options::program;

/// Everything is worked out before anything is written, so that a refusal changes nothing.
pub struct Scaffold {
    model_folder: PathBuf,
    files: Vec<(PathBuf, String)>,
    manifests: Vec<Manifest>,
}

impl Scaffold {
    pub fn plan(metadata: &Metadata, package: &Package, name: &str) -> anyhow::Result<Self> {
        let root = package.manifest_path.parent().expect("in a folder").as_std_path();
        let (fuzz_folder, model_name) = (root.join("fuzz"), format!("fuzz-{name}"));
        let model_folder = root.join(&model_name);
        let model_crate = format!("{}-{model_name}", package.name);
        let fill = |template: &str| {
            let template = template.replace("{{model_crate}}", &model_crate);
            let template = template.replace("{{model_path}}", &model_crate.replace('-', "_"));
            template.replace("{{crate}}", &package.name).replace("{{target}}", name)
        };
        let target_source = format!("fuzz_targets/{name}.rs");
        let test_source = format!("tests/{}.rs", model_name.replace('-', "_"));
        let mut files = vec![
            (model_folder.join("src/lib.rs"), fill(include_str!("../../templates/model.rs.in"))),
            (root.join(&test_source), fill(include_str!("../../templates/test.rs.in"))),
            (
                fuzz_folder.join(&target_source),
                fill("eventfuzz::target!({{model_path}}::Harness);\n"),
            ),
        ];
        let taken = |what: &str| {
            format!("{what} exists already; choose another name: {} init NAME", program())
        };
        for path in files.iter().map(|(path, _)| path).chain([&model_folder]) {
            ensure!(path.symlink_metadata().is_err(), taken(&path.display().to_string()));
        }
        if !fuzz_folder.join(".gitignore").exists() {
            files.push((
                fuzz_folder.join(".gitignore"),
                "target\ncorpus\nartifacts\ncoverage\n".into(),
            ));
        }

        let origin = Origin::find(package)?;
        let mut user = Manifest::read(package.manifest_path.as_ref())?;
        let library = origin.dependency();
        user.add_dependency("dev-dependencies", "eventfuzz", library.clone())?;
        user.add_dependency("dev-dependencies", &model_crate, path_dependency(&model_name))?;
        if user.document["package"].get("autotests").and_then(|on| on.as_bool()) == Some(false) {
            user.add_target("test", target_table(&model_name.replace('-', "_"), &test_source))?;
        }

        let template = fill(include_str!("../../templates/model.toml.in"));
        let mut model = Manifest::new(&model_folder.join("Cargo.toml"), &template)?;
        model.add_dependency("dependencies", "eventfuzz", library.clone())?;
        if package.targets.iter().any(|target| target.is_lib() || target.is_rlib()) {
            model.add_dependency("dependencies", &package.name, path_dependency(".."))?;
        }

        let fuzz_manifest = fuzz_folder.join("Cargo.toml");
        let (mut fuzz, fuzz_workspace) = if fuzz_manifest.exists() {
            let existing = MetadataCommand::new().manifest_path(&fuzz_manifest).no_deps().exec()?;
            let packages = existing.packages.iter().filter(|p| p.manifest_path == fuzz_manifest);
            let mut targets = packages.flat_map(|package| &package.targets);
            ensure!(targets.all(|target| target.name != name), taken(&format!("target `{name}`")));
            (Manifest::read(&fuzz_manifest)?, existing.workspace_root.into())
        } else {
            let template = fill(include_str!("../../templates/fuzz.toml.in"));
            (Manifest::new(&fuzz_manifest, &template)?, fuzz_folder)
        };
        fuzz.add_dependency("dependencies", "eventfuzz", library)?;
        fuzz.add_dependency("dependencies", "libfuzzer-sys", "0.4".into())?;
        fuzz.add_dependency(
            "dependencies",
            &model_crate,
            path_dependency(format!("../{model_name}")),
        )?;
        let mut binary = target_table(name, &target_source);
        binary.extend(["test", "doc", "bench"].map(|key| (key, value(false))));
        fuzz.add_target("bin", binary)?;

        let mut manifests = vec![model, fuzz, user];
        if let Some(derive) = origin.unpublished_derive() {
            // Cargo reads patches at the root of each workspace only.
            for workspace in [metadata.workspace_root.as_std_path(), &fuzz_workspace] {
                manifest_in(workspace, &mut manifests)?.add_patch("eventfuzz-derive", derive)?;
            }
        }
        Ok(Self { model_folder, files, manifests })
    }

    /// Writes the files, the user's own manifest after those that it names. Says which are new.
    pub fn write(&self) -> anyhow::Result<Vec<(PathBuf, bool)>> {
        let manifests = self.manifests.iter().map(|m| (m.path.clone(), m.to_string()));
        let write = |(path, text): (PathBuf, String)| {
            let is_new = !path.exists();
            // Through a symbolic link, not over it.
            write_atomic(&path.canonicalize().unwrap_or(path.clone()), text.as_bytes())
                .with_context(|| format!("cannot write {}", path.display()))?;
            Ok((path, is_new))
        };
        self.files.iter().cloned().chain(manifests).map(write).collect()
    }

    pub fn model_source(&self) -> PathBuf {
        self.model_folder.join("src/lib.rs")
    }
}

fn target_table(name: &str, path: &str) -> Table {
    Table::from_iter([("name", name), ("path", path)])
}

fn manifest_in<'a>(folder: &Path, open: &'a mut Vec<Manifest>) -> anyhow::Result<&'a mut Manifest> {
    let path = folder.join("Cargo.toml");
    if open.iter().all(|manifest| manifest.path != path) {
        open.push(Manifest::read(&path)?);
    }
    Ok(open.iter_mut().find(|manifest| manifest.path == path).expect("just opened"))
}
