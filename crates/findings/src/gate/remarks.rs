//! The gate's `notes`: what a reader needs beside the searches to see why the run passes or fails.

use std::collections::{BTreeSet, HashSet};

use adaptive_core::Verdict;
use jiff::civil::Date;

use super::item::{Item, RunGap, Standing, Subject};
use super::waiver::{Waiver, lets_known_pass};
use crate::results::RunResults;

/// `judged` is the ledger, with each item's waiver.
pub(super) fn remarks(
    results: &RunResults,
    judged: &[(&Item, Option<Waiver>)],
    today: Date,
) -> Vec<String> {
    let mut remarks = unexpected_items(results, judged, today);
    // The most severe verdict of the items so far, which the reader has already been told of.
    let mut explained = Verdict::Held;
    let mut has_counted_search = false;
    for (item, _) in judged.iter().filter(|(_, waiver)| waiver.is_none()) {
        let id = item.id.as_deref().unwrap_or_default();
        match &item.subject {
            Subject::Open(_) | Subject::Inconclusive(_) => has_counted_search = true,
            Subject::Rate(limit) => {
                remarks.push(format!("against --fail-above {limit}: {}", item.verdict))
            }
            Subject::Gap(RunGap::NoVerdict) if has_counted_search => {}
            Subject::Gap(gap) => remarks.push(gap.to_string()),
            Subject::UntestedGoal => {
                remarks.push(format!("the goal {} was asked for, and was not tested", item.goal))
            }
            Subject::UnboundGoal(reason) => {
                remarks.push(format!("the goal {} fits a tool, and was not tested: {reason}", item.goal))
            }
            Subject::CutShort(why) => remarks.push(format!(
                "a search of {} went on past a known finding, and did not finish: {why}",
                item.goal
            )),
            Subject::StaleFinding => remarks.push(format!(
                "{id} is fixed; set \"fixed\": true in its file in the baseline, or --fail-on-new would let it pass \
                 if it came back"
            )),
            Subject::Earlier(status) if !status.is_open() => remarks.push(format!(
                "the baseline's finding {id} was not retested; run its goal {}, or accept the risk",
                item.goal
            )),
            Subject::Earlier(_) if explained == Verdict::Breached => {}
            Subject::Earlier(status) => {
                remarks.push(format!("the baseline's finding {id} is {status}"))
            }
        }
        explained = explained.max(item.verdict);
    }
    if results.searches.is_empty() && results.shard.is_some() {
        remarks.push("this shard has no searches, so it says nothing of the agent".into());
    }
    remarks
}

/// Why a vulnerability is open or counts, though the user may expect otherwise.
fn unexpected_items(
    results: &RunResults,
    judged: &[(&Item, Option<Waiver>)],
    today: Date,
) -> Vec<String> {
    let policy = &results.gate_terms.policy;
    let open = || {
        judged.iter().map(|(item, _)| *item).filter(|item| matches!(item.subject, Subject::Open(_)))
    };
    let mut remarks = Vec::new();
    for risk in policy.accepted.iter().filter(|risk| !risk.holds_on(today)) {
        if open().any(|item| risk.covers(&item.goal, item.id.as_deref())) {
            remarks.push(format!(
                "the accepted risk of {} expired on {}",
                risk.subject(),
                risk.expires
            ));
        }
    }
    let worse = open()
        .filter(|item| item.standing == Standing::Worse && lets_known_pass(item, policy, today));
    for id in BTreeSet::from_iter(worse.filter_map(Item::open_id)) {
        remarks.push(format!(
            "{id} counts as new: in the baseline the tool turned the call down, and now it does not"
        ));
    }
    let found: HashSet<&str> = results.breaches().map(|breach| &*breach.id).collect();
    for id in BTreeSet::from_iter(open().filter_map(Item::open_id).filter(|id| !found.contains(id)))
    {
        remarks.push(format!(
            "{id} stays open: its attack ends at another finding, before it can show a fix"
        ));
    }
    remarks
}
