//! One file in `fuzz/fuzz_targets` serves both libFuzzer and `cargo eventfuzz`.

use std::path::Path;

use crate::defects::Defects;
use crate::project::{Project, Seeds, is_program_file};
use crate::run::Runner;
use crate::{Error, Model};

/// Makes a model a fuzz target. It is the whole of `fuzz/fuzz_targets/<target>.rs`.
///
/// The package needs `eventfuzz` and `libfuzzer-sys` as dependencies, and the file needs no
/// `#![no_main]`. The binary's name is the target's name. Its known defects are built in, so it
/// can run away from its checkout.
///
/// In place of a model it takes a function and its seeds, as [`function!`](crate::function!) does.
#[macro_export]
macro_rules! target {
    (|$($function:tt)*) => {
        $crate::function!(FuzzedFunction = |$($function)*);
        $crate::target!(FuzzedFunction);
    };
    ($model:ty) => {
        fn main() {
            let target = $crate::internal::Target::new::<$model>(
                ::core::env!("CARGO_BIN_NAME"),
                ::core::env!("CARGO_MANIFEST_DIR"),
                $crate::internal::embedded_defects!(),
            );
            $crate::host!(target);
        }
    };
}

/// A model, and where its files are.
pub struct Target {
    pub(crate) name: &'static str,
    /// `None` away from the checkout that it was built in.
    pub(crate) checkout: Option<Project>,
    embedded: &'static [(&'static str, &'static [u8])],
    pub(crate) runner: fn() -> Box<Runner>,
    seeds: fn(&Project, &str) -> Result<Seeds, Error>,
}

impl Target {
    /// `embedded` holds each known defect's path and text.
    pub fn new<M: Model>(
        name: &'static str,
        manifest_dir: &str,
        embedded: &'static [(&'static str, &'static [u8])],
    ) -> Self {
        let checkout = Path::new(manifest_dir).is_dir().then(|| Project::find(manifest_dir));
        Self {
            name,
            checkout,
            embedded,
            runner: Runner::boxed::<M>,
            seeds: Project::read_seeds::<M>,
        }
    }

    pub(crate) fn project(&self) -> Project {
        self.checkout.clone().unwrap_or_else(|| Project { root: ".".into() })
    }

    pub(crate) fn seeds(&self) -> Result<Seeds, Error> {
        (self.seeds)(&self.project(), self.name)
    }

    /// The checkout comes first, since a new file there does not cause a rebuild.
    pub(crate) fn defects(&self, runner: &mut Runner) -> Result<Defects, Error> {
        if let Some(project) = &self.checkout {
            return Defects::load(runner, &project.known_defects(self.name));
        }
        let mut defects = Defects::default();
        for (path, source) in
            self.embedded.iter().filter(|(path, _)| is_program_file(path.as_ref()))
        {
            defects.add(runner, path.as_ref(), source)?;
        }
        Ok(defects)
    }
}
