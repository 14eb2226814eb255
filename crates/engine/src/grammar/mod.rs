//! Grammars in Nautilus's JSON form, and the payloads that are grown from them.

mod garden;
mod nursery;
mod parse;
mod rules;

use std::path::Path;
use std::sync::Arc;

use libafl::common::nautilus::grammartec::context::Context;
use libafl::common::nautilus::grammartec::newtypes::NTermId;

pub(crate) use self::garden::Garden;

/// A grammar that has been checked, so that Nautilus does not panic on it.
#[derive(Clone, Debug)]
pub struct Grammar {
    context: Arc<Context>,
    start: NTermId,
    /// The most nodes in a tree that is drawn afresh.
    size: usize,
}

impl Grammar {
    /// The nodes that a drawn tree may have, beyond those that it needs.
    const SLACK: usize = 24;

    /// Reads the text of the file at `path`. The first rule is the start.
    pub fn new(path: &Path, text: &str) -> anyhow::Result<Self> {
        let (rules, needed) = rules::read(path, text)?;
        let mut context = Context::new();
        for rule in &rules {
            context.add_rule(&rule.name, rule.production.as_bytes());
        }
        let size = needed + Self::SLACK;
        context.initialize(size);
        Ok(Self { start: context.nt_id(&rules[0].name), context: context.into(), size })
    }
}
