//! The binary `write-corpus`, in a project of its own.

use std::fs;
use std::process::Command;

#[test]
fn check_fails_until_an_edited_seed_is_written() {
    let project = tempfile::tempdir().unwrap();
    let status = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_write-corpus"));
        command.args(arguments).env("CARGO_MANIFEST_DIR", project.path());
        command.output().unwrap().status.code().unwrap()
    };
    let seed = project.path().join("seeds/program/one.ron");
    fs::create_dir_all(seed.parent().unwrap()).unwrap();
    fs::create_dir(project.path().join("fuzz")).unwrap();

    for side in ["Client", "Upstream"] {
        fs::write(&seed, format!("(events: [Close(side: {side})])")).unwrap();
        assert_eq!([status(&["--check"]), status(&[]), status(&["--check"])], [1, 0, 0]);
    }
    assert_eq!(status(&["--chek"]), 2);
    fs::write(&seed, "(events: [Unknown])").unwrap();
    assert_eq!(status(&[]), 2);
}
