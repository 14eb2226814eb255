//! One job's trees for one field, and Nautilus's mutations of them.

use std::collections::HashSet;

use bytes::Bytes;
use libafl::common::nautilus::grammartec::context::Context;
use libafl::common::nautilus::grammartec::mutator::Mutator;
use libafl::common::nautilus::grammartec::newtypes::NodeId;
use libafl::common::nautilus::grammartec::tree::{Tree, TreeLike, TreeMutation};
use libafl_bolts::hash_std;
use libafl_bolts::rands::{Rand, StdRand};

use super::Grammar;

/// A larger tree is tried, but is no parent.
pub(super) const MAX_NODES: usize = 4096;

pub(super) struct Nursery {
    /// The field's index among the worker's payloads.
    pub field: usize,
    grammar: Grammar,
    mutator: Mutator,
    trees: Vec<Tree>,
    /// Hashes of the bytes that have been offered as parents.
    seen: HashSet<u64>,
}

impl Nursery {
    pub fn new(field: usize, grammar: Grammar) -> Self {
        let mutator = Mutator::new(&grammar.context);
        Self { field, grammar, mutator, trees: Vec::new(), seen: HashSet::new() }
    }

    /// Takes in a seed's payload, and returns whether it is new and fits the grammar.
    pub fn adopt(&mut self, bytes: &[u8]) -> bool {
        let tree = self.seen.insert(hash_std(bytes)).then(|| self.grammar.parse(bytes)).flatten();
        tree.map(|tree| self.keep(tree)).is_some()
    }

    pub fn keep(&mut self, tree: Tree) {
        self.trees.extend(Some(tree).filter(|tree| tree.size() <= MAX_NODES));
    }

    pub fn grow(&mut self, rand: &mut StdRand) -> (Tree, Bytes) {
        let tree = self.mutation(rand).unwrap_or_else(|| {
            let Grammar { context, start, size } = &self.grammar;
            context.generate_tree_from_nt(rand, *start, *size)
        });
        let bytes = tree.unparse_to_vec(&self.grammar.context).into();
        (tree, bytes)
    }

    fn mutation(&mut self, rand: &mut StdRand) -> Option<Tree> {
        const TRIES: usize = 8;
        let Self { grammar: Grammar { context, .. }, mutator, trees, .. } = self;
        if trees.is_empty() || rand.coinflip(0.1) {
            return None;
        }
        // Later trees reach what is rarer, and smaller ones are quicker to run.
        let [first, second, third] = [(); 3].map(|()| rand.below_or_zero(trees.len()));
        let latest = &trees[first.max(second)];
        let parent = if latest.size() > 4 * trees[third].size() { &trees[third] } else { latest };
        (0..TRIES).find_map(|_| {
            let mut child = None;
            let mut take = |mutation: &TreeMutation, context: &Context| {
                child = Some(mutation.to_tree(context));
                Ok(())
            };
            let outcome = match rand.below_or_zero(32) {
                0 => {
                    let mut recursions = parent.calc_recursions(context)?;
                    mutator.mut_random_recursion(rand, parent, &mut recursions, context, &mut take)
                }
                1..16 => mutator.mut_random(rand, parent, context, &mut take),
                // Nautilus's own splice keeps its subtrees in files.
                _ => {
                    let donor = &trees[rand.below_or_zero(trees.len())];
                    let node = NodeId::from(rand.below_or_zero(parent.size()));
                    let name = parent.get_nonterm_id(node, context);
                    let first = rand.below_or_zero(donor.size());
                    let mut nodes = (first..donor.size()).chain(0..first).map(NodeId::from);
                    let theirs =
                        nodes.find(|&other| donor.get_nonterm_id(other, context) == name)?;
                    take(&parent.mutate_replace_from_tree(node, donor, theirs), context)
                }
            };
            outcome.ok().and(child).filter(|child| child.rules != parent.rules)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(eventfuzz::Event)]
    enum Source {
        /// Most text is no JSON, so this reaches further.
        #[event(weight = 4)]
        Rules(#[event(max_len = 8)] Vec<Rule>),
        Text(#[event(tokens = [SUMS, "[", "]", ",", "\"A\"", "{A}", "\\\\{", "\n"])] String),
    }

    #[derive(eventfuzz::Event)]
    struct Rule(
        #[event(from = ["A", "B"])] &'static str,
        #[event(max_len = 16, tokens = ["{A}", "{B}", "{A:a}", "\\{", "\\}", "\\", "}", "é"])]
        String,
    );

    const SUMS: &str = r#"[["A", "{A}+{B:b}"], ["A", "\\{{B}\\}"], ["B", ""], ["B", "1{B}"]]"#;

    fn grow_and_parse(source: &Source) {
        let text = match source {
            Source::Text(text) => text.clone(),
            Source::Rules(rules) => {
                serde_json::json!(Vec::from_iter(rules.iter().map(|it| [it.0, &it.1]))).to_string()
            }
        };
        let grammar = match Grammar::new("g".as_ref(), &text) {
            Ok(grammar) => grammar,
            Err(error) => return assert!(error.to_string().starts_with("g:"), "{error}"),
        };
        let (mut nursery, mut rand) = (Nursery::new(0, grammar.clone()), StdRand::with_seed(1));
        for _ in 0..6 {
            let (tree, bytes) = nursery.grow(&mut rand);
            // An ambiguous grammar is slow on more.
            if bytes.len() <= 24 {
                assert_eq!(grammar.parse(&bytes).unwrap().unparse_to_vec(&grammar.context), bytes);
            }
            nursery.keep(tree);
        }
    }

    #[test]
    fn survives_fuzzing() {
        eventfuzz::function! {
            Grammars = |source: &Source| grow_and_parse(source),
            seeds = [
                Source::Text(SUMS.into()),
                Source::Rules(["{B}{A}", "", "a", "{A}"].into_iter().zip(["A", "A", "B", "B"]).map(|(text, name)| Rule(name, text.into())).collect()),
            ],
        }
        self_fuzz::check::<Grammars>(5000);
    }
}
