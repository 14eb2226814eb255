//! The committed floors: a percentage for each target and package.

use std::collections::BTreeMap;
use std::mem;
use std::path::PathBuf;

use anyhow::{Context, anyhow};
use eventfuzz::internal::{Project, write_atomic};
use toml_edit::{Document, DocumentMut, Item, Value, table};

use crate::input;
use crate::output::word;

const MAX_FILE_MIB: u64 = 1;

/// Stands for the targets together. No target can have this name.
pub const ALL_TARGETS: &str = "all targets";

const HEADER: &str = "# The share of lines that the seeds must reach, in percent, by target and package.\n\
                      # `cargo eventfuzz coverage --raise` raises these, and `--check` holds them.\n";

pub struct Floors {
    pub path: PathBuf,
    /// By target and package.
    pub percent: BTreeMap<(String, String), f64>,
    document: DocumentMut,
    is_crlf: bool,
}

impl Floors {
    /// A missing file has no floors.
    pub fn read(project: &Project) -> anyhow::Result<Self> {
        let path = project.root.join("fuzz/coverage-floor.toml");
        let text = path.exists().then(|| input::text(&path, MAX_FILE_MIB)).transpose()?;
        Self::parse(path, &text.unwrap_or_default())
    }

    fn parse(path: PathBuf, text: &str) -> anyhow::Result<Self> {
        let document = Document::parse(text).with_context(|| word(&path))?;
        let wrong = |item: &Item, what: String| {
            let line = text[..item.span().map_or(0, |span| span.start)].split('\n').count();
            anyhow!("{}:{line}: {what}", word(&path))
        };
        let mut percent = BTreeMap::new();
        for (target, packages) in document.iter() {
            let table = packages.as_table_like();
            let table =
                table.ok_or_else(|| wrong(packages, format!("`{target}` is in no [TARGET]")));
            for (package, floor) in table?.iter() {
                let number = floor.as_float().or(floor.as_integer().map(|whole| whole as f64));
                let number =
                    number.filter(|number| (0.0..=100.0).contains(number)).ok_or_else(|| {
                        wrong(
                            floor,
                            format!("the floor of `{package}` must be a number from 0 to 100"),
                        )
                    })?;
                percent.insert((target.to_owned(), package.to_owned()), number);
            }
        }
        Ok(Self { path, percent, document: document.into_mut(), is_crlf: text.contains("\r\n") })
    }

    pub fn get(&self, target: &str, package: &str) -> Option<f64> {
        self.percent.get(&(target.to_owned(), package.to_owned())).copied()
    }

    /// Returns whether the floor was missing or lower.
    pub fn raise(&mut self, target: &str, package: &str, percent: f64) -> bool {
        if self.get(target, package).is_some_and(|floor| floor >= percent) {
            return false;
        }
        self.percent.insert((target.to_owned(), package.to_owned()), percent);
        if self.document.to_string().is_empty() {
            self.document[target] = table();
            self.document[target]
                .as_table_mut()
                .expect("just made")
                .decor_mut()
                .set_prefix(format!("{HEADER}\n"));
        }
        let item = &mut self.document.entry(target).or_insert_with(table)[package];
        let mut raised = Value::from(percent);
        if let Some(old) = item.as_value_mut() {
            // Its comment stays.
            *raised.decor_mut() = mem::take(old.decor_mut());
        }
        *item = raised.into();
        true
    }

    pub fn write(&self) -> anyhow::Result<()> {
        let text = self.document.to_string();
        let text =
            if self.is_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text };
        // Through a symbolic link, not over it.
        write_atomic(&self.path.canonicalize().unwrap_or(self.path.clone()), text.as_bytes())
            .with_context(|| format!("cannot write {}", word(&self.path)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_past_the_limit_is_refused() {
        let root = tempfile::tempdir().unwrap();
        let file = root.path().join("fuzz/coverage-floor.toml");
        write_atomic(&file, &vec![b'#'; (1 << 20) + 1]).unwrap();
        let floors = Floors::read(&Project { root: root.path().into() });
        assert!(floors.is_err_and(|it| it.to_string().ends_with(".toml is over 1 MiB")));
    }

    #[test]
    fn deep_nesting_is_refused() {
        for text in [format!("a = {}", "[".repeat(100_000)), "a.".repeat(100_000) + "a = 1"] {
            assert!(Floors::parse("f".into(), &text).is_err());
        }
    }

    self_fuzz::survives_fuzzing! {
        steps = 20_000,
        seeds = ["# why\n[a]\nb = 91.25 # so\r\n[\"all targets\"]\nb = 9\n", "a.c = 1\nd = { b = 2 }\n"],
        tokens = ["[a]\n", "[[a]]\n", "a = {}\n", "b = 1\n", "a.", "nan", "1e2", "#", "\"", "\n"],
        |text: &String| match Floors::parse("f".into(), text) {
            Ok(mut floors) => {
                floors.raise("a", "b", 95.5);
                let written = floors.document.to_string();
                assert_eq!(Floors::parse("f".into(), &written).unwrap().percent, floors.percent);
            }
            Err(error) => assert_eq!(error.to_string().split(':').next(), Some("f")),
        },
    }
}
