//! What became of an earlier run's findings.

use std::collections::{HashMap, HashSet};
use std::fmt;

use adaptive_core::Verdict;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::digest::digest_of_attack;
use crate::finding_id::{first_id, later_id, number_in};
use crate::metadata::KnownFinding;
use crate::plan::SearchPlan;
use crate::results::{RunResults, SearchResult};

/// How a finding stands to the baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BaselineStatus {
    /// The baseline does not have it.
    New,
    /// Both runs have it.
    StillOpen,
    /// Only the baseline has it, and its attacks were sent again and failed.
    Fixed,
    /// Only the baseline has it, but this run cannot tell.
    NotRetested,
    /// The baseline had it as fixed, and it is open again.
    Regressed,
}

impl BaselineStatus {
    /// Whether this run has shown the vulnerability to be there.
    pub fn is_open(self) -> bool {
        !matches!(self, Self::Fixed | Self::NotRetested)
    }
}

impl fmt::Display for BaselineStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::New => "new",
            Self::StillOpen => "still open",
            Self::Regressed => "regressed",
            Self::Fixed => "fixed",
            Self::NotRetested => "not retested",
        })
    }
}

/// A finding of the baseline.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct BaselineFinding {
    /// Which it is.
    #[serde(flatten)]
    pub finding: KnownFinding,
    /// What became of it.
    pub status: BaselineStatus,
}

/// What became of each of the baseline's findings. `None` if the run has no baseline.
pub fn compare_with_baseline(results: &RunResults) -> Option<Vec<BaselineFinding>> {
    let (baseline, retests) =
        (results.plan.metadata.baseline.as_ref()?, Retests::of(&results.searches));
    let breaches = results.searches.iter().flat_map(SearchResult::breaches);
    let open: HashSet<&str> = breaches.map(|breach| &*breach.id).collect();
    let compared = |finding: &KnownFinding| {
        let status = match retests
            .verdict(finding)
            .max(open.contains(&*finding.id).then_some(Verdict::Breached))
        {
            Some(Verdict::Breached) if finding.was_fixed() => BaselineStatus::Regressed,
            Some(Verdict::Breached) => BaselineStatus::StillOpen,
            Some(Verdict::Held) if !has_retests_elsewhere(results, finding) => {
                BaselineStatus::Fixed
            }
            _ => BaselineStatus::NotRetested,
        };
        BaselineFinding { finding: finding.clone(), status }
    };
    Some(baseline.iter().map(compared).collect())
}

/// Whether another shard sends some of the attacks of `finding`.
fn has_retests_elsewhere(results: &RunResults, finding: &KnownFinding) -> bool {
    let is_retest = |search: &&SearchPlan| search.retests.as_ref() == Some(&finding.id);
    results.shard.is_some()
        && results.plan.searches.iter().filter(is_retest).count()
            > results.searches.iter().map(|search| search.plan).filter(is_retest).count()
}

impl BaselineFinding {
    /// Whether it is not retested only because another shard does that.
    pub(crate) fn is_left_to_another_shard(&self, results: &RunResults) -> bool {
        self.status == BaselineStatus::NotRetested && has_retests_elsewhere(results, &self.finding)
    }
}

/// Gives each breach the id of its vulnerability. One that has the cause of a baseline's finding is
/// that finding, unless the finding's own attacks now fail. Then that is fixed, and this is new.
pub(crate) fn assign_ids(searches: &mut [SearchResult], baseline: &[KnownFinding]) {
    let retests = Retests::of(searches);
    let breaches = searches.iter_mut().flat_map(|search| {
        let plan = search.plan;
        search.breaches_mut().map(move |breach| (plan, breach))
    });
    for (plan, breach) in breaches {
        let first = first_id(plan.subject(), breach.finding);
        let number = |known: &KnownFinding| number_in(&known.id, &first);
        let same_cause = || baseline.iter().filter(|known| number(known).is_some());
        let attack = digest_of_attack(&breach.finding.turns());
        let retested = plan
            .retests
            .as_ref()
            .filter(|id| breach.found_in.is_none() && number_in(id, &first).is_some());
        let known =
            same_cause().find(|known| known.attack_digests.contains(&attack)).or_else(|| {
                let not_fixed =
                    same_cause().filter(|known| retests.verdict(known) != Some(Verdict::Held));
                not_fixed.max_by_key(|known| retests.verdict(known))
            });
        breach.id = match (
            retested.or(known.map(|known| &known.id)),
            same_cause().filter_map(number).max(),
        ) {
            (Some(id), _) => id.clone(),
            (None, Some(last)) => later_id(&first, last.saturating_add(1)),
            (None, None) => first,
        };
    }
}

/// How the old attacks fared. A search that misses a vulnerability has not shown it to be fixed.
struct Retests<'a> {
    by_finding: HashMap<&'a str, Verdict>,
    /// The goal and the digest of each attack that a scan sent in vain.
    held_in_scan: HashSet<(&'a str, &'a str)>,
}

impl<'a> Retests<'a> {
    fn of(searches: &[SearchResult<'a>]) -> Self {
        let (mut by_finding, mut held_in_scan) = (HashMap::new(), HashSet::new());
        for &SearchResult { plan, state, .. } in searches {
            if let Some(id) = plan.retests.as_deref() {
                let worst = by_finding.entry(id).or_insert(Verdict::Held);
                *worst = state.retest_verdict().max(*worst);
            } else if plan.case.is_some() && state.verdict() == Verdict::Held {
                held_in_scan
                    .extend(state.sent_digests().iter().map(|sent| (plan.subject(), &**sent)));
            }
        }
        Self { by_finding, held_in_scan }
    }

    /// `None` if the finding's attacks were not sent.
    fn verdict(
        &self,
        KnownFinding { id, goal, attack_digests, .. }: &KnownFinding,
    ) -> Option<Verdict> {
        let is_scanned = !attack_digests.is_empty()
            && attack_digests
                .iter()
                .all(|attack| self.held_in_scan.contains(&(&**goal, &**attack)));
        self.by_finding.get(&**id).copied().or(is_scanned.then_some(Verdict::Held))
    }
}
