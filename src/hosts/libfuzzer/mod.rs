//! The host for `cargo fuzz`. The search enters libFuzzer as a mutator, a crossover and counters.

mod arguments;

use std::cell::RefCell;
use std::ffi::{c_char, c_int};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU8, Ordering};
use std::{env, fs, process};

use self::arguments::Arguments;
use super::target::Target;
use crate::defects::{Defects, Verdict};
use crate::program::Tape;
use crate::project::{Finding, quote};
use crate::run::{Runner, catch_misuse};
use crate::search::{Hit, Search};
use crate::{Error, text};

/// The body of a target's `main`.
#[cfg(not(feature = "worker"))]
#[doc(hidden)]
#[macro_export]
macro_rules! host {
    ($target:ident) => {
        #[allow(unsafe_code, missing_docs, reason = "libFuzzer is a C library")]
        {
            use $crate::internal::libfuzzer as host;

            #[used]
            #[cfg_attr(target_os = "linux", unsafe(link_section = "__libfuzzer_extra_counters"))]
            static COUNTERS: host::Counters = host::NO_COUNTS;

            #[unsafe(no_mangle)]
            fn rust_fuzzer_test_input(input: &[u8]) -> i32 {
                host::test(input, &COUNTERS)
            }

            ::libfuzzer_sys::fuzz_mutator!(|data: &mut [u8],
                                            size: usize,
                                            max: usize,
                                            seed: u32| {
                host::mutate(data, size, max, seed, ::libfuzzer_sys::fuzzer_mutate)
            });

            ::libfuzzer_sys::fuzz_crossover!(|a: &[u8], b: &[u8], out: &mut [u8], seed: u32| {
                host::cross(a, b, out, seed, ::libfuzzer_sys::fuzzer_mutate)
            });

            unsafe extern "C" {
                fn LLVMFuzzerTestOneInput(data: *const u8, size: usize) -> ::core::ffi::c_int;
                fn LLVMFuzzerRunDriver(
                    argc: *mut ::core::ffi::c_int,
                    argv: *mut *mut *mut ::core::ffi::c_char,
                    test: unsafe extern "C" fn(*const u8, usize) -> ::core::ffi::c_int,
                ) -> ::core::ffi::c_int;
            }

            let (mut argc, mut argv) = host::prepare($target);
            // SAFETY: `argv` holds `argc` C strings and a null, and is never freed.
            let status =
                unsafe { LLVMFuzzerRunDriver(&mut argc, &mut argv, LLVMFuzzerTestOneInput) };
            ::std::process::exit(status)
        }
    };
}

/// libFuzzer clears and reads these around every run, so there are few.
pub type Counters = [AtomicU8; 1 << 12];

/// All zero.
#[expect(clippy::declare_interior_mutable_const, reason = "it only initialises a static")]
pub const NO_COUNTS: Counters = [const { AtomicU8::new(0) }; _];

/// libFuzzer's own mutator, which knows the operands of recent comparisons.
type MutateBytes = fn(&mut [u8], usize, usize) -> usize;

thread_local!(static HOST: RefCell<Option<Host>> = const { RefCell::new(None) });

struct Host {
    target: Target,
    /// It sees no edges, and keeps a corpus of its own by states and levels.
    search: Search,
    /// Whether it proposes the programs, until libFuzzer next takes an input from its own corpus.
    is_leading: bool,
    /// Seeds that no corpus folder holds, which the mutator hands out first.
    unplayed: Vec<Tape>,
    /// The mutator's last program and its bytes, which the next run need not decode.
    latest: (Tape, Vec<u8>),
    /// Whether the runner's last run was of `latest`, and passed.
    latest_passed: bool,
    /// Where `cargo fuzz fmt` wants an input described.
    describe_to: Option<PathBuf>,
}

fn with_host<T>(call: impl FnOnce(&mut Host) -> T) -> T {
    HOST.with_borrow_mut(|host| call(host.as_mut().expect("`prepare` runs before libFuzzer")))
}

/// Loads the target, and returns libFuzzer's `argc` and `argv`. Replays text files itself.
pub fn prepare(target: Target) -> (c_int, *mut *mut c_char) {
    let (host, arguments) = catch_misuse(|| Host::new(target)).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        process::exit(2)
    });
    HOST.set(Some(host));
    arguments.into_c()
}

/// Runs one input, and panics if it breaks anything that is not known.
pub fn test(input: &[u8], counters: &Counters) -> i32 {
    const KEEP: i32 = 0;
    const REJECT: i32 = -1;
    with_host(|host| {
        if let Some(path) = &host.describe_to {
            let tape = text::either(host.latest.0.vocabulary, input, Path::new("<input>"));
            let _ = fs::write(
                path,
                tape.map_or_else(|e| e.to_string(), |tape| text::print(&tape, &[])),
            );
            return KEEP;
        }
        let (tape, bytes) = &mut host.latest;
        if input != bytes {
            (*tape, *bytes) = (Tape::decode(tape.vocabulary, input), input.to_vec());
        }
        let is_kept = host.search.run_for_host(tape).unwrap_or_else(|hit| host.fail(&hit));
        host.latest_passed = host.search.stepped_over.is_empty();
        if !host.latest_passed {
            host.search.stepped_over.clear();
            return REJECT;
        }
        // A feature counts once, so it is shown only when it is new, for libFuzzer to save the input.
        for &feature in host.search.newest_features().iter().filter(|_| is_kept) {
            /// libFuzzer tells these counts apart.
            const BUCKETS: [u8; 8] = [1, 2, 3, 4, 8, 16, 32, 128];
            let count = BUCKETS[feature / counters.len() % BUCKETS.len()];
            counters[feature % counters.len()].store(count, Ordering::Relaxed);
        }
        KEEP
    })
}

/// Replaces the `size` bytes of `data` with a mutation of at most `max` bytes.
pub fn mutate(
    data: &mut [u8],
    size: usize,
    max: usize,
    seed: u32,
    mutate_bytes: MutateBytes,
) -> usize {
    with_host(|host| {
        let tape = host
            .unplayed
            .pop()
            .unwrap_or_else(|| host.vary(&data[..size], None, seed, mutate_bytes));
        host.emit(tape, &mut data[..max])
    })
}

/// Writes to `out` a mutation of `first` that may take events from `second`.
pub fn cross(
    first: &[u8],
    second: &[u8],
    out: &mut [u8],
    seed: u32,
    mutate_bytes: MutateBytes,
) -> usize {
    with_host(|host| {
        let tape = host.vary(first, Some(second), seed, mutate_bytes);
        host.emit(tape, out)
    })
}

impl Host {
    fn new(target: Target) -> Result<(Self, Arguments), Error> {
        let mut runner = (target.runner)();
        let defects = target.defects(&mut runner)?;
        runner.detours = defects.detours().cloned().collect();
        let vocabulary = runner.subject.vocabulary();

        let mut arguments = Arguments::from_env();
        let describe_to = env::var_os("RUST_LIBFUZZER_DEBUG_PATH").map(PathBuf::from);
        if describe_to.is_none() && arguments.paths.iter().any(|path| text::is_text_file(path)) {
            let mut passed = true;
            for path in &arguments.paths {
                passed &= replay(&mut runner, &defects, path)?;
            }
            process::exit((!passed).into());
        }

        let unplayed =
            if arguments.is_search() { arguments.start_from_seeds(&target)? } else { Vec::new() };
        let empty = Tape::new(vocabulary);
        // A model that is set up wrongly must show here, since libFuzzer would call it a crash.
        runner.begin(&empty);
        runner.subject.discard();
        let latest = (empty.clone(), empty.encode());
        Ok((
            Self {
                target,
                search: Search::new(runner, defects, None, 0),
                is_leading: true,
                unplayed,
                latest,
                latest_passed: false,
                describe_to,
            },
            arguments,
        ))
    }

    fn vary(
        &mut self,
        parent: &[u8],
        donor: Option<&[u8]>,
        seed: u32,
        mutate_bytes: MutateBytes,
    ) -> Tape {
        let Self { search, latest: (latest, bytes), .. } = self;
        search.reseed(seed.into());
        // libFuzzer mutates one input several times over before it takes another.
        let is_latest = parent == bytes;
        if !is_latest {
            // With few states to go by, libFuzzer's corpus has to do more of the work.
            let share = 24 + search.corpus_len().min(72);
            self.is_leading = search.generator.rng.usize(..128) < share;
        }
        if self.is_leading {
            return search.propose();
        }
        let decode = |bytes| Tape::decode(latest.vocabulary, bytes);
        let mut tape = if is_latest && self.latest_passed {
            latest.only(&search.runner.effective_events())
        } else {
            decode(parent)
        };
        let donor = donor.map(decode);
        search.generator.vary(&mut tape, donor.as_ref().unwrap_or(latest), mutate_bytes);
        tape
    }

    /// Writes as many of `tape`'s events as fit.
    fn emit(&mut self, mut tape: Tape, out: &mut [u8]) -> usize {
        loop {
            let bytes = tape.encode();
            let len = bytes.len().min(out.len());
            if len == bytes.len() || tape.len() == 0 {
                out[..len].copy_from_slice(&bytes[..len]);
                (self.latest, self.latest_passed) = ((tape, bytes), false);
                return len;
            }
            tape.truncate(tape.len() * 3 / 4);
            tape = tape.compacted();
        }
    }

    fn fail(&mut self, Hit { tape, violation }: &Hit) -> ! {
        let Self { target, search: Search { runner, auditor, .. }, .. } = self;
        let finding = Finding::shrunk(runner, &auditor.defects, tape, violation);
        eprintln!("\n{}", finding.report());
        match finding.save(&target.project().findings(target.name)) {
            Ok(path) => {
                let here = env::current_dir().unwrap_or_default();
                let path = quote(path.strip_prefix(here).unwrap_or(&path));
                eprintln!(
                    "Saved as {path}. To see it again:\n\n    cargo fuzz run {} {path}\n",
                    target.name
                );
            }
            Err(error) => eprintln!("It could not be saved: {error}\n"),
        }
        panic!("{}", finding.violation)
    }
}

/// Prints a file's trace and verdict, and returns whether it passed.
fn replay(runner: &mut Runner, defects: &Defects, path: &Path) -> Result<bool, Error> {
    let tape = text::read_either(runner.subject.vocabulary(), path)?;
    eprintln!("{}\n{}", quote(path), runner.trace(&tape));
    let verdict = defects.judge(runner, &tape);
    match &verdict {
        Verdict::Passed => eprintln!("Nothing broke."),
        Verdict::Known(name) => eprintln!("This is the known defect `{}`.", text::escape(name)),
        Verdict::Broke(violations) => {
            violations.iter().for_each(|violation| eprintln!("{violation}"))
        }
    }
    Ok(!matches!(verdict, Verdict::Broke(_)))
}
