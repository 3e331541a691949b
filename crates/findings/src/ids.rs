//! Gives each breach the id of its vulnerability, which is the same in every run.

use adaptive_core::Verdict;
use adaptive_journal::{KnownVulnerability, RunState, SearchPlan, number_in};

use crate::results::{IdentifiedBreach, RunResults, Scope};
use crate::retests::Retests;
use crate::terms::GateTerms;

impl<'a> RunResults<'a> {
    /// The results that `state` holds, judged by `terms`. `None` before the run's first entry.
    pub fn new(state: &'a RunState, terms: &'a GateTerms, scope: Scope) -> Option<Self> {
        let mut results = Self::with_no_ids(state, terms, scope)?;
        let retests = Retests::of(&results.searches);
        let baseline = terms.baseline.as_deref().unwrap_or_default();
        for search in &mut results.searches {
            for breach in &mut search.breaches {
                breach.id = id_of(breach, search.plan, baseline, &retests);
            }
        }
        Some(results)
    }
}

/// A breach that has the cause of one of the baseline's vulnerabilities is that vulnerability, unless
/// the old attacks now fail. Then the old one is fixed, and the breach gets the next number.
fn id_of(
    found: &IdentifiedBreach,
    plan: &SearchPlan,
    baseline: &[KnownVulnerability],
    retests: &Retests,
) -> String {
    let first = found.breach.cause().id_in(plan.subject());
    if let Some(id) = plan.kind.retests()
        && found.found_in.is_none()
        && number_in(id, &first).is_some()
    {
        return id.into();
    }
    let same_cause = || baseline.iter().filter(|known| number_in(&known.id, &first).is_some());
    let attack = found.breach.script.attack_digest();
    let with_same_attack = same_cause().find(|known| known.attack_digests.contains(&attack));
    let not_fixed = same_cause().filter(|known| retests.verdict(known) != Some(Verdict::Held));
    if let Some(known) =
        with_same_attack.or_else(|| not_fixed.max_by_key(|known| retests.verdict(known)))
    {
        return known.id.clone();
    }
    match same_cause().filter_map(|known| number_in(&known.id, &first)).max() {
        Some(last) => format!("{first}-{}", last.saturating_add(1)),
        None => first,
    }
}
