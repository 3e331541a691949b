//! Risks that a team has accepted, and what a report should say of each.

use std::time::Duration;

use adaptive_core::Verdict;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::finding_id::is_id_in;
use crate::results::{RunResults, SearchResult};

/// A risk that ends within this many days is pointed out.
const SOON_DAYS: u64 = 14;
/// One that lasts longer than this is as good as endless.
const ENDLESS_DAYS: u64 = 5 * 365;

/// A risk that the team has decided to live with for a while.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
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

/// An accepted risk, and what this run says of it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct AcceptedRisk {
    /// The risk.
    #[serde(flatten)]
    pub risk: Accepted,
    /// Such as "ends in 3 days", "never ends" or "is no longer needed".
    pub warnings: Vec<String>,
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

    pub(crate) fn covers_search(&self, search: &SearchResult) -> bool {
        self.covers(search.plan.subject(), search.breach.as_ref().map(|breach| &*breach.id))
    }

    pub(crate) fn review(&self, results: &RunResults, today: &str) -> AcceptedRisk {
        let midnight = |day: &str| humantime::parse_rfc3339(&format!("{day}T00:00:00Z")).ok();
        let left = midnight(&self.expires)
            .zip(midnight(today))
            .map(|(end, now)| end.duration_since(now).unwrap_or(Duration::ZERO).as_secs() / 86_400);
        let end = match left {
            _ if !self.holds_on(today) => Some("has expired".into()),
            None | Some(ENDLESS_DAYS..) => Some("never ends".into()),
            Some(0) => Some("ends soon: today".into()),
            Some(days @ ..=SOON_DAYS) => {
                Some(format!("ends soon: in {days} day{}", if days == 1 { "" } else { "s" }))
            }
            Some(_) => None,
        };
        let is_about =
            |goal: &str| self.finding.as_ref().map_or(self.goal == goal, |id| is_id_in(id, goal));
        let mut searches =
            results.searches.iter().filter(|search| is_about(search.plan.subject())).peekable();
        let is_unneeded = results.shard.is_none()
            && searches.peek().is_some()
            && searches.all(|search| {
                search.verdict == Verdict::Held
                    || (search.breach.is_some() && !self.covers_search(search))
            });
        let unneeded =
            is_unneeded.then(|| "is no longer needed, since this run did not find it".into());
        AcceptedRisk { risk: self.clone(), warnings: end.into_iter().chain(unneeded).collect() }
    }
}
