//! The decision, counted in findings and not in searches.

use adaptive_findings::{BaselineStatus, BaselineVulnerability, Gate, Retest, Waiver};
use schemars::JsonSchema;
use serde::Serialize;

/// How many findings are in each state.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Summary {
    /// The findings that count against the gate.
    pub open: u32,
    /// The findings whose risk the config accepts.
    pub accepted: u32,
    /// The findings that the baseline has too, under `--fail-on-new`.
    pub known: u32,
    /// The findings below `--fail-on`.
    pub below_fail_on: u32,
    /// The findings of a scan that passes by `--fail-above`.
    pub within_fail_above: u32,
    /// Earlier findings whose attacks now fail.
    pub fixed: u32,
    /// Earlier findings of which this run cannot tell.
    pub not_retested: u32,
}

impl Summary {
    pub(crate) fn new(
        gate: &Gate,
        baseline: Option<&[BaselineVulnerability]>,
        replayed: &[Retest],
    ) -> Self {
        let mut summary = Self::default();
        for waiver in gate.open.values() {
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
        Self {
            fixed: count(BaselineStatus::Fixed),
            not_retested: count(BaselineStatus::NotRetested),
            ..summary
        }
    }
}
