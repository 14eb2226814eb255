//! `target!` under the real `cargo fuzz`.

mod common;

use std::fs;
use std::path::Path;
use std::process::Command;

use common::*;

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

/// Whether it succeeded, and what it printed.
fn outcome(command: &mut Command) -> (bool, String) {
    let output = command.output().unwrap();
    (output.status.success(), String::from_utf8_lossy(&output.stderr).into_owned())
}

fn scaffold(root: &Path) {
    let manifest = format!(
        "[package]\nname = 'queue'\nedition = '2024'\nmetadata.cargo-fuzz = true\n[workspace]\n\
         [dependencies]\neventfuzz.path = '{CHECKOUT}'\nlibfuzzer-sys = '0.4'\ntempfile = '3'\n\
         [[bin]]\nname = 'queue'\npath = 'queue.rs'\n"
    );
    write(root, "Cargo.toml", "[package]\nname = 'subject'\n[lib]\npath = 'lib.rs'\n");
    write(root, "fuzz/Cargo.toml", manifest);
    write(root, "fuzz/queue.rs", format!("#[path = '{CHECKOUT}/tests/common/mod.rs'] mod common; eventfuzz::target!(common::Queue);").replace('\'', "\""));
    for file in ["Cargo.lock", ".cargo/config.toml"] {
        let place = if file == "Cargo.lock" { "fuzz/Cargo.lock" } else { file };
        write(root, place, fs::read(Path::new(CHECKOUT).join(file)).unwrap());
    }
}

#[test]
#[ignore = "needs cargo-fuzz"]
fn a_target_finds_saves_and_replays_and_carries_its_known_defects() {
    let folder = tempfile::tempdir().unwrap();
    let (root, builds) =
        (folder.path().join("project"), Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap());
    scaffold(&root);
    write(&root, "corpus/queue/open.seed", program::<Ev, ()>("Open").encode());
    write(&root, "known_defects/queue/paused.ron", defect("Drained", PAUSED));
    let shell = |line: &str| {
        outcome(
            Command::new("sh")
                .args(["-c", line])
                .current_dir(&root)
                .env("CARGO_TARGET_DIR", builds),
        )
    };

    let (passed, log) = shell("cargo fuzz run queue corpus/queue -- -runs=100000 -seed=1");
    assert!(!passed, "{log}");
    for wanted in [
        "Extra Counters",
        "found LLVMFuzzerCustomMutator",
        "1 files found",
        "Drained broke at step 3",
        "2 Write(len: 13)",
    ] {
        assert_contains(&log, wanted);
    }
    assert_eq!(fs::read_dir(root.join("corpus/queue")).unwrap().count(), 1);

    let replay = log.lines().find(|line| line.starts_with("    cargo fuzz run")).unwrap();
    let saved = root.join(replay.rsplit(' ').next().unwrap());
    assert_eq!(eventfuzz::Program::read(saved).unwrap(), program::<Ev, ()>(LONG));
    let (passed, log) = shell(replay);
    assert!(!passed, "{log}");
    assert_contains(&log, "!!   Drained");

    write(&root, "known_defects/queue/long.ron", defect("Drained", LONG));
    let (passed, log) = shell("touch fuzz/queue.rs && cargo fuzz run queue -- -runs=5000");
    assert!(passed, "{log}");

    let binary = log.split_once("Running `").unwrap().1.split(' ').next().unwrap();
    fs::remove_dir_all(&root).unwrap();
    let (passed, log) = outcome(Command::new(binary).arg("-runs=5000").current_dir(folder.path()));
    assert!(passed, "{log}");
}
