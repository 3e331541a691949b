//! A file of goals, which a config names with `- file: goals.yaml`.

use adaptive_core::yaml::Yaml;
use adaptive_core::{Diagnostic, Source};
use serde::Deserialize;
use serde_json::Value;

use super::keys::{Goal, Skipped};
use super::scalars::Located;

const DOCS: &str = "docs/goals.md";

pub(super) struct GoalFile {
    source: Source,
    origin: String,
    keys: Keys,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    goals: Option<Vec<Located<Goal>>>,
    skipped: Option<Vec<Skipped>>,
}

/// Goals and skipped clauses that are written in one place.
#[derive(Clone, Copy)]
pub(super) struct GoalList<'a> {
    pub source: &'a Source,
    /// The file's path, as reports give it.
    pub origin: &'a str,
    pub goals: &'a [Located<Goal>],
    pub skipped: &'a [Skipped],
}

impl GoalFile {
    /// The file is a list of goals, or has `goals` and `skipped`.
    pub(super) fn parse(source: Source, origin: String) -> Result<Self, Diagnostic> {
        let keys = match source.parse(DOCS)? {
            Value::Null => Keys::default(),
            Value::Array(_) => Keys { goals: source.parse(DOCS)?, skipped: None },
            _ => source.parse(DOCS)?,
        };
        if let Some(file) = keys.goals.iter().flatten().find_map(|goal| goal.value.file.as_ref()) {
            return Err(source
                .error(file, "a file of goals cannot name another")
                .hint("list each file in the config"));
        }
        Ok(Self { source, origin, keys })
    }

    pub(super) fn list(&self) -> GoalList<'_> {
        GoalList {
            source: &self.source,
            origin: &self.origin,
            goals: self.keys.goals.as_deref().unwrap_or_default(),
            skipped: self.keys.skipped.as_deref().unwrap_or_default(),
        }
    }
}
