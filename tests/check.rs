//! `check`, seeds, the corpus and known defects, each in a scratch project.

mod common;

use std::cell::Cell;
use std::fs;
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, Ordering};

use common::*;
use eventfuzz::{
    Context, Error, Model, NoInvariant, Program, Seed, check, run, run_strict, run_with,
};

/// A model of `Ev` that does what `BEHAVIOUR` says on `Pause`, and is otherwise correct.
#[derive(Clone)]
struct Odd<const BEHAVIOUR: u8>(Rc<Cell<u32>>);

const CORRECT: u8 = 0;
const HANGS: u8 = 1;
const USES_A_STATIC: u8 = 2;
const SHARES_WITH_CLONES: u8 = 3;

impl<const BEHAVIOUR: u8> Model for Odd<BEHAVIOUR> {
    type Event = Ev;
    type Invariant = NoInvariant;
    type Config = ();

    fn new(_: &(), _: &mut Context<NoInvariant>) -> Self {
        Self(Rc::default())
    }

    fn apply(&mut self, event: &Ev, cx: &mut Context<NoInvariant>) {
        static PAUSES: AtomicU32 = AtomicU32::new(0);
        match (event, BEHAVIOUR) {
            (Ev::Pause, HANGS) => loop {
                std::thread::park();
            },
            (Ev::Pause, USES_A_STATIC) => cx.state(PAUSES.fetch_add(1, Ordering::Relaxed)),
            (Ev::Pause, SHARES_WITH_CLONES) => cx.state(self.0.replace(self.0.get() + 1)),
            _ => {}
        }
    }

    fn snapshot(&self) -> Option<Self> {
        Some(self.clone())
    }

    fn seeds() -> Result<Vec<Seed<Self>>, Error> {
        Ok(vec![Seed { name: "from-code".into(), program: Program::new(&(), &[Ev::Open])? }])
    }
}

#[test]
fn a_failure_is_printed_ready_to_save_as_a_seed() {
    in_project(|root| {
        let message = panic_of(|| check::<Queue>("queue"));
        assert_contains(&message, "Drained broke at step 3");
        let printed = &message[message.find("\n(\n").unwrap()..message.find("Save that").unwrap()];
        write(root, "seeds/queue/lost.ron", printed);
        assert_contains(&panic_of(|| check::<Queue>("queue")), "The seed `lost` fails: Drained");
    });
}

#[test]
fn a_known_defect_hides_no_other_bug_behind_the_same_check() {
    in_project(|root| {
        write(root, "known_defects/queue/paused.ron", defect("Drained", PAUSED));
        assert_contains(&panic_of(|| check::<Queue>("queue")), "Write(len: 13),\n        Close,");

        let known = run::<Queue>("queue", &program("Idle, Open, Write(len: 1), Pause, Close"));
        assert_eq!((known.violations.len(), known.known.as_deref()), (0, Some("paused")));
        // This holds the defect's kinds in order, but breaks for the other reason.
        let disguised = program(&format!("Open, Close, Pause, {LONG}"));
        assert_eq!(run::<Queue>("queue", &disguised).violations[0].step, 6);
        assert_eq!(
            run_with::<Queue>("queue", &program(PAUSED), &[]),
            run_strict::<Queue>(&program(PAUSED))
        );
        assert!(run_with::<Queue>("queue", &program(PAUSED), &["paused"]).violations.is_empty());
        assert_contains(
            &panic_of(|| drop(run_with::<Queue>("queue", &disguised, &["typo"]))),
            "no `typo.ron`",
        );

        write(root, "known_defects/queue/long.ron", defect("Drained", LONG));
        check::<Queue>("queue");
    });
}

#[test]
fn needs_covers_other_routes_and_no_bug_that_can_do_without_them() {
    in_project(|root| {
        let with_needs = |needs: &str| {
            let text = defect("Drained", "Open, Idle, Pause, Idle, Close");
            let text = text.replace("events", &format!("needs: [{needs}], events"));
            write(root, "known_defects/queue/paused.ron", text);
        };
        with_needs(r#""close", "Pause""#);
        assert_eq!(run::<Queue>("queue", &program(PAUSED)).known.as_deref(), Some("paused"));
        let disguised = program(&format!("Open, Close, Pause, {LONG}"));
        assert_eq!(run::<Queue>("queue", &disguised).violations[0].step, 6);
        let message = panic_of(|| check::<Queue>("queue"));
        assert_contains(&message, "Write(len: 13)");
        assert_contains(&message, "--same-as paused");

        with_needs("");
        check::<Queue>("queue");
        with_needs(r#""Pause", "Pause""#);
        assert_contains(&panic_of(|| check::<Queue>("queue")), "`needs` more of `Pause`");
        with_needs(r#""Paws""#);
        assert_contains(&panic_of(|| check::<Queue>("queue")), "unknown kind of event `Paws`");
    });
}

#[test]
fn says_covers_only_the_failures_that_have_its_words() {
    in_project(|root| {
        let saying = |words: &str| {
            let labels = format!("needs: [], says: [\"never said\", {words:?}], events");
            let text = defect("Drained", PAUSED).replace("events", &labels);
            write(root, "known_defects/queue/paused.ron", text);
            panic_of(|| check::<Queue>("queue"))
        };
        let message = saying("in a pause");
        assert_contains(&message, "Write(len: 13)");
        assert!(!message.contains("--same-as"), "{message}");
        let other_route = run::<Queue>("queue", &program("Open, Write(len: 1), Pause, Close"));
        assert_eq!(other_route.known.as_deref(), Some("paused"));
        assert_contains(&saying("in a hurry"), r#"in a pause", which has none of"#);
        assert_contains(&saying(" "), "paused.ron:1:");
    });
}

#[test]
fn a_known_defect_must_reproduce_and_give_its_reason() {
    in_project(|root| {
        let cases = [
            (defect("Drained", "Open, Close"), "move it to seeds/queue/"),
            (defect("Panic", PAUSED), "now breaks `Drained`, not `Panic`"),
            (format!("(events: [{PAUSED}])"), "needs `invariant"),
        ];
        for (text, advice) in cases {
            write(root, "known_defects/queue/old.ron", text);
            let message = panic_of(|| check::<Queue>("queue"));
            assert_contains(&message, "old.ron");
            assert_contains(&message, advice);
        }
    });
}

#[test]
fn seeds_are_optional_but_must_be_readable() {
    in_project(|root| {
        check::<Odd<CORRECT>>("none");
        write(root, "seeds/file", "not a folder");
        assert_contains(&panic_of(|| check::<Odd<CORRECT>>("file")), "seeds/file");
        write(root, "seeds/typo/a.ron", "(events: [\nOpne])");
        assert_contains(&panic_of(|| check::<Odd<CORRECT>>("typo")), "a.ron:2:");
        assert_contains(&panic_of(|| check::<Odd<CORRECT>>("tpyo")), "`typo` has. Is it misspelt?");
        write(root, "seeds/astray.ron", "(events: [Open])");
        assert_contains(
            &panic_of(|| check::<Odd<CORRECT>>("none")),
            "astray.ron: no target reads this",
        );
    });
}

#[test]
fn the_corpus_follows_the_seeds_and_spares_other_files() {
    in_project(|root| {
        type M = Odd<CORRECT>;
        write(root, "seeds/t/a.ron", "(events: [Idle])");
        write(root, "corpus/t/gone.seed", "x");
        write(root, "corpus/t/notes.txt", "mine");
        assert_eq!(eventfuzz::write_corpus::<M>("t").unwrap().len(), 3);
        let entries = fs::read_dir(eventfuzz::corpus_dir("t")).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
        names.sort();
        assert_eq!(names, ["a.seed", "from-code.seed", "notes.txt"]);
        assert_eq!(
            Program::read(root.join("corpus/t/a.seed")).unwrap(),
            eventfuzz::seeds::<M>("t").unwrap()[0].program
        );
        assert!(eventfuzz::write_corpus::<M>("t").unwrap().is_empty());
        check::<M>("t");

        write(root, "seeds/t/a.ron", "(events: [Open])");
        assert_eq!(eventfuzz::check_corpus::<M>("t").unwrap(), [root.join("corpus/t/a.seed")]);
        assert_contains(&panic_of(|| check::<M>("t")), "does not match the seeds");
    });
}

#[test]
fn a_hang_is_printed_and_can_be_known() {
    in_project(|root| {
        let message = panic_of(|| check::<Odd<HANGS>>("t"));
        assert_contains(&message, "Hang");
        assert_contains(&message, "Pause,\n    ],");
        write(root, "known_defects/t/stuck.ron", defect("Hang", "Pause"));
        check::<Odd<HANGS>>("t");
        assert_eq!(run::<Odd<HANGS>>("t", &program("Open, Pause")).known.as_deref(), Some("stuck"));
    });
}

#[test]
fn nondeterminism_is_named_with_its_step() {
    in_project(|root| {
        write(root, "seeds/t/a.ron", "(events: [Idle, Idle, Pause, Pause])");
        assert_contains(&panic_of(|| check::<Odd<USES_A_STATIC>>("t")), "step 3 on a second run");
        assert_contains(&panic_of(|| check::<Odd<SHARES_WITH_CLONES>>("t")), "step 3 when resumed");
    });
}
