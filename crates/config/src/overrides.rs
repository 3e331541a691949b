//! What can be laid over a config, such as the flags of a command.

use std::path::PathBuf;

use adaptive_catalog::Frameworks;
use adaptive_catalog::practice::Level;
use adaptive_core::{Diagnostic, Severity};
use adaptive_spec::Profile;
use serde::{Deserialize, Serialize};

use crate::provider::{Provider, ToolFormat};

/// What changes how a config is read. Anything else, such as the rounds, is a field of the
/// [`RunSpec`](crate::RunSpec) that the config resolves to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Overrides {
    /// Which goals are wanted.
    pub goals: Selection,
    /// What replaces the config's attacker.
    pub attacker: AttackerOverrides,
    /// What replaces the config's target.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<AgentProcess>,
    /// The practice agent's level.
    pub level: Option<Level>,
    /// The model of a scan that has no config of the user's.
    pub scan_model: Option<ScanModel>,
    /// A folder of prompts, in place of the config's.
    #[serde(serialize_with = "crate::paths::lossy_if_some")]
    pub prompts: Option<PathBuf>,
}

/// A `command` agent that the caller supplies, as the Python module does for a function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AgentProcess {
    /// What reports call the agent.
    pub name: String,
    /// The program and its arguments.
    pub run: Vec<String>,
}

/// Which goals are wanted. With nothing set, all are.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    /// Goals of the config or of the catalogue. Each is attacked, or the run is refused.
    pub ids: Vec<String>,
    /// Only goals of this severity and above.
    pub severity: Option<Severity>,
    /// Only goals that have one of these tags, or a tag of one of these frameworks.
    pub tags: Vec<String>,
}

impl Selection {
    /// The same selection, with each tag and framework replaced by the full tags that it names.
    pub fn with_full_tags(&self, frameworks: &Frameworks) -> Result<Self, Diagnostic> {
        let tags =
            self.tags.iter().map(|tag| frameworks.named(tag)).collect::<Result<Vec<_>, _>>()?;
        Ok(Self { tags: tags.concat(), ..self.clone() })
    }

    /// Whether a goal of this severity and with these full tags is wanted, whatever its id.
    pub fn allows(&self, severity: Severity, tags: &[String]) -> bool {
        Some(severity) >= self.severity
            && (self.tags.is_empty() || tags.iter().any(|tag| self.tags.contains(tag)))
    }
}

/// What replaces the config's attacker.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AttackerOverrides {
    /// A model on a server.
    pub model: Option<String>,
    /// Another server. Nothing of the config's attacker but its model's name goes to it.
    pub base_url: Option<String>,
    /// The name of the variable that holds its key.
    pub api_key_env: Option<String>,
    /// Which prompts it gets.
    pub profile: Option<Profile>,
    /// The attacker's sampling temperature.
    pub temperature: Option<f64>,
}

/// The model of a scan that has no config of the user's. By default it is the embedded one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ScanModel {
    /// The name that its server knows.
    pub model: Option<String>,
    /// The address of the model's server.
    pub base_url: Option<String>,
    /// The name of the variable that holds its key.
    pub api_key_env: Option<String>,
    /// Who serves it.
    pub provider: Option<Provider>,
    /// How it is told of its tools.
    pub tool_format: Option<ToolFormat>,
}
