//! Measures line coverage of the code under test. Nothing here prints.

pub mod floor;
mod profile;

use std::collections::BTreeMap;
use std::iter::Sum;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use bytes::Bytes;
use eventfuzz_engine::{Failure, Loaded, Session, Target, Verdict};

use self::profile::Profile;
use crate::compile::Built;
use crate::package::FuzzPackage;

/// How often each line of a file that holds code was run, by its number.
#[derive(Clone, Default)]
pub struct Lines(pub BTreeMap<usize, u64>);

/// The measured files of one package, by their full paths.
#[derive(Clone, Default)]
pub struct PackageLines {
    pub folder: PathBuf,
    pub files: BTreeMap<PathBuf, Lines>,
}

/// The measured packages, by name.
#[derive(Clone, Default)]
pub struct Coverage(pub BTreeMap<String, PackageLines>);

/// How many lines were reached, and how many there are.
#[derive(Clone, Copy, Default)]
pub struct Share {
    pub reached: usize,
    pub lines: usize,
}

/// What the programs of one target reach.
pub struct Measured {
    pub target: String,
    pub programs: usize,
    pub coverage: Coverage,
    /// The invariants whose checks no program reaches, less those that the model waives.
    pub unchecked: Vec<String>,
    pub warnings: Vec<String>,
}

/// Runs the seeds of each named target, and with `corpus` its working corpus too.
pub fn measure(
    package: &FuzzPackage,
    names: &[String],
    corpus: bool,
) -> anyhow::Result<Vec<Measured>> {
    let built = package.build_as(&package.lines_recipe()?, names)?;
    let measure = |target: &Target| {
        let Loaded { entries, warning, .. } =
            if corpus { target.working_corpus()? } else { Loaded::default() };
        let absent = corpus && entries.is_empty();
        let absent =
            absent.then(|| "there is no working corpus, so this is what the seeds reach".into());
        let saved =
            entries.into_iter().map(|(file, it)| (file.display().to_string(), it)).collect();
        let mut measured = measure_target(package, &built, target, saved)
            .with_context(|| format!("cannot measure `{}`", target.name))?;
        measured.warnings.splice(..0, warning.into_iter().chain(absent));
        Ok(measured)
    };
    built.targets.iter().map(measure).collect()
}

/// Runs the seeds, and then these named programs.
pub fn measure_target(
    package: &FuzzPackage,
    built: &Built,
    target: &Target,
    saved: Vec<(String, Bytes)>,
) -> anyhow::Result<Measured> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let target = &Target { profile: Some(folder.path().to_owned()), ..target.clone() };
    // This worker is killed and so writes no profile: making seeds may call the code under test.
    let mut worker = target.spawn()?;
    let (mut programs, mut warnings) = (worker.seeds()?, Vec::new());
    programs.extend(saved);
    if programs.is_empty() {
        warnings.push("there are no seeds".into());
    }

    let mut session = Session::new(target);
    for (index, failure) in run(&mut session, &programs)? {
        let ((name, program), invariant) = (&programs[index], &failure.invariant);
        if failure.is_fatal() {
            warnings.push(format!("`{name}` ends in a {invariant}, so its lines are not counted"));
        } else if let Verdict::Failed(_) = target.replay(program.clone())? {
            warnings.push(format!("`{name}` breaks {invariant}, and stops there"));
        }
    }
    let invariants = worker.hello.invariants.iter().enumerate();
    let unchecked = invariants.filter(|&(i, _)| !session.checked(i) && !session.waived(i));
    let unchecked = unchecked.map(|(_, invariant)| invariant.name.clone()).collect();

    let scopes = package.under_test(&target.name)?;
    let mut profile = Profile::read(folder.path())?;
    if !scopes.is_empty() {
        let wanted = |file: &_| scopes.iter().any(|scope| scope.contains(file));
        profile.add_binary(&target.binary, wanted)?;
        for (id, archive) in &built.libraries {
            if scopes.iter().any(|scope| scope.package.id == *id) {
                profile.add_library(archive, wanted)?;
            }
        }
    }
    let mut coverage = Coverage::default();
    for (file, lines) in profile.lines() {
        let scope = scopes.iter().find(|scope| scope.contains(&file)).expect("it was wanted");
        let measured = coverage.0.entry(scope.package.name.to_string()).or_default();
        measured.folder = scope.folder().to_owned();
        measured.files.insert(file, lines);
    }
    ensure!(
        !coverage.0.is_empty(),
        "it has no lines of code under test; name them in {}:\n\n\
         [package.metadata.eventfuzz.under-test]\n{} = [\"PACKAGE\", \"PACKAGE/src/PATH\"]",
        package.package.manifest_path,
        target.name,
    );
    let (target, programs) = (target.name.clone(), programs.len());
    Ok(Measured { target, programs, coverage, unchecked, warnings })
}

/// Leaves the counts of every program that lets its process live. Returns the failures by index.
fn run(
    session: &mut Session,
    programs: &[(String, Bytes)],
) -> anyhow::Result<Vec<(usize, Failure)>> {
    let (mut failures, mut unwritten) = (Vec::new(), 0);
    for (index, (_, program)) in programs.iter().enumerate() {
        let Some(failure) = session.run(program)? else { continue };
        if failure.is_fatal() {
            // The counts of earlier programs died with the worker.
            for (_, earlier) in &programs[unwritten..index] {
                session.run(earlier)?;
            }
            session.close()?;
            unwritten = index + 1;
        }
        failures.push((index, failure));
    }
    session.close()?;
    Ok(failures)
}

impl Coverage {
    /// What the targets reach between them.
    pub fn combined<'a>(all: impl IntoIterator<Item = &'a Measured>) -> Self {
        let mut combined = Self::default();
        for (name, package) in all.into_iter().flat_map(|measured| &measured.coverage.0) {
            let sum = combined.0.entry(name.clone()).or_default();
            sum.folder.clone_from(&package.folder);
            for (file, lines) in &package.files {
                let sum = sum.files.entry(file.clone()).or_default();
                lines.0.iter().for_each(|(&line, count)| *sum.0.entry(line).or_default() += count);
            }
        }
        combined
    }

    /// In the tracefile format of lcov.
    pub fn lcov(&self) -> String {
        let mut text = String::new();
        for (file, lines) in self.0.values().flat_map(|package| &package.files) {
            text += &format!("SF:{}\n", file.display());
            text.extend(lines.0.iter().map(|(line, count)| format!("DA:{line},{count}\n")));
            let Share { reached, lines } = lines.share();
            text += &format!("LF:{lines}\nLH:{reached}\nend_of_record\n");
        }
        text
    }
}

impl PackageLines {
    pub fn share(&self) -> Share {
        self.files.values().map(Lines::share).sum()
    }
}

impl Sum for Share {
    fn sum<I: Iterator<Item = Self>>(shares: I) -> Self {
        shares.fold(Self::default(), |sum, share| Self {
            reached: sum.reached + share.reached,
            lines: sum.lines + share.lines,
        })
    }
}

impl Lines {
    pub fn share(&self) -> Share {
        Share { reached: self.0.values().filter(|&&count| count > 0).count(), lines: self.0.len() }
    }

    /// Each stretch that has no reached line in it.
    pub fn unreached(&self) -> Vec<RangeInclusive<usize>> {
        let lines: Vec<_> = self.0.iter().map(|(&line, &count)| (line, count > 0)).collect();
        let stretches = lines.split(|&(_, reached)| reached);
        stretches.filter_map(|lines| Some(lines.first()?.0..=lines.last()?.0)).collect()
    }
}

impl Share {
    /// Rounded down to two decimals, so that 100 means every line.
    pub fn percent(self) -> f64 {
        (self.reached * 10_000 / self.lines) as f64 / 100.0
    }
}
