//! What the tool of an earlier release stored in a project still opens, and means the same.

use std::fs;

use walkdir::WalkDir;

use crate::gate::Gate;
use crate::support::*;

fn gate_of_format_1() -> Gate {
    let (gate, samples) = (Gate::new(), checkout().join("tests/stored/1/gate"));
    for entry in WalkDir::new(&samples).into_iter().map(Result::unwrap) {
        if entry.file_type().is_file() {
            put(&gate.root.join(entry.path().strip_prefix(&samples).unwrap()), &read(entry.path()));
        }
    }
    gate
}

#[test]
fn a_project_of_format_1_opens_whole() {
    let gate = gate_of_format_1().with("ROUGH");
    let finding = files(&gate.root.join("fuzz/artifacts/front")).remove(0);
    let finding = finding.file_name().unwrap().to_str().unwrap();
    gate.tool(&format!("replay front fuzz/artifacts/front/{finding}"))
        .exits(1)
        .says("Bounded: holds 9");
    gate.tool("run front --time=0s --no-history")
        .says("and 2 saved programs")
        .never_says("set aside");
    gate.tool("coverage front --check").exits(0).says("50.00%");
    gate.tool("sabotage front").says("killed 1 of 1");

    gate.tool("report front").exits(0).never_says("left out");
    let page = read(gate.root.join("fuzz/campaigns/report.html"));
    for shown in ["in 1 campaign", finding, "Bounded: holds 9"] {
        assert!(page.contains(shown), "no `{shown}` in:\n{page}");
    }
}

#[test]
fn a_later_format_is_refused_by_name_and_kept() {
    let gate = gate_of_format_1();
    gate.put("fuzz/campaigns/front/history/later.json", r#"{"format": 2, "targets": 7}"#);
    gate.put("fuzz/campaigns/front/corpus/later.ron", "(format: 2, steps: [])");
    let ended = gate.tool("report front").says("later.json is left out: it is in format 2");
    ended.says("later.ron:1:").says("reads up to format 1");
    assert!(fs::exists(gate.root.join("fuzz/campaigns/front/set-aside/later.ron")).unwrap());
}
