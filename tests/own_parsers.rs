//! eventfuzz, turned on its own readers of programs.

use eventfuzz::{Bytes, Event, Pick, Program};

#[derive(Event)]
enum Ev {
    Unit,
    Numbers(u8, i128, #[event(range = -3..=3)] i16, f32, f64, bool, Pick),
    Data {
        #[event(max_len = 9, alias = "old")]
        bytes: Bytes,
        #[event(default)]
        text: String,
        #[event(from = ["a", "\"\n"])]
        entry: &'static str,
    },
    Drawn(#[event(arbitrary)] (char, String)),
    Nested(Option<Box<u64>>, [(bool, Vec<u8>); 1], Vec<Ev>),
}

type Every = Program<Ev, Option<u8>>;

const KNOWN_DEFECT: &str = r#"// Why.
(invariant: "A", reason: "b", link: "c", needs: ["Unit"], says: ["d"], seed: 7, config: Some(1), events: [
    Unit,
    Numbers(0xff, -1, 3, -0.0, NaN, true, 2),
    Data(old: b"\xff", text: "é\u{202e}", entry: "a"),
    Drawn(b"*\0\0\0/*"),
    Nested(Some(1), [(false, [0])], [Nested(None, [(true, "a")], [])]),
])"#;

fn assert_round_trips(program: &Every) {
    let text = program.to_string();
    let parsed: Every = text.parse().unwrap();
    assert_eq!(parsed.to_string(), text);
    // Text does not keep the bits of a NaN.
    assert!(parsed == *program || text.contains("NaN"), "{text}");
    assert_eq!(&Every::decode(&program.encode()), program);
}

mod text {
    use super::*;

    #[test]
    fn the_seed_is_a_program() {
        assert_eq!(KNOWN_DEFECT.parse::<Every>().unwrap().len(), 5);
    }

    #[test]
    fn deep_nesting_is_refused_wherever_it_is() {
        for start in [
            "",
            "(needs: ",
            "(config: ",
            "(events: [",
            "(events: [Numbers(",
            "(events: [Data(entry: ",
        ] {
            for open in ["(", "[", "Some(", "/*"] {
                assert!(format!("{start}{}", open.repeat(20_000)).parse::<Every>().is_err());
            }
        }
    }

    self_fuzz::survives_fuzzing! {
        steps = 50_000,
        seeds = [KNOWN_DEFECT],
        tokens = ["Unit,", "(", ")", "[", "]", "r#\"", "\\u{", "/*", "//", "inf", "1e999", "'a'", "#![enable(implicit_some)]"],
        |text: &String| match text.parse() {
            Ok(program) => assert_round_trips(&program),
            Err(error) => assert!(error.to_string().starts_with("<text>:"), "{error}"),
        },
    }
}

mod bytes {
    use super::*;

    #[test]
    fn survives_fuzzing() {
        eventfuzz::function! {
            Decode = |bytes: &Vec<u8>| assert_round_trips(&Every::decode(bytes)),
            seeds = [KNOWN_DEFECT.parse::<Every>().unwrap().encode()],
        }
        self_fuzz::check::<Decode>(20_000);
    }
}
