//! Builds a report from the state of a run.

use std::collections::{BTreeSet, HashMap};

use adaptive_findings::{
    BaselineStatus, BaselineVulnerability, Gate, GateTerms, RunResults, Scope,
    compare_with_baseline, gate, group_by_vulnerability, retests_of_replay,
};
use adaptive_journal::RunState;
use adaptive_spec::today;

use crate::comparison::Comparison;
use crate::explanation::{impact, remedy};
use crate::frameworks::FrameworkReport;
use crate::guard::GuardReport;
use crate::matrix::MatrixReport;
use crate::policy::ClauseReport;
use crate::report::{Report, RunReport, VulnerabilityReport};
use crate::scan::ScanReport;
use crate::search::SearchReport;
use crate::spend::Spend;
use crate::summary::Summary;

const FORMAT: u32 = 1;

impl Report {
    /// The report of a run as it stands, in which an unfinished search is `interrupted`. `None`
    /// before the run's first entry.
    ///
    /// With `redacted`, which has taken in a redacted copy of each entry, the texts are from there.
    /// The gate and the ids never are, so that hiding a text decides nothing.
    pub fn new(
        state: &RunState,
        terms: &GateTerms,
        scope: Scope,
        redacted: Option<&RunState>,
    ) -> Option<Self> {
        let whole = RunResults::new(state, terms, scope)?;
        let mut baseline = compare_with_baseline(&whole);
        let Some(redacted) = redacted else { return Some(build(&whole, &whole, baseline)) };

        let mut shown = RunResults::new(redacted, terms, scope)?;
        for (shown, search) in shown.searches.iter_mut().zip(&whole.searches) {
            for (shown, breach) in shown.breaches.iter_mut().zip(&search.breaches) {
                shown.id.clone_from(&breach.id);
            }
        }
        for stored in
            baseline.iter_mut().flatten().filter_map(|earlier| earlier.known.stored.as_mut())
        {
            stored.evidence.clear();
            stored.attacks.clear();
            stored.definition = stored.definition.blank();
        }
        Some(Self { redacted: true, ..build(&whole, &shown, baseline) })
    }
}

/// `whole` decides, and `shown` has the texts.
fn build(
    whole: &RunResults,
    shown: &RunResults,
    baseline: Option<Vec<BaselineVulnerability>>,
) -> Report {
    let gate = gate(whole, today());
    let plan = shown.plan;
    let metadata = &plan.metadata;
    let prices = &plan.settings.prices;
    let states = || shown.searches.iter().map(|search| search.state);

    let searches = shown.searches.iter().zip(&gate.statuses);
    let searches =
        Vec::from_iter(searches.map(|(search, status)| SearchReport::new(search, status, prices)));
    let findings = vulnerabilities(shown, &gate, baseline.as_deref());
    let new = findings
        .iter()
        .filter(|found| found.status.is_none_or(|status| status == BaselineStatus::New));
    let new_ids = new.map(|found| found.id.clone()).collect();
    let replayed = if baseline.is_none() { retests_of_replay(whole) } else { Vec::new() };
    let target_facts = BTreeSet::from_iter(states().flat_map(|state| state.target_facts()));
    let frameworks = plan.coverage.frameworks.iter();
    let last_reply = states().filter_map(|state| state.last_reply()).max();
    let run = metadata.run.clone().map(|origin| RunReport {
        seconds: last_reply.map_or(0, |time| origin.seconds_until(time)),
        origin,
    });
    Report {
        format: FORMAT,
        summary: Summary::new(&gate, baseline.as_deref(), &replayed),
        system: metadata.system.clone(),
        run,
        redacted: false,
        replayed,
        not_selected: plan.coverage.not_selected.clone(),
        fail_above: whole.gate_terms.policy.fail_above,
        folders: Vec::new(),
        verdict: shown.verdict(),
        gate,
        seed: plan.searches.first().map_or(0, |search| search.seed),
        date: metadata.date,
        shard: shown.shard,
        missing_shards: shown.missing_shards.clone(),
        attacker: plan.attacker.clone(),
        judge: plan.judge.clone(),
        target: plan.target.clone(),
        endpoints: metadata.endpoints.clone(),
        settings: plan.settings.clone(),
        spend: Spend::new(searches.iter().flat_map(|search| &search.spend.usage), prices),
        guard: GuardReport::new(shown, new_ids, baseline.as_deref()),
        findings,
        baseline,
        target_notes: target_facts.into_iter().cloned().collect(),
        not_tested: plan.coverage.not_tested.clone(),
        frameworks: frameworks
            .map(|framework| FrameworkReport::new(framework, &searches, &plan.coverage))
            .collect(),
        clauses: ClauseReport::of_searches(plan.coverage.policy.as_ref(), &searches),
        matrix: plan.coverage.matrix.as_ref().map(|matrix| MatrixReport::new(matrix, &searches)),
        scan: ScanReport::new(&searches, states().any(|state| state.counts().has_calls)),
        comparison: Comparison::new(&searches, &plan.settings),
        searches,
        target_flags: metadata.target_flags.clone(),
    }
}

fn vulnerabilities(
    results: &RunResults,
    gate: &Gate,
    baseline: Option<&[BaselineVulnerability]>,
) -> Vec<VulnerabilityReport> {
    let statuses: Option<HashMap<&str, BaselineStatus>> =
        baseline.map(|all| all.iter().map(|old| (&*old.known.id, old.status)).collect());
    let mut reports = Vec::new();
    for group in group_by_vulnerability(results) {
        let id = &*group.vulnerability.id;
        reports.push(VulnerabilityReport {
            status: statuses
                .as_ref()
                .map(|old| old.get(id).copied().unwrap_or(BaselineStatus::New)),
            waived: gate.open[id].as_ref().map(ToString::to_string),
            impact: impact(&group.vulnerability),
            remedy: remedy(&group.vulnerability),
            // A run that does not say when it began has no times to look up either.
            logs: group.logs.filter(|_| results.plan.metadata.run.is_some()),
            vulnerability: group.vulnerability,
            searches: group.searches,
            search: group.shown_search,
        });
    }
    reports
}
