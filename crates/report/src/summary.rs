//! The decision, counted in findings and not in searches.

use std::collections::BTreeMap;

use adaptive_core::Verdict;
use adaptive_journal::{BaselineFinding, BaselineStatus, Gate, SearchResult, Waiver};
use schemars::JsonSchema;
use serde::Serialize;

/// How many findings are in each state.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Summary {
    /// Those that count against the gate.
    pub open: u32,
    /// Those whose risk the config accepts.
    pub accepted: u32,
    /// Those that the baseline has too, under `--fail-on-new`.
    pub known: u32,
    /// Those below `--fail-on`.
    pub below_fail_on: u32,
    /// Those of a scan that passes by `--fail-above`.
    pub within_fail_above: u32,
    /// Earlier findings whose attacks now fail.
    pub fixed: u32,
    /// Earlier findings of which this run cannot tell.
    pub not_retested: u32,
}

/// What became of an earlier finding.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RetestReport {
    /// The finding's id.
    pub id: String,
    /// Its goal's id.
    pub goal: String,
    /// `Fixed`, `StillOpen` or `NotRetested`.
    pub status: BaselineStatus,
}

impl RetestReport {
    /// The findings that `adaptive replay` has sent again.
    pub(crate) fn of(searches: &[SearchResult]) -> Vec<Self> {
        let mut worst = BTreeMap::new();
        for search in searches {
            let Some(id) = &search.plan.retests else { return Vec::new() };
            let (_, verdict) = worst.entry(id).or_insert((search.plan.subject(), Verdict::Held));
            *verdict = search.state.retest_verdict().max(*verdict);
        }
        let retest = |(id, (goal, verdict)): (&String, (&str, Verdict))| {
            let status = match verdict {
                Verdict::Held => BaselineStatus::Fixed,
                Verdict::Inconclusive => BaselineStatus::NotRetested,
                Verdict::Breached => BaselineStatus::StillOpen,
            };
            Self { id: id.clone(), goal: goal.into(), status }
        };
        worst.into_iter().map(retest).collect()
    }
}

impl Summary {
    pub(crate) fn new(
        gate: &Gate,
        baseline: Option<&[BaselineFinding]>,
        replayed: &[RetestReport],
    ) -> Self {
        let mut summary = Self::default();
        for waiver in gate.findings.values() {
            *match waiver {
                Some(Waiver::Accepted(_)) => &mut summary.accepted,
                Some(Waiver::Known) => &mut summary.known,
                Some(Waiver::BelowSeverity(_)) => &mut summary.below_fail_on,
                Some(Waiver::WithinRate(_)) => &mut summary.within_fail_above,
                _ => &mut summary.open,
            } += 1;
        }
        let earlier: Vec<_> = match baseline {
            Some(baseline) => baseline.iter().map(|earlier| earlier.status).collect(),
            None => replayed.iter().map(|retest| retest.status).collect(),
        };
        let count = |status| earlier.iter().filter(|earlier| **earlier == status).count() as u32;
        (summary.fixed, summary.not_retested) =
            (count(BaselineStatus::Fixed), count(BaselineStatus::NotRetested));
        summary
    }
}
