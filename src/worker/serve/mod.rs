//! Answers the requests of `cargo eventfuzz`.

mod batch;
mod triage;

use std::io::{self, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::{env, process};

use bytes::Bytes;

use self::triage::FatalShrink;
use super::coverage::{Coverage, edge_addresses};
use super::detect;
use super::protocol::*;
use super::survey::Survey;
use crate::defects::Defects;
use crate::hosts::target::Target;
use crate::program::Tape;
use crate::project::{Project, sync_corpus};
use crate::run::{Journal, Rigour, catch_misuse};
use crate::search::Search;
use crate::vocabulary::Vocabulary;
use crate::{Error, Violation, text};

/// Serves until the socket on standard input closes.
pub fn serve(target: Target) {
    if let Err(error) = converse(target) {
        eprintln!("error: this worker must be started by `cargo eventfuzz`: {error}");
        process::exit(2);
    }
}

fn converse(mut target: Target) -> io::Result<()> {
    // It may have been built from a copy of the project.
    target.checkout = Some(Project { root: env::current_dir()? });
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let journal = env::args_os().nth(1).ok_or_else(|| io::Error::other("no journal was named"))?;
    let mut runner = (target.runner)();
    runner.journal = Some(Journal::create(journal.as_ref())?);
    let vocabulary = runner.subject.vocabulary();
    let search = Search::new(runner, Defects::default(), Some(Box::new(Coverage)), 0);
    let mut worker = Worker { target, vocabulary, search, fatal: None };
    writeln!(&socket, "{VERSION}")?;
    send(&mut &socket, &worker.hello())?;
    let mut requests = BufReader::new(&socket);
    while let Some(request) = receive(&mut requests)? {
        let reply = catch_misuse(|| worker.answer(request));
        let reply = reply.unwrap_or_else(|error| Reply::Failed(error.to_string()));
        send(&mut &socket, &reply)?;
    }
    Ok(())
}

struct Worker {
    target: Target,
    vocabulary: &'static Vocabulary,
    search: Search,
    fatal: Option<FatalShrink>,
}

impl Worker {
    fn hello(&mut self) -> Hello {
        let described = |(name, description): (&str, &str)| Described {
            name: name.into(),
            description: description.into(),
        };
        let kinds =
            self.vocabulary.kinds.all.iter().map(|kind| described((&kind.name, kind.description)));
        Hello {
            kinds: kinds.collect(),
            invariants: self
                .search
                .runner
                .subject
                .invariants()
                .into_iter()
                .map(described)
                .collect(),
            fingerprint: self.vocabulary.fingerprint(),
            edges: crate::search::Probe::edges(&mut Coverage).len(),
            payloads: self.vocabulary.payloads().into_iter().map(|(name, _)| name).collect(),
        }
    }

    fn decode(&self, program: &[u8]) -> Tape {
        Tape::decode(self.vocabulary, program)
    }

    fn answer(&mut self, request: Request) -> Result<Reply, Error> {
        Ok(match request {
            Request::Start { seed, strict, memory_limit, setup } => {
                self.search.reseed(seed);
                detect::install(&setup, memory_limit, &mut self.search.runner);
                (self.search.generator.dictionary, self.search.focus) =
                    (setup.dictionary, setup.focus);
                if !strict {
                    self.search.auditor.defects = self.target.defects(&mut self.search.runner)?;
                }
                let stale = &self.search.auditor.defects.stale;
                Reply::Warnings(if setup.wraps { Vec::new() } else { stale.clone() })
            }
            Request::Read(paths) => {
                let read =
                    |path: &_| text::read_either(self.vocabulary, path).map_err(|e| e.to_string());
                Reply::Read(paths.iter().map(|path| read(path).map(|tape| encode(&tape))).collect())
            }
            Request::Seeds => Reply::Seeds(
                self.target
                    .seeds()?
                    .into_iter()
                    .map(|(name, tape)| (name, encode(&tape)))
                    .collect(),
            ),
            Request::Print { program, defect } => {
                let labels = defect
                    .iter()
                    .flat_map(|(rule, why)| [("invariant", rule as _), ("reason", why as _)]);
                let tape = self.decode(&program);
                let text = text::print(&tape, &labels.collect::<Vec<_>>());
                Reply::Outcome(Outcome { text, ..outcome(&tape) })
            }
            Request::Texts(programs) => {
                Reply::Texts(programs.iter().map(|p| text::print(&self.decode(p), &[])).collect())
            }
            Request::Addresses => Reply::Addresses(edge_addresses()),
            Request::Payloads(programs) => {
                Reply::Payloads(programs.iter().flat_map(|p| payloads(&self.decode(p))).collect())
            }
            Request::Try(payloads) => Reply::Progress(self.try_payloads(&payloads)),
            Request::Survey(programs) => {
                self.search.runner.recorder.state_names = Some(Default::default());
                let mut survey = Survey::default();
                let Progress { kept, .. } = self.add(&programs, |run| survey.add(run));
                Reply::Survey(kept, survey.transitions(&mut self.search.runner.recorder))
            }
            Request::Add(programs) => Reply::Progress(self.add(&programs, |_| {})),
            Request::Search { parent, time, detour } => {
                let Search { runner, auditor, .. } = &mut self.search;
                runner.detours.extend(auditor.defects.detours().filter(|_| detour).cloned());
                let progress = self.batch(parent.map(|p| self.decode(&p).into()), time);
                self.search.runner.detours.clear();
                Reply::Progress(progress)
            }
            Request::Replay { program, once } => {
                Reply::Outcome(self.replay(&self.decode(&program), (!once).then_some(Rigour::Sure)))
            }
            Request::Shrink(program, time) => {
                Reply::Smallest(encode(&self.shrink(self.decode(&program), time)))
            }
            Request::ShrinkFatal { program, invariant } => {
                self.shrink_fatal(&self.decode(&program), invariant)
            }
            Request::Verdict(died) => self.next_candidate(died),
            Request::Explain { program, invariant } => {
                let known =
                    self.search.auditor.defects.explain_death(&self.decode(&program), &invariant);
                Reply::Known(known.map(str::to_owned))
            }
            Request::StepOver { program, fatal } => {
                self.step_over(&self.decode(&program), fatal);
                Reply::Done
            }
            Request::Remarks(defect) => {
                let (invariant, remarks) = Defects::remarks(self.vocabulary, &defect)?;
                Reply::Remarks(invariant, remarks)
            }
            Request::Widen { defect, program } => {
                let tape = self.decode(&program);
                Reply::Widened(Defects::widen(&mut self.search.runner, &defect, &tape)?)
            }
            Request::WriteCorpus { check } => {
                let folder = self.target.project().corpus(self.target.name);
                Reply::Stale(sync_corpus(&self.target.seeds()?, &folder, !check)?)
            }
        })
    }
}

fn encode(tape: &Tape) -> Bytes {
    tape.compacted().encode().into()
}

fn payloads(tape: &Tape) -> Vec<Payload> {
    let (sites, mut all) = (tape.all_sites(), Vec::new());
    for (field, (_, shape)) in tape.vocabulary.payloads().into_iter().enumerate() {
        let sites = sites.iter().filter(|site| site.shape == shape);
        let pieces: Vec<_> = sites.map(|site| tape.bytes(site.at)).collect();
        all.extend((pieces.len() > 1).then(|| (field, pieces.concat().into())));
        all.extend(pieces.into_iter().map(|piece| (field, Bytes::copy_from_slice(piece))));
    }
    all
}

/// The outcome of a program that has not been run.
fn outcome(tape: &Tape) -> Outcome {
    let (program, text, kinds) = (encode(tape), text::print(tape, &[]), tape.kind_names());
    Outcome {
        program,
        text,
        kinds,
        violation: None,
        known: None,
        beside: Vec::new(),
        trace: String::new(),
    }
}

impl From<Violation> for Broken {
    fn from(Violation { invariant, step, detail, site }: Violation) -> Self {
        Self { invariant: invariant.to_owned(), detail, step, site }
    }
}
