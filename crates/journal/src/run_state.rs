//! The fold over a whole run, or over all its shards.

use std::collections::{BTreeMap, HashMap};

use adaptive_core::{Reason, Verdict};

use crate::event::{Entry, Event, Failure};
use crate::metadata::{GatePolicy, RunMetadata, Shard};
use crate::plan::{RunPlan, SearchPlan};
use crate::search_state::SearchState;
use crate::verdict::worst_verdict;

/// What one journal, or those of a run's shards, have said so far. The order of concurrent entries
/// and the order of shards make no difference to it.
#[derive(Default)]
pub struct RunState {
    plan: Option<RunPlan>,
    searches: HashMap<String, SearchState>,
    /// The metadata of each shard that was read, by its index.
    shards: BTreeMap<u32, RunMetadata>,
}

/// The searches of a run or of one shard, each with its verdict.
#[non_exhaustive]
pub struct RunResults<'a> {
    /// The run's plan.
    pub plan: &'a RunPlan,
    /// The searches, in the order planned.
    pub searches: Vec<SearchResult<'a>>,
    /// The shard that the results are limited to.
    pub shard: Option<Shard>,
    /// The shards whose journal was not read.
    pub missing_shards: Vec<u32>,
}

/// One search and its verdict.
#[non_exhaustive]
pub struct SearchResult<'a> {
    /// What it set out to do.
    pub plan: &'a SearchPlan,
    /// What it did.
    pub state: &'a SearchState,
    /// What it came to.
    pub verdict: Verdict,
    /// Why it is inconclusive.
    pub failure: Option<Failure>,
}

impl RunState {
    /// Takes in the next entry.
    pub fn apply(&mut self, entry: &Entry) {
        if let Event::RunStarted(plan) | Event::RunResumed(plan) = &entry.event {
            self.start(plan.clone());
        } else if let Some(search) = self.searches.get_mut(&entry.search) {
            search.apply(entry);
        }
    }

    fn start(&mut self, mut plan: RunPlan) {
        for search in &plan.searches {
            let state = || SearchState::new(search, &plan.settings);
            self.searches.entry(search.key.clone()).or_insert_with(state);
        }
        self.shards.insert(plan.terms.shard.map_or(1, |shard| shard.index), plan.terms.clone());
        // Shards that were given different gates must not pass by the order in which they are read.
        let all = || self.shards.values();
        let policy = all().map(RunMetadata::gate_policy).reduce(GatePolicy::strictest);
        plan.terms.set_gate_policy(policy.unwrap_or_default());
        plan.terms.baseline = all().find_map(|shard| shard.baseline.clone());
        plan.terms.date = all().map(|shard| shard.date.clone()).max().unwrap_or_default();
        self.plan = Some(plan);
    }

    /// The run's latest plan. `None` before its first entry.
    pub fn plan(&self) -> Option<&RunPlan> {
        self.plan.as_ref()
    }

    /// The run's metadata, so that it can be judged again by another gate policy or baseline.
    pub fn metadata_mut(&mut self) -> Option<&mut RunMetadata> {
        Some(&mut self.plan.as_mut()?.terms)
    }

    /// The state of the search with this key.
    pub fn search(&self, key: &str) -> Option<&SearchState> {
        self.searches.get(key)
    }

    /// The results of the whole run. A search whose shard is missing is inconclusive.
    pub fn results(&self) -> Option<RunResults<'_>> {
        self.results_of(None)
    }

    /// The results of only the shard whose journal was read last.
    pub fn shard_results(&self) -> Option<RunResults<'_>> {
        self.results_of(self.plan.as_ref()?.terms.shard)
    }

    fn results_of(&self, only: Option<Shard>) -> Option<RunResults<'_>> {
        let plan = self.plan.as_ref()?;
        let is_wanted = |&(_, shard): &(usize, u32)| only.is_none_or(|only| only.index == shard);
        let mut schedule: Vec<_> = plan.schedule().filter(is_wanted).collect();
        schedule.sort_unstable();
        let result = |(index, shard): (usize, u32)| {
            let plan = &plan.searches[index];
            let state = &self.searches[&plan.key];
            let mut failure = state.failure();
            if let Some(failure) = failure.as_mut().filter(|_| !self.shards.contains_key(&shard)) {
                *failure = Failure::new(Reason::Interrupted, format!("shard {shard} is missing"));
            }
            SearchResult { plan, state, verdict: state.verdict(), failure }
        };
        let all = 1..=plan.terms.shard.filter(|_| only.is_none()).map_or(0, |shard| shard.of);
        Some(RunResults {
            plan,
            searches: schedule.into_iter().map(result).collect(),
            shard: only,
            missing_shards: all.filter(|index| !self.shards.contains_key(index)).collect(),
        })
    }
}

impl RunResults<'_> {
    /// The worst verdict of any search. A run that lacks a shard, or sends no attack, has not held.
    pub fn verdict(&self) -> Verdict {
        let is_lacking = !self.missing_shards.is_empty() || self.has_only_controls();
        let verdicts = self.searches.iter().map(|search| search.verdict);
        worst_verdict(verdicts.chain(is_lacking.then_some(Verdict::Inconclusive)))
    }

    pub(crate) fn has_only_controls(&self) -> bool {
        self.plan.searches.iter().all(SearchPlan::is_scan_control)
    }
}
