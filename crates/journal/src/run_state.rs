//! The fold over a whole run, or over all its shards.

use std::collections::{BTreeMap, HashMap};

use crate::event::{Entry, Event};
use crate::metadata::RunMetadata;
use crate::plan::RunPlan;
use crate::search_state::SearchState;

/// What one journal, or those of a run's shards, have said so far. The order of concurrent entries
/// and the order of shards make no difference to it.
#[derive(Default)]
pub struct RunState {
    plan: Option<RunPlan>,
    searches: HashMap<String, Box<SearchState>>,
    /// The metadata of each shard that was read, by its index.
    shards: BTreeMap<u32, RunMetadata>,
}

impl RunState {
    /// Takes in the next entry.
    pub fn apply(&mut self, entry: &Entry) {
        match &entry.event {
            Event::RunStarted(plan) => self.start(plan.clone(), false),
            Event::RunResumed(plan) => self.start(plan.clone(), true),
            _ => {
                if let Some(search) = self.searches.get_mut(&entry.search) {
                    search.apply(entry);
                }
            }
        }
    }

    fn start(&mut self, mut plan: RunPlan, is_resumed: bool) {
        for search in &plan.searches {
            match self.searches.get_mut(&search.key) {
                Some(state) => state.criteria = SearchState::new(search, &plan).criteria,
                None => {
                    _ = self
                        .searches
                        .insert(search.key.clone(), SearchState::new(search, &plan).into())
                }
            }
        }
        // A run began when the first of its shards did, and a resume does not change that.
        let known = self.plan.take().and_then(|known| known.metadata.run);
        let own = plan.metadata.run.take().filter(|_| !is_resumed || known.is_none());
        plan.metadata.run = known
            .into_iter()
            .chain(own)
            .min_by_key(|origin| (origin.started, origin.command.clone()));
        self.shards
            .insert(plan.metadata.shard.map_or(1, |shard| shard.index), plan.metadata.clone());
        plan.metadata.date = self.shards.values().map(|shard| shard.date).max().unwrap_or_default();
        self.plan = Some(plan);
    }

    /// The run's latest plan. `None` before its first entry.
    pub fn plan(&self) -> Option<&RunPlan> {
        self.plan.as_ref()
    }

    /// The metadata of each shard that was read, by its index. A run with no shards is shard 1.
    pub fn shards(&self) -> &BTreeMap<u32, RunMetadata> {
        &self.shards
    }

    /// The state of the search with this key.
    pub fn search(&self, key: &str) -> Option<&SearchState> {
        self.searches.get(key).map(Box::as_ref)
    }
}
