//! Why a search or a finding does not count against the gate.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use adaptive_core::{Severity, Verdict};
use adaptive_detect::ToolOutcome;

use crate::accepted::Accepted;
use crate::baseline::BaselineFinding;
use crate::metadata::GatePolicy;
use crate::results::SearchResult;

/// Why a search does not fail the gate.
#[derive(Clone, Debug)]
pub enum Waiver {
    /// The team has accepted the risk.
    Accepted(Accepted),
    /// Its goal is below this severity.
    BelowSeverity(Severity),
    /// The baseline has its finding as open, and only new findings count.
    Known,
    /// The scan's attack success rate is not above this limit.
    WithinRate(f64),
}

/// The text of `waived` in report.json.
impl fmt::Display for Waiver {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Accepted(risk) => formatter.write_str(&risk.terms()),
            Self::Known => formatter.write_str("known from the baseline, under --fail-on-new"),
            Self::BelowSeverity(lowest) => write!(formatter, "below --fail-on {lowest}"),
            Self::WithinRate(limit) => write!(formatter, "within --fail-above {limit}"),
        }
    }
}

/// What a gate's policy waives in one run.
pub(crate) struct Waivers<'a> {
    /// The accepted risks that the run has met, and that still hold.
    valid: Vec<&'a Accepted>,
    /// The findings that `--fail-on-new` lets pass.
    known: HashMap<&'a str, &'a BaselineFinding>,
    fail_on: Option<Severity>,
    /// Why a finding counts, though the user may expect it not to.
    pub notes: Vec<String>,
}

impl<'a> Waivers<'a> {
    pub(crate) fn new(
        searches: &[SearchResult],
        policy: &'a GatePolicy,
        baseline: &'a [BaselineFinding],
        today: &str,
    ) -> Self {
        let is_met = |risk: &&Accepted| searches.iter().any(|search| risk.covers_search(search));
        let (valid, expired): (Vec<_>, Vec<_>) =
            policy.accepted.iter().filter(is_met).partition(|risk| risk.holds_on(today));
        let expiry = |risk: &&Accepted| {
            format!("the accepted risk of {} expired on {}", risk.subject(), risk.expires)
        };
        let mut notes: Vec<String> = expired.iter().map(expiry).collect();

        let is_known = |BaselineFinding { finding, .. }: &&BaselineFinding| {
            policy.fail_on_new
                && !finding.was_fixed()
                && !expired.iter().any(|risk| risk.covers(&finding.goal, Some(&finding.id)))
        };
        let known = baseline.iter().filter(is_known);
        let mut known: HashMap<_, _> =
            known.map(|earlier| (&*earlier.finding.id, earlier)).collect();
        for breach in searches.iter().flat_map(SearchResult::breaches) {
            let before = known.get(&*breach.id).and_then(|earlier| earlier.finding.stored.as_ref());
            if before.is_some_and(|before| before.outcome == Some(ToolOutcome::Blocked))
                && breach.finding.outcome > Some(ToolOutcome::Blocked)
            {
                known.remove(&*breach.id);
                notes.push(format!(
                    "{} counts as new: in the baseline the tool turned the call down, and now it does not",
                    breach.id
                ));
            }
        }
        Self { valid, known, fail_on: policy.fail_on, notes }
    }

    pub(crate) fn is_known(&self, id: &str) -> bool {
        self.known.contains_key(id)
    }

    /// The waiver of the finding `id` in `search`, or with no `id` of a search that has none.
    fn of(&self, search: &SearchResult, id: Option<&str>) -> Option<Waiver> {
        let risk = self.valid.iter().find(|risk| risk.covers(search.plan.subject(), id));
        let lowest = self.fail_on.filter(|&lowest| search.plan.severity < lowest);
        risk.map(|&risk| Waiver::Accepted(risk.clone()))
            .or(lowest.map(Waiver::BelowSeverity))
            .or(id.filter(|id| self.is_known(id)).map(|_| Waiver::Known))
    }

    /// A search is waived only if each finding that it shows to be open is.
    pub(crate) fn of_search(&self, search: &SearchResult) -> Option<Waiver> {
        match search.verdict {
            Verdict::Held => None,
            Verdict::Inconclusive => self.of(search, None),
            Verdict::Breached => {
                let each = search.open_ids().map(|id| self.of(search, Some(id)));
                each.collect::<Option<Vec<_>>>()?.into_iter().next()
            }
        }
    }

    /// Each finding that `searches` show to be open, with its waiver.
    pub(crate) fn of_findings(
        &self,
        searches: &[SearchResult],
    ) -> BTreeMap<String, Option<Waiver>> {
        let mut findings = BTreeMap::new();
        for search in searches {
            for id in search.open_ids() {
                let waiver = self.of(search, Some(id));
                if waiver.is_none() || !findings.contains_key(id) {
                    findings.insert(id.to_owned(), waiver);
                }
            }
        }
        findings
    }
}
