//! What a run says of each accepted risk.

use std::time::Duration;

use adaptive_core::Verdict;
use schemars::JsonSchema;
use serde::Serialize;

use crate::accepted::Accepted;
use crate::finding_id::is_id_in;
use crate::results::{RunResults, SearchResult};

/// A risk that ends within this many days is pointed out.
const SOON_DAYS: u64 = 14;
/// One that lasts longer than this is as good as endless.
const ENDLESS_DAYS: u64 = 5 * 365;

/// An accepted risk, and what this run says of it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct AcceptedRisk {
    /// The risk.
    #[serde(flatten)]
    pub risk: Accepted,
    /// Such as "ends in 3 days", "never ends" or "is no longer needed".
    pub warnings: Vec<String>,
}

impl Accepted {
    pub(crate) fn covers_search(&self, search: &SearchResult) -> bool {
        search.open_ids().any(|id| self.covers(search.plan.subject(), Some(id)))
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
        let searches = || results.searches.iter().filter(|search| is_about(search.plan.subject()));
        let is_unneeded = results.shard.is_none()
            && searches().next().is_some()
            && searches().all(|search| {
                search.verdict != Verdict::Inconclusive && !self.covers_search(search)
            });
        let unneeded = is_unneeded.then(|| {
            let other = searches().flat_map(SearchResult::open_ids).min();
            let other = other.map(|id| format!(", unless its id is a slip for {id}"));
            format!(
                "is no longer needed, since this run did not find it{}",
                other.unwrap_or_default()
            )
        });
        AcceptedRisk { risk: self.clone(), warnings: end.into_iter().chain(unneeded).collect() }
    }
}
