//! Grammars, dictionaries and recent changes.

use std::fs;

use crate::clinic::{self, CLINIC, SOURCE};
use crate::support::*;

const GRAMMAR: &str = "\u{feff}[\r\n[\"Call\", \"{Name}({Arguments})\"],\r\n\r\n[\"Name\", \"open\"], [\"Name\", \"sesame\"],
    [\"Arguments\", \"\"], [\"Arguments\", \"{Call};{Arguments}\"]]";

/// A target that fails on `text` in several pieces.
fn locked(name: &'static str, text: &str) -> Scratch {
    let hash =
        text.bytes().fold(0_u64, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    Scratch::at(&CLINIC, name, "clinic_fuzz::Pieces").with("HASH", hash)
}

#[test]
fn a_grammar_fills_a_field_that_is_still_cut_and_its_finding_replays_alone() {
    let scratch = locked("grammar", "open(sesame(open(););)");
    let file = scratch.file("calls.json", GRAMMAR);
    scratch.tool("list", &[]).exits(0).says("Send.text, Pad");
    let ended = scratch
        .run(&[AMPLE, "--grammar", &format!("text={file}")])
        .exits(1)
        .says("for Send.text\n");
    let (finding, saved) = ended.finding();
    assert_eq!(events(&saved).len(), 2, "{saved}");
    scratch.tool("replay", &[finding["file"].as_str().unwrap()]).exits(1).says("unlocked");

    scratch
        .run(&["--grammar", &format!("txet={file}")])
        .exits(2)
        .says("the fields are: Send.text, Pad");
    let broken = scratch.file("broken.json", &GRAMMAR.replace("{Name}", "{Nmae}"));
    scratch.run(&["--grammar", &broken]).exits(2).says("broken.json:2: `Nmae` is undefined");
}

#[test]
fn a_seed_that_fits_the_grammar_is_mutated_as_a_tree() {
    // Far larger than any tree that is drawn, and one rule away from the seed.
    let nested = |name| format!("{}{name}(){}", "open(".repeat(20), ";)".repeat(20));
    let scratch = locked("parsed", &nested("sesame"));
    put(&CLINIC.join("fuzz/grammars/parsed.Send.json"), GRAMMAR);
    let (seed, folder) = (nested("open"), scratch.folder("seeds"));
    let (start, rest) = seed.split_at(7);
    put(
        &folder.join("cut.ron"),
        &format!("(events: [Send(text: {start:?}), Send(text: {rest:?})])"),
    );
    assert_eq!(scratch.run(&[AMPLE]).exits(1).says("unlocked").count("parsed_payloads"), 1);
}

#[test]
fn a_dictionary_gives_tokens() {
    let scratch = locked("dictionary", "xyzzy\r\nplugh");
    let file = scratch
        .file("words.dict", "\u{feff}# spells\r\n\r\nfirst=\"xyzzy\\x0d\\x0A\"\r\n\"plugh\"\r\n");
    scratch.run(&[AMPLE, "--dict", &file]).exits(1).says("unlocked");
    scratch.run(&["--dict", &scratch.file("bad.dict", "\"a\"\nb\n")]).exits(2).says("bad.dict:2");
}

#[test]
fn focus_follows_git_and_says_where_it_cannot() {
    let root = clinic::write("clinic under git");
    let _ = fs::remove_dir_all(root.join(".git"));
    let scratch = Scratch::at(
        &root,
        "focus",
        "|input: clinic_fuzz::Input| clinic::handle(input.size, &input.text)",
    )
    .with("GIT_CEILING_DIRECTORIES", root.parent().unwrap().display());
    let git = |words: &str| {
        let words = format!(
            "-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false {words}"
        );
        Running::start(scratch.command("git", &words.split(' ').collect::<Vec<_>>()))
            .end()
            .exits(0)
            .text
    };
    let run = |flag: &str| scratch.run(&["--time=0s", flag]);
    let focus = |flag| {
        let said = run(flag).exits(0).text;
        said.split_once("focusing on ")
            .map_or(0, |(_, rest)| rest.split(' ').next().unwrap().parse().unwrap())
    };
    run("--focus-new-code").exits(0).says("needs a git repository");
    for words in ["init -q", "add src fuzz/src", "commit -qm first"] {
        git(words);
    }
    run("--focus-new-code").exits(0).says("no code of this target has changed");

    let once = SOURCE.replace("size < 300", "size < 301");
    put(&root.join("src/lib.rs"), &once);
    let uncommitted = focus("--focus-new-code");
    git("commit -qam second");
    assert!(uncommitted > 0 && focus("--focus-new-code") == uncommitted);
    assert_eq!(focus("--focus-new-code=HEAD"), 0);
    put(&root.join("src/lib.rs"), &once.replace("truncate(1000)", "truncate(999)"));
    let latest = focus("--focus-new-code=HEAD");
    assert!(latest > 0 && focus("--focus-new-code") > latest.max(uncommitted));

    run("--focus-new-code=nowhere").exits(2).says("nowhere");
    put(&root.join(".git/shallow"), &git("rev-parse HEAD"));
    run("--focus-new-code").exits(0).says("shallow git repository").says("focusing on");
    run("--focus-new-code=HEAD~1").exits(2).says("git fetch --unshallow");
}
