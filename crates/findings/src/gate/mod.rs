//! Whether a run passes, in three pure steps. The [`ledger`] lists all that stands against the run,
//! [`waiver`] says which of those items do not count, and the verdict is the worst of the rest.
//! The gate never changes a search's verdict, only what counts towards the exit status.

mod accepted;
mod item;
mod ledger;
mod remarks;
#[cfg(test)]
mod tests;
mod waiver;

use std::collections::BTreeMap;

use adaptive_core::{Severity, Verdict};
use adaptive_journal::worst_verdict;
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::Serialize;

use crate::results::RunResults;
pub use accepted::AcceptedRisk;
pub use item::{Item, RunGap, Standing, Subject};
pub use ledger::ledger;
pub use waiver::{Waiver, waiver};

/// The decision on a run.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Gate {
    /// The worst verdict of all that counts.
    pub verdict: Verdict,
    /// The lowest severity that counts.
    pub fail_on: Option<Severity>,
    /// Whether only findings that the baseline lacks, or has as fixed, count.
    pub fail_on_new: bool,
    /// The risks that the config accepts.
    pub accepted: Vec<AcceptedRisk>,
    /// What else bears on the decision.
    pub notes: Vec<String>,
    /// How each search stands, in the order of the searches.
    #[serde(skip)]
    pub statuses: Vec<GateStatus>,
    /// The id of each open vulnerability, with its waiver if it does not count.
    #[serde(skip)]
    pub open: BTreeMap<String, Option<Waiver>>,
    /// Every search that was needed reached a verdict, and so did the gate.
    #[serde(skip)]
    pub is_complete: bool,
}

/// How the gate treats one search.
#[derive(Clone, Debug)]
pub enum GateStatus {
    /// The search's verdict counts.
    Counted,
    /// The search has not held, but does not fail the gate.
    Waived(Waiver),
    /// The search was ended because another search had breached its goal, and that search counts.
    AlreadyBreached,
}

impl GateStatus {
    /// Why the search is waived, if it is.
    pub fn waiver(&self) -> Option<&Waiver> {
        if let Self::Waived(waiver) = self { Some(waiver) } else { None }
    }
}

impl Gate {
    /// Whether the run passes.
    pub fn passes(&self) -> bool {
        self.verdict == Verdict::Held
    }

    /// The gate with one more item, for a gap that shows only once the run has been judged.
    pub fn with_gap(mut self, gap: &RunGap) -> Self {
        self.notes.push(gap.to_string());
        let verdict = self.verdict.max(Verdict::Inconclusive);
        Self { verdict, is_complete: self.is_complete && verdict != Verdict::Inconclusive, ..self }
    }
}

/// Decides whether a run passes on the day `today`.
pub fn gate(results: &RunResults, today: Date) -> Gate {
    let policy = &results.gate_terms.policy;
    let items = ledger(results);
    let judged = Vec::from_iter(items.iter().map(|item| (item, waiver(item, policy, today))));
    let counted = judged.iter().filter(|(_, waiver)| waiver.is_none());
    let verdict = worst_verdict(counted.map(|(item, _)| item.verdict));

    let has_every_verdict =
        results.searches.iter().all(|search| search.failure.is_none() || search.was_not_needed());
    Gate {
        verdict,
        fail_on: policy.fail_on,
        fail_on_new: policy.fail_on_new,
        accepted: policy
            .accepted
            .iter()
            .map(|risk| accepted::review(risk, results, today))
            .collect(),
        notes: remarks::remarks(results, &judged, today),
        statuses: statuses(results, &judged),
        open: open_vulnerabilities(&judged),
        is_complete: has_every_verdict && verdict != Verdict::Inconclusive,
    }
}

/// A search is waived only if each of its items is.
fn statuses(results: &RunResults, judged: &[(&Item, Option<Waiver>)]) -> Vec<GateStatus> {
    let of_searches =
        judged.iter().filter_map(|(item, waiver)| Some((item.subject.search()?, waiver)));
    let mut waivers = shared_waivers(of_searches);
    let status = |(index, search): (usize, &crate::results::SearchResult)| match waivers
        .remove(&index)
        .flatten()
    {
        Some(waiver) => GateStatus::Waived(waiver),
        None if search.was_not_needed() => GateStatus::AlreadyBreached,
        None => GateStatus::Counted,
    };
    results.searches.iter().enumerate().map(status).collect()
}

/// So is a vulnerability.
fn open_vulnerabilities(judged: &[(&Item, Option<Waiver>)]) -> BTreeMap<String, Option<Waiver>> {
    shared_waivers(
        judged.iter().filter_map(|(item, waiver)| Some((item.open_id()?.to_owned(), waiver))),
    )
}

/// For each key, the waiver of its first item, or `None` if any of its items counts.
fn shared_waivers<'a, K: Ord>(
    items: impl Iterator<Item = (K, &'a Option<Waiver>)>,
) -> BTreeMap<K, Option<Waiver>> {
    let mut shared = BTreeMap::new();
    for (key, waiver) in items {
        if waiver.is_none() || !shared.contains_key(&key) {
            shared.insert(key, waiver.clone());
        }
    }
    shared
}
