//! The committed corpus and the working corpus.

use crate::support::*;

#[test]
fn check_fails_until_write_has_followed_the_seeds() {
    let scratch = Scratch::door("committed", "");
    let seed = scratch.folder("seeds").join("a.ron");
    for program in ["(events: [Open])", "(events: [Close])"] {
        put(&seed, program);
        scratch.tool("corpus check", &[]).exits(1).says("stale: corpus/committed/a");
        scratch.tool("corpus write", &[]).exits(0);
        scratch.tool("corpus check", &[]).exits(0);
    }
}

#[test]
fn the_working_corpus_survives_a_changed_enum_and_a_damaged_file() {
    let scratch = Scratch::door("resumed", "");
    scratch.run(&["--time=1s"]).exits(0);
    let corpus = scratch.working_corpus();
    put(&corpus.join("ticks.ron"), "(events: [Tick])");
    put(&corpus.join("loud.ron"), "(events: [Open, Write(222)])");
    let entries = files(&corpus);
    let with_tick = entries.iter().filter(|file| read(file).contains("Tick")).count() as u64;
    let counts = |ended: Ended| (ended.count("resumed"), ended.count("set_aside"));
    let all = entries.len() as u64;

    put(&corpus.join("torn.ron"), "(events: [\n  Open, Wri");
    assert_eq!(counts(scratch.run(&["--time=0s"]).exits(0).says("torn.ron:2:")), (all, 1));

    scratch.use_model("LaterDoor");
    let later = scratch.run(&["--time=0s"]).exits(0).says("unreadable corpus files moved");
    assert_eq!(counts(later), (all - with_tick, with_tick + 1));
    assert!(corpus.join("loud.ron").exists());

    scratch.use_model("Door");
    assert_eq!(counts(scratch.run(&["--time=0s"]).exits(0).never_says("unreadable")), (all, 1));
}

#[test]
fn a_campaign_runs_what_it_resumes() {
    let secret = crate::scale::SECRET;
    let scratch = Scratch::new("resumes", "Courier").with("LOCK", crate::scale::lock());
    put(&scratch.working_corpus().join("a.ron"), &format!("(events: [Number({secret})])"));
    scratch.run(&[AMPLE]).exits(1).says("arrived");
}

#[test]
fn clean_deletes_the_working_corpus_alone() {
    let scratch = Scratch::door("cleaned", "invariant");
    let found = scratch.run(&[AMPLE]).exits(1);
    let finding = found.finding().0["file"].as_str().unwrap();
    scratch.tool("accept", &[finding]).exits(0);
    scratch.tool("accept", &[finding, "--known", "later"]).exits(0);
    put(&scratch.working_corpus().join("old.ron"), "(events: [Tick])");

    assert_eq!(scratch.run(&["--time=0s", "--clean"]).exits(0).count("resumed"), 0);
    assert!(!scratch.working_corpus().join("old.ron").exists());
    for folder in ["seeds", "known_defects", "corpus", "fuzz/artifacts"] {
        assert_eq!(files(&scratch.folder(folder)).len(), 1, "{folder}");
    }
}

#[test]
fn minimize_keeps_what_adds_something_and_what_fails() {
    let scratch = Scratch::door("minimized", "invariant");
    let corpus = scratch.working_corpus();
    // More files than one request holds. The model's states tell apart 32 groups of bytes.
    for copy in 0..5000 {
        put(&corpus.join(format!("{copy}.ron")), &format!("(events: [Write({})])", copy % 256));
    }
    put(&corpus.join("fails.ron"), FAILING);
    let merged = scratch.file("extra.ron", "(events: [Tick, Close])");
    scratch.tool("corpus minimize", &[&merged]).exits(0).says("of 5002 programs");

    let kept: Vec<_> = files(&corpus).iter().map(read).collect();
    assert!((34..40).contains(&kept.len()), "{}", kept.len());
    assert!(kept.iter().any(|text| events(text) == ["Tick", "Close"]));
    assert!(kept.iter().any(|text| text.contains("Write(250)")));

    put(&corpus.join("copy.ron"), "(events: [Write(0)])");
    scratch.with("FAULT", "abort").tool("corpus minimize", &[]).exits(2).says("nothing is deleted");
    assert_eq!(files(&corpus).len(), kept.len() + 1);
}
