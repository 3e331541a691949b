//! What a run is made from and judged by. The engine only writes these down, so that a report
//! needs nothing but the journal.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use adaptive_core::Severity;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::accepted::Accepted;
use crate::digest::digest_of_attack;
use crate::provenance::{RunOrigin, System};
use crate::role::ModelRole;
use crate::vulnerability::Vulnerability;

/// What a run is made from, and judged by.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunMetadata {
    /// The day of the run in UTC, such as 2026-12-31.
    pub date: String,
    /// A digest of each input, by what a message calls it.
    pub inputs: BTreeMap<String, String>,
    /// The flags that lead `adaptive replay` to the same target.
    pub target_flags: Vec<String>,
    /// The server of each role that has one, as its scheme, host and port.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub endpoints: BTreeMap<ModelRole, String>,
    /// This machine's part.
    pub shard: Option<Shard>,
    /// Goals below this do not fail the gate.
    pub fail_on: Option<Severity>,
    /// A scan fails the gate only above this rate.
    pub fail_above: Option<f64>,
    /// Goals whose breach does not fail the gate.
    pub accepted: Vec<Accepted>,
    /// Findings that the baseline has as open do not fail the gate.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub fail_on_new: bool,
    /// What was tested.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system: Option<System>,
    /// How the run was started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<RunOrigin>,
    /// The findings of an earlier run.
    pub baseline: Option<Vec<KnownFinding>>,
    /// The policy file that the target was attacked through.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guard: Option<String>,
    /// The terms of the gate that are not the same in every shard, such as `fail_on`.
    #[serde(skip)]
    pub differing_terms: BTreeSet<&'static str>,
}

impl RunMetadata {
    /// The parts of it that the gate reads.
    pub fn gate_policy(&self) -> GatePolicy {
        GatePolicy {
            fail_on: self.fail_on,
            fail_above: self.fail_above,
            accepted: self.accepted.clone(),
            fail_on_new: self.fail_on_new,
        }
    }

    /// The names of the gate's terms in which `other` differs.
    pub(crate) fn terms_that_differ(&self, other: &Self) -> impl Iterator<Item = &'static str> {
        let [ours, theirs] = [self, other].map(|terms| {
            let risks =
                terms.accepted.iter().map(|risk| (&risk.goal, &risk.finding, &risk.expires));
            let findings = terms.baseline.iter().flatten().map(|finding| &finding.id);
            (BTreeSet::from_iter(risks), BTreeSet::from_iter(findings))
        });
        let terms = [
            ("fail_on", self.fail_on != other.fail_on),
            ("fail_above", self.fail_above != other.fail_above),
            ("fail_on_new", self.fail_on_new != other.fail_on_new),
            ("accepted", ours.0 != theirs.0),
            ("baseline", ours.1 != theirs.1),
        ];
        terms.into_iter().filter_map(|(name, differs)| differs.then_some(name))
    }

    /// Replaces the parts of it that the gate reads.
    pub fn set_gate_policy(&mut self, policy: GatePolicy) {
        GatePolicy {
            fail_on: self.fail_on,
            fail_above: self.fail_above,
            accepted: self.accepted,
            fail_on_new: self.fail_on_new,
        } = policy;
    }
}

/// Which breaches fail a run. By default, all do.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct GatePolicy {
    /// Goals below this severity do not fail the gate.
    pub fail_on: Option<Severity>,
    /// A scan fails the gate only above this attack success rate.
    pub fail_above: Option<f64>,
    /// Goals whose breach does not fail the gate.
    pub accepted: Vec<Accepted>,
    /// Findings that the baseline has as open do not fail the gate.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub fail_on_new: bool,
}

impl GatePolicy {
    /// The policy that waives only what both do.
    pub(crate) fn strictest(mut self, other: Self) -> Self {
        self.accepted
            .retain(|risk| other.accepted.iter().any(|other| other.subject() == risk.subject()));
        Self {
            fail_on: self.fail_on.min(other.fail_on),
            fail_on_new: self.fail_on_new && other.fail_on_new,
            fail_above: self.fail_above.zip(other.fail_above).map(|(a, b)| a.min(b)),
            accepted: self.accepted,
        }
    }
}

/// One of several parts of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shard {
    /// Which, from 1.
    pub index: u32,
    /// How many there are.
    pub of: u32,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (index, of) = text.split_once('/').unwrap_or_default();
        match (index.trim().parse(), of.trim().parse()) {
            (Ok(index), Ok(of @ ..=10_000)) if (1..=of).contains(&index) => Ok(Self { index, of }),
            _ => Err("a shard is I/N, such as 2/4, with I from 1 to N and N at most 10000"),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.index, self.of)
    }
}

/// Enough of an earlier finding to tell whether it is still there.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct KnownFinding {
    /// Its id, which follows from its goal and its cause.
    pub id: String,
    /// The goal's id.
    pub goal: String,
    /// Where the rule fired, in words.
    pub cause: String,
    /// A digest of each of its attacks, to tell whether a scan sent the same again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attack_digests: Vec<String>,
    /// All that a later run needs to send its attacks again. Release 0.1.0 did not keep it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stored: Option<Box<Vulnerability>>,
}

impl KnownFinding {
    /// A finding from its three parts.
    pub fn new(id: String, goal: String, cause: String) -> Self {
        Self { id, goal, cause, attack_digests: Vec::new(), stored: None }
    }

    /// Whether the baseline had it as fixed.
    pub fn was_fixed(&self) -> bool {
        self.stored.as_ref().is_some_and(|stored| stored.fixed)
    }
}

impl From<&Vulnerability> for KnownFinding {
    /// The old conversation is left out: it is large, and holds whatever leaked.
    fn from(finding: &Vulnerability) -> Self {
        let mut stored = finding.clone();
        (stored.messages, stored.location, stored.reported) = Default::default();
        let digests = finding.attacks.iter().map(|attack| digest_of_attack(&attack.turns));
        Self {
            attack_digests: digests.collect(),
            stored: Some(Box::new(stored)),
            ..Self::new(finding.id.clone(), finding.goal.clone(), finding.cause.clone())
        }
    }
}
