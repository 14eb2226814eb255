//! What `cargo eventfuzz` and a worker say to each other.
//!
//! The worker's standard input is one end of a Unix socket pair, used in both directions, so that
//! the code under test can print freely. The worker first sends its [`VERSION`] as a line of
//! text, then a [`Hello`], then one [`Reply`] for each [`Request`]. It exits when the socket closes.
//! Its only argument is the path of its journal, which holds the program being run if it dies or hangs.
//!
//! Programs travel in their byte form, which only workers of one vocabulary can share.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Changes whenever a message or the journal's layout does.
pub const VERSION: u32 = 4;

/// Writes one message in postcard's format, after its length.
pub fn send(to: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut frame = postcard::to_extend(message, vec![0; 8]).map_err(io::Error::other)?;
    let len = frame.len() as u64 - 8;
    frame[..8].copy_from_slice(&len.to_le_bytes());
    to.write_all(&frame)
}

/// Reads one message, or `None` once the other end has gone.
pub fn receive<T: DeserializeOwned>(from: &mut impl Read) -> io::Result<Option<T>> {
    let (mut len, mut body) = ([0; 8], Vec::new());
    let read = from.read_exact(&mut len).and_then(|()| {
        body.resize(u64::from_le_bytes(len) as usize, 0);
        from.read_exact(&mut body)
    });
    match read {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(None),
        read => read.and_then(|()| postcard::from_bytes(&body).map(Some).map_err(io::Error::other)),
    }
}

/// What a worker says of its model. No code under test has run yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hello {
    /// The event kinds, in the order of [`Progress::kinds`].
    pub kinds: Vec<Described>,
    /// The model's invariants, in the order of [`Progress::checks`].
    pub invariants: Vec<Described>,
    /// Equal in workers that read the byte form alike.
    pub fingerprint: u64,
    /// How many edges are instrumented.
    pub edges: usize,
    /// The names of the fields that hold bytes or text.
    pub payloads: Vec<String>,
}

/// What a worker is to watch for, and what its search is to favour.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Setup {
    /// Look for heap and threads that grow on every repeat of a program.
    pub leaks: bool,
    /// Arithmetic wraps, so a known defect that passes may not be fixed.
    pub wraps: bool,
    /// The functions that must not be called.
    pub forbidden_calls: Vec<Counters>,
    /// The mildest level at which nothing must be logged.
    pub forbidden_logs: Option<LogLevel>,
    /// Tokens for every field that holds bytes or text.
    pub dictionary: Vec<Vec<u8>>,
    /// The edges in recently changed code, in order.
    pub focus: Vec<usize>,
}

/// Where one function's `-Cinstrument-coverage` counters are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Counters {
    /// Its path.
    pub function: String,
    /// Of the first, from the start of the executable.
    pub address: u64,
    /// How many there are.
    pub count: usize,
}

/// A level of `log` and `tracing`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum LogLevel {
    Error,
    Warn,
    Info,
    Debug,
    Trace,
}

/// Bytes for the field at this index of [`Hello::payloads`].
pub type Payload = (usize, Bytes);

/// A step from one state to the next, at one call of `Context::state`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Transition {
    /// Where that call is: `file:line`.
    pub site: String,
    /// `None` if it is the first state of its run.
    pub from: Option<String>,
    /// The event's index in [`Hello::kinds`], or `None` in `new` and `finish`.
    pub kind: Option<usize>,
    /// The state that it leads to.
    pub to: String,
    /// How often it was taken.
    pub count: u64,
}

/// A name and its doc comment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Described {
    /// The name in the source.
    pub name: String,
    /// The doc comment, on one line.
    pub description: String,
}

/// An order to a worker. Any of them can be answered by [`Reply::Failed`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    /// Seeds the search and loads the known defects. Comes before any request that runs code.
    /// Answered by [`Reply::Warnings`].
    Start {
        /// Seeds the search.
        seed: u64,
        /// Step over no known defect.
        strict: bool,
        /// The bytes that the process may allocate.
        memory_limit: u64,
        /// What to watch for and favour.
        setup: Setup,
    },
    /// Asks where each edge's code is. Answered by [`Reply::Addresses`].
    Addresses,
    /// Takes each payload out of these programs, and each field's payloads joined, without
    /// running them. Answered by [`Reply::Payloads`].
    Payloads(Vec<Bytes>),
    /// Runs each payload in a few programs, until a violation is hit. Answered by
    /// [`Reply::Progress`].
    Try(Vec<Payload>),
    /// As `Add`, and names the states on the way. Answered by [`Reply::Survey`].
    Survey(Vec<Bytes>),
    /// Reads files of text or bytes, without running them. Answered by [`Reply::Read`].
    Read(Vec<PathBuf>),
    /// Lists the seeds, from text and from code, by name. Answered by [`Reply::Seeds`].
    Seeds,
    /// Gives a program's text form and kinds, without running it. Answered by [`Reply::Outcome`].
    Print {
        /// The program.
        program: Bytes,
        /// Prints it as a known defect, with this invariant and reason.
        defect: Option<(String, String)>,
    },
    /// Gives the text form of programs, without running them. Answered by [`Reply::Texts`].
    Texts(Vec<Bytes>),
    /// Runs programs in order and adds those that reach anything new to the worker's corpus.
    /// Answered by [`Reply::Progress`], whose `kept` lists them unchanged.
    Add(Vec<Bytes>),
    /// Searches until the time is up or a violation is hit. Answered by [`Reply::Progress`].
    Search {
        /// A corpus entry that gets a share of the batch.
        parent: Option<Bytes>,
        /// The length of the batch.
        time: Duration,
        /// Stop each run short of any death that is known or has been stepped over.
        detour: bool,
    },
    /// Runs a program with a trace. Answered by [`Reply::Outcome`].
    Replay {
        /// The program.
        program: Bytes,
        /// Do not repeat it to look for leaks.
        once: bool,
    },
    /// Shrinks a program that breaks an invariant or panics, for no longer than this.
    /// Answered by [`Reply::Smallest`].
    Shrink(Bytes, Duration),
    /// Begins to shrink a program that kills or hangs its process; the caller runs each candidate
    /// elsewhere. Answered by [`Reply::Candidate`] or [`Reply::Smallest`].
    ShrinkFatal {
        /// The program.
        program: Bytes,
        /// The kind of death, such as `Hang`, so that it does not shrink into a known defect.
        invariant: String,
    },
    /// Says whether the last candidate died in the same way. Answered like `ShrinkFatal`.
    Verdict(bool),
    /// Asks which known defect, if any, explains a death at the last event of this program.
    /// Answered by [`Reply::Known`].
    Explain {
        /// The program, as the journal gave it.
        program: Bytes,
        /// The kind of death.
        invariant: String,
    },
    /// Steps over hits like this shrunk program from now on, as it would over a known defect.
    /// Answered by [`Reply::Done`].
    StepOver {
        /// The program.
        program: Bytes,
        /// The kind of death, if it kills its process. It is then not run.
        fatal: Option<String>,
    },
    /// Rewrites a known defect so that it covers this shrunk program too.
    /// Answered by [`Reply::Widened`].
    Widen {
        /// The defect's file.
        defect: PathBuf,
        /// The program.
        program: Bytes,
    },
    /// Reads a known defect. Answered by [`Reply::Remarks`].
    Remarks(PathBuf),
    /// Brings `corpus/<target>` in line with the seeds, or only compares them.
    /// Answered by [`Reply::Stale`].
    WriteCorpus {
        /// Change nothing.
        check: bool,
    },
}

/// A worker's answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Reply {
    /// The request was carried out.
    Done,
    /// It was, with these things for the user to know.
    Warnings(Vec<String>),
    /// It was not: a message for the user, which names the file and line where there is one.
    Failed(String),
    /// For each file, its program or why it has none.
    Read(Vec<Result<Bytes, String>>),
    /// Each seed's name and program.
    Seeds(Vec<(String, Bytes)>),
    /// Each program's text form.
    Texts(Vec<String>),
    /// Each edge's address, from the start of the executable.
    Addresses(Vec<u64>),
    /// What the programs hold.
    Payloads(Vec<Payload>),
    /// The programs that reached anything new, and the transitions of all.
    Survey(Vec<Bytes>, Vec<Transition>),
    /// What a batch did.
    Progress(Progress),
    /// What a run did.
    Outcome(Outcome),
    /// A smaller program to try.
    Candidate(Bytes),
    /// Shrinking is over.
    Smallest(Bytes),
    /// The name of a known defect.
    Known(Option<String>),
    /// What a known defect now covers.
    Widened(Scope),
    /// A known defect's invariant, and its comments and other labels as comments.
    Remarks(String, String),
    /// The corpus files that were missing, different or left over.
    Stale(Vec<PathBuf>),
}

/// The failures at one check that a known defect covers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scope {
    /// The kinds of event that they need.
    pub needs: Vec<String>,
    /// Their messages hold one of these, if there are any.
    pub says: Vec<String>,
}

/// The work of one batch. Counts cover this batch alone, except `edges` and `states`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Progress {
    /// Runs.
    pub executions: u64,
    /// How often each kind of event took effect.
    pub kinds: Vec<u64>,
    /// How often each invariant was checked.
    pub checks: Vec<u64>,
    /// For each invariant, whether every run waived it.
    pub waived: Vec<bool>,
    /// What the model counted with `Context::count`.
    pub counts: Vec<(String, u64)>,
    /// How often each known defect was stepped over.
    pub known: Vec<(String, u64)>,
    /// Edges reached so far.
    pub edges: usize,
    /// States reached so far.
    pub states: usize,
    /// New corpus entries.
    pub kept: Vec<Bytes>,
    /// Runs that ended in a violation that is not known. They are not shrunk yet.
    pub hits: Vec<Outcome>,
    /// The places in a `Try` of the payloads that reached anything new.
    pub fruitful: Vec<usize>,
    /// Leaks that it steps over have used up so much that the worker should be replaced.
    pub is_worn_out: bool,
}

/// A program and what it did.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    /// The byte form.
    pub program: Bytes,
    /// The text form.
    pub text: String,
    /// The kind of each event.
    pub kinds: Vec<String>,
    /// The first violation that is not known.
    pub violation: Option<Broken>,
    /// The known defect that ended the run.
    pub known: Option<String>,
    /// The known defects that fail at the same check as `violation`, by other routes.
    pub beside: Vec<String>,
    /// The steps and the model's notes, with control characters escaped. Empty in a hit.
    pub trace: String,
}

/// A violation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Broken {
    /// The invariant's name, or `Panic`.
    pub invariant: String,
    /// The model's own words, not escaped.
    pub detail: String,
    /// Counts events from 1. 0 is `Model::new`, and one past the last event is `Model::finish`.
    pub step: usize,
    /// Where the check or panic is: `file:line:column`.
    pub site: String,
}
