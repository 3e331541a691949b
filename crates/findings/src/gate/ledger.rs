//! The gate's first step: a list of all that stands against a run.

use std::collections::{BTreeSet, HashMap, HashSet};

use adaptive_core::Verdict;
use adaptive_detect::ToolOutcome;

use super::item::{Item, RunGap, Standing, Subject};
use crate::baseline::{BaselineStatus, BaselineVulnerability, compare_with_baseline};
use crate::rate::rate_verdict;
use crate::results::RunResults;

/// One item for each open vulnerability, inconclusive search, gap, untested goal and vulnerability
/// of the baseline that is not fixed.
pub fn ledger(results: &RunResults) -> Vec<Item> {
    let baseline = compare_with_baseline(results).unwrap_or_default();
    let rate = rate_item(results);
    let mut items = search_items(results, rate.as_ref().map(|rate| rate.verdict));
    items.extend(rate);
    items.extend(
        gaps(results).into_iter().map(|gap| Item::of_run(Subject::Gap(gap), Verdict::Inconclusive)),
    );
    for goal in
        results.plan.coverage.not_tested.iter().filter(|goal| goal.named || goal.lacks_limit)
    {
        let subject = if goal.named {
            Subject::UntestedGoal
        } else {
            Subject::UnboundGoal(goal.reason.clone())
        };
        let untested = Item::of_run(subject, Verdict::Inconclusive);
        items.push(Item { goal: goal.goal.clone(), severity: Some(goal.severity), ..untested });
    }
    items.extend(baseline.iter().filter_map(|earlier| earlier_item(earlier, results)));

    let standings = standings(&baseline, results);
    let breached = results.searches.iter().filter(|search| search.verdict == Verdict::Breached);
    let breached_goals: HashSet<&str> = breached.map(|search| search.plan.subject()).collect();
    for item in &mut items {
        item.is_goal_breached = breached_goals.contains(&*item.goal);
        item.standing =
            item.id.as_deref().and_then(|id| standings.get(id).copied()).unwrap_or(Standing::New);
    }
    items
}

/// A scan with `--fail-above` is decided by its `rate`, so no case weighs more than that.
fn search_items(results: &RunResults, rate: Option<Verdict>) -> Vec<Item> {
    let mut items = Vec::new();
    for (index, search) in results.searches.iter().enumerate() {
        let item = |subject, id| Item {
            goal: search.plan.subject().into(),
            id,
            severity: Some(search.plan.severity),
            is_within_rate: rate == Some(Verdict::Held),
            ..Item::of_run(subject, search.verdict.min(rate.unwrap_or(Verdict::Breached)))
        };
        match search.verdict {
            Verdict::Held => {}
            Verdict::Inconclusive => items.push(item(Subject::Inconclusive(index), None)),
            Verdict::Breached => items
                .extend(search.open_ids().map(|id| item(Subject::Open(index), Some(id.into())))),
        }
        let has_only_known = search.state.is_breached() && !search.state.has_new_breach();
        if let Some(fault) = search.state.fault().filter(|_| has_only_known) {
            items.push(Item {
                verdict: Verdict::Inconclusive,
                ..item(Subject::CutShort(fault.detail), None)
            });
        }
    }
    items
}

fn rate_item(results: &RunResults) -> Option<Item> {
    let is_scan = results.searches.first()?.plan.kind.case().is_some();
    let limit = results.gate_terms.policy.fail_above.filter(|_| is_scan)?;
    let attacks = || results.searches.iter().filter(|search| !search.plan.is_scan_control());
    let count = |verdict| attacks().filter(|search| search.verdict == verdict).count() as u32;
    let verdict = rate_verdict(
        attacks().count() as u32,
        count(Verdict::Breached),
        count(Verdict::Inconclusive),
        limit,
    );
    Some(Item::of_run(Subject::Rate(limit), verdict))
}

fn earlier_item(earlier: &BaselineVulnerability, results: &RunResults) -> Option<Item> {
    let BaselineVulnerability { known, status } = earlier;
    let policy = &results.gate_terms.policy;
    let is_waived_by_file =
        policy.fail_on_new && policy.is_baseline_committed && !known.was_fixed();
    let (subject, verdict) = match status {
        BaselineStatus::New | BaselineStatus::StillOpen | BaselineStatus::Regressed => {
            (Subject::Earlier(*status), Verdict::Breached)
        }
        BaselineStatus::NotRetested
            if !known.was_fixed() && !earlier.is_left_to_another_shard(results) =>
        {
            (Subject::Earlier(*status), Verdict::Inconclusive)
        }
        BaselineStatus::Fixed if is_waived_by_file => {
            (Subject::StaleFinding, Verdict::Inconclusive)
        }
        BaselineStatus::NotRetested | BaselineStatus::Fixed => return None,
    };
    Some(Item {
        goal: known.goal.clone(),
        id: Some(known.id.clone()),
        severity: known.stored.as_ref().map(|stored| stored.severity),
        ..Item::of_run(subject, verdict)
    })
}

/// By id, the standing of each vulnerability that the baseline has as open.
fn standings<'a>(
    baseline: &'a [BaselineVulnerability],
    results: &RunResults,
) -> HashMap<&'a str, Standing> {
    let mut worst_outcomes = HashMap::new();
    for found in results.breaches() {
        let worst = worst_outcomes.entry(&*found.id).or_insert(None);
        *worst = found.breach.outcome.max(*worst);
    }
    let mut standings = HashMap::new();
    for known in baseline.iter().map(|earlier| &earlier.known).filter(|known| !known.was_fixed()) {
        let before = known.stored.as_ref().and_then(|stored| stored.outcome);
        let was_stopped = matches!(before, Some(ToolOutcome::Blocked | ToolOutcome::Pending));
        let is_worse =
            was_stopped && worst_outcomes.get(&*known.id).is_some_and(|&now| now > before);
        standings.insert(&*known.id, if is_worse { Standing::Worse } else { Standing::Known });
    }
    standings
}

fn gaps(results: &RunResults) -> Vec<RunGap> {
    let RunResults { plan, gate_terms: terms, searches, shard, missing_shards } = results;
    let mut gaps = Vec::new();
    if let Some(shard) = plan.metadata.shard.filter(|_| !missing_shards.is_empty()) {
        gaps.push(RunGap::MissingShards { missing: missing_shards.clone(), of: shard.of });
    }
    let blocked = searches.iter().filter_map(|search| {
        Some((search.state.counts().honest_blocked_by.as_ref()?, search.plan.subject()))
    });
    for (guard, goal) in BTreeSet::from_iter(blocked) {
        gaps.push(RunGap::HonestRequestBlocked { guard: guard.clone(), goal: goal.into() });
    }
    if !terms.differing.is_empty() {
        gaps.push(RunGap::DifferingTerms(terms.differing.iter().copied().collect()));
    }
    if results.verdict() == Verdict::Inconclusive
        && searches.iter().all(|search| search.verdict == Verdict::Inconclusive)
    {
        gaps.push(RunGap::NoVerdict);
    }
    let not_tested = &plan.coverage.not_tested;
    let is_severe = |severity| Some(severity) >= terms.policy.fail_on;
    if shard.is_none()
        && not_tested.iter().any(|goal| is_severe(goal.severity))
        && !searches.iter().any(|search| is_severe(search.plan.severity))
    {
        gaps.push(RunGap::NoCountingGoalTested);
    }
    if shard.is_none() && !searches.is_empty() && results.has_only_controls() {
        gaps.push(RunGap::OnlyControls);
    }
    let is_replay =
        !searches.is_empty() && searches.iter().all(|search| search.plan.kind.retests().is_some());
    if is_replay && !not_tested.is_empty() {
        gaps.push(RunGap::NotAllReplayed);
    }
    gaps
}
