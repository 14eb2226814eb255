//! Files that a release wrote still mean the same. Those in `tests/stored/` are never edited.

use std::fs;
use std::path::{Path, PathBuf};

use eventfuzz::{Bytes, Context, Event, Invariant, Model, Pick, Program};

mod common;
use common::{assert_contains, in_project, panic_of, write};

#[derive(Debug, PartialEq, Event)]
enum Ev {
    Unit,
    Numbers(u8, i16, u64, #[event(range = 10..=300)] u32, f32, bool, Pick),
    Data {
        bytes: Bytes,
        text: String,
        #[event(from = ["GET", "PUT"])]
        verb: &'static str,
    },
    Nested {
        items: Vec<(u8, Option<Side>)>,
        pair: [i8; 2],
        boxed: Box<Side>,
    },
    Close(Side),
}

#[derive(Debug, PartialEq, Event)]
enum Side {
    Client,
    Server,
}

#[derive(Debug, PartialEq, Event)]
struct Config {
    window: u16,
}

#[derive(Invariant)]
enum Rule {
    StaysOpen,
}

struct Harness;

impl Model for Harness {
    type Event = Ev;
    type Invariant = Rule;
    type Config = Config;

    fn new(_: &Config, cx: &mut Context<Rule>) -> Self {
        let number = cx.random();
        cx.note(|| format!("{number:x}"));
        Self
    }

    fn apply(&mut self, event: &Ev, cx: &mut Context<Rule>) {
        cx.check(Rule::StaysOpen, *event != Ev::Close(Side::Server), String::new);
    }
}

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/1").join(name)
}

#[test]
fn a_program_of_format_1_means_the_same_as_text_and_as_bytes() {
    let events = [
        Ev::Unit,
        Ev::Numbers(7, -2, 1 << 40, 300, 1.5, true, Pick(-1)),
        Ev::Data { bytes: Bytes::from_static(b"\xff\r\n"), text: "é".into(), verb: "PUT" },
        Ev::Nested {
            items: vec![(1, None), (2, Some(Side::Server))],
            pair: [-128, 0],
            boxed: Side::Server.into(),
        },
        Ev::Close(Side::Client),
    ];
    for name in ["seeds/every.ron", "corpus/every.seed"] {
        let program = Program::<Ev, Config>::read(sample(name)).unwrap();
        assert_eq!(program.events().collect::<Vec<_>>(), events, "{name}");
        assert_eq!((program.config(), program.seed()), (Config { window: 513 }, 1234567), "{name}");
        // SplitMix64's first number for that seed.
        assert_contains(&eventfuzz::trace::<Harness>(&program).trace.unwrap(), "599ed017fb08fc85");
    }
}

#[test]
fn a_known_defect_of_format_1_covers_the_same_programs() {
    in_project(|root| {
        write(
            root,
            "known_defects/t/closes.ron",
            fs::read(sample("known_defects/closes.ron")).unwrap(),
        );
        let run = |events| eventfuzz::run::<Harness>("t", &common::program(events));
        assert_eq!(run("Unit, Close(Server)").known.as_deref(), Some("closes"));
        assert_eq!(run("Close(Client)"), Default::default());
    });
}

#[test]
fn a_later_format_is_refused_by_name_and_left_alone() {
    in_project(|root| {
        let mut bytes = fs::read(sample("corpus/every.seed")).unwrap();
        write(root, "seeds/t/every.ron", fs::read(sample("seeds/every.ron")).unwrap());
        write(root, "corpus/t/every.seed", &bytes);
        assert!(eventfuzz::check_corpus::<Harness>("t").unwrap().is_empty());

        *bytes.last_mut().unwrap() = b'2';
        write(root, "corpus/t/every.seed", &bytes);
        write(root, "known_defects/t/later.ron", "(format: 2, steps: [])");
        let read =
            |file: &str| Program::<Ev, Config>::read(root.join(file)).unwrap_err().to_string();
        for (said, file) in [
            (read("corpus/t/every.seed"), "every.seed"),
            (read("known_defects/t/later.ron"), "later.ron"),
            (eventfuzz::write_corpus::<Harness>("t").unwrap_err().to_string(), "every.seed"),
            (panic_of(|| eventfuzz::check::<Harness>("t")), "later.ron"),
        ] {
            assert_contains(&said, file);
            assert_contains(&said, "it is in format 2");
        }
        assert_eq!(fs::read(root.join("corpus/t/every.seed")).unwrap(), bytes);
    });
}
