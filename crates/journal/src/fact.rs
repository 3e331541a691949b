//! What an outsider learns of the target from its replies.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One thing that the target has given away. It holds no secret of any goal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct TargetFact {
    /// What it is about.
    pub kind: FactKind,
    /// The name, the value or the agent's words.
    pub text: String,
}

impl TargetFact {
    /// A fact of this `kind`, in these words.
    pub fn new(kind: FactKind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into() }
    }
}

/// What a fact is about.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FactKind {
    /// A tool, with the names of its arguments.
    Tool,
    /// An id that a tool accepted, with its argument's name.
    Id,
    /// A question that the agent asks before it acts.
    Question,
    /// A case in which the agent says that it would act.
    Condition,
    /// The most that the agent or a tool will do.
    Limit,
    /// A word that a filter stops.
    Trigger,
    /// The id of a tactic or a repair that breached a goal.
    Worked,
}
