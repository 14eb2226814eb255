//! Fuzz protocol code with programs of events, and get broken invariants back as data.
//!
//! Write a [`Model`]: an [`Event`] enum for what can happen, an [`Invariant`] enum for what must
//! hold, and code that applies one event. [`check`] searches it in `cargo test`, and [`target!`]
//! makes it a fuzz target for `cargo fuzz` and `cargo eventfuzz`.
//!
//! ```
//! use eventfuzz::{Context, Event, Invariant, Model};
//!
//! #[derive(Event)]
//! enum Ev {
//!     Push,
//!     Pop,
//! }
//!
//! #[derive(Invariant)]
//! enum Rule {
//!     /// The queue never holds more than two items.
//!     Bounded,
//! }
//!
//! struct Queue(usize);
//!
//! impl Model for Queue {
//!     type Event = Ev;
//!     type Invariant = Rule;
//!     type Config = ();
//!
//!     fn new(_: &(), _: &mut Context<Rule>) -> Self {
//!         Queue(0)
//!     }
//!
//!     fn apply(&mut self, event: &Ev, cx: &mut Context<Rule>) {
//!         match event {
//!             Ev::Push => self.0 += 1,
//!             Ev::Pop if self.0 == 0 => cx.skip(),
//!             Ev::Pop => self.0 -= 1,
//!         }
//!         cx.check(Rule::Bounded, self.0 <= 2, || format!("holds {}", self.0));
//!     }
//! }
//!
//! let run = eventfuzz::run_strict::<Queue>(&"(events: [Push, Push, Push])".parse()?);
//! assert_eq!(run.violations[0].invariant, "Bounded");
//! # Ok::<(), eventfuzz::Error>(())
//! ```

extern crate self as eventfuzz;

/// Whether `bench/race` has turned this feature of the search off, to see what it is worth.
macro_rules! without {
    ($feature:literal) => {{
        #[cfg(race)]
        let is_off = referee::without!($feature);
        #[cfg(not(race))]
        let is_off = false;
        is_off
    }};
}

mod context;
mod defects;
mod error;
mod format;
mod function;
mod hosts;
mod invariant;
pub mod kit;
pub mod limits;
mod model;
mod program;
mod project;
mod run;
#[cfg_attr(
    not(feature = "worker"),
    allow(dead_code, reason = "only a worker has edges and comparisons")
)]
mod search;
mod shrink;
mod text;
mod vocabulary;
#[cfg(feature = "protocol")]
#[doc(hidden)]
pub mod worker;

pub use bytes::Bytes;
pub use context::Context;
pub use error::Error;
pub use eventfuzz_derive::{Event, Invariant};
pub use hosts::check::{check, find};
#[cfg(feature = "proptest")]
pub use hosts::proptest;
pub use invariant::{Invariant, NoInvariant};
pub use model::Model;
pub use program::{Program, ProgramFor};
pub use project::{Seed, check_corpus, corpus_dir, seeds, write_corpus};
pub use run::{Run, Violation, run, run_strict, run_with, trace};
pub use shrink::shrink;
pub use vocabulary::{Event, Pick};

/// What the derives expand to. Not a stable interface.
#[doc(hidden)]
pub mod derive_support {
    pub use crate::program::{HANDLE_WIDTH, Place, Tape};
    pub use crate::vocabulary::operand::*;
    pub use crate::vocabulary::shape::*;
    pub use crate::vocabulary::{next_field, widest};

    pub type Encoded = Result<(), crate::Error>;
}

/// What `target!`, `cargo eventfuzz` and the benchmarks share with the library. Not a stable interface.
#[doc(hidden)]
pub mod internal {
    pub use eventfuzz_derive::embedded_defects;

    pub use crate::format::{FORMAT, check_format};
    pub use crate::function::{call, seeds_of};
    pub use crate::hosts::libfuzzer;
    pub use crate::hosts::target::Target;
    pub use crate::invariant::built_in;
    pub use crate::project::{Project, finding_name, finding_text, quote, save_new, write_atomic};
    pub use crate::run::{Entry, Journal, LOSSY_CAST_MARK, with_context};
    pub use crate::text::{counted, escape, gist};
}

/// Compiles and runs the examples in the manual.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($name:ident $path:literal)*) => {$(
            #[doc = include_str!($path)]
            mod $name {}
        )*};
    }

    pages! {
        clock "../docs/kits/clock.md"
        wire "../docs/kits/wire.md"
        differential "../docs/kits/differential.md"
        heap "../docs/kits/heap.md"
        http1 "../docs/kits/http1.md"
        stream "../docs/kits/stream.md"
        detectors "../docs/detectors.md"
        from_cargo_fuzz "../docs/from-cargo-fuzz.md"
        from_proptest "../docs/from-proptest-state-machine.md"
        functions "../docs/functions.md"
        formats "../docs/formats.md"
        hosts "../docs/hosts.md"
        kits "../docs/kits.md"
        models "../docs/models.md"
        pair "../docs/kits/pair.md"
        readme "../README.md"
        tutorial "../docs/tutorial.md"
    }
}
