//! `init`, and the path from a new crate to a regression test. These crates lie outside the
//! checkout, so they inherit none of its settings.

use std::path::Path;

use tempfile::TempDir;

use crate::support::*;

fn tool(folder: &Path, args: &[&str]) -> Ended {
    Running::start(command(TOOL, folder, &[&["eventfuzz"], args].concat())).end()
}

fn cargo(folder: &Path, args: &[&str]) -> Ended {
    Running::start(command(env!("CARGO"), folder, args)).end()
}

fn edit(file: &Path, from: &str, to: &str) {
    assert!(read(file).contains(from));
    put(file, &read(file).replace(from, to));
}

#[test]
fn from_a_new_crate_to_a_regression_test() {
    let temp = TempDir::new().unwrap();
    cargo(temp.path(), &["new", "--lib", "--vcs=none", "fresh-one"]).exits(0);
    let root = &temp.path().join("fresh-one");
    tool(root, &["init"]).exits(0).says("cargo fuzz run -s none model").says("RUSTC_BOOTSTRAP");
    [root, &root.join("fuzz")].iter().for_each(|workspace| pin_versions(workspace));
    cargo(root, &["test"]).exits(0).says("test invariants_hold ... ok");
    cargo(root, &["tree"]).exits(0).says("eventfuzz").never_says("libfuzzer").never_says("libafl");
    tool(root, &["run", "--time=1s"]).exits(0).never_says("warning");

    let model = root.join("fuzz-model/src/lib.rs");
    let (right, wrong) = ("LIMIT - self.held.len();", "LIMIT + 1 - self.held.len();");
    edit(&model, right, wrong);
    let found = tool(root, &["run", AMPLE]).exits(1).says("Bounded: holds 17");
    let accept = found.text.lines().find_map(|line| line.strip_prefix("accept: cargo eventfuzz "));
    let accept: Vec<_> = accept.unwrap().split(' ').collect();
    tool(root, &accept).exits(0);
    let seed = files(&root.join("seeds/model")).remove(0);
    let seed = seed.file_stem().unwrap().to_str().unwrap();
    cargo(root, &["test"]).exits(101).says(seed).says("holds 17");

    edit(&model, wrong, right);
    cargo(root, &["test"]).exits(0);
    edit(&model, right, wrong);
    tool(root, &[&accept[..], &["--known", "off by one"]].concat()).exits(0);
    tool(root, &["replay", "model", accept[2]]).exits(0).says("known defect");
    cargo(root, &["test"]).exits(0);
}

const MEMBER: &str = "\u{feff}[package] # ours\r\nname = 'wire'\r\nedition = '2021'\r\n\
                      autotests = false\r\n\r\n[dependencies]\r\nhelper.path = '../helper'\r\n";

const FUZZ: &str = "[package]\nname = 'wire-fuzz'\nedition = '2021'\n\n\
                    [package.metadata]\ncargo-fuzz = true\n\n\
                    [dependencies]\nlibfuzzer-sys = '0.4.7' # pinned\n\n\
                    [[bin]]\nname = 'raw'\npath = 'fuzz_targets/raw.rs'\n";

#[test]
fn a_workspace_member_with_a_cargo_fuzz_folder_loses_nothing() {
    let temp = TempDir::new().unwrap();
    let (top, root) = (temp.path(), &temp.path().join("wire"));
    let raw = "#![no_main]\nlibfuzzer_sys::fuzz_target!(|_data: &[u8]| {});\n";
    put(&top.join("Cargo.toml"), "[workspace]\nmembers = ['wire', 'wire/fuzz']\nresolver = '3'\n");
    put(&top.join("helper/Cargo.toml"), "[package]\nname = 'helper'\nedition = '2021'\n");
    // It would not link if it were instrumented.
    put(&top.join("helper/build.rs"), "fn main() { assert!(std::env::args().count() < 9); }");
    put(
        &top.join("helper/src/lib.rs"),
        "pub fn odd(n: u8) -> u8 { if n % 2 == 1 { n / 3 } else { n } }",
    );
    put(&root.join("Cargo.toml"), MEMBER);
    put(&root.join("src/lib.rs"), "");
    put(&root.join("fuzz/Cargo.toml"), FUZZ);
    put(&root.join("fuzz/fuzz_targets/raw.rs"), raw);
    pin_versions(top);

    tool(top, &["init"]).exits(2).says("run `init` in the crate to test");
    tool(root, &["init", "raw"]).exits(2).says("exists already");
    assert_eq!(read(root.join("Cargo.toml")), MEMBER);
    tool(&root.join("src"), &["init", "first"]).exits(0);
    tool(top, &["init", "second", "--manifest-path=wire/Cargo.toml"]).exits(0);
    tool(root, &["init", "first"]).exits(2).says("exists already");

    let (member, fuzz) = (read(root.join("Cargo.toml")), read(root.join("fuzz/Cargo.toml")));
    assert!(member.starts_with(MEMBER) && !member.replace("\r\n", "").contains('\n'), "{member}");
    assert!(FUZZ.lines().all(|line| fuzz.contains(line)), "{fuzz}");
    assert_eq!(read(root.join("fuzz/fuzz_targets/raw.rs")), raw);
    cargo(root, &["test"]).exits(0).says("fuzz_first").says("fuzz_second");

    tool(root, &["run"]).exits(2).says("pass --all or one of: first, second");
    tool(root, &["run", "raw"]).exits(2).says("run it with `cargo fuzz`");
    let all = ["run", "--all", "--time=200ms", "--manifest-path=wire/fuzz/Cargo.toml"];
    let all = Running::campaign(command(TOOL, top, &all)).end().exits(0);
    assert_eq!(all.says("0 findings in 2 targets").json["targets"][1]["name"], "second");

    let configured = |setting: &str| {
        put(
            &root.join("fuzz/Cargo.toml"),
            &format!("{fuzz}[package.metadata.eventfuzz]\n{setting}"),
        );
        Running::campaign(command(TOOL, root, &["run", "first", "--time=0s"])).end()
    };
    let edges = |setting| configured(setting).exits(0).count("instrumented_edges");
    assert!(edges("") > edges("skip = ['wire_fuzz_first']"));
    configured("instrument = ['helper']").exits(0);
    tool(root, &["list", "first"]).exits(0).says("coverage comes from: helper, wire-fuzz\n");
    configured("skip = ['helpr']").exits(2).says("did you mean `helper`?");
    configured("skips = []").exits(2).says("unknown field `skips`");
}
