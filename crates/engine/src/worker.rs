//! The worker's protocol as typed calls.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::anyhow;
use bytes::Bytes;
use eventfuzz::worker::protocol::{
    Hello, Outcome, Payload, Progress, Reply, Request, Scope, Transition, VERSION,
};

use crate::process::Process;
use crate::{Death, Failure, Halt, Target};

/// A running worker.
pub struct Worker {
    process: Process,
    /// What it says of its model.
    pub hello: Hello,
    /// How long one step may take.
    pub(crate) limit: Duration,
    /// What it had to say of the known defects.
    pub(crate) warnings: Vec<String>,
}

/// Sends a request and takes its reply apart.
macro_rules! ask {
    ($worker:ident, $request:expr, $($reply:pat => $value:expr),+) => {
        match $worker.exchange(&$request)? {
            $($reply => Ok($value),)+
            Reply::Failed(message) => Err(Halt::from(anyhow!(message))),
            _ => Err(anyhow!("the worker answered out of turn").into()),
        }
    };
}

impl Worker {
    pub(crate) fn spawn(target: &Target) -> Result<Self, Halt> {
        let mut process = Process::spawn(target)?;
        let version = process.version().map_err(not_in_a_run)?;
        if version != VERSION.to_string() {
            return Err(anyhow!(
                "target `{}` speaks protocol {version} and this tool speaks {VERSION}; \
                 install the cargo-eventfuzz that matches its eventfuzz",
                target.name
            )
            .into());
        }
        let hello = process.receive(None).map_err(not_in_a_run)?;
        Ok(Self { process, hello, limit: target.limits.patient(), warnings: Vec::new() })
    }

    /// Reads files of text or bytes: for each, its program or why it has none.
    pub fn read(&mut self, files: &[PathBuf]) -> Result<Vec<Result<Bytes, String>>, Halt> {
        ask!(self, Request::Read(files.to_vec()), Reply::Read(programs) => programs)
    }

    /// Each seed's name and program.
    pub fn seeds(&mut self) -> Result<Vec<(String, Bytes)>, Halt> {
        ask!(self, Request::Seeds, Reply::Seeds(seeds) => seeds)
    }

    /// A program's text and kinds, without running it. `defect` is an invariant and a reason.
    pub fn print(
        &mut self,
        program: Bytes,
        defect: Option<(String, String)>,
    ) -> Result<Outcome, Halt> {
        ask!(self, Request::Print { program, defect }, Reply::Outcome(outcome) => outcome)
    }

    /// Brings the committed corpus in line with the seeds, and lists the files that were not.
    pub fn write_corpus(&mut self, check: bool) -> Result<Vec<PathBuf>, Halt> {
        ask!(self, Request::WriteCorpus { check }, Reply::Stale(files) => files)
    }

    /// Rewrites a known defect to cover `program` too.
    pub fn widen(&mut self, defect: PathBuf, program: Bytes) -> Result<Scope, Halt> {
        ask!(self, Request::Widen { defect, program }, Reply::Widened(scope) => scope)
    }

    pub(crate) fn texts(&mut self, programs: &[Bytes]) -> Result<Vec<String>, Halt> {
        ask!(self, Request::Texts(programs.to_vec()), Reply::Texts(texts) => texts)
    }

    /// Where each edge's code is, if the worker was built with that table.
    pub fn addresses(&mut self) -> Result<Vec<u64>, Halt> {
        ask!(self, Request::Addresses, Reply::Addresses(addresses) => addresses)
    }

    /// Runs programs. Gives those that reach anything new, and the transitions of all.
    pub fn survey(&mut self, programs: Vec<Bytes>) -> Result<(Vec<Bytes>, Vec<Transition>), Halt> {
        ask!(self, Request::Survey(programs), Reply::Survey(kept, all) => (kept, all))
    }

    pub(crate) fn start(&mut self, seed: u64, target: &Target) -> Result<(), Halt> {
        let (strict, memory_limit) = (target.strict, target.limits.memory);
        let request = Request::Start { seed, strict, memory_limit, setup: target.setup.clone() };
        self.warnings = ask!(self, request, Reply::Warnings(all) => all)?;
        Ok(())
    }

    pub(crate) fn payloads(&mut self, programs: &[Bytes]) -> Result<Vec<Payload>, Halt> {
        ask!(self, Request::Payloads(programs.to_vec()), Reply::Payloads(all) => all)
    }

    pub(crate) fn try_payloads(&mut self, payloads: Vec<Payload>) -> Result<Progress, Halt> {
        ask!(self, Request::Try(payloads), Reply::Progress(progress) => progress)
    }

    pub(crate) fn add(&mut self, programs: Vec<Bytes>) -> Result<Progress, Halt> {
        ask!(self, Request::Add(programs), Reply::Progress(progress) => progress)
    }

    pub(crate) fn search(
        &mut self,
        parent: Option<Bytes>,
        time: Duration,
        detour: bool,
    ) -> Result<Progress, Halt> {
        ask!(self, Request::Search { parent, time, detour }, Reply::Progress(progress) => progress)
    }

    pub(crate) fn replay(&mut self, program: Bytes, once: bool) -> Result<Outcome, Halt> {
        ask!(self, Request::Replay { program, once }, Reply::Outcome(outcome) => outcome)
    }

    pub(crate) fn shrink(&mut self, program: Bytes, time: Duration) -> Result<Bytes, Halt> {
        ask!(self, Request::Shrink(program, time), Reply::Smallest(program) => program)
    }

    pub(crate) fn remarks(&mut self, defect: PathBuf) -> Result<(String, String), Halt> {
        ask!(self, Request::Remarks(defect), Reply::Remarks(invariant, rest) => (invariant, rest))
    }

    /// Sends `ShrinkFatal` or `Verdict`, and gives the next candidate or the smallest program.
    pub(crate) fn candidate(
        &mut self,
        request: Request,
    ) -> Result<ControlFlow<Bytes, Bytes>, Halt> {
        ask!(self, request,
            Reply::Candidate(program) => ControlFlow::Continue(program),
            Reply::Smallest(program) => ControlFlow::Break(program))
    }

    pub(crate) fn explain(&mut self, death: &Death) -> Result<Option<String>, Halt> {
        let (program, invariant) = (death.program.clone(), death.invariant.to_owned());
        ask!(self, Request::Explain { program, invariant }, Reply::Known(name) => name)
    }

    pub(crate) fn step_over(&mut self, found: &Failure) -> Result<(), Halt> {
        let fatal = found.is_fatal().then(|| found.invariant.clone());
        ask!(self, Request::StepOver { program: found.program.clone(), fatal }, Reply::Done => ())
    }

    /// Whether a worker that was taken for hung answers after all.
    pub(crate) fn recovers(&mut self, limit: Duration) -> bool {
        self.process.wait(limit).is_ok() && self.process.receive::<Reply>(None).is_ok()
    }

    /// Lets the process run its exit handlers, which a drop does not.
    pub(crate) fn close(self) -> anyhow::Result<()> {
        self.process.close(self.limit * 10)
    }

    fn exchange(&mut self, request: &Request) -> Result<Reply, Halt> {
        let (limit, runs_programs) = match request {
            Request::Add(_)
            | Request::Search { .. }
            | Request::Try(_)
            | Request::Survey(_)
            | Request::Replay { .. }
            | Request::Shrink(..) => (Some(self.limit), true),
            // These run the user's code too, but a death in them is no finding.
            Request::Start { .. } | Request::StepOver { .. } | Request::Widen { .. } => {
                (Some(self.limit * 10), false)
            }
            Request::Seeds | Request::WriteCorpus { .. } => (Some(Duration::MAX), false),
            _ => (None, false),
        };
        let reply = self.process.send(request).and_then(|()| self.process.receive(limit));
        if runs_programs { reply } else { reply.map_err(not_in_a_run) }
    }
}

fn not_in_a_run(halt: Halt) -> Halt {
    let Halt::Died(Death { cause, last_words, .. }) = halt else { return halt };
    anyhow!("the worker died of {cause} while loading seeds or known defects\n{last_words}").into()
}
