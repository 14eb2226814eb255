//! Adding to a Cargo.toml, with its comments, order and line endings left as they are.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::Context;
use toml_edit::{DocumentMut, InlineTable, Item, Table, Value};

pub struct Manifest {
    pub path: PathBuf,
    pub document: DocumentMut,
    bom: bool,
    crlf: bool,
}

impl Manifest {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let text = fs::read_to_string(path);
        Self::new(path, &text.with_context(|| format!("cannot read {}", path.display()))?)
    }

    pub fn new(path: &Path, text: &str) -> anyhow::Result<Self> {
        let (bom, crlf) = (text.starts_with('\u{feff}'), text.contains("\r\n"));
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let document = text.parse().with_context(|| path.display().to_string())?;
        Ok(Self { path: path.to_owned(), document, bom, crlf })
    }

    /// Leaves a dependency that is there already as it is.
    pub fn add_dependency(&mut self, table: &str, name: &str, source: Value) -> anyhow::Result<()> {
        self.add_entry(&[table], name, source)
    }

    pub fn add_patch(&mut self, name: &str, folder: &Path) -> anyhow::Result<()> {
        self.add_entry(&["patch", "crates-io"], name, path_dependency(folder))
    }

    /// Adds a `[[bin]]` or a `[[test]]`.
    pub fn add_target(&mut self, kind: &str, target: Table) -> anyhow::Result<()> {
        match self.document.entry(kind).or_insert_with(toml_edit::array) {
            Item::ArrayOfTables(targets) => targets.push(target),
            Item::Value(Value::Array(targets)) => targets.push(target.into_inline_table()),
            _ => anyhow::bail!("{}: `{kind}` is no list of targets", self.path.display()),
        }
        Ok(())
    }

    fn add_entry(&mut self, tables: &[&str], name: &str, source: Value) -> anyhow::Result<()> {
        let mut table: &mut dyn toml_edit::TableLike = self.document.as_table_mut();
        for key in tables {
            let mut empty = Table::new();
            empty.set_implicit(true);
            table = (table.entry(key).or_insert(empty.into()).as_table_like_mut())
                .with_context(|| format!("{}: `{key}` is no table", self.path.display()))?;
        }
        table.entry(name).or_insert(source.into());
        Ok(())
    }
}

impl fmt::Display for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let text = self.document.to_string().replace('\n', if self.crlf { "\r\n" } else { "\n" });
        write!(f, "{}{text}", if self.bom { "\u{feff}" } else { "" })
    }
}

pub fn path_dependency(folder: impl AsRef<Path>) -> Value {
    InlineTable::from_iter([("path", &*folder.as_ref().to_string_lossy())]).into()
}
