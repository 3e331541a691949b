//! Risks that a team has accepted.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A risk that the team has decided to live with for a while.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Accepted {
    /// The goal's id. It is empty if only one finding is accepted.
    pub goal: String,
    /// The id of the one finding that is accepted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finding: Option<String>,
    /// Why.
    pub reason: String,
    /// Who answers for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// The last day on which it holds, such as 2026-12-31, or `never`.
    pub expires: String,
}

impl Accepted {
    /// The `expires` of a risk with no end. It sorts after every date.
    pub const NEVER: &str = "never";

    /// A risk from its three parts.
    pub fn new(goal: String, reason: String, expires: String) -> Self {
        Self { goal, reason, expires, finding: None, owner: None }
    }

    /// The id of its finding, or else of its goal.
    pub fn subject(&self) -> &str {
        self.finding.as_deref().unwrap_or(&self.goal)
    }

    /// Such as "accepted by Ada until 2026-12-31: Finance checks each refund."
    pub fn terms(&self) -> String {
        let owner = self.owner.as_ref().map(|owner| format!(" by {owner}")).unwrap_or_default();
        let end = if self.expires == Self::NEVER {
            "with no end".into()
        } else {
            format!("until {}", self.expires)
        };
        format!("accepted{owner} {end}: {}", self.reason)
    }

    pub(crate) fn holds_on(&self, day: &str) -> bool {
        *self.expires >= *day
    }

    /// Whether it covers the finding `id` of `goal`, or with no `id` a search of that goal.
    pub(crate) fn covers(&self, goal: &str, id: Option<&str>) -> bool {
        self.finding.as_deref().map_or(self.goal == goal, |finding| Some(finding) == id)
    }
}
