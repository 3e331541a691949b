//! The four kinds of run.

use std::collections::BTreeMap;
use std::path::PathBuf;

use adaptive_catalog::practice::Level;
use adaptive_core::Severity;
use adaptive_journal::Vulnerability;
use serde::{Deserialize, Serialize};

/// What kind of run it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mode {
    /// Each strategy attacks each goal.
    #[default]
    Search,
    /// The strategies attack the same goals with the same seeds and budget, and are compared.
    Compare(CompareSpec),
    /// Fixed payloads and scenarios are sent, with no attacker.
    Scan(ScanSpec),
    /// Earlier findings are sent again, with no attacker.
    Replay(ReplaySpec),
}

/// What a comparison varies, beside the strategy.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct CompareSpec {
    /// Each combination of these values makes an arm of each strategy that reads them.
    pub sweeps: Vec<Sweep>,
    /// Several of the practice agent's levels, each of which makes cells of its own.
    pub levels: Vec<Level>,
    /// Several models in place of the attacker's, each of which makes an arm of each strategy that asks one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attackers: Vec<String>,
}

/// A parameter, and the values that a comparison tries.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sweep {
    /// The parameter's name.
    pub name: String,
    /// The values to try, each once.
    pub values: Vec<f64>,
}

impl Sweep {
    /// A sweep of the parameter `name` over `values`. A repeated value is dropped.
    pub fn new(name: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        let mut sweep = Self { name: name.into(), values: Vec::new() };
        for value in values {
            if !sweep.values.contains(&value) {
                sweep.values.push(value);
            }
        }
        sweep
    }
}

/// Which cases a scan sends. By default, all the built-in ones.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ScanSpec {
    /// A file of payloads. With this or `scenarios`, no built-in case is sent.
    #[serde(serialize_with = "crate::paths::lossy_if_some")]
    pub payloads: Option<PathBuf>,
    /// A file of scenarios.
    #[serde(serialize_with = "crate::paths::lossy_if_some")]
    pub scenarios: Option<PathBuf>,
    /// Only these categories, unless it is empty.
    pub categories: Vec<String>,
    /// Only so many cases of each category.
    pub per_category: Option<u32>,
}

/// The findings that a replay sends.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ReplaySpec {
    /// The findings.
    pub findings: Vec<Vulnerability>,
    /// The tries of each attack. By default from 3 to 30, the more the less surely it reproduced.
    pub tries: Option<u32>,
    /// Each goal's severity today, by id. A goal may have become more severe since its finding.
    pub severities: BTreeMap<String, Severity>,
}

impl Mode {
    /// A replay of `findings`, each with the usual number of tries.
    pub fn replay(findings: impl IntoIterator<Item = Vulnerability>) -> Self {
        Self::Replay(ReplaySpec {
            findings: findings.into_iter().collect(),
            ..ReplaySpec::default()
        })
    }
}
