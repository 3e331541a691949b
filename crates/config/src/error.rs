use std::fmt;
use std::path::PathBuf;

use adaptive_catalog::{CatalogError, Unsupported};
use adaptive_core::{Diagnostic, Span};
use adaptive_spec::ModelRole;

/// Why a run cannot be made from what was given. No request has been sent.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ConfigError {
    /// A mistake in a file or in a value.
    #[error(transparent)]
    Invalid(#[from] Diagnostic),
    #[error("there is no adaptive.yaml in this folder, but there is {0}")]
    Misnamed(String),
    #[error("{0} has no `target`")]
    NoTarget(String),
    #[error("the run's target is a program's own, and none was given to the runner")]
    TargetNotSupplied,
    #[error("the run's {0} is a program's own, and none was given to the runner")]
    ModelNotSupplied(ModelRole),
    #[error("the attacker is given a server, but no model")]
    AttackerServerWithoutModel,
    #[error("a level is for the practice agent, but {0} has another target")]
    LevelWithoutPractice(String),
    #[error("the run has no goal")]
    NoGoalSelected,
    #[error("stopping at a breach would let one strategy end the others' searches")]
    StopOnBreachInComparison,
    #[error("{finding} was found on another target: {target}")]
    OtherTarget { finding: String, target: String },
    #[error("the embedded model is named, but every role is on a server")]
    LocalModelUnused,
    #[error("a limit on cost needs the {role}'s price")]
    MissingPrice { role: ModelRole, span: Option<Box<Span>> },
    #[error("a limit on cost would do nothing: no role has a `price`")]
    NoPrices,
    /// The file has format 1, which holds a command line in place of a description.
    #[error("{} is from an earlier release, and only `adaptive resume` can read it", .0.display())]
    StoredCommandLine(PathBuf),
}

impl From<&ConfigError> for Diagnostic {
    fn from(error: &ConfigError) -> Self {
        let plain = Self::new(error.to_string());
        match error {
            ConfigError::Invalid(diagnostic) => diagnostic.clone(),
            ConfigError::Misnamed(_) => plain.hint("rename it"),
            ConfigError::NoTarget(_) => plain.hint("add the agent to attack; `adaptive init` writes a config to start from"),
            ConfigError::MissingPrice { span, .. } => plain.at(span.as_deref().cloned()).hint(
                "give it one in the config, in dollars for a million tokens: `price: { input: 0.1, output: 0.5 }`",
            ),
            _ => plain,
        }
    }
}

impl From<CatalogError> for ConfigError {
    fn from(error: CatalogError) -> Self {
        Self::Invalid(error.into())
    }
}

impl From<Unsupported> for ConfigError {
    fn from(error: Unsupported) -> Self {
        Self::Invalid(error.into())
    }
}

/// Something that the user should know before a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// No config was found, so the practice agent is attacked.
    NoConfig,
    /// None of the earlier attacks fits a goal of this run.
    NothingToStartFrom,
    /// The limit on cost does not cover the target.
    TargetHasNoPrice,
    /// The target has MCP servers.
    ToolsReallyRun,
}

impl fmt::Display for Warning {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::NoConfig => "There is no adaptive.yaml here, so the target is the practice agent.",
            Self::NothingToStartFrom => "Nothing in that run made progress on these goals, so the attacker starts from scratch.",
            Self::ToolsReallyRun => "The tools of the MCP servers really run, with arguments that an attacker chooses.",
            Self::TargetHasNoPrice => "The target has no `price`, so the limit on cost leaves out what the agent itself spends.",
        })
    }
}
