//! A crate for the detectors, the guides and the report, in which each test has a target.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::support::*;

pub const SOURCE: &str = include_str!("fixture/clinic.rs");
const FUNCTION: &str = "|input: &clinic_fuzz::Input| clinic::handle(input.size, &input.text),
    seeds = [clinic_fuzz::Input { size: 1, text: \"!\".into(), parts: Vec::new() }]";

pub static CLINIC: LazyLock<PathBuf> = LazyLock::new(|| write("clinic <script>"));

pub fn write(folder: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join(folder);
    let package = |name| format!("[package]\nname = '{name}'\nedition = '2024'\n[dependencies]\n");
    let logs = "log = '0.4'\ntracing = { version = '0.1', default-features = false, features = ['std'] }\n";
    let fuzz = format!("eventfuzz.path = {:?}\nclinic.path = '..'\n[workspace]\n", checkout());
    put(&root.join("Cargo.toml"), &(package("clinic") + logs));
    put(&root.join("src/lib.rs"), SOURCE);
    put(&root.join("fuzz/Cargo.toml"), &(package("clinic-fuzz") + &fuzz));
    put(&root.join("fuzz/src/lib.rs"), include_str!("fixture/clinic_model.rs"));
    pin_versions(&root.join("fuzz"));
    root
}

/// A target that calls `clinic::handle`.
pub fn patient(name: &'static str, case: &str) -> Scratch {
    Scratch::at(&CLINIC, name, FUNCTION).with("CASE", case)
}

/// `lib.rs:LINE` of the line with this comment.
pub fn line_of(comment: &str) -> String {
    format!("lib.rs:{}", SOURCE.lines().position(|line| line.ends_with(comment)).unwrap() + 1)
}
