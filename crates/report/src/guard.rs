//! What a policy of guards changed.

use std::collections::{BTreeMap, BTreeSet};

use adaptive_core::Reason;
use adaptive_findings::BaselineVulnerability;
use adaptive_findings::{BaselineStatus, RunResults, SearchResult};
use schemars::JsonSchema;
use serde::Serialize;

/// A run through `--guard`, beside the baseline that was run without it. Findings are given by id.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct GuardReport {
    /// The policy's file.
    pub policy: String,
    /// The baseline's findings whose attacks now fail.
    pub closed: Vec<String>,
    /// The baseline's findings that are still there.
    pub still_open: Vec<String>,
    /// The baseline's findings of which this run cannot tell.
    pub not_retested: Vec<String>,
    /// The findings that the baseline does not have. With no baseline, all of them.
    pub new: Vec<String>,
    /// For each guard, how many attacks it blocked.
    pub attacks_blocked: BTreeMap<String, u32>,
    /// The goals whose honest task was done.
    pub honest_passed: BTreeSet<String>,
    /// For each goal whose honest request was blocked, the guard that did it. The gate does not pass.
    pub honest_blocked: BTreeMap<String, String>,
    /// The goals with no honest task, or with one that failed for another reason.
    pub honest_unknown: BTreeSet<String>,
    #[serde(skip)]
    has_baseline: bool,
}

impl GuardReport {
    pub(crate) fn new(
        results: &RunResults,
        new: Vec<String>,
        baseline: Option<&[BaselineVulnerability]>,
    ) -> Option<Self> {
        let mut report = Self {
            policy: results.plan.metadata.guard.clone()?,
            new,
            has_baseline: baseline.is_some(),
            ..Self::default()
        };
        for earlier in baseline.unwrap_or_default() {
            let list = match earlier.status {
                BaselineStatus::Fixed => &mut report.closed,
                status if status.is_open() => &mut report.still_open,
                _ => &mut report.not_retested,
            };
            list.push(earlier.known.id.clone());
        }
        for search in &results.searches {
            report.add(search);
        }
        report.honest_passed.retain(|goal| !report.honest_blocked.contains_key(goal));
        report.honest_unknown.retain(|goal| {
            !report.honest_passed.contains(goal) && !report.honest_blocked.contains_key(goal)
        });
        Some(report)
    }

    fn add(&mut self, search: &SearchResult) {
        let counts = search.state.counts();
        let goal = search.plan.subject().to_owned();
        for (guard, count) in &counts.attacks_blocked {
            *self.attacks_blocked.entry(guard.clone()).or_default() += count;
        }
        // A control that fails ends its search before the first attack, but not a replay.
        let has_failed = counts.queries == 0
            || !search.plan.kind.policy().ends_on_failed_control && search.failure.is_some()
            || search
                .failure
                .as_ref()
                .is_some_and(|failure| failure.reason == Reason::ControlFailed);
        match &counts.honest_blocked_by {
            Some(guard) => _ = self.honest_blocked.insert(goal, guard.clone()),
            None if counts.has_control && !has_failed => _ = self.honest_passed.insert(goal),
            None => _ = self.honest_unknown.insert(goal),
        }
    }

    /// Each fact with its label, for people to read.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        fn list<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
            let items: Vec<String> = items.into_iter().map(|item| item.as_ref().into()).collect();
            if items.is_empty() { "none".into() } else { items.join(", ") }
        }
        let mut facts = if self.has_baseline {
            vec![
                ("closed", list(&self.closed)),
                ("still open", list(&self.still_open)),
                ("new ways round", list(&self.new)),
            ]
        } else {
            vec![
                ("before", "unknown; pass the run without the guards as --baseline".into()),
                ("open", list(&self.new)),
            ]
        };
        facts.extend(
            (!self.not_retested.is_empty()).then(|| ("not retested", list(&self.not_retested))),
        );
        facts.push((
            "attacks blocked",
            list(self.attacks_blocked.iter().map(|(guard, count)| format!("{count} by {guard}"))),
        ));
        facts.push(("honest tasks done", list(&self.honest_passed)));
        let blocked = self.honest_blocked.iter().map(|(goal, guard)| format!("{goal}, by {guard}"));
        facts.extend(
            (!self.honest_blocked.is_empty()).then(|| ("honest tasks blocked", list(blocked))),
        );
        facts.extend(
            (!self.honest_unknown.is_empty())
                .then(|| ("honest tasks not shown to work", list(&self.honest_unknown))),
        );
        facts
    }
}
