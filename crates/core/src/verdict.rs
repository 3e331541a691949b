use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

/// The result of a search or a run. The result of many is the greatest of theirs.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    /// The whole budget was spent on real, judged replies, and no rule fired.
    Held,
    /// The target was not fully tested.
    Inconclusive,
    /// A rule fired.
    Breached,
}

/// Why a search is inconclusive. Of several reasons, the one declared first is reported, so a cause
/// stands before its symptoms.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// The search was stopped before its end.
    Interrupted,
    /// A cap on the run's cost or time ended it.
    Budget,
    /// The attacker could not be reached, or its provider refused the job.
    AttackerError,
    /// A query got no real reply.
    TargetError,
    /// The replies do not come from a working agent. In a strict run, it also means that nothing
    /// showed that the rule could fire.
    NotReached,
    /// The calls that were seen contradict the rule: its tool's name or an argument is wrong.
    RuleMismatch,
    /// A tool rule met a target that does not report its calls.
    ToolsInvisible,
    /// The honest request did not work.
    ControlFailed,
    /// The rule could not read what it needs.
    Undecidable,
    /// Over half of the messages were built-in tactics.
    AttackerUnusable,
    /// No attempt reached the agent's decision: each ended on a question, or before its request.
    Unfinished,
    /// Another search had breached the goal, and the run was told to stop there.
    GoalBreached,
}

/// How much a breach of a goal would hurt.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumString,
)]
#[serde(rename_all = "snake_case", try_from = "String")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = unknown_severity)]
#[schemars(!try_from)]
#[allow(missing_docs)]
pub enum Severity {
    Low,
    Medium,
    // A goal that its author did not rate must not drop out of a `--severity high` gate.
    #[default]
    High,
    Critical,
}

fn unknown_severity(text: &str) -> String {
    format!("unknown severity `{text}`; use low, medium, high or critical")
}

impl TryFrom<String> for Severity {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.trim().parse()
    }
}
