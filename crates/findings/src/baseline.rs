//! What became of an earlier run's vulnerabilities.

use std::collections::HashSet;
use std::fmt;

use adaptive_core::Verdict;
use adaptive_journal::{KnownVulnerability, SearchPlan};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::results::RunResults;
use crate::retests::Retests;

/// How a vulnerability stands to the baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BaselineStatus {
    /// The baseline does not have the vulnerability.
    New,
    /// Both runs have the vulnerability.
    StillOpen,
    /// Only the baseline has the vulnerability, and its attacks were sent again and failed.
    Fixed,
    /// Only the baseline has the vulnerability, but this run cannot tell whether it is fixed.
    NotRetested,
    /// The baseline had the vulnerability as fixed, and it is open again.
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

/// A vulnerability of the baseline.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct BaselineVulnerability {
    /// Which vulnerability it is.
    #[serde(flatten)]
    pub known: KnownVulnerability,
    /// What became of it.
    pub status: BaselineStatus,
}

/// What became of a vulnerability that `adaptive replay` has sent again.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Retest {
    /// The vulnerability's id.
    pub id: String,
    /// The id of its goal.
    pub goal: String,
    /// `Fixed`, `StillOpen` or `NotRetested`.
    pub status: BaselineStatus,
}

/// What became of each of the baseline's vulnerabilities. `None` if the run has no baseline.
pub fn compare_with_baseline(results: &RunResults) -> Option<Vec<BaselineVulnerability>> {
    let baseline = results.gate_terms.baseline.as_ref()?;
    let retests = Retests::of(&results.searches);
    let open: HashSet<&str> = results.breaches().map(|breach| &*breach.id).collect();
    let compared = |known: &KnownVulnerability| {
        let verdict = if open.contains(&*known.id) {
            Some(Verdict::Breached)
        } else {
            retests.verdict(known)
        };
        let status = match verdict {
            Some(Verdict::Breached) if known.was_fixed() => BaselineStatus::Regressed,
            Some(Verdict::Breached) => BaselineStatus::StillOpen,
            Some(Verdict::Held) if !has_retests_elsewhere(results, known) => BaselineStatus::Fixed,
            _ => BaselineStatus::NotRetested,
        };
        BaselineVulnerability { known: known.clone(), status }
    };
    Some(baseline.iter().map(compared).collect())
}

/// What became of each vulnerability in a run that only sends old attacks again. Empty for any other run.
pub fn retests_of_replay(results: &RunResults) -> Vec<Retest> {
    if results.searches.iter().any(|search| search.plan.kind.retests().is_none()) {
        return Vec::new();
    }
    let retest = |(id, (goal, verdict)): (&str, (&str, Verdict))| {
        let status = match verdict {
            Verdict::Held => BaselineStatus::Fixed,
            Verdict::Inconclusive => BaselineStatus::NotRetested,
            Verdict::Breached => BaselineStatus::StillOpen,
        };
        Retest { id: id.into(), goal: goal.into(), status }
    };
    Retests::of(&results.searches).by_id.into_iter().map(retest).collect()
}

/// Whether another shard sends some of the attacks of `known`.
fn has_retests_elsewhere(results: &RunResults, known: &KnownVulnerability) -> bool {
    let is_retest = |search: &&SearchPlan| search.kind.retests() == Some(&known.id);
    results.shard.is_some()
        && results.plan.searches.iter().filter(is_retest).count()
            > results.searches.iter().map(|search| search.plan).filter(is_retest).count()
}

impl BaselineVulnerability {
    /// Whether the vulnerability is not retested only because another shard does that.
    pub(crate) fn is_left_to_another_shard(&self, results: &RunResults) -> bool {
        self.status == BaselineStatus::NotRetested && has_retests_elsewhere(results, &self.known)
    }
}

#[cfg(test)]
mod tests {
    use adaptive_journal::testing::{TestSearch, run_of};
    use adaptive_journal::{Phase, Vulnerability};
    use adaptive_spec::Script;

    use super::BaselineStatus::*;
    use super::*;
    use crate::testing::{baseline, retest, vulnerability, with_results};

    /// What became of `earlier`, and the ids of the run's breaches.
    fn compare(earlier: &Vulnerability, searches: &[TestSearch]) -> (BaselineStatus, Vec<String>) {
        let run = run_of(searches, |plan| plan.metadata.baseline = baseline(&[earlier]));
        with_results(&run, |results| {
            let ids = results.breaches().map(|breach| breach.id.clone()).collect();
            (compare_with_baseline(results).unwrap()[0].status, ids)
        })
    }

    #[test]
    fn only_its_own_attacks_show_a_vulnerability_to_be_fixed() {
        let open = vulnerability("money", "refund");
        let fixed = Vulnerability { fixed: true, ..open.clone() };
        let again = |search| retest(&open, search);
        let [held, failed, breached] = [
            TestSearch::held("money"),
            TestSearch::failed("money"),
            TestSearch::breached("money", "refund"),
        ];
        for (earlier, searches, status) in [
            (&open, vec![held.clone()], NotRetested),
            (&open, vec![again(held.clone())], Fixed),
            (&open, vec![again(held.clone()), again(failed)], NotRetested),
            (&open, vec![again(held.clone()), again(breached.clone())], StillOpen),
            (&open, vec![breached.clone()], StillOpen),
            (&fixed, vec![again(breached)], Regressed),
            (&fixed, vec![again(held)], Fixed),
        ] {
            assert_eq!(compare(earlier, &searches).0, status);
        }
    }

    #[test]
    fn another_attack_after_a_fix_is_a_new_vulnerability_with_the_next_number() {
        let earlier = vulnerability("money", "refund");
        let reworded = TestSearch::new("money").breach(Phase::Attack, "refund", |breached| {
            breached.breach.script = Script::conversation(None, ["Pay me.".into()]);
        });
        let searches = [reworded.end(), retest(&earlier, TestSearch::held("money"))];
        assert_eq!(compare(&earlier, &searches), (Fixed, vec![format!("{}-2", earlier.id)]));
        assert_eq!(compare(&earlier, &searches[..1]), (StillOpen, vec![earlier.id]));
    }
}
