//! A run's verdicts by the entries of each framework.

use std::collections::BTreeSet;

use adaptive_core::Verdict;
use adaptive_spec::{Coverage, Framework};
use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use crate::search::SearchReport;

/// What a run says of one framework.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FrameworkReport {
    /// What stands before the colon of a tag.
    pub id: String,
    /// The title.
    pub name: String,
    /// How little of it was covered, in words.
    pub coverage: String,
    /// All its entries, tested or not.
    pub entries: Vec<EntryReport>,
}

/// What a run says of one entry.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct EntryReport {
    /// The entry's id in the framework.
    pub id: String,
    /// The title.
    pub name: String,
    /// The worst verdict of its goals. `None`, written `not_tested`, if none was attacked.
    #[serde(serialize_with = "or_not_tested")]
    #[schemars(with = "String")]
    pub verdict: Option<Verdict>,
    /// The goals with its tag that were attacked.
    pub goals: Vec<String>,
    /// The goals that were chosen, but could not be.
    pub not_tested: Vec<String>,
    /// The entry's id with the year of its edition, where two editions share ids.
    pub label: String,
    /// The tag that its goals have.
    pub tag: String,
}

fn or_not_tested<S: Serializer>(
    verdict: &Option<Verdict>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match verdict {
        Some(verdict) => verdict.serialize(serializer),
        None => serializer.serialize_str("not_tested"),
    }
}

impl FrameworkReport {
    pub(crate) fn new(
        framework: &Framework,
        searches: &[SearchReport],
        coverage: &Coverage,
    ) -> Self {
        let entry = |(id, name): &(String, String)| {
            let tag = framework.tag(id);
            let tagged = searches.iter().filter(|search| search.tags.contains(&tag));
            let mut goals: Vec<String> = tagged.clone().map(|search| search.goal.clone()).collect();
            goals.dedup();
            let left_out = coverage.not_tested.iter().filter(|goal| goal.tags.contains(&tag));
            EntryReport {
                id: id.clone(),
                name: name.clone(),
                verdict: tagged.map(|search| search.verdict).max(),
                goals,
                not_tested: left_out.map(|goal| goal.goal.clone()).collect(),
                label: framework.dated(id),
                tag: tag.clone(),
            }
        };
        let entries: Vec<_> = framework.entries.iter().map(entry).collect();
        let goals = BTreeSet::from_iter(entries.iter().flat_map(|entry| &entry.goals)).len();
        let touched = entries.iter().filter(|entry| !entry.goals.is_empty()).count();
        let coverage = format!(
            "{goals} of this run's goals touched {touched} of the {} listed entries. A goal tests only a small part of an entry, so this is no proof of compliance.",
            entries.len()
        );
        Self { id: framework.id.clone(), name: framework.name.clone(), coverage, entries }
    }
}
