//! One scratch crate in which each test has a target of its own, and ways to run the tool.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::LazyLock;
use std::thread;
use std::time::{Duration, Instant};

use eventfuzz::internal::write_atomic;
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use serde_json::Value;
use tempfile::TempDir;

pub const TOOL: &str = env!("CARGO_BIN_EXE_cargo-eventfuzz");
/// The time for campaigns that end at a finding. Generous, for a loaded machine.
pub const AMPLE: &str = "--time=60s";
/// The smallest program that meets the fixture's faults.
pub const SMALLEST: [&str; 2] = ["Open", "Write(200)"];
pub const FAILING: &str = "(events: [Tick, Open, Write(3), Close, Open, Tick, Write(250), Close])";

static CRATE: LazyLock<PathBuf> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("scratch crate");
    let library = checkout();
    let manifest = format!(
        "[package]\nname = 'scratch'\nedition = '2024'\n\
         [dependencies]\neventfuzz.path = {library:?}\nlibfuzzer-sys = '0.4'\n\
         [profile.release]\npanic = 'abort'\n[workspace]\n"
    );
    put(&root.join("fuzz/Cargo.toml"), &manifest);
    put(&root.join("fuzz/src/lib.rs"), include_str!("fixture/models.rs"));
    pin_versions(&root.join("fuzz"));
    root
});

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// Starts a new workspace from this one's versions, which are downloaded already.
pub fn pin_versions(workspace: &Path) {
    if !workspace.join("Cargo.lock").exists() {
        put(&workspace.join("Cargo.lock"), &read(checkout().join("Cargo.lock")));
    }
}

/// Writes a file only if it would change, so that nothing is rebuilt for it.
pub fn put(path: &Path, text: &str) {
    if !fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        write_atomic(path, text.as_bytes()).unwrap();
    }
}

pub fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(&path).unwrap_or_else(|e| panic!("{}: {e}", path.as_ref().display()))
}

/// The files in a folder that are not hidden, in order.
pub fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap());
    let visible = entries.filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    let mut files: Vec<_> = visible.map(|entry| entry.path()).filter(|p| p.is_file()).collect();
    files.sort();
    files
}

/// The events of a program's text.
pub fn events(text: &str) -> Vec<&str> {
    let lines = text.lines().map(str::trim).skip_while(|line| *line != "events: [").skip(1);
    lines.take_while(|line| *line != "],").map(|line| line.trim_end_matches(',')).collect()
}

/// CI installs everything, and sets this variable.
pub fn skipped(missing: &str) {
    assert!(std::env::var_os("EVENTFUZZ_NO_SKIP").is_none(), "{missing} is not installed");
    eprintln!("skipped: {missing} is not installed");
}

pub fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    // Long enough for a cold build behind those of other tests.
    let deadline = Instant::now() + Duration::from_secs(1200);
    while !done() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

/// A command in `folder`, on the shared target folder and a compiler that is strictly stable.
pub fn command(program: &str, folder: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.args(args).current_dir(folder).env("RUSTC_BOOTSTRAP", "-1").env_remove("CI");
    command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("target"));
    command
}

/// A target in the scratch crate, with no seeds, corpus or findings yet.
pub struct Scratch {
    pub name: &'static str,
    pub temp: TempDir,
    root: PathBuf,
    env: Vec<(&'static str, String)>,
}

impl Scratch {
    pub fn new(name: &'static str, model: &str) -> Self {
        Self::at(&CRATE, name, &format!("scratch::{model}"))
    }

    /// In another crate, with `target!(subject)`.
    pub fn at(root: &Path, name: &'static str, subject: &str) -> Self {
        let (temp, root) = (TempDir::new().unwrap(), root.to_owned());
        let scratch = Self { name, temp, root, env: Vec::new() };
        for folder in ["seeds", "known_defects", "corpus", "fuzz/artifacts", "fuzz/campaigns"] {
            let _ = fs::remove_dir_all(scratch.folder(folder));
        }
        scratch.use_subject(subject);
        scratch
    }

    pub fn door(name: &'static str, fault: &str) -> Self {
        Self::new(name, "Door").with("FAULT", fault)
    }

    pub fn with(mut self, variable: &'static str, value: impl ToString) -> Self {
        self.env.push((variable, value.to_string()));
        self
    }

    pub fn use_model(&self, model: &str) {
        self.use_subject(&format!("scratch::{model}"));
    }

    fn use_subject(&self, subject: &str) {
        let source = format!("eventfuzz::target!({subject});\n");
        put(&self.root.join(format!("fuzz/src/bin/{}.rs", self.name)), &source);
    }

    pub fn folder(&self, kind: &str) -> PathBuf {
        self.root.join(kind).join(self.name)
    }

    pub fn working_corpus(&self) -> PathBuf {
        self.folder("fuzz/campaigns").join("corpus")
    }

    /// A new file outside the crate.
    pub fn file(&self, name: &str, text: &str) -> String {
        let path = self.temp.path().join(name);
        put(&path, text);
        path.to_str().unwrap().to_owned()
    }

    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = command(program, &self.root, args);
        command.envs(self.env.iter().map(|(name, value)| (name, value)));
        command
    }

    /// Runs the command `verb` on this target.
    pub fn tool(&self, verb: &str, args: &[&str]) -> Ended {
        let verb: Vec<_> = verb.split(' ').collect();
        Running::start(self.command(TOOL, &[&verb, &[self.name][..], args].concat())).end()
    }

    /// Starts a campaign that writes a JSON report.
    pub fn start(&self, args: &[&str]) -> Running {
        Running::campaign(self.command(TOOL, &[&["run", self.name, "--seed=1"], args].concat()))
    }

    pub fn run(&self, args: &[&str]) -> Ended {
        self.start(args).end()
    }
}

/// A process that is killed if its test fails.
pub struct Running {
    child: Child,
    output: TempDir,
}

impl Running {
    pub fn start(command: Command) -> Self {
        Self::start_in(command, TempDir::new().unwrap())
    }

    pub fn campaign(mut command: Command) -> Self {
        let output = TempDir::new().unwrap();
        command.arg("--json").arg(output.path().join("json"));
        Self::start_in(command, output)
    }

    fn start_in(mut command: Command, output: TempDir) -> Self {
        let text = File::create(output.path().join("text")).unwrap();
        command.stdin(std::process::Stdio::null()).stdout(text.try_clone().unwrap()).stderr(text);
        Self { child: command.process_group(0).spawn().unwrap(), output }
    }

    pub fn id(&self) -> Pid {
        Pid::from_raw(self.child.id().cast_signed())
    }

    /// Everything printed so far.
    pub fn text(&self) -> String {
        read(self.output.path().join("text"))
    }

    pub fn wait_for(&mut self, text: &str) {
        self.wait_until(text, |running| running.text().contains(text));
    }

    /// Waits for one more line of progress.
    pub fn goes_on(&mut self) {
        let lines = self.text().matches("runs/s").count();
        self.wait_until("it goes on", |running| running.text().matches("runs/s").count() > lines);
    }

    pub fn wait_until(&mut self, what: &str, mut done: impl FnMut(&Self) -> bool) {
        wait_until(what, || {
            let ended = self.child.try_wait().unwrap().is_some();
            let done = done(self);
            assert!(done || !ended, "it ended before `{what}`:\n{}", self.text());
            done
        });
    }

    /// Signals the whole group, as a terminal does.
    pub fn ctrl_c(self) -> Ended {
        killpg(self.id(), Signal::SIGINT).unwrap();
        self.end()
    }

    pub fn kill_9(self) -> Ended {
        kill(self.id(), Signal::SIGKILL).unwrap();
        self.end()
    }

    pub fn end(mut self) -> Ended {
        wait_until("it ends", || self.child.try_wait().unwrap().is_some());
        let json = fs::read(self.output.path().join("json")).unwrap_or_default();
        let json = serde_json::from_slice(&json).unwrap_or_default();
        Ended { status: self.child.wait().unwrap(), text: self.text(), json }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Ended {
    pub status: ExitStatus,
    /// Standard output and standard error.
    pub text: String,
    pub json: Value,
}

impl Ended {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.status.code(), Some(code), "{}", self.text);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.text.contains(text), "no `{text}` in:\n{}", self.text);
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.text.contains(text), "`{text}` in:\n{}", self.text);
        self
    }

    pub fn target(&self) -> &Value {
        &self.json["targets"][0]
    }

    pub fn count(&self, field: &str) -> u64 {
        self.target()[field].as_u64().unwrap()
    }

    pub fn findings(&self) -> &[Value] {
        self.target()["findings"].as_array().unwrap()
    }

    /// The only finding, and the text of its file.
    #[track_caller]
    pub fn finding(&self) -> (&Value, String) {
        let [finding] = self.findings() else { panic!("not one finding:\n{}", self.text) };
        (finding, read(finding["file"].as_str().unwrap()))
    }
}
