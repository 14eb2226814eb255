//! What the models do not reach: the manual's exchange, and descriptions that cannot be used.

use hostd::{DESCRIPTION, Dispatcher, Host, Instance, Protocol};

/// Accepts whatever it is asked.
struct Willing;

impl Host for Willing {
    fn start(&mut self, _: Instance) -> bool {
        true
    }

    fn stop(&mut self, _: Instance) {}

    fn ask(&mut self, _: Option<Instance>, words: &[&[u8]]) -> Vec<u8> {
        Vec::from(if words[0] == b"param_get" { "resp 0 -6.5" } else { "resp 0" })
    }
}

#[test]
fn the_manual_shows_the_real_replies() {
    let protocol = DESCRIPTION.parse().unwrap();
    let mut dispatcher = Dispatcher::new(&protocol);
    let manual = include_str!("../../../docs/hostd.md");
    let shown = |mark| manual.lines().filter_map(move |line| line.strip_prefix(mark));
    for (command, reply) in shown("> ").zip(shown("< ")) {
        let answer = dispatcher.handle(format!("{command}\0").as_bytes(), &mut Willing);
        assert_eq!(String::from_utf8(answer).unwrap(), format!("{reply}\0"), "{command}");
    }
    assert!(dispatcher.has_quit());
}

#[test]
fn a_faulty_description_is_refused_with_its_cause() {
    for (from, to, cause) in [
        (r#""bypass""#, r#""add""#, "`add` is declared twice"),
        (r#"["instance", "flag"]"#, r#"["flag"]"#, "`bypass` goes to a worker"),
        (r#""optional""#, r#""optinal""#, "unknown field `optinal`"),
        ("901", "0", "expected a nonzero u16 at line"),
    ] {
        let error = DESCRIPTION.replace(from, to).parse::<Protocol>().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_description_may_have_a_bom_and_crlf() {
    let read = |json: &str| format!("{:?}", json.parse::<Protocol>().unwrap());
    assert_eq!(read(&format!("\u{feff}{}", DESCRIPTION.replace('\n', "\r\n"))), read(DESCRIPTION));
}

self_fuzz::survives_fuzzing! {
    steps = 100_000,
    seeds = [DESCRIPTION],
    tokens = ["\"\"", "\\u0000", "[]", "\"instance\"", "\"start\"", "\"quit\"", "65535", " "],
    |json: &String| if let Ok(protocol) = json.parse::<Protocol>() {
        let mut dispatcher = Dispatcher::new(&protocol);
        for command in ["add 0 a\0", "bypass 0 1\0", "preset\0", "remove 0\0", "\0", "quit\0"] {
            let reply = dispatcher.handle(command.as_bytes(), &mut Willing);
            assert!(reply.starts_with(b"resp "));
            assert_eq!(reply.iter().position(|&byte| byte == 0), Some(reply.len() - 1));
        }
    },
}
