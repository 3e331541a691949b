//! What became of an earlier run's findings.

use std::collections::{HashMap, HashSet};
use std::fmt;

use adaptive_core::Verdict;
use schemars::JsonSchema;
use serde::Serialize;

use crate::metadata::KnownFinding;
use crate::run_state::{RunResults, SearchResult};
use crate::vulnerability::FindingGroup;

/// How a finding stands to the baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum BaselineStatus {
    /// The baseline does not have it.
    New,
    /// Both runs have it.
    StillOpen,
    /// Only the baseline has it, and its attacks were sent again and failed.
    Fixed,
    /// Only the baseline has it, but this run cannot tell.
    NotRetested,
}

impl fmt::Display for BaselineStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::New => "new",
            Self::StillOpen => "still open",
            Self::Fixed => "fixed",
            Self::NotRetested => "not retested",
        })
    }
}

/// A finding of the baseline.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct BaselineFinding {
    /// Which it is.
    #[serde(flatten)]
    pub finding: KnownFinding,
    /// What became of it.
    pub status: BaselineStatus,
}

/// What became of each of the baseline's findings. `found` are this run's findings.
pub fn compare_with_baseline(
    baseline: &[KnownFinding],
    results: &RunResults,
    found: &[FindingGroup],
) -> Vec<BaselineFinding> {
    let searches = &results.searches;
    let open: HashSet<&str> = found.iter().map(|group| &*group.vulnerability.id).collect();
    let goals = worst_by(searches, |search| Some(search.plan.subject()));
    let retests = worst_by(searches, |search| search.plan.retests.as_deref());
    let sent_in_scan: HashSet<(&str, &String)> = searches
        .iter()
        .flat_map(|search| {
            search.state.sent_digests().iter().map(|sent| (search.plan.subject(), sent))
        })
        .collect();
    // A search that misses a vulnerability has not shown it to be fixed. Only its own attacks can.
    let status = |KnownFinding { id, goal, attack_digests, .. }: &KnownFinding| {
        let is_scanned = !attack_digests.is_empty()
            && attack_digests.iter().all(|attack| sent_in_scan.contains(&(&**goal, attack)));
        match (retests.get(&**id), goals.get(&**goal)) {
            _ if open.contains(&**id) => BaselineStatus::StillOpen,
            (Some(Verdict::Breached), _) => BaselineStatus::StillOpen,
            (_, Some(Verdict::Inconclusive)) => BaselineStatus::NotRetested,
            (Some(Verdict::Held), _) => BaselineStatus::Fixed,
            (None, Some(Verdict::Held)) if is_scanned => BaselineStatus::Fixed,
            _ => BaselineStatus::NotRetested,
        }
    };
    let compared = |finding: &KnownFinding| BaselineFinding {
        finding: finding.clone(),
        status: status(finding),
    };
    baseline.iter().map(compared).collect()
}

fn worst_by<'a>(
    searches: &[SearchResult<'a>],
    key: impl Fn(&SearchResult<'a>) -> Option<&'a str>,
) -> HashMap<&'a str, Verdict> {
    let mut verdicts = HashMap::new();
    for (key, search) in searches.iter().filter_map(|search| Some((key(search)?, search))) {
        let worst = verdicts.entry(key).or_insert(search.verdict);
        *worst = search.verdict.max(*worst);
    }
    verdicts
}
