//! The ways to compile a worker.

use cargo_metadata::Package;

/// The flags of an instrumented crate. The worker defines the callbacks that they emit.
const COVERAGE_FLAGS: &[&str] = &[
    "-Cpasses=sancov-module",
    "-Cllvm-args=-sanitizer-coverage-level=3",
    "-Cllvm-args=-sanitizer-coverage-inline-8bit-counters",
    "-Cllvm-args=-sanitizer-coverage-trace-compares",
    // A comparison then costs a branch, not a call, in the runs that do not log it.
    "-Cllvm-args=-sanitizer-coverage-gated-trace-callbacks",
    // Comparisons of byte strings stay calls, which the worker can watch.
    "-Cllvm-args=-max-loads-per-memcmp=0",
    "-Cllvm-args=-max-loads-per-memcmp-opt-size=0",
    #[cfg(target_os = "linux")]
    "-Clink-arg=-Wl,--wrap=memcmp,--wrap=bcmp",
    // For the leak checks.
    #[cfg(target_os = "linux")]
    "-Clink-arg=-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign,--wrap=free,--wrap=pthread_create",
];

/// Spelt out, so that a profile with `panic = "abort"` or fat LTO does not carry over.
const ALWAYS: [&str; 5] = [
    "panic='unwind'",
    "lto=false",
    "debug=false",
    "debug-assertions=false",
    "overflow-checks=false",
];

const OPTIMISED: &[&str] = &[
    "inherits='release'",
    "opt-level=3",
    // With more, instrumented functions are not inlined from one unit into another.
    "codegen-units=1",
];

const SANITIZED: &[&str] = &["inherits='release'", "opt-level=1", "codegen-units=16"];

const QUICK: &[&str] = &[
    "inherits='dev'",
    "opt-level=0",
    "incremental=true",
    "codegen-units=256",
    "strip='debuginfo'",
];

const LINE_TABLES: [&str; 2] = ["debug='line-tables-only'", "strip='none'"];

pub struct Recipe<'a> {
    pub profile: &'static [&'static str],
    /// These get `flags`, debug assertions and overflow checks.
    pub packages: Vec<&'a Package>,
    /// Cargo cannot tell that these have changed, so each set of them has a folder of its own.
    pub flags: Vec<&'static str>,
    /// Unstable flags for every crate that is linked. They have their own folder too.
    pub unstable_flags: Vec<&'static str>,
    /// More flags, which need no folder since each comes with one of `settings`.
    pub extra_flags: Vec<&'static str>,
    /// Cargo's profile settings for `packages`.
    pub settings: Vec<&'static str>,
    pub checks_overflow: bool,
    /// Of the library, beside `worker`.
    pub features: Vec<&'static str>,
    pub rebuilds_std: bool,
    /// Clippy checks `packages`, and nothing is built.
    pub only_lints: bool,
    /// The packages whose archives are wanted beside the workers.
    pub libraries: Vec<&'a Package>,
    /// Cargo prints nothing, and its errors come back as [`DoesNotCompile`](super::DoesNotCompile).
    pub quiet: bool,
}

impl<'a> Recipe<'a> {
    /// Fast to run, with edge counters and traced comparisons.
    pub fn search(packages: Vec<&'a Package>) -> Self {
        Self { profile: OPTIMISED, flags: COVERAGE_FLAGS.to_vec(), ..Self::replay(packages) }
    }

    /// Fast to build, for workers that run only a few programs.
    pub fn replay(packages: Vec<&'a Package>) -> Self {
        Self {
            profile: QUICK,
            packages,
            flags: Vec::new(),
            unstable_flags: Vec::new(),
            extra_flags: Vec::new(),
            settings: Vec::new(),
            checks_overflow: true,
            features: Vec::new(),
            rebuilds_std: false,
            only_lints: false,
            libraries: Vec::new(),
            quiet: false,
        }
    }

    /// As [`replay`](Self::replay), with a counter for each region of the source.
    pub fn lines(packages: Vec<&'a Package>, libraries: Vec<&'a Package>) -> Self {
        Self { flags: vec!["-Cinstrument-coverage"], libraries, ..Self::replay(packages) }
    }

    pub fn sanitized(packages: Vec<&'a Package>, flag: &'static str) -> Self {
        let (unstable_flags, settings) =
            (vec![flag, "-Cforce-frame-pointers"], LINE_TABLES.to_vec());
        Self { profile: SANITIZED, unstable_flags, settings, ..Self::replay(packages) }
    }

    /// A lint that is denied and then capped outlasts an `#![allow(warnings)]`.
    pub fn lint(packages: Vec<&'a Package>, denials: &[&'static str]) -> Self {
        let flags = [denials, &["--cap-lints=warn"]].concat();
        Self { flags, only_lints: true, ..Self::replay(packages).quiet() }
    }

    /// Adds what it takes to tell the source of each edge.
    pub fn with_lines(mut self) -> Self {
        self.extra_flags.push("-Cllvm-args=-sanitizer-coverage-pc-table");
        self.settings.extend(LINE_TABLES);
        self
    }

    /// Adds counters that inlining keeps.
    pub fn with_call_counters(mut self) -> Self {
        self.extra_flags.push("-Cinstrument-coverage");
        // It changes nothing but what cargo takes the build for.
        self.settings.push("split-debuginfo='off'");
        self.libraries.clone_from(&self.packages);
        self
    }

    /// A planted bug often leaves something unused, which `#![deny(warnings)]` would refuse.
    pub fn without_lints(mut self) -> Self {
        self.flags.push("--cap-lints=allow");
        self
    }

    pub fn quiet(self) -> Self {
        Self { quiet: true, ..self }
    }

    pub(super) fn profile_settings(&self) -> impl Iterator<Item = &str> {
        self.profile.iter().copied().chain(ALWAYS)
    }

    /// Cargo sees these, so it rebuilds a package that starts or stops being instrumented.
    pub(super) fn package_settings(&self) -> impl Iterator<Item = &str> {
        let overflow = self.checks_overflow.then_some("overflow-checks=true");
        self.settings.iter().copied().chain(overflow).chain(["debug-assertions=true"])
    }
}
