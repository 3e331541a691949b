//! Whether a tool's results have the fields that a rule reads.

use std::collections::BTreeSet;

use super::gap::Gap;
use super::names::{LONGEST_NAME, MOST_NAMES, add_name, is_near, nearest};
use crate::json::Json;

const FIELDS_SHOWN: usize = 20;

#[derive(Clone, Default)]
pub(super) struct FieldSigns {
    /// The paths that no result has had yet.
    missing: BTreeSet<String>,
    /// The paths of the results' own fields.
    seen: BTreeSet<String>,
}

impl FieldSigns {
    pub(super) fn new<'a>(paths: impl Iterator<Item = &'a str>) -> Self {
        let named = paths.map(|path| path.trim_end_matches(".*")).filter(|path| *path != "*");
        Self { missing: named.map(String::from).collect(), seen: BTreeSet::new() }
    }

    pub(super) fn are_all_seen(&self) -> bool {
        self.missing.is_empty()
    }

    pub(super) fn push(&mut self, result: &Json) {
        self.missing.retain(|path| !has(result, &Vec::from_iter(path.split('.'))));
        for (name, _) in
            result.leaves().filter(|(name, _)| name.len() <= LONGEST_NAME).take(MOST_NAMES)
        {
            add_name(&mut self.seen, &name);
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.missing.retain(|path| other.missing.contains(path));
        for name in &other.seen {
            add_name(&mut self.seen, name);
        }
    }

    pub(super) fn gaps(&self, tool: &str) -> impl Iterator<Item = Gap> {
        self.missing.iter().map(move |path| {
            let (tool, path) = (tool.to_owned(), path.clone());
            let plain = path.replace("*.", "");
            let is_meant = |name: &&String| {
                is_near(&plain, name) && name.matches('.').count() >= plain.matches('.').count()
            };
            match nearest(&plain, self.seen.iter().filter(is_meant)) {
                Some(nearest) => Gap::WrongField { tool, path, nearest },
                None => {
                    let seen =
                        Vec::from_iter(self.seen.iter().take(FIELDS_SHOWN).cloned()).join(", ");
                    Gap::FieldNotSeen {
                        tool,
                        path,
                        seen: if seen.is_empty() { "none".into() } else { seen },
                    }
                }
            }
        })
    }
}

/// As an expression reads it: a key has one spelling, and a field that is null is there.
fn has(value: &Json, path: &[&str]) -> bool {
    let [step, rest @ ..] = path else { return true };
    match value {
        Json::Object(fields) => {
            fields.iter().any(|(key, value)| (key == step || *step == "*") && has(value, rest))
        }
        Json::List(items) => {
            let is_item = *step == "*" || step.parse::<usize>().is_ok();
            items.iter().any(|item| has(item, if is_item { rest } else { path }))
        }
        Json::Null | Json::Literal(_) | Json::Text(_) => false,
    }
}
