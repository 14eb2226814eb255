//! `init`: adds a model, its test and a fuzz target to a crate.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use cargo_metadata::MetadataCommand;

use super::Status;
use crate::options::program;
use crate::output::word;
use crate::package::folder_of;
use crate::scaffold::Scaffold;

#[derive(clap::Args)]
pub struct Args {
    /// The name of the new fuzz target
    #[arg(default_value = "model", value_parser = name)]
    name: String,
    /// The Cargo.toml of the crate to test
    #[arg(long, value_name = "FILE")]
    manifest_path: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let here =
            self.manifest_path.as_deref().map_or_else(|| Ok(env::current_dir()?), folder_of)?;
        let metadata = MetadataCommand::new().current_dir(&here).no_deps().exec();
        let metadata = metadata.context("`init` works in a crate, such as one from `cargo new`")?;
        let members = metadata.workspace_packages();
        // The innermost crate, unless that is a fuzz package and so not the code under test.
        let package = here.ancestors().find_map(|folder| {
            members.iter().find(|p| p.manifest_path == folder.join("Cargo.toml"))
        });
        let Some(package) = package.filter(|p| p.metadata.get("cargo-fuzz").is_none()) else {
            bail!("run `init` in the crate to test, or name its Cargo.toml with --manifest-path");
        };

        let scaffold = Scaffold::plan(&metadata, package, &self.name)?;
        for (path, is_new) in scaffold.write()? {
            say!("{} {}", if is_new { "created" } else { "added to" }, word(&path));
        }
        let (name, tool, model) = (&self.name, program(), word(&scaffold.model_source()));
        say!(
            "\nThe model in {model} tests a stand-in; point it at your code.\n\
             In the crate's folder:\n  \
             cargo test\n  \
             {tool} run {name}\n  \
             cargo fuzz run -s none {name}\n\
             On stable Rust, cargo fuzz needs that `-s none`, or RUSTC_BOOTSTRAP=1 in the \
             environment to keep its sanitizer."
        );
        Ok(Status::Pass)
    }
}

fn name(text: &str) -> anyhow::Result<String> {
    ensure!(
        text.starts_with(|c: char| c.is_ascii_lowercase())
            && text
                .chars()
                .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "_-".contains(c)),
        "use lower-case letters, digits, `_` and `-`, starting with a letter"
    );
    let reserved = ["build", "deps", "examples", "incremental"];
    ensure!(!reserved.contains(&text), "cargo allows no binary of that name");
    Ok(text.to_owned())
}
