//! `--panic-on`: finds the `-Cinstrument-coverage` counters of the functions that are named.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use anyhow::{Context, bail};
use eventfuzz::worker::protocol::Counters;
use llvm_profparser::compute_hash;
use llvm_profparser::util::parse_string_ref;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection};
use wildmatch::WildMatch;

use crate::compile::Built;

/// LLVM keeps a record of this size for each function, with these fields, since version 18.
const RECORD: usize = 64;
const NAME_HASH: usize = 0;
/// Counted from the start of the record.
const FIRST_COUNTER: usize = 16;
const COUNTERS: usize = 48;

/// For each target, the counters of the functions that match.
pub fn locate(patterns: &[String], built: &Built) -> anyhow::Result<Vec<Vec<Counters>>> {
    if patterns.is_empty() {
        return Ok(vec![Vec::new(); built.targets.len()]);
    }
    // A function that nothing calls is only in its library, and is no mistake to name.
    let libraries = built.libraries.iter().map(|(_, library)| library);
    let mut symbols = BTreeSet::new();
    for file in built.targets.iter().map(|target| &target.binary).chain(libraries) {
        read_symbols(file, &mut symbols)
            .with_context(|| format!("cannot read {}", file.display()))?;
    }
    let functions: Vec<_> = symbols.iter().map(|symbol| (symbol, paths(symbol))).collect();
    let mut forbidden = HashMap::new();
    for pattern in patterns {
        let whole =
            pattern.trim().trim_start_matches("crate::").trim_end_matches("()").replace('-', "_");
        let either = [WildMatch::new(&whole), WildMatch::new(&format!("*::{whole}"))];
        let matches = |path: &String| either.iter().any(|it| it.matches(path));
        let matching: Vec<_> =
            functions.iter().filter(|(_, all)| all.iter().any(matches)).collect();
        if matching.is_empty() {
            let near = near_matches(&whole, functions.iter().flat_map(|(_, paths)| paths));
            bail!("--panic-on: `{pattern}` matches no function in the instrumented packages{near}");
        }
        forbidden
            .extend(matching.into_iter().map(|(symbol, paths)| (compute_hash(symbol), &paths[0])));
    }
    built.targets.iter().map(|target| counters(&target.binary, &forbidden)).collect()
}

/// Of an executable, or of each object in an archive.
fn read_symbols(file: &Path, symbols: &mut BTreeSet<String>) -> anyhow::Result<()> {
    let data = fs::read(file)?;
    let objects = match ArchiveFile::parse(&*data) {
        Ok(archive) => {
            let members = archive.members().flatten().filter(|it| it.name().ends_with(b".rcgu.o"));
            members.map(|member| member.data(&*data)).collect::<Result<_, _>>()?
        }
        Err(_) => vec![&*data],
    };
    for object in objects {
        let object = object::File::parse(object)?;
        let Some(section) = object.section_by_name("__llvm_prf_names") else { continue };
        let mut rest = section.data()?;
        while let Ok((after, names)) = parse_string_ref::<()>(rest) {
            symbols.extend(names.split('\x01').map(String::from));
            rest = after;
        }
    }
    Ok(())
}

fn counters(binary: &Path, forbidden: &HashMap<u64, &String>) -> anyhow::Result<Vec<Counters>> {
    let data = fs::read(binary)?;
    let object = object::File::parse(&*data)?;
    let section = |name| object.section_by_name(name).context("the worker has no counters");
    let (records, all) = (section("__llvm_prf_data")?, section("__llvm_prf_cnts")?);
    let mut found = Vec::new();
    for (index, record) in records.data()?.as_chunks::<RECORD>().0.iter().enumerate() {
        let word = |at: usize| u64::from_ne_bytes(*record[at..].first_chunk().expect("inside"));
        let Some(&function) = forbidden.get(&word(NAME_HASH)) else { continue };
        let first = (records.address() + (index * RECORD) as u64).wrapping_add(word(FIRST_COUNTER));
        let count = u32::from_ne_bytes(*record[COUNTERS..].first_chunk().expect("inside"));
        if first < all.address() || first + 8 * u64::from(count) > all.address() + all.size() {
            bail!("--panic-on does not know how this compiler lays out its counters");
        }
        let address = first - object.relative_address_base();
        found.push(Counters { function: function.clone(), address, count: count as usize });
    }
    Ok(found)
}

/// The paths that name a function, without generic arguments: a trait's method has two, and a
/// closure none.
fn paths(symbol: &str) -> Vec<String> {
    // A local function's symbol follows the name of its object file.
    let symbol = symbol.rsplit([';', ':']).next().unwrap_or(symbol);
    let demangled = format!("{:#}", rustc_demangle::demangle(symbol)).replace("->", "");
    let (mut depth, mut plain) = (-i32::from(demangled.starts_with('<')), String::new());
    let mut owner_end = None;
    for c in demangled.chars() {
        match c {
            '<' => depth += 1,
            '>' if depth == 0 => owner_end = Some(plain.len()),
            '>' => depth -= 1,
            _ if depth == 0 => plain.push(c),
            _ => {}
        }
    }
    let (owners, method) = plain.split_at(owner_end.unwrap_or(0));
    let path = |owner| format!("{owner}{}", method.trim_end_matches("::"));
    if plain.contains('{') || plain.is_empty() {
        Vec::new()
    } else {
        owners.split(" as ").map(path).collect()
    }
}

fn near_matches<'a>(pattern: &str, paths: impl Iterator<Item = &'a String>) -> String {
    let (pattern, segments) = (pattern.to_lowercase(), pattern.split("::").count());
    let likeness = |path: &str| {
        let start = path.rmatch_indices("::").nth(segments - 1).map_or(0, |(at, _)| at + 2);
        let last = |it: &str| it.rsplit("::").next().unwrap_or_default().to_lowercase();
        strsim::normalized_damerau_levenshtein(&pattern, &path[start..].to_lowercase())
            + strsim::normalized_damerau_levenshtein(&last(&pattern), &last(path))
    };
    let mut scored: Vec<_> =
        paths.collect::<BTreeSet<_>>().into_iter().map(|it| (likeness(it), it)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let best: String = scored.iter().take(5).map(|(_, path)| format!("\n  {path}")).collect();
    if best.is_empty() { best } else { format!("; the nearest are:{best}") }
}

#[cfg(test)]
mod tests {
    use super::paths;

    #[test]
    fn a_function_is_named_without_its_generic_arguments() {
        assert_eq!(paths("_RINvCs1_3app4warnhEB2_"), ["app::warn"]);
        assert_eq!(paths("a.o;_RNvMCs1_3appINtB2_3LoghE4warn"), ["app::Log::warn"]);
        assert_eq!(
            paths("_RNvXCs1_3appNtB2_3LogNtB2_4Sink4warn"),
            ["app::Log::warn", "app::Sink::warn"]
        );
        assert!(paths("_RNCNvCs1_3app4warn0B3_").is_empty());
    }
}
