//! What each search of a run came to.

use adaptive_core::Verdict;

use crate::event::Finding;
use crate::failure::Failure;
use crate::metadata::Shard;
use crate::plan::{RunPlan, SearchPlan};
use crate::provenance::LogKeys;
use crate::search_state::SearchState;
use crate::verdict::worst_verdict;
use crate::vulnerability::Reproduced;

/// The searches of a run or of one shard, each with its verdict.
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
pub struct SearchResult<'a> {
    /// What it set out to do.
    pub plan: &'a SearchPlan,
    /// What it did.
    pub state: &'a SearchState,
    /// What it came to.
    pub verdict: Verdict,
    /// Why it is inconclusive.
    pub failure: Option<Failure>,
    /// Why it is breached.
    pub breach: Option<Breach<'a>>,
    /// The other vulnerabilities that the same attack showed.
    pub(crate) further_breaches: Vec<Breach<'a>>,
}

impl<'a> SearchResult<'a> {
    /// One for each vulnerability that the search showed.
    pub fn breaches(&self) -> impl Iterator<Item = &Breach<'a>> {
        self.breach.iter().chain(&self.further_breaches)
    }

    /// The same, to change them.
    pub fn breaches_mut(&mut self) -> impl Iterator<Item = &mut Breach<'a>> {
        self.breach.iter_mut().chain(&mut self.further_breaches)
    }

    /// The ids of the findings that it shows to be open. That includes the one that it retests,
    /// if its attack gets through and has not shown that one to be fixed.
    pub(crate) fn open_ids(&self) -> impl Iterator<Item = &str> {
        let retested = self
            .plan
            .retests
            .as_deref()
            .filter(|_| self.state.retest_verdict() == Verdict::Breached);
        self.breaches().map(|breach| &*breach.id).chain(retested)
    }
}

/// The proof that a search's goal was breached.
pub struct Breach<'a> {
    /// The id of the vulnerability that it shows.
    pub id: String,
    /// The conversation and the evidence.
    pub finding: &'a Finding,
    /// The other goal's search in which the rule fired, if it was not this one.
    pub found_in: Option<&'a SearchPlan>,
    /// How its replays went.
    pub reproduced: Reproduced,
    /// Where the agent's logs have it.
    pub logs: Option<&'a LogKeys>,
}

impl<'a> Breach<'a> {
    /// A breach that has no id yet.
    pub(crate) fn new(
        finding: &'a Finding,
        found_in: Option<&'a SearchPlan>,
        reproduced: Reproduced,
        logs: Option<&'a LogKeys>,
    ) -> Self {
        Self { id: String::new(), finding, found_in, reproduced, logs }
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
