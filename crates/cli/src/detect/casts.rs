//! `--truncation`: builds a copy of the source in which each cast that clippy doubts is checked.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Context;
use cargo_metadata::diagnostic::Diagnostic;
use eventfuzz::internal::LOSSY_CAST_MARK;

use super::macro_cast::mended_span;
use crate::compile::{Built, DoesNotCompile, Recipe};
use crate::output::{canonical, counted};
use crate::package::FuzzPackage;
use crate::scratch::Scratch;

const TRUNCATION: &str = "-Dclippy::cast_possible_truncation";
const SIGN_LOSS: &str = "-Dclippy::cast_sign_loss";
const WRAP: &str = "-Dclippy::cast_possible_wrap";

/// One `as` between integers.
struct Cast {
    /// As a panic would name it: `file:line:column`.
    site: String,
    lines: Range<usize>,
    from: String,
    to: String,
    /// Those that are not allowed there.
    lints: Vec<&'static str>,
}

/// By file, and by the bytes that they span.
type Casts = BTreeMap<PathBuf, BTreeMap<(usize, usize), Cast>>;

/// Calls `build` on the copy, and points what it builds at the original project.
pub fn with_checks(
    package: &FuzzPackage,
    names: &[String],
    build: impl Fn(&FuzzPackage) -> anyhow::Result<Built>,
) -> anyhow::Result<Built> {
    let mut casts = find(package, names)?;
    loop {
        let count = casts.values().map(BTreeMap::len).sum();
        note!("building a copy that checks {}", counted(count, "cast"));
        let mut rewritten = BTreeMap::new();
        for (file, casts) in &casts {
            rewritten.insert(file.clone(), rewrite(&read(file)?, casts));
        }
        let scratch = Scratch::open(package, "truncation", casts.keys(), rewritten)?;
        let error = match build(&scratch.package(package)?) {
            Ok(mut built) => {
                built.targets.iter_mut().for_each(|target| package.place(target));
                return Ok(built);
            }
            Err(error) => error,
        };
        // A cast that the compiler evaluates, or needs to be a plain constant, cannot be checked.
        let Some(DoesNotCompile(said)) = error.downcast_ref() else { return Err(error) };
        for cast in
            casts.values_mut().flat_map(|all| all.extract_if(.., |_, cast| cast.is_blamed(said)))
        {
            note!(
                "note: the cast at {} is made while compiling, so it is not checked",
                cast.1.site
            );
        }
        if casts.values().map(BTreeMap::len).sum::<usize>() == count {
            return Err(error.context("--truncation: the copy with checked casts does not compile"));
        }
    }
}

fn find(package: &FuzzPackage, names: &[String]) -> anyhow::Result<Casts> {
    let mut local = package.instrumented()?;
    local.retain(|package| package.source.is_none());
    let recipe = Recipe::lint(local, &[TRUNCATION, SIGN_LOSS, WRAP]);
    let (mut casts, mut sources) = (Casts::new(), BTreeMap::new());
    for Diagnostic { code, message, spans, .. } in package.lint(&recipe, names)? {
        let lint = code.and_then(|code| recipe.flags.iter().find(|it| it[2..] == code.code));
        // Such as: casting `u64` to `u8` may truncate the value
        let words: Vec<_> = message.split('`').collect();
        let (Some(&lint), [span], [_, from, _, to, ..]) = (lint, &spans[..], &words[..]) else {
            continue;
        };
        if bits(from).is_none() || bits(to).is_none() {
            continue;
        }
        let file = canonical(package.metadata.workspace_root.join(&span.file_name).as_ref());
        let source = match sources.entry(file.clone()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(read(&file)?),
        };
        let (mut bytes, mut start) = (
            (span.byte_start as usize, span.byte_end as usize),
            (span.line_start, span.column_start),
        );
        if let Some(mended) = mended_span(source, bytes) {
            let before = &source[..mended.0];
            let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
            (bytes, start) = (mended, (before.matches('\n').count() + 1, column));
        }
        let cast = casts.entry(file).or_default().entry(bytes).or_insert_with(|| Cast {
            site: format!("{}:{}:{}", span.file_name, start.0, start.1),
            lines: start.0..span.line_end + 1,
            from: (*from).to_owned(),
            to: (*to).to_owned(),
            lints: Vec::new(),
        });
        cast.lints.push(lint);
    }
    // To allow truncation is to allow whatever else comes of it.
    let is_doubted =
        |cast: &Cast| cast.lints.contains(&TRUNCATION) || bits(&cast.from) <= bits(&cast.to);
    casts.values_mut().for_each(|all| all.retain(|_, cast| is_doubted(cast)));
    Ok(casts)
}

fn read(file: &Path) -> anyhow::Result<String> {
    fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))
}

fn bits(integer: &str) -> Option<u32> {
    let size = integer.strip_prefix(['u', 'i'])?;
    if size == "size" { Some(usize::BITS) } else { size.parse().ok() }
}

/// Wraps each operand in its check. No line moves, and the check can run in a `const fn`.
fn rewrite(source: &str, casts: &BTreeMap<(usize, usize), Cast>) -> String {
    let mut insertions = Vec::new();
    for (&(start, end), cast) in casts {
        let Some(text) = source.get(start..end) else { continue };
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let mut keywords = text.rmatch_indices("as").map(|(at, _)| at);
        let stands_alone = |&at: &usize| {
            !text[..at].ends_with(is_word) && text[at + 2..].starts_with(char::is_whitespace)
        };
        let Some(keyword) = keywords.find(stands_alone) else { continue };
        // The span takes in the parentheses around the cast.
        let written = text[keyword + 2..].trim_end_matches(|c: char| c == ')' || c.is_whitespace());
        let enclosing = text[keyword + 2 + written.len()..].matches(')').count();
        let operand = text.match_indices('(').take(enclosing).last().map_or(0, |(at, _)| at + 1);
        // A macro's cast can be to another type on each use.
        let to = Some(written.trim()).filter(|it| it.starts_with('$')).unwrap_or(&cast.to);
        insertions.push((start + operand, "(match (".to_owned()));
        insertions.push((
            start + keyword,
            format!(") {{ value => {{ {} value }} }}) ", cast.check(to, text)),
        ));
    }
    insertions.sort_by_key(|(at, _)| *at);
    let (mut rewritten, mut copied) = (String::new(), 0);
    for (at, text) in insertions {
        rewritten.extend([&source[std::mem::replace(&mut copied, at)..at], &text]);
    }
    rewritten + &source[copied..]
}

impl Cast {
    fn check(&self, to: &str, text: &str) -> String {
        let Self { site, from, lints, .. } = self;
        let mut is_lossy = format!("(value as i128) != (value as {to} as i128)");
        // The top half of `u128` is negative as an `i128`.
        if from == "u128" || to == "u128" {
            is_lossy += " || (value as i128) < 0";
        } else if from.starts_with('i') && to.starts_with('u') && !lints.contains(&SIGN_LOSS) {
            is_lossy += " && (value as i128) >= 0";
        }
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let message = format!("{LOSSY_CAST_MARK}{site}\n`{text}` loses the value of this {from}");
        format!("if {is_lossy} {{ panic!(\"{{}}\", {message:?}) }}")
    }

    fn is_blamed(&self, errors: &str) -> bool {
        let file = self.site.rsplitn(3, ':').last().unwrap_or_default();
        let named = errors.lines().filter(|line| line.trim_start().starts_with("--> "));
        let mut lines =
            named.filter_map(|line| line.split_once(file)?.1.split(':').nth(1)?.parse().ok());
        lines.any(|line| self.lines.contains(&line))
    }
}
