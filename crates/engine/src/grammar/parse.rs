//! Turns bytes back into a tree, which Nautilus cannot. It is Earley's algorithm, so any grammar
//! will do, and of several trees it gives one.

use std::collections::{HashMap, HashSet};

use libafl::common::nautilus::grammartec::newtypes::{NTermId, RuleId};
use libafl::common::nautilus::grammartec::rule::{Rule, RuleChild, RuleIdOrCustom};
use libafl::common::nautilus::grammartec::tree::Tree;

use super::Grammar;
use super::nursery::MAX_NODES;

/// An ambiguous grammar can take cubic time, so a parse gives up after this many steps.
const MAX_STEPS: usize = 1 << 21;

/// A rule that has been matched up to its `dot`, from the byte at `origin`.
#[derive(Clone, Copy)]
struct Item {
    rule: RuleId,
    dot: usize,
    origin: usize,
    /// The items that it was first made from: itself a step earlier, and a finished child.
    earlier: Option<usize>,
    child: Option<usize>,
}

#[derive(Default)]
struct Chart {
    items: Vec<Item>,
    /// For each position, the items that end there.
    ending_at: Vec<Vec<usize>>,
    seen: HashSet<(usize, RuleId, usize, usize)>,
    steps: usize,
}

impl Chart {
    fn add(&mut self, end: usize, item: Item) {
        self.steps += 1;
        if self.seen.insert((end, item.rule, item.dot, item.origin)) {
            self.ending_at[end].push(self.items.len());
            self.items.push(item);
        }
    }

    fn advance(&mut self, end: usize, earlier: usize, child: Option<usize>) {
        let item = self.items[earlier];
        self.add(end, Item { dot: item.dot + 1, earlier: Some(earlier), child, ..item });
    }

    /// The rules of a finished item's tree, parents first. Items that match no text are shared, so
    /// a small chart can hold a tree that is too large.
    fn derivation(&self, root: usize) -> Option<Vec<RuleIdOrCustom>> {
        let (mut rules, mut unvisited) = (Vec::new(), vec![root]);
        while let Some(id) = unvisited.pop() {
            if rules.len() == MAX_NODES {
                return None;
            }
            rules.push(RuleIdOrCustom::Rule(self.items[id].rule));
            let backwards = std::iter::successors(Some(id), |&id| self.items[id].earlier);
            unvisited.extend(backwards.filter_map(|id| self.items[id].child));
        }
        Some(rules)
    }
}

impl Grammar {
    pub(super) fn parse(&self, bytes: &[u8]) -> Option<Tree> {
        let mut chart = Chart { ending_at: vec![Vec::new(); bytes.len() + 1], ..Chart::default() };
        let mut waiting = HashMap::<(usize, NTermId), Vec<usize>>::new();
        let mut empty = HashMap::new();
        let predict = |chart: &mut Chart, name, origin| {
            for &rule in self.context.get_rules_for_nt(name) {
                chart.add(origin, Item { rule, dot: 0, origin, earlier: None, child: None });
            }
        };
        predict(&mut chart, self.start, 0);
        for at in 0..=bytes.len() {
            let mut next = 0;
            while let Some(&id) = chart.ending_at[at].get(next).filter(|_| chart.steps < MAX_STEPS)
            {
                next += 1;
                let Item { rule, dot, origin, .. } = chart.items[id];
                let Rule::Plain(rule) = self.context.get_rule(rule) else { return None };
                match rule.children.get(dot) {
                    Some(RuleChild::Term(text)) if bytes[at..].starts_with(text) => {
                        chart.advance(at + text.len(), id, None);
                    }
                    Some(RuleChild::Term(_)) => {}
                    Some(&RuleChild::NTerm(name)) => {
                        let others = waiting.entry((at, name)).or_default();
                        others.push(id);
                        if others.len() == 1 {
                            predict(&mut chart, name, at);
                        }
                        if let Some(&child) = empty.get(&(at, name)) {
                            chart.advance(at, id, Some(child));
                        }
                    }
                    None if (origin, at, rule.nonterm) == (0, bytes.len(), self.start) => {
                        return Some(Tree::from_rule_vec(chart.derivation(id)?, &self.context));
                    }
                    None => {
                        if origin == at {
                            empty.entry((at, rule.nonterm)).or_insert(id);
                        }
                        for &parent in waiting.get(&(origin, rule.nonterm)).into_iter().flatten() {
                            chart.advance(at, parent, Some(id));
                        }
                    }
                }
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use libafl::common::nautilus::grammartec::tree::TreeLike;
    use libafl_bolts::rands::StdRand;

    use super::*;

    #[test]
    fn what_a_grammar_makes_is_parsed_and_nothing_else() {
        // Left and right recursion, ambiguity, an empty production, a cycle and a brace.
        let rules = r#"[["E", "{E}+{E}"], ["E", "{S}({L:inner}){S}"], ["E", "{E}"], ["E", "\\{\\}"],
            ["L", ""], ["L", "{E},{L}"], ["S", ""], ["S", "{S} "]]"#;
        let grammar = Grammar::new("g".as_ref(), rules).unwrap();
        let (context, mut rand) = (&grammar.context, StdRand::with_seed(1));
        for _ in 0..200 {
            let bytes =
                context.generate_tree_from_nt(&mut rand, grammar.start, 40).unparse_to_vec(context);
            assert_eq!(grammar.parse(&bytes).unwrap().unparse_to_vec(context), bytes);
        }
        for bytes in ["", "(", "{}+", "({})", "()x"] {
            assert!(grammar.parse(bytes.as_bytes()).is_none(), "{bytes}");
        }
    }

    #[test]
    fn a_tree_that_doubles_without_text_is_given_up() {
        let level = |n| format!(r#"["A{n}", "x"], ["A{n}", "{{A{0}}}{{A{0}}}"],"#, n + 1);
        let levels: String = (0..40).map(level).collect();
        let rules = format!(r#"[{levels} ["A40", "x"], ["A40", ""]]"#);
        assert!(Grammar::new("g".as_ref(), &rules).unwrap().parse(b"").is_none());
    }
}
