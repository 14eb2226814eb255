//! The protocol description.

use std::collections::BTreeSet;
use std::num::NonZeroU16;
use std::str::FromStr;

use serde::Deserialize;

use crate::words::Shape;

/// The daemon's own protocol, as JSON.
pub const DESCRIPTION: &str = include_str!("../protocol.json");

/// Verbs, replies, events and gestures. Parse one from JSON such as [`DESCRIPTION`].
#[derive(Debug)]
pub struct Protocol(pub(crate) Description);

/// Why a description cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum DescriptionError {
    /// It is not JSON of the right form.
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    /// Two verbs or events have this name.
    #[error("`{0}` is declared twice")]
    Repeated(String),
    /// This verb goes to a worker, and does not say which.
    #[error("`{0}` goes to a worker, so its first required argument must be an instance")]
    NoInstance(String),
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    pub verbs: Vec<Verb>,
    pub refusals: Refusals,
    pub events: Vec<Event>,
    pub gesture: Gesture,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Verb {
    pub name: String,
    pub route: Route,
    #[serde(default)]
    pub arguments: Shape,
    #[serde(default)]
    pub reply: Shape,
}

/// Who answers a verb, and what follows if they accept it.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    Start,
    Worker,
    Stop,
    Supervisor,
    Quit,
}

/// A refusal's status, less its minus sign.
pub type Code = NonZeroU16;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Refusals {
    pub unknown_verb: Code,
    pub malformed: Code,
    pub no_such_instance: Code,
    pub instance_exists: Code,
    pub cannot_start: Code,
    pub bad_reply: Code,
    pub has_quit: Code,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Event {
    pub name: String,
    #[serde(default)]
    pub arguments: Shape,
}

/// A gesture's line is `prefix`, the control's name, then `begin` or `end`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gesture {
    pub prefix: String,
    pub begin: String,
    pub end: String,
}

impl FromStr for Protocol {
    type Err = DescriptionError;

    fn from_str(json: &str) -> Result<Self, DescriptionError> {
        let description: Description = serde_json::from_str(json.trim_start_matches('\u{feff}'))?;
        let Description { verbs, events, .. } = &description;
        let mut names = verbs.iter().map(|verb| &verb.name).chain(events.iter().map(|e| &e.name));
        let mut seen = BTreeSet::new();
        if let Some(name) = names.find(|&name| !seen.insert(name)) {
            return Err(DescriptionError::Repeated(name.clone()));
        }
        let mut to_workers = verbs.iter().filter(|verb| verb.route.is_to_worker());
        if let Some(verb) = to_workers.find(|verb| !verb.arguments.starts_with_instance()) {
            return Err(DescriptionError::NoInstance(verb.name.clone()));
        }
        Ok(Self(description))
    }
}

impl Route {
    pub fn is_to_worker(self) -> bool {
        matches!(self, Self::Start | Self::Worker | Self::Stop)
    }
}
