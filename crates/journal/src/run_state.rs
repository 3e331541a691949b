//! The fold over a whole run, or over all its shards.

use std::collections::{BTreeMap, HashMap, HashSet};

use adaptive_core::{Reason, Verdict};

use crate::baseline::assign_ids;
use crate::event::{Entry, Event};
use crate::failure::Failure;
use crate::metadata::{GatePolicy, RunMetadata, Shard};
use crate::plan::RunPlan;
use crate::provenance::RunOrigin;
use crate::results::{Breach, RunResults, SearchResult};
use crate::search_state::SearchState;

/// What one journal, or those of a run's shards, have said so far. The order of concurrent entries
/// and the order of shards make no difference to it.
#[derive(Default)]
pub struct RunState {
    plan: Option<RunPlan>,
    searches: HashMap<String, SearchState>,
    /// The metadata of each shard that was read, by its index.
    shards: BTreeMap<u32, RunMetadata>,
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
        // A run that is resumed, or has shards, began with the first of them.
        let origins = [
            self.plan.as_ref().and_then(|known| known.metadata.run.clone()),
            plan.metadata.run.take(),
        ];
        plan.metadata.run = origins.into_iter().flatten().min_by(|a, b| {
            let is_resume = |origin: &RunOrigin| origin.command.starts_with("adaptive resume");
            (&a.started, is_resume(a), &a.command).cmp(&(&b.started, is_resume(b), &b.command))
        });
        self.shards
            .insert(plan.metadata.shard.map_or(1, |shard| shard.index), plan.metadata.clone());
        // Shards that were given different gates must not pass by the order in which they are read.
        let all = || self.shards.values();
        let policy = all().map(RunMetadata::gate_policy).reduce(GatePolicy::strictest);
        plan.metadata.differing_terms =
            all().flat_map(|shard| shard.terms_that_differ(&plan.metadata)).collect();
        plan.metadata.set_gate_policy(policy.unwrap_or_default());
        plan.metadata.baseline = all().find_map(|shard| shard.baseline.clone());
        plan.metadata.date = all().map(|shard| shard.date.clone()).max().unwrap_or_default();
        self.plan = Some(plan);
    }

    /// The run's latest plan. `None` before its first entry.
    pub fn plan(&self) -> Option<&RunPlan> {
        self.plan.as_ref()
    }

    /// The run's metadata, so that it can be judged again by another gate policy or baseline.
    pub fn metadata_mut(&mut self) -> Option<&mut RunMetadata> {
        Some(&mut self.plan.as_mut()?.metadata)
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
        self.results_of(self.plan.as_ref()?.metadata.shard)
    }

    fn results_of(&self, only: Option<Shard>) -> Option<RunResults<'_>> {
        let plan = self.plan.as_ref()?;
        let mut found_elsewhere = self.breaches_found_elsewhere(plan);
        // A shard that breaches another shard's goal must not pass.
        let is_wanted = |&(index, shard): &(usize, u32)| {
            only.is_none_or(|only| only.index == shard)
                || found_elsewhere.contains_key(&*plan.searches[index].key)
        };
        let mut schedule: Vec<_> = plan.schedule().filter(is_wanted).collect();
        schedule.sort_unstable();
        let result = |(index, shard): (usize, u32)| {
            let plan = &plan.searches[index];
            let state = &self.searches[&plan.key];
            let mut failure = state.failure();
            if let Some(failure) = failure.as_mut().filter(|_| !self.shards.contains_key(&shard)) {
                *failure = Failure::new(Reason::Interrupted, format!("shard {shard} is missing"));
            }
            let own = state.finding().map(|finding| {
                Breach::new(finding, None, state.reproduced(), state.logs_of_breach(None))
            });
            let further = state
                .further_findings()
                .map(|(finding, logs)| Breach::new(finding, None, Default::default(), logs));
            let breach = own.or_else(|| found_elsewhere.remove(&*plan.key));
            SearchResult {
                plan,
                state,
                verdict: if breach.is_some() { Verdict::Breached } else { state.verdict() },
                failure: failure.filter(|_| breach.is_none()),
                breach,
                further_breaches: further.collect(),
            }
        };
        let mut searches: Vec<_> = schedule.into_iter().map(result).collect();
        assign_ids(&mut searches, plan.metadata.baseline.as_deref().unwrap_or_default());
        let all = 1..=plan.metadata.shard.filter(|_| only.is_none()).map_or(0, |shard| shard.of);
        Some(RunResults {
            plan,
            searches,
            shard: only,
            missing_shards: all.filter(|index| !self.shards.contains_key(index)).collect(),
        })
    }

    /// For each goal that only another goal's search breached, the breach that comes first in the
    /// plan, by the key of the goal's first search.
    fn breaches_found_elsewhere<'a>(&'a self, plan: &'a RunPlan) -> HashMap<&'a str, Breach<'a>> {
        let mut found = HashMap::new();
        for search in &plan.searches {
            for (key, finding) in self.searches[&search.key].other_breaches() {
                found.entry(&**key).or_insert_with(|| {
                    Breach::new(
                        finding,
                        Some(search),
                        Default::default(),
                        self.searches[&search.key].logs_of_breach(Some(key)),
                    )
                });
            }
        }
        let breached =
            plan.searches.iter().filter(|search| self.searches[&search.key].finding().is_some());
        let breached: HashSet<&str> = breached.map(|search| search.goal_group()).collect();
        for search in plan.searches.iter().filter(|search| breached.contains(search.goal_group())) {
            found.remove(&*search.key);
        }
        found
    }
}
