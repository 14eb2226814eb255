//! A small model with planted bugs, and a scratch project to run it in.
#![allow(dead_code, reason = "each test file uses a part")]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use eventfuzz::{Context, Event, Invariant, Model};

#[derive(Debug, PartialEq, Event)]
pub enum Ev {
    Idle,
    Open,
    Write {
        #[event(range = 0..=20)]
        len: u8,
    },
    Pause,
    Close,
}

#[derive(Invariant)]
pub enum Rule {
    /// A close leaves
    /// nothing queued.
    Drained,
}

/// Breaks `Drained` in two ways at one check: a close while paused, and a close after a long write.
#[derive(Clone, Default)]
pub struct Queue {
    is_open: bool,
    is_paused: bool,
    longest: u8,
}

impl Model for Queue {
    type Event = Ev;
    type Invariant = Rule;
    type Config = ();

    fn new(_: &(), _: &mut Context<Rule>) -> Self {
        Self::default()
    }

    fn apply(&mut self, event: &Ev, cx: &mut Context<Rule>) {
        match (event, self.is_open) {
            (Ev::Open, false) => self.is_open = true,
            (&Ev::Write { len }, true) => self.longest = self.longest.max(len),
            (Ev::Pause, true) => self.is_paused = true,
            (Ev::Close, true) => {
                cx.check(Rule::Drained, !self.is_paused && self.longest < 13, || {
                    format!("bytes were lost{}", if self.is_paused { " in a pause" } else { "" })
                });
                *self = Self::default();
            }
            _ => cx.skip(),
        }
        cx.state((self.is_open, self.is_paused));
    }

    fn snapshot(&self) -> Option<Self> {
        Some(self.clone())
    }
}

pub const PAUSED: &str = "Open, Pause, Close";
pub const LONG: &str = "Open, Write(len: 13), Close";

pub fn program<E: Event, C: Event>(events: &str) -> eventfuzz::Program<E, C> {
    format!("(events: [{events}])").parse().unwrap()
}

pub fn defect(invariant: &str, events: &str) -> String {
    format!("(invariant: {invariant:?}, reason: \"planted\", events: [{events}])")
}

/// Runs the calling test again in a process whose project is an empty scratch folder.
pub fn in_project(test: impl FnOnce(&Path)) {
    if env::var_os("IN_SCRATCH_PROJECT").is_some() {
        return test(&PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap()));
    }
    let root = tempfile::tempdir().unwrap();
    fs::create_dir(root.path().join("fuzz")).unwrap();
    let mut again = Command::new(env::current_exe().unwrap());
    again.args(["--exact", std::thread::current().name().unwrap()]);
    again.env("IN_SCRATCH_PROJECT", "1").env("CARGO_MANIFEST_DIR", root.path());
    let output =
        again.env("EVENTFUZZ_STEPS", "50_000").env("EVENTFUZZ_HANG_SECONDS", "2").output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
}

pub fn write(root: &Path, path: &str, text: impl AsRef<[u8]>) {
    let path = root.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// The message that `call` panics with.
pub fn panic_of(call: impl FnOnce()) -> String {
    let payload =
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(call)).expect_err("it passed");
    *payload.downcast().unwrap()
}

#[track_caller]
pub fn assert_contains(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "expected {wanted:?} in:\n{text}");
}
