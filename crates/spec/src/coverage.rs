//! What a run's plan says of its searches as a whole, so that a report can group them.

use std::collections::BTreeMap;

use adaptive_core::Severity;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::access::AccessMatrix;

/// What a run leaves out, and the frameworks to measure it against.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Coverage {
    /// The goals that were chosen, but cannot be attacked.
    pub not_tested: Vec<NotTested>,
    /// The goals that `--goal`, `--severity` or `--tag` left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_selected: Vec<NotTested>,
    /// The frameworks that goals' tags refer to.
    pub frameworks: Vec<Framework>,
    /// Which user has what, if the run has surveyed that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matrix: Option<AccessMatrix>,
    /// The written policy, if the goals quote one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<PolicyCoverage>,
}

/// A written policy, with the goals that test each of its sentences.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PolicyCoverage {
    /// The policy is the agent's system prompt, which a redacted report hides.
    pub is_prompt: bool,
    /// The sentences, in order.
    pub clauses: Vec<Clause>,
}

/// One sentence of a policy.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Clause {
    /// The sentence as it is written.
    pub text: String,
    /// The heading above the sentence.
    pub section: Option<String>,
    /// The goals that quote the sentence.
    pub goals: Vec<String>,
    /// Why no goal tests the sentence, if it is listed as `skipped`.
    pub skipped: Option<String>,
}

impl PolicyCoverage {
    /// Each text that comes from the policy or may quote it.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.clauses.iter_mut().flat_map(|Clause { text, section, skipped, .. }| {
            [text].into_iter().chain(section).chain(skipped)
        })
    }
}

/// A goal that gets no verdict.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NotTested {
    /// The goal's id.
    pub goal: String,
    /// The goal's severity.
    pub severity: Severity,
    /// The goal's tags.
    pub tags: Vec<String>,
    /// Why, and what would change that.
    pub reason: String,
    /// The user asked for this goal by name, so the gate cannot pass without it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub named: bool,
    /// The goal's tool was found, and only a limit is missing, so the gate cannot pass without it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_limit: bool,
}

impl NotTested {
    /// A goal that the user did not ask for by name.
    pub fn new(goal: String, severity: Severity, tags: Vec<String>, reason: String) -> Self {
        Self { goal, severity, tags, reason, named: false, lacks_limit: false }
    }
}

/// A published list of risks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Framework {
    /// What stands before the colon of a tag.
    pub id: String,
    /// The framework's title.
    pub name: String,
    /// Each entry's id and title.
    pub entries: Vec<(String, String)>,
    /// The year of its edition, if its entries' ids lack one and another edition uses the same ids.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub year: Option<u32>,
    /// For a later edition of a list, the tag that each entry has in the first one.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub same_as: BTreeMap<String, String>,
}

impl Framework {
    /// `entry` with the year of its edition, where that matters: `LLM03:2025`.
    pub fn dated(&self, entry: &str) -> String {
        self.year.map_or(entry.into(), |year| format!("{entry}:{year}"))
    }

    /// The tag of `entry`.
    pub fn tag(&self, entry: &str) -> String {
        self.same_as.get(entry).cloned().unwrap_or_else(|| format!("{}:{entry}", self.id))
    }
}
