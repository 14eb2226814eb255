//! `--sanitizer`: the second build.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, ensure};
use cargo_metadata::Package;

use crate::compile::Recipe;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Sanitizer {
    Address,
    Thread,
}

impl Sanitizer {
    pub fn recipe(self, packages: Vec<&Package>) -> anyhow::Result<Recipe<'_>> {
        let Self::Thread = self else {
            return Ok(Recipe::sanitized(packages, "-Zsanitizer=address"));
        };
        let rustc = std::env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
        let printed =
            Command::new(rustc).arg("--print=sysroot").output().context("cannot run rustc")?;
        let sysroot = String::from_utf8_lossy(&printed.stdout);
        let source = Path::new(sysroot.trim_end()).join("lib/rustlib/src/rust/library");
        ensure!(
            source.is_dir(),
            "--sanitizer thread has to rebuild the standard library, or correct uses of `Mutex` would \
             look like races, and its source is not in {}\n\
             get it with `rustup component add rust-src`, or from your distribution's rust-src package",
            source.display()
        );
        Ok(Recipe { rebuilds_std: true, ..Recipe::sanitized(packages, "-Zsanitizer=thread") })
    }
}
