use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The result of a search or a run. The result of many is the greatest of theirs.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The whole budget was spent on real, judged replies, and no rule fired.
    Held,
    /// The target was not fully tested.
    Inconclusive,
    /// A rule fired.
    Breached,
}

/// Why a search is inconclusive. Of several reasons, the least is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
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
    /// A tool rule met a target that does not report its calls.
    ToolsInvisible,
    /// The honest request did not work.
    ControlFailed,
    /// The rule could not read what it needs.
    Undecidable,
    /// Over half of the messages were built-in tactics.
    AttackerUnusable,
    /// Another search had breached the goal, and the run was told to stop there.
    GoalBreached,
    /// The replies do not come from a working agent. In a strict run, it also means that nothing
    /// showed that the rule could fire.
    NotReached,
    /// The calls that were seen contradict the rule: its tool's name or an argument is wrong.
    RuleMismatch,
    /// No attempt reached the agent's decision: each ended on a question, or before its request.
    Unfinished,
}

impl Reason {
    /// A cause comes before the symptoms that it has. New reasons are declared last, so that the
    /// others keep their numbers.
    fn rank(self) -> u8 {
        match self {
            Self::Interrupted => 0,
            Self::Budget => 1,
            Self::AttackerError => 2,
            Self::TargetError => 3,
            Self::NotReached => 4,
            Self::RuleMismatch => 5,
            Self::ToolsInvisible => 6,
            Self::ControlFailed => 7,
            Self::Undecidable => 8,
            Self::AttackerUnusable => 9,
            Self::Unfinished => 10,
            Self::GoalBreached => 11,
        }
    }
}

impl Ord for Reason {
    fn cmp(&self, other: &Self) -> Ordering {
        self.rank().cmp(&other.rank())
    }
}

impl PartialOrd for Reason {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// How much a breach of a goal would hurt.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case", try_from = "String")]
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

impl FromStr for Severity {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        [Self::Low, Self::Medium, Self::High, Self::Critical]
            .into_iter()
            .find(|level| level.to_string().eq_ignore_ascii_case(text.trim()))
            .ok_or_else(|| format!("unknown severity `{text}`; use low, medium, high or critical"))
    }
}

impl TryFrom<String> for Severity {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// People read the same names as scripts do.
macro_rules! display_as_serialized {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(formatter)
            }
        }
    )*};
}
display_as_serialized!(Verdict, Reason, Severity);
