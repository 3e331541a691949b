//! The shape of report.json. docs/reports.md describes it for users.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::PathBuf;

use adaptive_core::Verdict;
use adaptive_findings::{BaselineStatus, BaselineVulnerability, Gate, Retest};
use adaptive_journal::{LogKeys, RunOrigin, System, TargetFact, Vulnerability};
use adaptive_spec::{ModelRole, NotTested, Settings, Shard};
use jiff::civil::Date;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;

use crate::comparison::Comparison;
use crate::frameworks::FrameworkReport;
use crate::guard::GuardReport;
use crate::matrix::MatrixReport;
use crate::policy::ClauseReport;
use crate::scan::ScanReport;
use crate::search::SearchReport;
use crate::spend::Spend;
use crate::summary::Summary;

/// The JSON Schema of report.json.
pub fn report_schema() -> schemars::Schema {
    SchemaSettings::draft07().for_serialize().into_generator().into_root_schema_for::<Report>()
}

/// The result of a run. docs/reports.md describes each field. Later versions may add fields.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(title = "report.json")]
#[non_exhaustive]
pub struct Report {
    /// The version of this format.
    #[schemars(extend("const" = 1))]
    pub format: u32,
    /// The worst verdict of any search.
    pub verdict: Verdict,
    /// What the exit status tells.
    pub gate: Gate,
    /// How many findings are open, accepted and fixed.
    pub summary: Summary,
    /// What was tested, if the config says.
    pub system: Option<System>,
    /// When and how the run was made. It is null if the journal does not say.
    pub run: Option<RunReport>,
    /// Whether secrets, personal data and the system prompt are hidden.
    pub redacted: bool,
    /// The seed of the first search.
    pub seed: u64,
    /// The day of the run, in UTC.
    #[schemars(with = "String")]
    pub date: Date,
    /// The part of the run that this report is limited to.
    pub shard: Option<Shard>,
    /// The parts whose journal was not given.
    pub missing_shards: Vec<u32>,
    /// The attacker's name, if any strategy asked one.
    pub attacker: Option<String>,
    /// The judge's name.
    pub judge: Option<String>,
    /// The target's name.
    pub target: String,
    /// The server of each role that has one, as its scheme, host and port.
    pub endpoints: BTreeMap<ModelRole, String>,
    /// The bounds of each search.
    pub settings: Settings,
    /// The tokens and the cost of all searches.
    #[serde(flatten)]
    pub spend: Spend,
    /// Each search, in the order planned.
    pub searches: Vec<SearchReport>,
    /// The searches' findings, grouped by cause, the most severe first.
    pub findings: Vec<VulnerabilityReport>,
    /// What became of each finding of the baseline, if there is one.
    pub baseline: Option<Vec<BaselineVulnerability>>,
    /// In a replay, what became of each finding.
    pub replayed: Vec<Retest>,
    /// What an outsider can learn of the target, as the searches have.
    pub target_notes: Vec<TargetFact>,
    /// The goals that were chosen, but could not be attacked.
    pub not_tested: Vec<NotTested>,
    /// The goals that `--goal`, `--severity` or `--tag` left out.
    pub not_selected: Vec<NotTested>,
    /// Each sentence of the written policy. It is empty if there is no policy.
    pub clauses: Vec<ClauseReport>,
    /// The verdicts by framework.
    pub frameworks: Vec<FrameworkReport>,
    /// What the policy of `--guard` changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guard: Option<GuardReport>,
    /// Users against tools and objects, if the run has surveyed its users.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matrix: Option<MatrixReport>,
    /// A scan's rates.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scan: Option<ScanReport>,
    /// A comparison's statistics.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
    #[serde(skip)]
    pub(crate) target_flags: Vec<String>,
    #[serde(skip)]
    pub(crate) fail_above: Option<f64>,
    /// Where the run's journals are, for the commands that the formats show.
    #[serde(skip)]
    pub folders: Vec<PathBuf>,
}

/// When and how the run was made. This differs between two runs of the same config and seed.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RunReport {
    /// How the run was started.
    #[serde(flatten)]
    pub origin: RunOrigin,
    /// From the run's start to the target's last reply, with any pause before a resume.
    pub seconds: u64,
}

/// A vulnerability, and what this run says of it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct VulnerabilityReport {
    /// The vulnerability, whose fields can be read from the report directly, as in `finding.id`.
    #[serde(flatten)]
    pub vulnerability: Vulnerability,
    /// What an attacker gains, in plain sentences.
    pub impact: String,
    /// What closes the vulnerability.
    pub remedy: String,
    /// What leads to the first breach in the agent's own logs.
    pub logs: Option<LogKeys>,
    /// How many searches found the vulnerability.
    pub searches: u32,
    /// `New`, `StillOpen` or `Regressed`, if there is a baseline.
    pub status: Option<BaselineStatus>,
    /// Why the vulnerability does not fail the gate.
    pub waived: Option<String>,
    /// The index of the search whose conversation is shown.
    #[serde(skip)]
    pub search: usize,
}

impl Deref for VulnerabilityReport {
    type Target = Vulnerability;

    fn deref(&self) -> &Vulnerability {
        &self.vulnerability
    }
}
