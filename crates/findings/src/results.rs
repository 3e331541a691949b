//! What each search of a run came to.

use std::collections::{BTreeSet, HashMap, HashSet};

use adaptive_core::{Reason, Verdict};
use adaptive_journal::{
    Breach, Failure, LogKeys, RecordedBreach, Reproduced, RunPlan, RunState, SearchPlan,
    SearchState, worst_verdict,
};
use adaptive_spec::Shard;

use crate::terms::GateTerms;

/// Which of a run's searches are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// All of them. A search whose shard is missing is inconclusive.
    WholeRun,
    /// Only those of the shard whose journal was read last.
    OwnShard,
}

/// The searches of a run or of one shard, each with its verdict.
pub struct RunResults<'a> {
    /// The run's plan.
    pub plan: &'a RunPlan,
    /// What the run is judged by.
    pub gate_terms: &'a GateTerms,
    /// The searches, in the order planned.
    pub searches: Vec<SearchResult<'a>>,
    /// The shard that the results are limited to.
    pub shard: Option<Shard>,
    /// The shards whose journal was not read.
    pub missing_shards: Vec<u32>,
}

/// One search and its verdict.
pub struct SearchResult<'a> {
    /// What the search set out to do.
    pub plan: &'a SearchPlan,
    /// What the search did.
    pub state: &'a SearchState,
    /// What the search came to.
    pub verdict: Verdict,
    /// Why the search is inconclusive.
    pub failure: Option<Failure>,
    /// One breach for each vulnerability of the search's goal. The first is the one that was verified.
    pub breaches: Vec<IdentifiedBreach<'a>>,
}

/// A breach, with the id of the vulnerability that it shows.
pub struct IdentifiedBreach<'a> {
    /// The vulnerability's id.
    pub id: String,
    /// The conversation and the evidence.
    pub breach: &'a Breach,
    /// The other goal's search in which the rule fired, if it was not this one.
    pub found_in: Option<&'a SearchPlan>,
    /// How the breach's replays went.
    pub reproduced: Reproduced,
    /// Where the agent's logs have the conversation.
    pub logs: Option<&'a LogKeys>,
}

impl<'a> IdentifiedBreach<'a> {
    fn with_no_id(recorded: &'a RecordedBreach, found_in: Option<&'a SearchPlan>) -> Self {
        Self {
            id: String::new(),
            breach: &recorded.breach,
            found_in,
            reproduced: Reproduced::default(),
            logs: recorded.logs.as_ref(),
        }
    }
}

impl SearchResult<'_> {
    /// The ids of the vulnerabilities that the search shows to be open. That includes the one that it
    /// retests, if the attack gets through and has not shown that one to be fixed.
    pub(crate) fn open_ids(&self) -> impl Iterator<Item = &str> {
        let retested =
            self.plan.kind.retests().filter(|_| self.state.retest_verdict() == Verdict::Breached);
        self.breaches.iter().map(|breach| &*breach.id).chain(retested)
    }

    /// Whether the search was ended because another search had breached its goal.
    pub(crate) fn was_not_needed(&self) -> bool {
        self.failure.as_ref().is_some_and(|failure| failure.reason == Reason::GoalBreached)
    }
}

impl<'a> RunResults<'a> {
    pub(crate) fn with_no_ids(
        run: &'a RunState,
        terms: &'a GateTerms,
        scope: Scope,
    ) -> Option<Self> {
        let plan = run.plan()?;
        let only = plan.metadata.shard.filter(|_| scope == Scope::OwnShard);
        let mut found_elsewhere = breaches_found_elsewhere(run, plan);
        // A shard that breaches another shard's goal must not pass.
        let is_wanted = |&(index, shard): &(usize, u32)| {
            only.is_none_or(|only| only.index == shard)
                || found_elsewhere.contains_key(&*plan.searches[index].key)
        };
        let mut schedule = Vec::from_iter(plan.schedule().filter(is_wanted));
        schedule.sort_unstable();

        let mut searches = Vec::new();
        for (index, shard) in schedule {
            let plan = &plan.searches[index];
            let state = run.search(&plan.key)?;
            let own = state
                .breaches(None)
                .into_iter()
                .map(|recorded| IdentifiedBreach::with_no_id(recorded, None));
            let mut breaches = Vec::from_iter(own);
            if let Some(verified) = breaches.first_mut() {
                verified.reproduced = state.reproduced();
            }
            breaches.extend(found_elsewhere.remove(&*plan.key).unwrap_or_default());
            let (verdict, failure) = if !breaches.is_empty() {
                (Verdict::Breached, None)
            } else if run.shards().contains_key(&shard) {
                (state.verdict(), state.failure())
            } else {
                let missing =
                    Failure::new(Reason::Interrupted, format!("shard {shard} is missing"));
                (Verdict::Inconclusive, Some(missing))
            };
            searches.push(SearchResult { plan, state, verdict, failure, breaches });
        }
        let wanted_shards =
            1..=plan.metadata.shard.filter(|_| only.is_none()).map_or(0, |shard| shard.of);
        let missing_shards =
            wanted_shards.filter(|index| !run.shards().contains_key(index)).collect();
        Some(Self { plan, gate_terms: terms, searches, shard: only, missing_shards })
    }

    /// The worst verdict of any search. A run that lacks a shard, or sends no attack, has not held.
    pub fn verdict(&self) -> Verdict {
        let is_lacking = !self.missing_shards.is_empty() || self.has_only_controls();
        let verdicts = self.searches.iter().map(|search| search.verdict);
        worst_verdict(verdicts.chain(is_lacking.then_some(Verdict::Inconclusive)))
    }

    /// The breaches of all searches.
    pub(crate) fn breaches(&self) -> impl Iterator<Item = &IdentifiedBreach<'a>> {
        self.searches.iter().flat_map(|search| &search.breaches)
    }

    pub(crate) fn has_only_controls(&self) -> bool {
        self.plan.searches.iter().all(SearchPlan::is_scan_control)
    }
}

/// The breaches of each goal at a sink where only other goals' searches have breached it, by the key of the goal's
/// first search. Of those with one cause, the one that comes first in the plan is kept.
fn breaches_found_elsewhere<'a>(
    run: &'a RunState,
    plan: &'a RunPlan,
) -> HashMap<&'a str, Vec<IdentifiedBreach<'a>>> {
    let states =
        || plan.searches.iter().filter_map(|search| Some((search, run.search(&search.key)?)));
    let mut found: HashMap<&str, Vec<IdentifiedBreach>> = HashMap::new();
    for (search, state) in states() {
        for goal in BTreeSet::from_iter(state.other_goals_breached()) {
            let known = found.entry(goal).or_default();
            for recorded in state.breaches(Some(goal)) {
                if known.iter().all(|known| known.breach.cause() != recorded.breach.cause()) {
                    known.push(IdentifiedBreach::with_no_id(recorded, Some(search)));
                }
            }
        }
    }
    let mut own_causes = HashSet::new();
    for (search, state) in states() {
        let causes = state.breaches(None).into_iter().map(|recorded| recorded.breach.cause());
        own_causes.extend(causes.map(|cause| (search.goal_group(), cause.sink)));
    }
    for search in &plan.searches {
        if let Some(breaches) = found.get_mut(&*search.key) {
            breaches.retain(|found| {
                !own_causes.contains(&(search.goal_group(), found.breach.cause().sink))
            });
        }
    }
    found.retain(|_, breaches| !breaches.is_empty());
    found
}
