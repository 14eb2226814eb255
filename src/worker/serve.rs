//! Answers the requests of `cargo eventfuzz`.

use std::io::{self, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};
use std::{env, process};

use bytes::Bytes;

use super::coverage::{Coverage, edge_addresses};
use super::detect;
use super::protocol::*;
use super::survey::Survey;
use crate::defects::{Defects, Verdict};
use crate::hosts::target::Target;
use crate::program::Tape;
use crate::project::{Project, sync_corpus};
use crate::run::{Journal, Recorder, Rigour, Trace, catch_misuse};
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

fn converse(mut target: Target) -> io::Result<()> {
    // It may have been built from a copy of the project.
    target.checkout = Some(Project { root: env::current_dir()? });
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let journal = env::args_os().nth(1).ok_or_else(|| io::Error::other("no journal was named"))?;
    let mut runner = (target.runner)();
    runner.journal = Some(Journal::create(journal.as_ref())?);
    let vocabulary = runner.subject.vocabulary();
    let search = Search::new(runner, Defects::default(), Some(Box::new(Coverage)), 0);
    let mut worker = Worker { target, vocabulary, search, fatal: None, memory_limit: u64::MAX };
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
    memory_limit: u64,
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
                self.memory_limit = memory_limit;
                detect::install(&setup, &mut self.search.runner);
                (self.search.generator.dictionary, self.search.focus) =
                    (setup.dictionary, setup.focus);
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
            Request::Shrink(program) => {
                let mut tape = self.decode(&program);
                let Search { runner, auditor, .. } = &mut self.search;
                runner.run(&tape);
                runner.check_for_leaks(&tape, Rigour::Quick);
                let first = runner.violations().first().cloned();
                let hit = match auditor.defects.judge(runner, &tape) {
                    Verdict::Broke(violations) => violations.into_iter().next(),
                    _ => first,
                };
                if let Some(hit) = hit {
                    tape = auditor.defects.shrink(runner, &tape, &hit);
                }
                Reply::Outcome(outcome(&tape))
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
                runner.check_for_leaks(&tape, Rigour::Quick);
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

    fn add(&mut self, programs: &[Bytes], mut after_each: impl FnMut(&Recorder)) -> Progress {
        self.search.runner.take_tally();
        let (mut kept, mut hits) = (Vec::new(), Vec::new());
        for program in programs {
            let (tape, entries) = (self.decode(program), self.search.corpus_len());
            hits.extend(self.search.add(&tape).err());
            after_each(&self.search.runner.recorder);
            kept.extend((self.search.corpus_len() > entries).then(|| program.clone()));
        }
        self.progress(kept, hits)
    }

    fn batch(&mut self, parent: Option<Parent>, time: Duration) -> Progress {
        /// The parent gets one turn in this many.
        const PARENT_SHARE: usize = 16;
        let start = Instant::now();
        self.take_turns(
            (1..).take_while(|_| start.elapsed() < time),
            |search, turn| match &parent {
                Some(parent) if turn % PARENT_SHARE == 0 => search.turn_on(parent),
                _ => search.turn(),
            },
        )
    }

    fn try_payloads(&mut self, payloads: &[Payload]) -> Progress {
        const PROGRAMS_EACH: usize = 2;
        let (fields, mut fruitful) = (self.vocabulary.payloads(), Vec::new());
        let progress = self.take_turns(0..payloads.len(), |search, place| {
            let ((field, bytes), entries) = (&payloads[place], search.corpus_len());
            (0..PROGRAMS_EACH).try_for_each(|_| search.try_payload(fields[*field].1, bytes))?;
            fruitful.extend((search.corpus_len() > entries).then_some(place));
            Ok(())
        });
        Progress { fruitful, ..progress }
    }

    /// Stops early at a hit.
    fn take_turns(
        &mut self,
        turns: impl Iterator<Item = usize>,
        mut take: impl FnMut(&mut Search, usize) -> Result<(), Hit>,
    ) -> Progress {
        let Self { search, memory_limit, .. } = self;
        search.runner.take_tally();
        search.clear_edges();
        let entries = search.corpus_len();
        let mut turns = turns.take_while(|_| !detect::is_worn_out(*memory_limit));
        let hit = turns.find_map(|turn| take(search, turn).err());
        let kept = (entries..search.corpus_len()).map(|id| encode(search.entry(id))).collect();
        drop(turns);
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
            fruitful: Vec::new(),
            is_worn_out: detect::is_worn_out(self.memory_limit),
        }
    }

    fn replay(&mut self, tape: &Tape, leaks: Option<Rigour>) -> Outcome {
        let Search { runner, auditor, .. } = &mut self.search;
        let mut traced = Outcome { trace: runner.trace(tape), ..outcome(tape) };
        if let (Some(rigour), []) = (leaks, runner.violations()) {
            runner.check_for_leaks(tape, rigour);
            let mut afterwards = Trace::default();
            runner.violations().iter().for_each(|leak| afterwards.violation(leak));
            traced.trace += &afterwards.into_text();
        }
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
