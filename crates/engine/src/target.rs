//! A built fuzz target, and running one program on it.

use std::path::{self, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow};
use bytes::Bytes;
use eventfuzz::worker::protocol::Setup;

use crate::store::{Loaded, Store};
use crate::{Death, Failure, Grammar, Halt, Verdict, Worker, sanitizer};

/// A fuzz target built as a worker.
#[derive(Clone, Debug, Default)]
pub struct Target {
    /// Its name in the fuzz package.
    pub name: String,
    /// The worker, which must not change while it is in use.
    pub binary: PathBuf,
    /// Where workers run.
    pub directory: PathBuf,
    /// Where findings are saved.
    pub findings: PathBuf,
    /// Where the working corpus and the history are kept.
    pub campaigns: PathBuf,
    /// What counts as a hang or a runaway allocation.
    pub limits: Limits,
    /// Step over no known defect.
    pub strict: bool,
    /// Pass on what the code under test prints.
    pub echo: bool,
    /// The folder for the profile of a worker that was built with `-Cinstrument-coverage`.
    pub profile: Option<PathBuf>,
    /// What its workers watch for and favour.
    pub setup: Setup,
    /// The grammar of each field that has one, by its index among the worker's payloads.
    pub grammars: Vec<(usize, Grammar)>,
    /// Whether it was built with a sanitizer.
    pub is_sanitized: bool,
    /// A build with a sanitizer, on which a campaign replays what it keeps.
    pub twin: Option<Box<Target>>,
}

/// What a worker may use.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    /// A step that takes longer is suspected of hanging.
    pub step: Duration,
    /// Bytes of heap and thread stacks.
    pub memory: u64,
}

impl Limits {
    /// The limit under which a hang is confirmed.
    pub(crate) fn patient(&self) -> Duration {
        self.step * 10
    }
}

impl Target {
    /// Starts a worker that can describe its model and convert programs, and has run nothing.
    pub fn spawn(&self) -> Result<Worker, Halt> {
        Worker::spawn(self)
    }

    /// Starts a worker that is ready to run programs.
    pub fn start(&self, seed: u64) -> Result<Worker, Halt> {
        let mut worker = self.spawn()?;
        worker.start(seed, self)?;
        Ok(worker)
    }

    /// Reads a program from a file of text or bytes.
    pub fn read(&self, file: &Path) -> anyhow::Result<Bytes> {
        let file = path::absolute(file).with_context(|| format!("cannot read {file:?}"))?;
        self.spawn()?.read(&[file])?.remove(0).map_err(|message| anyhow!(message))
    }

    /// A known defect's invariant, and its other labels as comments for the seed that it becomes.
    pub fn remarks(&self, defect: &Path) -> anyhow::Result<(String, String)> {
        Ok(self.spawn()?.remarks(path::absolute(defect)?)?)
    }

    /// Reads the working corpus.
    pub fn working_corpus(&self) -> anyhow::Result<Loaded> {
        Store::shared(self)?.load(&mut self.spawn()?)
    }

    /// Runs a program in a fresh process.
    pub fn replay(&self, program: Bytes) -> Result<Verdict, Halt> {
        // The repeats that look for leaks would print everything again.
        let reply = self.start(0)?.replay(program.clone(), self.echo);
        match reply.map(Verdict::from) {
            Ok(Verdict::Passed { .. }) if self.echo && self.setup.leaks => {
                Self { echo: false, ..self.clone() }.replay(program)
            }
            Ok(verdict) => Ok(verdict),
            Err(Halt::Died(death)) => self.judge(&death),
            Err(halt) => Err(halt),
        }
    }

    /// The build that can say most about `program`: the twin, if it fails there.
    pub fn for_program(&self, program: &Bytes) -> Result<Self, Halt> {
        let Some(twin) = &self.twin else { return Ok(self.clone()) };
        let twin = Self { strict: self.strict, echo: false, ..(**twin).clone() };
        let passes = matches!(twin.replay(program.clone())?, Verdict::Passed { .. });
        Ok(if passes { self.clone() } else { twin })
    }

    /// Says whether a death is a known defect or a failure.
    pub(crate) fn judge(&self, death: &Death) -> Result<Verdict, Halt> {
        let mut worker = self.start(0)?;
        let known = worker.explain(death)?;
        let mut words = death.last_words.clone();
        if self.is_sanitized && sanitizer::verdict(&words).is_some() {
            words = sanitizer::with_sources(&words, &self.binary);
        }
        let failure = Failure::of_death(death, &words, worker.print(death.program.clone(), None)?);
        Ok(match known {
            Some(name) => Verdict::Known { name, trace: failure.trace },
            None => Verdict::Failed(failure),
        })
    }
}
