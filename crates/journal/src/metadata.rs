//! What a run is made from and judged by. The engine only writes these down, so that a report
//! needs nothing but the journal.

use std::collections::BTreeMap;

use adaptive_spec::{GatePolicy, ModelRole, Shard};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::provenance::{RunOrigin, System};
use crate::vulnerability::KnownVulnerability;

/// What a run is made from, and judged by.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunMetadata {
    /// The day of the run in UTC.
    pub date: Date,
    /// A digest of each input, by what a message calls it.
    pub inputs: BTreeMap<String, String>,
    /// The flags that lead `adaptive replay` to the same target.
    pub target_flags: Vec<String>,
    /// The server of each role that has one, as its scheme, host and port.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub endpoints: BTreeMap<ModelRole, String>,
    /// This machine's part.
    pub shard: Option<Shard>,
    /// Which breaches fail the run.
    #[serde(flatten)]
    pub gate: GatePolicy,
    /// What was tested.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system: Option<System>,
    /// How the run was started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<RunOrigin>,
    /// The vulnerabilities of an earlier run.
    pub baseline: Option<Vec<KnownVulnerability>>,
    /// The policy file that the target was attacked through.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guard: Option<String>,
}
