//! This binary as cargo's `RUSTC_WRAPPER`, which adds flags for the chosen crates only.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::Recipe;

const ORDERS: &str = "EVENTFUZZ_WRAPPER_ORDERS";

#[derive(Serialize, Deserialize)]
struct Orders {
    /// As `name@version`.
    packages: Vec<String>,
    flags: Vec<String>,
    unstable_flags: Vec<String>,
    only_lints: bool,
    /// The user's own wrapper, such as sccache, which still gets its turn.
    outer: Option<OsString>,
}

/// Makes `cargo` compile through this binary. Paths lose the prefix `copy_root`.
pub fn install(
    cargo: &mut Command,
    packages: Vec<String>,
    recipe: &Recipe,
    copy_root: Option<&Path>,
) -> anyhow::Result<()> {
    let owned = |flags: &[&str]| flags.iter().map(|&flag| flag.to_owned()).collect::<Vec<_>>();
    let mut flags = [owned(&recipe.flags), owned(&recipe.extra_flags)].concat();
    if let Some(root) = copy_root {
        flags.extend([
            format!("--remap-path-prefix={}=/", root.display()),
            "--cap-lints=allow".into(),
        ]);
    }
    let outer = env::var_os("RUSTC_WRAPPER").filter(|wrapper| !wrapper.is_empty());
    let (unstable_flags, only_lints) = (owned(&recipe.unstable_flags), recipe.only_lints);
    cargo
        .env(
            ORDERS,
            serde_json::to_string(&Orders { packages, flags, unstable_flags, only_lints, outer })?,
        )
        .env("RUSTC_WRAPPER", env::current_exe().context("cannot find this program's path")?);
    Ok(())
}

/// Becomes the compiler if cargo started this process as its wrapper, and otherwise returns.
pub fn exec_if_wrapping() -> anyhow::Result<()> {
    let Ok(orders) = env::var(ORDERS) else { return Ok(()) };
    let Orders { packages, flags, unstable_flags, only_lints, outer } =
        serde_json::from_str(&orders)?;
    let variable = |name| env::var(name).unwrap_or_default();
    let package = format!("{}@{}", variable("CARGO_PKG_NAME"), variable("CARGO_PKG_VERSION"));
    // Build scripts and proc macros are compiled with no `--target`, and the probes that build
    // scripts run have no crate name.
    let is_linked =
        env::args_os().any(|arg| arg == "--target") && !variable("CARGO_CRATE_NAME").is_empty();
    let is_chosen = is_linked && packages.contains(&package);

    let first = if is_chosen && only_lints { Some("clippy-driver".into()) } else { outer };
    let mut words = first.into_iter().chain(env::args_os().skip(1));
    let mut rustc = Command::new(words.next().context("no compiler to wrap")?);
    rustc.args(words).args(flags.iter().filter(|_| is_chosen));
    if is_linked && !unstable_flags.is_empty() {
        rustc.args(unstable_flags).env("RUSTC_BOOTSTRAP", "1");
    }
    let error = rustc.exec();
    Err(error).with_context(|| format!("cannot run {}", rustc.get_program().display()))
}
