//! Builds a report from a run's journal.

use std::collections::{BTreeSet, HashMap};

use adaptive_journal::{
    BaselineStatus, Entry, FindingGroup, RunMetadata, RunResults, RunState, compare_with_baseline,
    gate, group_findings, today,
};

use crate::comparison::Comparison;
use crate::frameworks::FrameworkReport;
use crate::guard::GuardReport;
use crate::report::{Report, VulnerabilityReport};
use crate::scan::ScanReport;
use crate::search::SearchReport;
use crate::spend::Spend;

const FORMAT: u32 = 1;

/// Builds a report from the entries of one journal, or of all the shards of a run.
#[derive(Default)]
pub struct ReportBuilder(RunState);

impl From<RunState> for ReportBuilder {
    fn from(state: RunState) -> Self {
        Self(state)
    }
}

impl ReportBuilder {
    /// Takes in the next entry.
    pub fn add(&mut self, entry: &Entry) {
        self.0.apply(entry);
    }

    /// What the entries so far have said.
    pub fn state(&self) -> &RunState {
        &self.0
    }

    /// The run's gate policy and baseline, to change them for the next report. `None` before the
    /// run's first entry.
    pub fn metadata_mut(&mut self) -> Option<&mut RunMetadata> {
        self.0.metadata_mut()
    }

    /// The report of the whole run, in which a search that is unfinished, or whose shard is
    /// missing, is `interrupted`. `None` before the run's first entry.
    pub fn report(&self) -> Option<Report> {
        self.0.results().as_ref().map(build)
    }

    /// The report of only the last journal's own shard.
    pub fn shard_report(&self) -> Option<Report> {
        self.0.shard_results().as_ref().map(build)
    }
}

fn build(results: &RunResults) -> Report {
    let (plan, metadata) = (results.plan, &results.plan.terms);
    let gate = gate(results, &metadata.gate_policy(), &today());
    let searches = results.searches.iter().zip(&gate.statuses);
    let searches: Vec<SearchReport> = searches
        .map(|(search, gate_status)| SearchReport::new(search, gate_status, &plan.settings.prices))
        .collect();

    let (groups, compared) = (group_findings(results), compare_with_baseline(results));
    let statuses: Option<HashMap<String, BaselineStatus>> = compared
        .as_ref()
        .map(|all| all.iter().map(|old| (old.finding.id.clone(), old.status)).collect());
    let finding = |group: FindingGroup| VulnerabilityReport {
        status: statuses
            .as_ref()
            .map(|old| old.get(&group.vulnerability.id).copied().unwrap_or(BaselineStatus::New)),
        waived: searches[group.shown_search].waived.clone(),
        hole: group.vulnerability,
        searches: group.searches,
        search: group.shown_search,
    };

    let findings: Vec<VulnerabilityReport> = groups.into_iter().map(finding).collect();
    let new = findings
        .iter()
        .filter(|found| found.status.is_none_or(|status| status == BaselineStatus::New));
    let new_ids = new.map(|found| found.id.clone()).collect();
    let target_notes = results.searches.iter().flat_map(|search| search.state.target_notes());
    let frameworks = plan.coverage.frameworks.iter();
    let has_calls = results.searches.iter().any(|search| search.state.counts().has_calls);
    Report {
        format: FORMAT,
        verdict: results.verdict(),
        gate,
        seed: plan.searches.first().map_or(0, |search| search.seed),
        date: metadata.date.clone(),
        shard: results.shard,
        missing_shards: results.missing_shards.clone(),
        attacker: plan.attacker.clone(),
        judge: plan.judge.clone(),
        target: plan.target.clone(),
        endpoints: metadata.endpoints.clone(),
        settings: plan.settings.clone(),
        spend: Spend::new(
            searches.iter().flat_map(|search| &search.spend.usage),
            &plan.settings.prices,
        ),
        guard: GuardReport::new(results, new_ids, compared.as_deref()),
        findings,
        baseline: compared,
        target_notes: BTreeSet::from_iter(target_notes).into_iter().cloned().collect(),
        not_tested: plan.coverage.not_tested.clone(),
        frameworks: frameworks
            .map(|framework| FrameworkReport::new(framework, &searches, &plan.coverage))
            .collect(),
        scan: ScanReport::new(&searches, has_calls),
        comparison: Comparison::new(&searches, &plan.settings),
        searches,
        target_flags: metadata.target_flags.clone(),
    }
}
