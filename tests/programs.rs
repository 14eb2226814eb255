//! The byte and text forms.

mod common;

use std::net::Ipv4Addr;
use std::time::Duration;

use common::assert_contains;
use eventfuzz::limits::*;
use eventfuzz::{Bytes, Context, Event, Model, NoInvariant, Pick, Program};
use fastrand::Rng;

const METHODS: [&str; 3] = ["GET", "PUT", "it's \"odd\"\n"];
const ENDINGS: &[&[u8]] = &[b"\r\n", b"\xff"];

#[derive(Clone, Debug, PartialEq, Event)]
enum Side {
    Client,
    #[event(alias = "Origin")]
    Server,
}

#[derive(Clone, Debug, PartialEq, Event)]
struct Tree {
    label: u8,
    children: Vec<Tree>,
}

#[derive(Clone, Debug, PartialEq, Event)]
struct Pair<T>(T, T);

#[derive(Clone, Debug, PartialEq, Event)]
struct Marker;

#[derive(Clone, Debug, PartialEq, Event)]
enum Ev {
    Tick,
    #[event(weight = 3)]
    Close(Side),
    Numbers(u8, i16, u64, i128, u128, usize, bool, Pick),
    Ranged {
        #[event(range = 1..=8)]
        small: u32,
        #[event(range = -300..300, default = -1, alias = "offset")]
        signed: i64,
    },
    Picked {
        #[event(from = METHODS)]
        method: &'static str,
        #[event(from = ENDINGS)]
        ending: &'static [u8],
        #[event(from = [200, 404])]
        status: u16,
        #[event(from = [Duration::ZERO, Duration::from_millis(1500)])]
        wait: Duration,
    },
    Send {
        #[event(max_len = 40, tokens = METHODS)]
        data: Bytes,
        r#type: String,
        raw: Vec<u8>,
    },
    Nested(
        Option<Pair<Side>>,
        [i8; 2],
        Vec<(String, Marker)>,
        Box<Tree>,
        #[event(max_len = 3)] Vec<()>,
    ),
}

#[derive(Debug, PartialEq, Event)]
struct Limits {
    #[event(range = 2..=100, default = 10)]
    window: u8,
    name: String,
}

type Rich = Program<Ev, Limits>;

fn noise(rng: &mut Rng) -> Vec<u8> {
    (0..rng.usize(..400)).map(|_| rng.u8(..)).collect()
}

fn error(text: &str) -> String {
    text.parse::<Rich>().unwrap_err().to_string()
}

#[test]
fn any_bytes_decode_and_round_trip_through_bytes_text_and_values() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..500 {
        let program = Rich::decode(&noise(&mut rng));
        assert_eq!(Rich::decode(&program.encode()), program);
        assert_eq!(program.to_string().parse::<Rich>().unwrap(), program);
        let rebuilt = Rich::new(&program.config(), &program.events().collect::<Vec<_>>()).unwrap();
        assert_eq!(rebuilt.with_seed(program.seed()), program);
    }
}

#[test]
fn a_changed_record_byte_changes_no_other_event() {
    let (mut rng, mut changed) = (Rng::with_seed(2), 0);
    for _ in 0..500 {
        let before = Rich::decode(&noise(&mut rng));
        let Some(target) = rng.choice(0..before.len()) else { continue };
        let mut bytes = before.encode();
        bytes[10 + Limits::WIDTH + target * Ev::WIDTH + rng.usize(..Ev::WIDTH)] ^= rng.u8(1..);
        let after = Rich::decode(&bytes);
        assert_eq!((after.len(), after.config()), (before.len(), before.config()));
        for (index, (old, new)) in before.events().zip(after.events()).enumerate() {
            assert!(old == new || index == target);
            changed += usize::from(old != new);
        }
    }
    assert!(changed > 50);
}

#[test]
fn the_encoding_is_fixed() {
    #[derive(Event)]
    enum Small {
        Tick,
        Wait(#[event(range = 10..=1000)] usize),
    }
    let small = Program::new(&true, &[Small::Wait(300), Small::Tick]).unwrap().with_seed(0x0102);
    assert_eq!(small.encode(), [2, 0, 2, 1, 0, 0, 0, 0, 0, 0, 1, 1, 0x22, 1, 0, 0, 0, 0, 0]);
    let texts = Program::new(&(), &["ab".to_owned(), "c".to_owned()]).unwrap();
    assert_eq!(texts.encode()[10..], *b"\0\0\0\x02\0\0\x02\0\0\x01\0\0abc");
}

const CLEAN: &str = r#"(
    seed: 7,
    config: (window: 10, name: "a"),
    events: [
        Close(Server),
        Ranged(small: 8, signed: -1),
        Picked(method: "PUT", ending: b"\r\n", status: 404, wait: "1.5s"),
        Send(data: b"GET /\r\n", type: "é", raw: b"\x00"),
        Nested(Some((Client, Server)), [-1, 1], [("x", ())], (label: 1, children: []), [()]),
    ],
)
"#;

#[test]
fn text_is_read_as_people_save_it() {
    let clean: Rich = CLEAN.parse().unwrap();
    assert_eq!(clean.to_string(), CLEAN);
    let variants = [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n\r\n")),
        format!("// why\n{} // end", CLEAN.replace(",\n", ", /* note */ // more\n")),
        CLEAN.replace("Close(Server)", "close(SERVER,)").replace("small", "Small"),
        CLEAN.replace("Close(Server)", "Close(Origin)").replace("signed", "offset"),
        CLEAN.replace(", signed: -1", "").replace("(window: 10, ", "Limits("),
        CLEAN
            .replace("b\"GET", "\"GET")
            .replace("b\"\\x00\"", "[0]")
            .replace("small: 8", "small: 0x8"),
    ];
    for text in variants {
        assert_eq!(text.parse::<Rich>().unwrap(), clean, "{text}");
    }
    assert_eq!(
        "(events: [])".parse::<Rich>().unwrap().config(),
        Limits { window: 10, name: String::new() }
    );
}

#[test]
fn malformed_text_names_the_line_and_what_was_expected() {
    let cases = [
        ("Close(", "Shut(", 5, "unknown variant `Shut`, expected one of `Tick`, `Close`"),
        ("small: 8", "small: 9", 6, "expected an integer in 1..=8, found 9"),
        ("small: 8", "tiny: 8", 6, "unknown field `tiny`, expected one of `small`, `signed`"),
        ("small: 8, ", "", 6, "missing field `small` of `Ranged`"),
        ("small: 8", "small: 8, small: 8", 6, "duplicate"),
        ("404", "500", 7, "expected one of `200`, `404`, found 500"),
        ("GET /", &"x".repeat(39), 8, "expected at most 40 bytes, found 41"),
        ("[-1, 1]", "[-1, 1, 2]", 9, "expected only 2 values"),
        ("[()]", "[(), (), (), ()]", 9, "expected at most 3 items"),
        ("seed", "sead", 2, "unknown field `sead`"),
    ];
    for (good, bad, line, cause) in cases {
        let message = error(&CLEAN.replacen(good, bad, 1));
        assert_contains(&message, &format!("<text>:{line}:"));
        assert_contains(&message, cause);
    }
    assert_contains(&error(""), "expected `(events: [...])`");
}

#[test]
fn text_past_a_limit_is_refused() {
    let ticks = |count| format!("(events: [{}])", "Tick,".repeat(count));
    assert_eq!(ticks(MAX_EVENTS).parse::<Rich>().unwrap().len(), MAX_EVENTS);
    assert_contains(&error(&ticks(MAX_EVENTS + 1)), "at most 65535 events");
    let long = format!("(config: (name: \"{}\"), events: [])", "a".repeat(MAX_BYTES));
    assert_contains(&error(&long), "4194304 bytes");
    assert_contains(&error(&" ".repeat(MAX_FILE_BYTES + 1)), "text is at most");
    let tree = |depth| {
        let (open, close) = ("(label: 0, children: [".repeat(depth + 1), "])".repeat(depth + 1));
        format!("(events: [{open}{close}])").parse::<Program<Tree>>()
    };
    let deepest = tree(MAX_NESTING).unwrap();
    assert_eq!(deepest.to_string().matches("label").count(), MAX_NESTING + 1);
    assert_contains(&tree(100_000).unwrap_err().to_string(), "nest at most 16 deep");
}

#[test]
fn bytes_that_refer_to_themselves_are_clamped() {
    // Each tree's children are the same 200 trees.
    let tree = [0, 0, 0, 0, 200, 0, 0];
    let bytes = [&[1, 0, 0, 0, 0, 0, 0, 0, 0, 0][..], &tree.repeat(201)].concat();
    assert_eq!(Program::<Tree>::decode(&bytes).encode().len(), bytes.len());

    // Each of 100 strings is the same 65,536 bytes.
    let handles = [0, 0, 0, 0, 0, 1].repeat(100);
    let program = Program::<String>::decode(
        &[&[100, 0, 0, 0, 0, 0, 0, 0, 0, 0], &*handles, &[b'a'; 1 << 16]].concat(),
    );
    assert_eq!((program.len(), program.encode().len()), (100, MAX_BYTES + 2));
}

#[test]
fn values_that_do_not_fit_are_refused() {
    let build = |event| Program::new(&(), &[event]).unwrap_err().to_string();
    assert_contains(&build(Ev::Ranged { small: 0, signed: 0 }), "0 is outside 1..=8");
    let data = Bytes::from(vec![0; 41]);
    assert_contains(&build(Ev::Send { data, r#type: String::new(), raw: vec![] }), "max_len");
}

#[test]
fn an_arbitrary_field_is_its_entropy() {
    #[derive(Debug, PartialEq, Event)]
    struct Dial(#[event(arbitrary)] Ipv4Addr);
    let program: Program<Dial> = r#"(events: [(b"\x01\x00\x00\x7f")])"#.parse().unwrap();
    assert_eq!(program.events().next(), Some(Dial(Ipv4Addr::LOCALHOST)));
    assert_contains(&program.to_string(), r#"(b"\x01\x00\x00\x7f" /* 127.0.0.1 */)"#);
    assert_eq!(program.to_string().parse::<Program<Dial>>().unwrap(), program);
    assert!(Program::new(&(), &[Dial(Ipv4Addr::LOCALHOST)]).is_err());
}

#[test]
fn a_file_is_read_in_either_form_whatever_its_name() {
    let (folder, program) = (tempfile::tempdir().unwrap(), CLEAN.parse::<Rich>().unwrap());
    for (name, content) in
        [("a.RON", CLEAN.into()), ("a.txt", CLEAN.into()), ("crash-1", program.encode())]
    {
        common::write(folder.path(), name, content);
        assert_eq!(Rich::read(folder.path().join(name)).unwrap(), program);
    }
}

/// Every value that the search makes must be one that the field allows.
#[test]
fn the_search_makes_only_valid_values() {
    struct Validator(usize);
    impl Model for Validator {
        type Event = Ev;
        type Invariant = NoInvariant;
        type Config = Limits;

        fn new(config: &Limits, _: &mut Context<NoInvariant>) -> Self {
            assert!((2..=100).contains(&config.window));
            Self(0)
        }

        fn apply(&mut self, event: &Ev, cx: &mut Context<NoInvariant>) {
            Program::new(&(), std::slice::from_ref(event)).unwrap();
            if let Ev::Send { r#type, .. } = event {
                assert!(!r#type.contains('\u{fffd}'));
            }
            self.0 += 1;
            cx.state((std::mem::discriminant(event), self.0 % 5));
        }
    }
    assert_eq!(eventfuzz::find::<Validator>(100_000, 3), None);
}
