//! Reads a grammar's rules, and refuses by name those that cannot work.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use serde_json::value::RawValue;

const MAX_RULES: usize = 10_000;
/// The most names that all productions use. Each pass of a check, ours or Nautilus's, visits them.
const MAX_USES: usize = 100_000;
/// A tree can repeat a production thousands of times.
const LONGEST_PRODUCTION: usize = 4096;
/// The most nodes in the smallest tree of a rule.
const MAX_NEEDED: usize = 1000;

pub(super) struct Rule {
    pub name: String,
    pub production: String,
    /// The names that its production refers to.
    uses: Vec<String>,
    line: usize,
}

/// Also returns the most nodes that any rule needs.
pub(super) fn read(path: &Path, text: &str) -> anyhow::Result<(Vec<Rule>, usize)> {
    let file = path.display();
    let entries: Vec<&RawValue> = serde_json::from_str(text)
        .with_context(|| format!(r#"{file}: expected [["Name", "production"], ...]"#))?;
    ensure!(!entries.is_empty(), "{file}: the grammar has no rules");
    ensure!(entries.len() <= MAX_RULES, "{file}: a grammar has at most {MAX_RULES} rules");
    let (mut rules, mut line, mut counted) = (Vec::new(), 1, 0);
    for entry in entries {
        let offset = entry.get().as_ptr().addr() - text.as_ptr().addr();
        line += text[std::mem::replace(&mut counted, offset)..offset].matches('\n').count();
        rules.push(Rule::new(entry, line).with_context(|| format!("{file}:{line}"))?);
    }
    let uses: usize = rules.iter().map(|rule| rule.uses.len()).sum();
    ensure!(
        uses <= MAX_USES,
        "{file}: a grammar's productions use at most {MAX_USES} names in all"
    );
    let needed = check(&rules).map_err(|(rule, why)| anyhow!("{file}:{}: {why}", rule.line))?;
    Ok((rules, needed))
}

impl Rule {
    fn new(entry: &RawValue, line: usize) -> anyhow::Result<Self> {
        let words: Vec<String> = serde_json::from_str(entry.get()).unwrap_or_default();
        let [name, production] = words.try_into().map_err(|words: Vec<_>| match &words[..] {
            [name] => anyhow!("the rule `{name}` is empty: it has no production"),
            _ => anyhow!(r#"expected ["Name", "production"], found {entry}"#),
        })?;
        ensure!(is_name(&name), "`{name}` cannot name a rule: {NAMES}");
        ensure!(
            production.len() <= LONGEST_PRODUCTION,
            "the rule `{name}` has a production of over {LONGEST_PRODUCTION} bytes; split it"
        );
        let (mut uses, mut rest) = (Vec::new(), &*production);
        while let Some((before, after)) = rest.split_once('{') {
            rest = after;
            if before.ends_with('\\') {
                continue;
            }
            // Nautilus allows a label after a colon, and ignores it.
            let inside =
                after.split_once('}').map(|(it, _)| it.split_once(':').unwrap_or((it, "")));
            match inside {
                Some((used, label)) if is_name(used) && label.chars().all(is_name_char) => {
                    uses.push(used.to_owned());
                }
                _ => bail!(
                    r#"the rule `{name}` has a `{{` that starts no name ({NAMES}); write a brace as "\\{{""#
                ),
            }
        }
        Ok(Self { name, production, uses, line })
    }
}

const NAMES: &str = "a name is a capital letter, then letters, digits, `_` and `-`";

fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_uppercase()) && word.chars().all(is_name_char)
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-".contains(c)
}

fn check(rules: &[Rule]) -> Result<usize, (&Rule, String)> {
    let mut says_something = HashMap::<&str, bool>::new();
    for rule in rules {
        *says_something.entry(&rule.name).or_default() |= !rule.production.is_empty();
    }
    for rule @ Rule { name, uses, .. } in rules {
        if let Some(used) = uses.iter().find(|used| !says_something.contains_key(used.as_str())) {
            return Err((rule, format!("`{used}` is undefined, and the rule `{name}` uses it")));
        } else if !says_something[name.as_str()] {
            return Err((
                rule,
                format!("the rule `{name}` is empty: none of its productions has text"),
            ));
        }
    }

    let mut least = HashMap::<&str, usize>::new();
    let needs = |rule: &Rule, least: &HashMap<&str, usize>| {
        rule.uses
            .iter()
            .try_fold(1_usize, |sum, used| Some(sum.saturating_add(*least.get(&**used)?)))
    };
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for rule in rules {
            if let Some(nodes) = needs(rule, &least)
                && least.get(&*rule.name).is_none_or(|&before| nodes < before)
            {
                least.insert(&rule.name, nodes);
                has_changed = true;
            }
        }
    }
    if let Some(mut rule) = rules.iter().find(|rule| !least.contains_key(&*rule.name)) {
        // Follows the trouble to the cycle that causes it.
        let mut passed = Vec::new();
        while !passed.contains(&&rule.name) && passed.len() < MAX_NEEDED {
            passed.push(&rule.name);
            let stuck = rule.uses.iter().find(|used| !least.contains_key(used.as_str()));
            rule = rules.iter().find(|other| Some(&other.name) == stuck).unwrap_or(rule);
        }
        return Err((
            rule,
            format!("the rule `{}` never ends: no production leads out of it", rule.name),
        ));
    }
    rules.iter().try_fold(0, |most, rule| match needs(rule, &least).unwrap_or(0) {
        nodes @ ..=MAX_NEEDED => Ok(nodes.max(most)),
        _ => Err((rule, format!("the rule `{}` needs over {MAX_NEEDED} others to end", rule.name))),
    })
}

#[cfg(test)]
mod tests {
    use crate::Grammar;

    fn refusal(rules: &str) -> String {
        format!("{:#}", Grammar::new("g.json".as_ref(), rules).unwrap_err())
    }

    #[test]
    fn a_rule_that_cannot_work_is_refused_by_name_and_line() {
        for (second, expected) in [
            (r#"["B", "{C}"]"#, "g.json:3: `C` is undefined, and the rule `B`"),
            (r#"["B"]"#, "g.json:3: the rule `B` is empty"),
            (r#"["B", ""]"#, "g.json:3: the rule `B` is empty"),
            (r#"["B", "({B})"]"#, "g.json:3: the rule `B` never ends"),
            (r#"["B", "{b}"]"#, "g.json:3: the rule `B` has a `{`"),
            (r#"["B", "{"]"#, "g.json:3: the rule `B` has a `{`"),
            (r#"["b", "x"]"#, "g.json:3: `b` cannot name a rule"),
            (r#"["B", 1]"#, "g.json:3: expected"),
            ("", "line 4"),
        ] {
            let said = refusal(&format!("[\r\n[\"A\", \"{{B}}\"],\r\n{second}\r\n]"));
            assert!(said.contains(expected), "{said}");
        }
        assert!(refusal("[]").contains("no rules"));
    }

    #[test]
    fn a_grammar_past_a_limit_is_refused() {
        let doubling = (0..80).map(|n| format!(r#"["A{n}", "{{A{0}}}{{A{0}}}"],"#, n + 1));
        let said = refusal(&format!(r#"[{}["A80", "x"]]"#, doubling.collect::<String>()));
        assert!(said.contains("`A0` needs over 1000"), "{said}");
        let many = format!(r#"[{}["A", "x"]]"#, r#"["A", "x"],"#.repeat(10_000));
        assert!(refusal(&many).contains("at most 10000 rules"));
        let long = format!(r#"[["A", "{}"]]"#, "x".repeat(4097));
        assert!(refusal(&long).contains("g.json:1: the rule `A` has a production of over 4096"));
        let wide = format!(r#"["A", "{}"],"#, "{A}".repeat(1000)).repeat(101);
        assert!(refusal(&format!(r#"[{wide}["A", "x"]]"#)).contains("at most 100000 names"));
        assert!(refusal(&"[".repeat(100_000)).starts_with("g.json"));
    }
}
