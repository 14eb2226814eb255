//! Each detector on a fault and on its correct twin.

use std::process::Command;

use crate::clinic::*;
use crate::support::*;

/// Long enough for the search to pass the fixture's guard many times over.
const BRIEF: &str = "--time=700ms";

/// The fault is found, shrunk and replayed by the printed command, and can be stepped over.
#[track_caller]
fn found(name: &'static str, case: &str, flags: &[&str], invariant: &str) -> Ended {
    let scratch = patient(name, case);
    let ended = scratch.run(&[&[AMPLE], flags].concat()).exits(1);
    let (finding, saved) = ended.finding();
    assert_eq!([&finding["invariant"], &finding["standing"]], [invariant, "confirmed"]);
    assert_eq!(events(&saved), [r#"(size: 300, text: "!", parts: [])"#]);
    let pasted = scratch.command("sh", &["-c", finding["replay"].as_str().unwrap()]);
    Running::start(pasted).end().exits(1).says(invariant);

    let file = finding["file"].as_str().unwrap();
    scratch
        .tool("accept", &[&[file, "--known=later", "--name=open"], flags].concat())
        .exits(0)
        .says("open.ron");
    scratch.run(&[&[BRIEF], flags].concat()).exits(0).says("Known defects stepped over");
    ended
}

#[track_caller]
fn clean(name: &'static str, case: &str, flags: &[&str]) {
    let scratch = patient(name, case);
    put(
        &scratch.folder("seeds").join("past.ron"),
        r#"(events: [(size: 999, text: "!", parts: [])])"#,
    );
    scratch.run(&[&[BRIEF], flags].concat()).exits(0).says("from 2 seeds");
}

#[test]
fn overflow_names_its_line_and_can_be_turned_off() {
    found("overflow", "overflow", &[], "Panic")
        .says("with overflow")
        .says(&line_of("the overflow"));
    clean("overflow", "", &[]);
    let scratch = patient("overflow", "overflow");
    let defect = r#"(invariant: "Panic", reason: "", events: [(size: 300, text: "!", parts: [])])"#;
    put(&scratch.folder("known_defects").join("wraps.ron"), defect);
    scratch.run(&["--time=0s", "--no-overflow-checks"]).never_says("no longer reproduces");
    clean("overflow", "overflow", &["--no-overflow-checks"]);
}

#[test]
fn a_lossy_cast_is_found_unless_it_is_allowed() {
    let flags = &["--truncation"];
    found("casts", "sign", flags, "LossyCast").says("loses the value of this i32");
    let ended = found("casts", "cast", flags, "LossyCast").says("is made while compiling");
    let site = ended.finding().0["site"].as_str().unwrap();
    assert!(site.contains(&line_of("the lossy cast")) && !site.contains("truncation"), "{site}");
    patient("casts", "macro")
        .run(&[AMPLE, flags[0]])
        .exits(1)
        .says(&line_of("the cast in a macro"));
    clean("casts", "sound casts", flags);
    assert_eq!(read(CLINIC.join("src/lib.rs")), SOURCE);
}

#[test]
fn a_call_is_found_though_it_is_inlined() {
    let flags = &["--panic-on=never_called,clinic::Alarm::r*"];
    found("calls", "call", flags, "ForbiddenCall").says("`clinic::Alarm::ring` was called");
    clean("calls", "", flags);
    patient("calls", "")
        .run(&["--panic-on=Alarm::rnig"])
        .exits(2)
        .says("nearest are:\n  clinic::Alarm::ring");
}

#[test]
fn a_log_record_is_found_from_its_level_up() {
    let flags = &["--fail-on-log=WARN"];
    found("logs", "log", flags, "ForbiddenLog").says("WARN size 300 is odd");
    found("logs", "tracing", flags, "ForbiddenLog").says("ERROR too large size=300");
    clean("logs", "mild logs", flags);
    Scratch::door("no_logs", "").run(flags).exits(2).says("neither `log` nor `tracing`");
}

#[cfg(target_os = "linux")]
#[test]
fn a_heap_leak_is_found_and_caches_are_not() {
    found("heap", "heap", &["--memory-limit=256"], "HeapLeak").says("more bytes allocated");
    clean("heap", "caches", &[]);

    let scratch = patient("heap", "caches");
    let large = format!(r#"(events: [(size: 999, text: "!{}", parts: [])])"#, "a".repeat(40_000));
    let file = scratch.folder("seeds").join("large.ron");
    put(&file, &large);
    scratch.tool("replay", &[file.to_str().unwrap()]).exits(0);

    let scratch = patient("heap", "two leaks");
    let program = |size| format!(r#"events: [(size: {size}, text: "!", parts: [])]"#);
    let known = format!(r#"(invariant: "HeapLeak", reason: "", {})"#, program(300));
    put(&scratch.folder("known_defects").join("first.ron"), &known);
    let ended = scratch.run(&[AMPLE]).exits(1);
    assert_eq!(events(&ended.finding().1), [r#"(size: 301, text: "!", parts: [])"#]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_thread_that_is_left_running_is_found() {
    found("threads", "thread", &[], "ThreadLeak");
    clean("threads", "ended threads", &[]);
}

#[test]
fn a_known_defect_rests_while_its_detector_is_off() {
    let scratch = patient("resting", "call");
    let defect =
        r#"(invariant: "ForbiddenCall", reason: "", events: [(size: 300, text: "!", parts: [])])"#;
    put(&scratch.folder("known_defects").join("rings.ron"), defect);
    scratch.run(&["--time=0s"]).exits(0).never_says("no longer reproduces");
    let file = scratch.folder("known_defects").join("rings.ron");
    scratch.tool("accept", &[file.to_str().unwrap()]).exits(2).says("pass the --panic-on");
    assert!(file.exists());
}

#[cfg(target_os = "linux")]
#[test]
fn the_address_sanitizer_finds_a_use_after_free() {
    let flags = &["--sanitizer=address"];
    found("address", "freed", flags, "MemoryError")
        .says("heap-use-after-free")
        .says(&line_of("the use after free"));
    clean("address", "caches", flags);
}

#[cfg(target_os = "linux")]
#[test]
fn the_thread_sanitizer_finds_a_race_and_trusts_a_mutex() {
    let flags = &["--sanitizer=thread"];
    let sysroot = Command::new("rustc").arg("--print=sysroot").output().unwrap().stdout;
    let source = format!("{}/lib/rustlib/src/rust", String::from_utf8(sysroot).unwrap().trim_end());
    if !std::path::Path::new(&source).exists() {
        patient("races", "").run(flags).exits(2).says("rustup component add rust-src");
        return skipped("rust-src");
    }
    found("races", "race", flags, "DataRace").says(&line_of("the race"));
    clean("races", "mutex", flags);
}
