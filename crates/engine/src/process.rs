//! One worker process: starting it, waiting on it, and finding out how it died.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail, ensure};
use bytes::Bytes;
use eventfuzz::internal::built_in::{CRASH, HANG, OUT_OF_MEMORY};
use eventfuzz::internal::{Journal, escape};
use eventfuzz::worker::protocol::{self, Request};
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde::de::DeserializeOwned;

use crate::{Target, interrupted, sanitizer};

const POLL_MILLIS: u8 = 20;
const LAST_WORDS: usize = 4096;

/// Why a worker gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum Halt {
    /// The code under test killed or hung it.
    #[error("the worker died of {}", .0.cause)]
    Died(Death),
    /// The user asked to stop.
    #[error("interrupted")]
    Interrupted,
    /// Anything that is not the fault of the code under test.
    #[error(transparent)]
    Failed(#[from] anyhow::Error),
}

/// How a worker died, and what it was running.
#[derive(Debug)]
pub struct Death {
    pub(crate) invariant: &'static str,
    /// Equal for deaths of one kind, so it stands in for a site.
    pub(crate) cause: String,
    /// The end of its standard error, escaped.
    pub(crate) last_words: String,
    pub(crate) program: Bytes,
    pub(crate) at: Instant,
}

/// Killed on drop, with anything that it started. It must not outlive the thread that made it.
pub(crate) struct Process {
    child: Child,
    socket: BufReader<UnixStream>,
    /// Keeps `journal` valid. The file has no name, so nothing is left however we exit.
    _journal_file: File,
    journal: PathBuf,
    last_words: Receiver<Vec<u8>>,
    memory_limit: u64,
    /// Taken when it is killed, since its number can then go to another process.
    group: Option<Pid>,
}

impl Process {
    pub fn spawn(target: &Target) -> anyhow::Result<Self> {
        let (ours, theirs) = UnixStream::pair().context("cannot make a socket for the worker")?;
        let journal_file = unnamed_file().context("cannot make the worker's journal")?;
        let journal = PathBuf::from(format!("/dev/fd/{}", journal_file.as_raw_fd()));
        let mut command = Command::new(&target.binary);
        command
            .arg(&journal)
            .current_dir(&target.directory)
            .stdin(OwnedFd::from(theirs))
            .stdout(if target.echo { Stdio::inherit() } else { Stdio::null() })
            .stderr(Stdio::piped())
            // Out of the terminal's group, or Ctrl-C would look like a crash.
            .process_group(0);
        // With `%m`, each process adds its counts to those in the file.
        let profile = target.profile.as_ref().map(|folder| folder.join("%m.profraw"));
        command.env("LLVM_PROFILE_FILE", profile.unwrap_or_else(|| "/dev/null".into()));
        let (mut memory, mut kept) = (target.limits.memory, LAST_WORDS);
        if target.is_sanitized {
            sanitizer::configure(&mut command, memory);
            // It reserves terabytes, and has much to say.
            (memory, kept) = (u64::MAX, 16 * LAST_WORDS);
        }
        confine(&mut command, &journal_file, memory);
        let mut child =
            command.spawn().with_context(|| format!("cannot start {}", target.binary.display()))?;
        let last_words = keep_last_words(child.stderr.take().expect("piped"), target.echo, kept);
        Ok(Self {
            group: Some(Pid::from_raw(child.id().cast_signed())),
            child,
            socket: BufReader::new(ours),
            _journal_file: journal_file,
            journal,
            last_words,
            memory_limit: target.limits.memory,
        })
    }

    /// Reads the line that every version of the protocol starts with.
    pub fn version(&mut self) -> Result<String, Halt> {
        let mut line = String::new();
        match self.socket.read_line(&mut line) {
            Ok(1..) => Ok(line.trim_end().to_owned()),
            _ => Err(self.post_mortem()),
        }
    }

    pub fn send(&mut self, request: &Request) -> Result<(), Halt> {
        protocol::send(self.socket.get_mut(), request).map_err(|_| self.post_mortem())
    }

    /// Reads one message. With a limit, the worker is running code that may hang.
    pub fn receive<T: DeserializeOwned>(&mut self, limit: Option<Duration>) -> Result<T, Halt> {
        if let Some(limit) = limit {
            self.wait(limit)?;
        }
        match protocol::receive(&mut self.socket) {
            Ok(Some(message)) => Ok(message),
            Err(error) if error.kind() != ErrorKind::ConnectionReset => {
                Err(anyhow!(error).context("cannot read the worker's answer").into())
            }
            _ => Err(self.post_mortem()),
        }
    }

    /// Waits for an answer, unless one step takes longer than `limit`. A hung worker is left alive.
    pub fn wait(&mut self, limit: Duration) -> Result<(), Halt> {
        let mut beat = None;
        // Counted in polls, so that time spent suspended is not taken for a hang.
        let mut still = Duration::ZERO;
        loop {
            let socket = PollFd::new(self.socket.get_ref().as_fd(), PollFlags::POLLIN);
            match poll(&mut [socket], POLL_MILLIS) {
                Ok(0) | Err(Errno::EINTR) => {}
                Ok(_) => return Ok(()),
                Err(error) => return Err(anyhow!("cannot wait for the worker: {error}").into()),
            }
            if interrupted() {
                return Err(Halt::Interrupted);
            }
            // A child of the worker can hold the socket open after the worker has gone.
            if let Ok(Some(_)) = self.child.try_wait() {
                return Err(self.post_mortem());
            }
            let now = Some(Journal::beat(&self.journal).context("cannot read the journal")?);
            still += Duration::from_millis(POLL_MILLIS.into());
            if now != beat {
                (beat, still) = (now, Duration::ZERO);
            } else if still >= limit {
                let cause = "a step that never ends".to_owned();
                return Err(self.death(HANG, cause, String::new(), Instant::now() - still));
            }
        }
    }

    /// Hangs up, and gives the worker until `limit` to exit by itself.
    pub fn close(mut self, limit: Duration) -> anyhow::Result<()> {
        self.socket.get_ref().shutdown(Shutdown::Write).context("cannot hang up on the worker")?;
        let started = Instant::now();
        while started.elapsed() < limit {
            if let Some(status) = self.child.try_wait().context("cannot wait for the worker")? {
                ensure!(status.success(), "the worker ended with {status}");
                return Ok(());
            }
            thread::sleep(Duration::from_millis(1));
        }
        bail!("the worker does not exit")
    }

    fn post_mortem(&mut self) -> Halt {
        let at = Instant::now();
        self.kill();
        let status = match self.child.wait() {
            Ok(status) => status,
            Err(error) => return anyhow!("cannot wait for the worker: {error}").into(),
        };
        let words = self.last_words.recv_timeout(Duration::from_secs(5)).unwrap_or_default();
        let words = String::from_utf8_lossy(&words);
        let signal = status.signal().and_then(|number| Signal::try_from(number).ok());
        // Rust's runtime reports both of these on standard error, then aborts.
        let aborted_on = |text| signal == Some(Signal::SIGABRT) && words.contains(text);
        let (invariant, cause) = if let Some(verdict) = sanitizer::verdict(&words) {
            verdict
        } else if aborted_on("memory allocation of ") || aborted_on("hard rss limit exhausted") {
            (OUT_OF_MEMORY, format!("memory use past {} MiB", self.memory_limit >> 20))
        } else if aborted_on("has overflowed its stack") {
            (CRASH, "a stack overflow".to_owned())
        } else {
            (CRASH, signal.map_or_else(|| status.to_string(), |signal| signal.to_string()))
        };
        let words = words.trim().lines().map(|line| format!("{}\n", escape(line))).collect();
        self.death(invariant, cause, words, at)
    }

    fn death(&self, invariant: &'static str, cause: String, words: String, at: Instant) -> Halt {
        match Journal::read(&self.journal) {
            Ok(entry) if entry.beat > 0 => {
                let program = entry.program.into();
                Halt::Died(Death { invariant, cause, last_words: words, program, at })
            }
            _ => anyhow!("the worker died of {cause} before it ran anything\n{words}").into(),
        }
    }

    fn kill(&mut self) {
        if let Some(group) = self.group.take() {
            // Fails only when the whole group has gone already.
            let _ = killpg(group, Signal::SIGKILL);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        let _ = self.child.wait();
        // Lets echoed output land before whatever is printed next.
        let _ = self.last_words.recv_timeout(Duration::from_secs(1));
    }
}

#[cfg(target_os = "linux")]
fn unnamed_file() -> io::Result<File> {
    use nix::sys::memfd::{MFdFlags, memfd_create};
    Ok(memfd_create("eventfuzz-journal", MFdFlags::MFD_CLOEXEC)?.into())
}

#[cfg(not(target_os = "linux"))]
fn unnamed_file() -> io::Result<File> {
    tempfile::tempfile()
}

/// Hands the journal to the child, bounds its memory, and ties its life to ours.
#[expect(unsafe_code, reason = "limits can only be set between fork and exec")]
fn confine(command: &mut Command, journal: &File, memory: u64) {
    let journal = journal.as_raw_fd();
    let setup = move || {
        // SAFETY: the caller keeps the file open until the child has been started.
        let journal = unsafe { BorrowedFd::borrow_raw(journal) };
        fcntl(journal, FcntlArg::F_SETFD(FdFlag::empty()))?;
        let (_, most) = getrlimit(Resource::RLIMIT_DATA)?;
        setrlimit(Resource::RLIMIT_DATA, memory.min(most), most)?;
        setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
        #[cfg(target_os = "linux")]
        nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
        Ok(())
    };
    // SAFETY: `setup` makes only plain system calls: it neither allocates nor takes a lock.
    unsafe { command.pre_exec(setup) };
}

/// Drains standard error, and gives its last bytes once it closes.
fn keep_last_words(mut stderr: ChildStderr, echo: bool, kept: usize) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let (mut words, mut buffer) = (Vec::new(), vec![0; 1 << 16]);
        while let Ok(length @ 1..) = stderr.read(&mut buffer) {
            if echo {
                let _ = io::stderr().write_all(&buffer[..length]);
            }
            words.extend_from_slice(&buffer[..length]);
            words.drain(..words.len().saturating_sub(kept));
        }
        sender.send(words)
    });
    receiver
}
