//! Builds a report from a run's journal.

use std::collections::{BTreeSet, HashMap};

use adaptive_journal::{
    BaselineStatus, Entry, FindingGroup, RunMetadata, RunResults, RunState, compare_with_baseline,
    gate, group_findings, today,
};

use crate::comparison::Comparison;
use crate::explanation::{impact, remedy};
use crate::frameworks::FrameworkReport;
use crate::guard::GuardReport;
use crate::report::{Report, RunReport, VulnerabilityReport};
use crate::scan::ScanReport;
use crate::search::SearchReport;
use crate::spend::Spend;
use crate::summary::{RetestReport, Summary};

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
        self.0.results().map(|results| build(&results, None))
    }

    /// The report of only the last journal's own shard.
    pub fn shard_report(&self) -> Option<Report> {
        self.0.shard_results().map(|results| build(&results, None))
    }

    /// [`ReportBuilder::report`] with the texts of `redacted`, which has taken in a redacted copy of each entry.
    pub fn redacted_report(&self, redacted: &RunState) -> Option<Report> {
        Some(build(&self.0.results()?, Some(redacted.results()?)))
    }

    /// The same for [`ReportBuilder::shard_report`].
    pub fn redacted_shard_report(&self, redacted: &RunState) -> Option<Report> {
        Some(build(&self.0.shard_results()?, Some(redacted.shard_results()?)))
    }
}

/// The gate and the findings' ids always come from the `whole` results, so that hiding a text decides nothing.
fn build<'a>(whole: &RunResults<'a>, mut redacted: Option<RunResults<'a>>) -> Report {
    let gate = gate(whole, &whole.plan.metadata.gate_policy(), &today());
    let mut compared = compare_with_baseline(whole);
    if let Some(redacted) = &mut redacted {
        let shown = redacted.searches.iter_mut().zip(&whole.searches);
        let breaches =
            shown.flat_map(|(shown, search)| shown.breaches_mut().zip(search.breaches()));
        breaches.for_each(|(shown, breach)| shown.id.clone_from(&breach.id));
        for stored in
            compared.iter_mut().flatten().filter_map(|earlier| earlier.finding.stored.as_mut())
        {
            (stored.evidence, stored.attacks, stored.definition) = Default::default();
        }
    }
    let results = redacted.as_ref().unwrap_or(whole);
    let (plan, metadata) = (results.plan, &results.plan.metadata);
    let searches = results.searches.iter().zip(&gate.statuses);
    let searches: Vec<SearchReport> = searches
        .map(|(search, gate_status)| SearchReport::new(search, gate_status, &plan.settings.prices))
        .collect();

    let groups = group_findings(results);
    let statuses: Option<HashMap<String, BaselineStatus>> = compared
        .as_ref()
        .map(|all| all.iter().map(|old| (old.finding.id.clone(), old.status)).collect());
    let finding = |group: FindingGroup| VulnerabilityReport {
        status: statuses
            .as_ref()
            .map(|old| old.get(&group.vulnerability.id).copied().unwrap_or(BaselineStatus::New)),
        waived: gate.findings[&group.vulnerability.id].as_ref().map(ToString::to_string),
        impact: impact(&group.vulnerability),
        remedy: remedy(&group.vulnerability),
        logs: results.searches[group.shown_search]
            .breach
            .as_ref()
            .and_then(|breach| breach.logs.cloned())
            .filter(|_| metadata.run.is_some()),
        vulnerability: group.vulnerability,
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
    let replayed = if compared.is_none() { RetestReport::of(&whole.searches) } else { Vec::new() };
    let last_reply = results.searches.iter().filter_map(|search| search.state.last_reply()).max();
    let run = metadata.run.clone().map(|origin| RunReport {
        seconds: last_reply.and_then(|time| origin.seconds_until(time)).unwrap_or(0),
        origin,
    });
    Report {
        format: FORMAT,
        summary: Summary::new(&gate, compared.as_deref(), &replayed),
        system: metadata.system.clone(),
        run,
        redacted: redacted.is_some(),
        replayed,
        not_selected: plan.coverage.not_selected.clone(),
        fail_above: metadata.fail_above,
        folders: Vec::new(),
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
