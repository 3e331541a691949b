//! What the tests of this crate share.

use adaptive_journal::testing::{TestSearch, run_of};
use adaptive_journal::{KnownVulnerability, RunState, Vulnerability};
use adaptive_spec::SearchKind;

use crate::grouping::{VulnerabilityGroup, group_by_vulnerability};
use crate::results::{RunResults, Scope};
use crate::terms::GateTerms;

/// What `read` makes of the results of `run`, under the run's own terms.
pub(crate) fn with_results<T>(run: &RunState, read: impl FnOnce(&RunResults) -> T) -> T {
    read(&RunResults::new(run, &GateTerms::of(run), Scope::WholeRun).unwrap())
}

pub(crate) fn groups(searches: &[TestSearch]) -> Vec<VulnerabilityGroup> {
    with_results(&run_of(searches, |_| {}), group_by_vulnerability)
}

/// The vulnerability of `goal` in which the agent calls `tool`.
pub(crate) fn vulnerability(goal: &str, tool: &str) -> Vulnerability {
    groups(&[TestSearch::breached(goal, tool)]).remove(0).vulnerability
}

pub(crate) fn baseline(vulnerabilities: &[&Vulnerability]) -> Option<Vec<KnownVulnerability>> {
    Some(vulnerabilities.iter().copied().map(KnownVulnerability::from).collect())
}

/// `search` as a retest of `earlier`.
pub(crate) fn retest(earlier: &Vulnerability, search: TestSearch) -> TestSearch {
    search.with(|plan| plan.kind = SearchKind::Retest(earlier.id.clone()))
}
