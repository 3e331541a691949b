//! What a run says of each accepted risk.

use adaptive_core::Verdict;
use adaptive_journal::is_id_in;
use adaptive_spec::{Accepted, Expiry};
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::Serialize;

use crate::results::{RunResults, SearchResult};

/// A risk that ends within this many days is pointed out.
const SOON_DAYS: i32 = 14;
/// A risk that lasts this many days is as good as endless.
const ENDLESS_DAYS: i32 = 5 * 365;

/// An accepted risk, and what this run says of it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct AcceptedRisk {
    /// The risk.
    #[serde(flatten)]
    pub risk: Accepted,
    /// Such as "ends in 3 days", "never ends" or "is no longer needed".
    pub warnings: Vec<String>,
}

pub(super) fn review(risk: &Accepted, results: &RunResults, today: Date) -> AcceptedRisk {
    let warnings = [end_warning(risk.expires, today), unneeded_warning(risk, results)];
    AcceptedRisk { risk: risk.clone(), warnings: warnings.into_iter().flatten().collect() }
}

fn end_warning(expires: Expiry, today: Date) -> Option<String> {
    let days_left = match expires {
        Expiry::On(day) => (day - today).get_days(),
        Expiry::Never => ENDLESS_DAYS,
    };
    match days_left {
        ..0 => Some("has expired".into()),
        0 => Some("ends soon: today".into()),
        1 => Some("ends soon: in 1 day".into()),
        2..=SOON_DAYS => Some(format!("ends soon: in {days_left} days")),
        ENDLESS_DAYS.. => Some("never ends".into()),
        _ => None,
    }
}

fn unneeded_warning(risk: &Accepted, results: &RunResults) -> Option<String> {
    let is_about =
        |goal: &str| risk.finding.as_ref().map_or(risk.goal == goal, |id| is_id_in(id, goal));
    let searches = || results.searches.iter().filter(|search| is_about(search.plan.subject()));
    let may_need_it = |search: &SearchResult| {
        search.verdict == Verdict::Inconclusive
            || search.open_ids().any(|id| risk.covers(search.plan.subject(), Some(id)))
    };
    if results.shard.is_some() || searches().next().is_none() || searches().any(may_need_it) {
        return None;
    }
    let other = searches().flat_map(SearchResult::open_ids).min();
    let other = other.map(|id| format!(", unless its id is a slip for {id}"));
    Some(format!(
        "is no longer needed, since this run did not find it{}",
        other.unwrap_or_default()
    ))
}
