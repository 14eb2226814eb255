//! What steers a campaign's search: grammars, dictionaries and recent changes.

mod changes;
mod dictionary;
mod focus;

use std::path::{Path, PathBuf};

use anyhow::ensure;
use eventfuzz_engine::{Grammar, Target};

use self::changes::Changes;
use crate::input;
use crate::output::{counted, word};
use crate::package::{FuzzPackage, suggestion};

const MAX_FILE_MIB: u64 = 4;

#[derive(clap::Args)]
#[command(next_help_heading = "Steering")]
pub struct Steering {
    /// Fill a field, or every field of bytes or text, from a grammar in Nautilus's JSON form
    /// [default: fuzz/grammars/TARGET.json, and fuzz/grammars/TARGET.FIELD.json]
    #[arg(long, value_name = "[FIELD=]FILE")]
    grammar: Vec<String>,
    /// Use the tokens of a libFuzzer or AFL dictionary [default: fuzz/dictionaries/TARGET.dict]
    #[arg(long, value_name = "FILE")]
    dict: Vec<PathBuf>,
    /// Give more time to programs that reach lines changed since REV, committed or not
    /// [default: since before the last commit that changed the code]
    #[arg(long, value_name = "REV")]
    pub focus_new_code: Option<Option<String>>,
}

/// All that can be read before the build, so that a mistake in it costs none.
pub struct Guides {
    /// With no field, for every field that has no other.
    grammars: Vec<(Option<String>, PathBuf, Grammar)>,
    dictionary: Vec<Vec<u8>>,
    changes: Option<Changes>,
}

impl Steering {
    pub fn read(&self, package: &FuzzPackage, target: &str) -> anyhow::Result<Guides> {
        let fuzz = package.project.root.join("fuzz");
        let mut files: Vec<_> = self.grammar.iter().map(|it| field_and_file(it)).collect();
        if files.is_empty() {
            let folder = fuzz.join("grammars").read_dir().into_iter().flatten().flatten();
            files.extend(
                folder.filter_map(|entry| {
                    Some((field_in_name(&entry.path(), target)?, entry.path()))
                }),
            );
        }
        files.sort();
        let mut grammars = Vec::new();
        for (field, file) in files {
            let grammar = Grammar::new(&file, &input::text(&file, MAX_FILE_MIB)?)?;
            grammars.push((field, file, grammar));
        }

        let usual = Some(fuzz.join(format!("dictionaries/{target}.dict")));
        let mut dictionary = Vec::new();
        for file in self.dict.iter().chain(&usual.filter(|it| self.dict.is_empty() && it.exists()))
        {
            dictionary.extend(dictionary::tokens(file, &input::bytes(file, MAX_FILE_MIB)?)?);
        }
        let changes = self
            .focus_new_code
            .as_ref()
            .map(|rev| Changes::open(&package.project.root, rev.as_deref()));
        Ok(Guides { grammars, dictionary, changes: changes.transpose()? })
    }
}

impl Guides {
    /// Returns what the user should know.
    pub fn apply(self, target: &mut Target) -> anyhow::Result<Vec<String>> {
        if !self.dictionary.is_empty() {
            note!("using {} from a dictionary", counted(self.dictionary.len(), "token"));
            target.setup.dictionary = self.dictionary;
        }
        if !self.grammars.is_empty() {
            let names = target.spawn()?.hello.payloads;
            let mut chosen = vec![None; names.len()];
            for (field, file, grammar) in &self.grammars {
                let is_meant =
                    |name: &&String| field.as_ref().is_none_or(|field| names_field(field, name));
                let meant: Vec<_> = names.iter().filter(is_meant).map(String::as_str).collect();
                ensure!(
                    !names.is_empty(),
                    "{}: `{}` has no field of bytes or text",
                    word(file),
                    target.name
                );
                let field = field.as_deref().unwrap_or_default();
                let hint = suggestion(field, names.iter().map(String::as_str));
                ensure!(
                    !meant.is_empty(),
                    "{}: there is no field `{field}`{hint}\nthe fields are: {}",
                    word(file),
                    names.join(", ")
                );
                note!("using {} for {}", word(file), meant.join(", "));
                chosen
                    .iter_mut()
                    .zip(&names)
                    .filter(|(_, name)| is_meant(name))
                    .for_each(|(it, _)| *it = Some(grammar));
            }
            target.grammars =
                (0..).zip(chosen).filter_map(|(index, it)| Some((index, it?.clone()))).collect();
        }
        self.changes.map_or(Ok(Vec::new()), |changes| focus::aim(target, changes))
    }
}

fn field_and_file(argument: &str) -> (Option<String>, PathBuf) {
    match argument.split_once('=').filter(|_| !Path::new(argument).exists()) {
        Some((field, file)) => (Some(field.to_owned()), file.into()),
        None => (None, argument.into()),
    }
}

/// Of `TARGET.json` or `TARGET.FIELD.json`.
fn field_in_name(file: &Path, target: &str) -> Option<Option<String>> {
    let stem =
        file.extension()?.eq_ignore_ascii_case("json").then(|| file.file_stem())??.to_str()?;
    let (owner, field) = stem.split_once('.').map_or((stem, None), |(it, field)| (it, Some(field)));
    owner.eq_ignore_ascii_case(target).then(|| field.map(String::from))
}

/// `Request.body` goes by `Request` and by `body` too.
fn names_field(wanted: &str, name: &str) -> bool {
    name.split('.').chain([name]).any(|part| part.eq_ignore_ascii_case(wanted))
}
