//! Answers the requests of `cargo eventfuzz`.

use std::io::{self, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};
use std::{env, process};

use bytes::Bytes;

use super::coverage::Coverage;
use super::protocol::*;
use crate::defects::{Defects, Verdict};
use crate::hosts::target::Target;
use crate::program::Tape;
use crate::project::sync_corpus;
use crate::run::{Journal, catch_misuse};
use crate::search::{Hit, Parent, Search};
use crate::shrink::Shrinker;
use crate::vocabulary::Vocabulary;
use crate::{Error, Violation, text};

/// Serves until the socket on standard input closes.
pub fn serve(target: Target) {
    if let Err(error) = converse(target) {
        eprintln!("error: this worker must be started by `cargo eventfuzz`: {error}");
        process::exit(2);
    }
}

fn converse(target: Target) -> io::Result<()> {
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

/// Shrinks a death, with the caller running each candidate.
struct FatalShrink {
    shrinker: Shrinker,
    /// The kind of death, unless the program is a known defect to begin with.
    unknown: Option<String>,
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
        }
    }

    fn decode(&self, program: &[u8]) -> Tape {
        Tape::decode(self.vocabulary, program)
    }

    fn answer(&mut self, request: Request) -> Result<Reply, Error> {
        Ok(match request {
            Request::Start { seed, strict } => {
                self.search.reseed(seed);
                if !strict {
                    self.search.auditor.defects = self.target.defects(&mut self.search.runner)?;
                }
                Reply::Warnings(self.search.auditor.defects.stale.clone())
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
            Request::Add(programs) => Reply::Progress(self.add(&programs)),
            Request::Search { parent, time, detour } => {
                let Search { runner, auditor, .. } = &mut self.search;
                runner.detours.extend(auditor.defects.detours().filter(|_| detour).cloned());
                let progress = self.batch(parent.map(|p| self.decode(&p).into()), time);
                self.search.runner.detours.clear();
                Reply::Progress(progress)
            }
            Request::Replay(program) => Reply::Outcome(self.replay(&self.decode(&program))),
            Request::Shrink(program) => {
                let mut tape = self.decode(&program);
                let Search { runner, auditor, .. } = &mut self.search;
                runner.run(&tape);
                let first = runner.violations().first().cloned();
                let hit = match auditor.defects.judge(runner, &tape) {
                    Verdict::Broke(violations) => violations.into_iter().next(),
                    _ => first,
                };
                if let Some(hit) = hit {
                    tape = auditor.defects.shrink(runner, &tape, &hit);
                }
                Reply::Outcome(self.replay(&tape))
            }
            Request::ShrinkFatal { program, invariant } => {
                let tape = self.decode(&program);
                let is_known =
                    self.search.auditor.defects.explain_death(&tape, &invariant).is_some();
                let unknown = (!is_known).then_some(invariant);
                self.fatal = Some(FatalShrink { shrinker: Shrinker::new(&tape), unknown });
                self.next_candidate(false)
            }
            Request::Verdict(died) => self.next_candidate(died),
            Request::Explain { program, invariant } => {
                let known =
                    self.search.auditor.defects.explain_death(&self.decode(&program), &invariant);
                Reply::Known(known.map(str::to_owned))
            }
            Request::StepOver { program, fatal: Some(invariant) } => {
                let tape = self.decode(&program);
                self.search.auditor.defects.add_detour(String::new(), invariant, &tape);
                Reply::Done
            }
            Request::StepOver { program, fatal: None } => {
                let tape = self.decode(&program);
                let Search { runner, auditor, .. } = &mut self.search;
                runner.run(&tape);
                auditor.defects.step_over(&tape, runner.violations());
                Reply::Done
            }
            Request::Widen { defect, program } => {
                let tape = self.decode(&program);
                Reply::Needs(Defects::widen(&mut self.search.runner, &defect, &tape)?)
            }
            Request::WriteCorpus { check } => {
                let folder = self.target.project().corpus(self.target.name);
                Reply::Stale(sync_corpus(&self.target.seeds()?, &folder, !check)?)
            }
        })
    }

    fn add(&mut self, programs: &[Bytes]) -> Progress {
        self.search.runner.take_tally();
        let (mut kept, mut hits) = (Vec::new(), Vec::new());
        for program in programs {
            let (tape, entries) = (self.decode(program), self.search.corpus_len());
            hits.extend(self.search.add(&tape).err());
            kept.extend((self.search.corpus_len() > entries).then(|| program.clone()));
        }
        self.progress(kept, hits)
    }

    fn batch(&mut self, parent: Option<Parent>, time: Duration) -> Progress {
        /// The parent gets one turn in this many.
        const PARENT_SHARE: usize = 16;
        self.search.runner.take_tally();
        self.search.clear_edges();
        let (start, entries) = (Instant::now(), self.search.corpus_len());
        let hit = (1..).take_while(|_| start.elapsed() < time).find_map(|turn| match &parent {
            Some(parent) if turn % PARENT_SHARE == 0 => self.search.turn_on(parent).err(),
            _ => self.search.turn().err(),
        });
        let kept =
            (entries..self.search.corpus_len()).map(|id| encode(self.search.entry(id))).collect();
        self.progress(kept, hit.into_iter().collect())
    }

    fn progress(&mut self, kept: Vec<Bytes>, hits: Vec<Hit>) -> Progress {
        let (tally, (edges, states)) = (self.search.runner.take_tally(), self.search.reach());
        let stepped_over = std::mem::take(&mut self.search.stepped_over).into_iter();
        let unshrunk = |Hit { mut tape, violation }| {
            tape.truncate(violation.step);
            Outcome { violation: Some((*violation).into()), ..outcome(&tape) }
        };
        Progress {
            waived: (0..tally.checks.len()).map(|rule| !tally.enforced.contains(&rule)).collect(),
            executions: tally.runs,
            kinds: tally.kinds,
            checks: tally.checks,
            counts: tally
                .counts
                .into_iter()
                .map(|(what, count)| (what.to_owned(), count))
                .collect(),
            // A campaign's own findings are stepped over under no name.
            known: stepped_over.filter(|(name, _)| !name.is_empty()).collect(),
            edges,
            states,
            kept,
            hits: hits.into_iter().map(unshrunk).collect(),
        }
    }

    fn replay(&mut self, tape: &Tape) -> Outcome {
        let Search { runner, auditor, .. } = &mut self.search;
        let traced = Outcome { trace: runner.trace(tape), ..outcome(tape) };
        match auditor.defects.judge(runner, tape) {
            Verdict::Passed => traced,
            Verdict::Known(name) => Outcome { known: Some(name), ..traced },
            Verdict::Broke(mut all) => {
                let beside = auditor.defects.beside(&all[0]);
                Outcome { violation: Some(all.swap_remove(0).into()), beside, ..traced }
            }
        }
    }

    fn next_candidate(&mut self, last_died: bool) -> Reply {
        let Some(FatalShrink { shrinker, unknown }) = &mut self.fatal else {
            return Reply::Failed("nothing is being shrunk".to_owned());
        };
        if last_died {
            shrinker.accept(shrinker.candidate.len());
        }
        let defects = &self.search.auditor.defects;
        while let Some(candidate) = shrinker.propose() {
            if unknown
                .as_ref()
                .is_none_or(|death| defects.explain_death(candidate, death).is_none())
            {
                return Reply::Candidate(encode(candidate));
            }
        }
        Reply::Smallest(outcome(&shrinker.best))
    }
}

fn encode(tape: &Tape) -> Bytes {
    tape.compacted().encode().into()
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
