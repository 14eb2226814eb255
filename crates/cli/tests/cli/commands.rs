//! `list`, `replay`, `shrink` and `accept`.

use std::fs;

use crate::support::*;

#[test]
fn list_shows_events_and_invariants() {
    (Scratch::door("listed", "").tool("list", &[]).exits(0))
        .says("Open   Opens the door.")
        .says("Sound      Nothing has gone wrong.")
        .says("coverage comes from: scratch\n");
}

#[test]
fn replay_reports_each_file_and_the_worst_status() {
    let scratch = Scratch::door("replayed", "invariant");
    let passes = scratch.file("it's fine.RON", "\u{feff}(events: [\r\n  Open, // c\r\n\r\n])\r\n");
    let (fails, broken) = (scratch.file("f.ron", FAILING), scratch.file("b.ron", "(events: [Up])"));
    scratch.tool("replay", &[&passes]).exits(0).says("1 Open").says("passes");
    scratch.tool("replay", &[&fails, &passes]).exits(1).says("7 Write(250)").says("passes");
    scratch.tool("replay", &[&broken, &fails]).exits(2).says("b.ron:1:").says("fails with Sound");
    scratch.with("FAULT", "noisy").tool("replay", &[&fails]).exits(0).says("noise\n");
}

#[test]
fn the_byte_form_is_replayed_shrunk_and_accepted() {
    let scratch = Scratch::door("bytes", "invariant");
    put(&scratch.folder("seeds").join("long.ron"), FAILING);
    scratch.tool("corpus write", &[]).exits(0);
    let artifact = scratch.temp.path().join("crash-0a1b");
    fs::copy(&files(&scratch.folder("corpus"))[0], &artifact).unwrap();
    let artifact = artifact.to_str().unwrap();

    scratch.tool("replay", &[artifact]).exits(1).says("7 Write(250)");
    scratch.tool("shrink", &[artifact]).exits(1).says("saved 2 events");
    assert_eq!(events(&read(&files(&scratch.folder("fuzz/artifacts"))[0])), SMALLEST);
    scratch.tool("accept", &[artifact]).exits(0);
    assert_eq!(events(&read(scratch.folder("seeds").join("crash-0a1b.ron"))).len(), 8);
    scratch.with("FAULT", "").tool("shrink", &[artifact]).exits(0).says("nothing to shrink");
}

#[test]
fn accept_refreshes_the_corpus_and_overwrites_no_seed() {
    let scratch = Scratch::door("accepted", "invariant");
    let (file, earlier) =
        (scratch.file("bug.ron", FAILING), scratch.folder("seeds").join("bug.ron"));
    put(&earlier, "(events: [Tick])");
    scratch.tool("accept", &[&file]).exits(0).says("bug-2.ron").says("now fails with Sound");
    scratch.tool("accept", &[&file]).exits(0);
    assert_eq!(files(&scratch.folder("seeds")).len(), 2);
    assert_eq!(read(earlier), "(events: [Tick])");
    scratch.tool("corpus check", &[]).exits(0);
    scratch.run(&["--time=0s"]).exits(1);
}

#[test]
fn a_known_defect_is_stepped_over_and_hides_no_other_bug() {
    let scratch = Scratch::door("known", "invariant");
    let file = scratch.file("loud.ron", FAILING);
    scratch.tool("accept", &[&file, "--known", "it \"jams\"\nwhen loud"]).exits(0);
    assert_eq!(events(&read(scratch.folder("known_defects").join("loud.ron"))), SMALLEST);
    scratch.tool("accept", &[&file, "--known", "again"]).exits(2).says("known defect `loud`");

    scratch.tool("replay", &[&file]).exits(0).says("known defect `loud`");
    scratch.tool("replay", &[&file, "--strict"]).exits(1);
    let ended = scratch.run(&["--time=1s"]).exits(0);
    assert!(ended.target()["known_defects"]["loud"].as_u64() > Some(0));
    let strict = scratch.run(&[AMPLE, "--strict"]).exits(1);
    assert!(strict.finding().0["replay"].as_str().unwrap().contains("--strict"));

    let (_, other) = scratch.with("FAULT", "two").run(&[AMPLE]).exits(1).finding();
    assert_eq!(events(&other), ["Tick", "Tick", "Close"]);
}

#[test]
fn same_as_makes_one_defect_cover_every_order() {
    let scratch = Scratch::door("widened", "orders");
    let defect = scratch.folder("known_defects").join("loud.ron");
    let labels = r#"invariant: "Sound", reason: "jams", link: "L""#;
    put(&defect, &format!("// Seen twice.\r\n({labels}, events: [Open, Tick, Write(200)])"));
    let ended = scratch.run(&[AMPLE]).exits(1).says("--same-as loud");
    let other = ended.finding().0["file"].as_str().unwrap();
    scratch.tool("accept", &[other, "--same-as", "quiet"]).exits(2).says("quiet.ron");
    scratch.tool("accept", &[other, "--same-as", "loud"]).exits(0).says("needs Tick, Open, Write");
    let text = read(&defect);
    assert!(text.starts_with("// Seen twice.\n(") && text.contains(r#"link: "L""#), "{text}");
    scratch.run(&["--time=1s"]).exits(0);
}

#[test]
fn same_as_covers_only_the_messages_that_it_has_been_shown() {
    let scratch = Scratch::door("worded", "words");
    let program = |ticks| format!("events: [Open, {} Write(201)])", "Tick, ".repeat(ticks));
    let [bent, _, lockless] =
        [0, 1, 2].map(|n| scratch.file(&format!("{n}.ron"), &format!("({}", program(n))));
    let labels = r#"(invariant: "Sound", reason: "jams", "#.to_owned();
    put(&scratch.folder("known_defects").join("stuck.ron"), &(labels + &program(1)));
    scratch
        .tool("accept", &[&bent, "--same-as", "stuck"])
        .exits(0)
        .says(r#"has "the door is stuck" or "the door is bent""#);
    scratch.tool("replay", &[&bent]).exits(0);
    scratch.tool("replay", &[&lockless]).exits(1).says("the lock is gone");
    let third = scratch.tool("accept", &[&lockless, "--same-as", "stuck"]).exits(0);
    third.says(r#"is bent" or "the lock is gone""#);
}

#[test]
fn a_fixed_defect_draws_a_warning_until_accept_moves_it() {
    let scratch = Scratch::door("promoted", "invariant");
    scratch.tool("accept", &[&scratch.file("loud.ron", FAILING), "--known", "jams"]).exits(0);
    let (defect, fixed) =
        (scratch.folder("known_defects").join("loud.ron"), scratch.with("FAULT", ""));
    let warnings = fixed.run(&["--time=0s"]).exits(0).target()["warnings"].to_string();
    assert!(warnings.contains("no longer reproduces"), "{warnings}");
    fixed.tool("accept", &[defect.to_str().unwrap()]).exits(0).says("removed");
    assert!(!defect.exists());
    let seed = read(fixed.folder("seeds").join("loud.ron"));
    assert_eq!(events(&seed), SMALLEST);
    assert!(seed.contains(r#"// reason: "jams""#), "{seed}");
}
