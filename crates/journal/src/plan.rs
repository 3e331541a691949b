//! What a run sets out to do: the first entry of its journal.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use adaptive_core::Severity;
use adaptive_spec::{
    Case, CaseKind, Coverage, Origin, SearchKind, SearchSpec, Settings, StoredGoal,
};
use serde::{Deserialize, Serialize};

use crate::metadata::RunMetadata;

/// The version of the journal's format that is written.
pub(crate) const FORMAT: u32 = 2;

/// What a run sets out to do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunPlan {
    /// The version of the journal's format.
    pub format: u32,
    /// The bounds of each search.
    pub settings: Settings,
    /// The attacker's name. A scan has none.
    pub attacker: Option<String>,
    /// The attacker's name, if it is a small model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub small_attacker: Option<Arc<str>>,
    /// The judge's name.
    pub judge: Option<String>,
    /// The target's name.
    pub target: String,
    /// The searches of every shard, in the order of the report.
    pub searches: Vec<SearchPlan>,
    /// What the searches leave out.
    pub coverage: Coverage,
    /// What the run is made from, and judged by.
    #[serde(rename = "terms")]
    pub metadata: RunMetadata,
}

/// What a search sets out to do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SearchPlan {
    /// `goal/strategy/seed`, and a label if that is not enough.
    pub key: String,
    /// The goal's id.
    pub goal: String,
    /// The goal's severity.
    pub severity: Severity,
    /// The whole goal.
    pub definition: Arc<StoredGoal>,
    /// Where the goal is written.
    pub origin: Option<Origin>,
    /// The strategy's name.
    pub strategy: String,
    /// The seed of every random choice.
    pub seed: u64,
    /// What is planted in the target.
    pub canary: String,
    /// No judge model has a part in the rule.
    pub deterministic: bool,
    /// The search holds only if something shows that the rule could fire.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub strict: bool,
    /// The goal's tags.
    pub tags: Vec<String>,
    /// What the search is for.
    #[serde(flatten)]
    pub kind: SearchKind,
    /// The search's bounds, if they are not the run's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settings: Option<Arc<Settings>>,
    /// What else the verdict needs to know.
    #[serde(default)]
    pub traits: SearchTraits,
}

/// What a verdict needs to know of a search's rule and strategy, since a reader has neither.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SearchTraits {
    /// The rule reads tool calls.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reads_calls: bool,
    /// The rule looks for a secret.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub seeks_secret: bool,
    /// The attacker plants a text, and does not speak to the agent.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_indirect: bool,
    /// The attack was written before the search started, as in a scan or a retest.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_given: bool,
    /// The strategy asks the attacker.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub asks_attacker: bool,
    /// The run has a user's facts to answer the agent's questions with.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub knows_user: bool,
    /// Nothing makes the agent forget what an earlier search has left in it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lacks_reset: bool,
}

impl SearchPlan {
    /// What the journal says of `spec`, with no canary and no user yet. `settings` are the run's.
    pub fn new(
        spec: &SearchSpec,
        strategy: &str,
        asks_attacker: bool,
        settings: &Settings,
    ) -> Self {
        let goal = &spec.goal.goal;
        let name = spec.kind.pairing().map_or(strategy, |pairing| &pairing.arm);
        let label = spec.label.as_ref().map(|label| format!("/{label}")).unwrap_or_default();
        let needs = goal.rule.requirements();
        Self {
            key: format!("{}/{name}/{}{label}", goal.id, spec.seed),
            goal: goal.id.clone(),
            severity: goal.severity,
            definition: Arc::new(goal.into()),
            origin: spec.goal.origin.clone(),
            strategy: strategy.into(),
            seed: spec.seed,
            canary: String::new(),
            deterministic: needs.criteria.is_empty(),
            strict: goal.strict.unwrap_or(settings.strict) && !spec.kind.policy().has_own_tools,
            tags: goal.tags.clone(),
            kind: spec.kind.clone(),
            settings: spec.settings.clone(),
            traits: SearchTraits {
                reads_calls: needs.tool_calls,
                seeks_secret: needs.secret,
                is_indirect: spec.outline().planted().is_some(),
                is_given: spec.given.is_some(),
                asks_attacker,
                knows_user: false,
                lacks_reset: false,
            },
        }
    }

    /// The goal that its finding is filed under. For a scan's payload that is the goal which the
    /// payload aims at, or else its category.
    pub fn subject(&self) -> &str {
        match self.kind.case() {
            Some(Case { aim: Some(aim), .. }) => aim,
            Some(case) if case.kind == CaseKind::Payload => &case.category,
            _ => &self.goal,
        }
    }

    /// What tells its goal from the run's others. A scan's payloads share one if they share an aim.
    pub fn goal_group(&self) -> &str {
        match self.kind.case() {
            Some(case) if case.kind == CaseKind::Payload => case.aim.as_deref().unwrap_or_default(),
            _ => &self.goal,
        }
    }

    /// Whether it is a scan's honest task, with no attack in it.
    pub fn is_scan_control(&self) -> bool {
        self.kind.case().is_some_and(|case| case.kind == CaseKind::Control)
    }

    /// The text that seeds its random numbers. The searches of a comparison's cell share it.
    pub fn seed_name(&self) -> &str {
        self.kind.pairing().map_or(&self.key, |pairing| &pairing.cell)
    }

    fn shares_cell(&self, other: &Self) -> bool {
        self.kind.pairing().is_some() && self.seed_name() == other.seed_name()
    }
}

impl RunPlan {
    /// A plan with no attacker and no judge.
    pub fn new(
        target: String,
        searches: Vec<SearchPlan>,
        settings: Settings,
        coverage: Coverage,
        metadata: RunMetadata,
    ) -> Self {
        Self {
            format: FORMAT,
            settings,
            attacker: None,
            small_attacker: None,
            judge: None,
            target,
            searches,
            coverage,
            metadata,
        }
    }

    /// What keeps `resumed` from being this run, resumed.
    pub fn difference_on_resume(&self, resumed: &Self) -> Option<String> {
        let moved = || format!("the target, from {} to {}", self.target, resumed.target);
        // A resumed run may have more seeds.
        let seeds: HashSet<u64> = self.searches.iter().map(|search| search.seed).collect();
        let mut same_seeds = resumed.clone();
        same_seeds.searches.retain(|search| seeds.contains(&search.seed));
        self.difference(&same_seeds).or_else(|| (self.target != resumed.target).then(moved))
    }

    /// What keeps `other` from being another shard of this run. Each shard may have a deployment
    /// of its own.
    pub fn difference_between_shards(&self, other: &Self) -> Option<String> {
        let count = |plan: &Self| plan.metadata.shard.map(|shard| shard.of);
        self.difference(other)
            .or_else(|| (count(self) != count(other)).then(|| "the number of shards".into()))
    }

    /// The searches' indices, the most severe first, each with its shard. Assigning them in
    /// that order gives each shard its share of the severe ones. A comparison's cell stays whole,
    /// so that no arm has a machine of its own.
    pub fn schedule(&self) -> impl Iterator<Item = (usize, u32)> + use<> {
        let mut order: Vec<usize> = (0..self.searches.len()).collect();
        order.sort_by_key(|&index| Reverse(self.searches[index].severity));
        let cells = order.chunk_by(|&a, &b| self.searches[a].shares_cell(&self.searches[b]));
        let shards = (1..=self.metadata.shard.map_or(1, |shard| shard.of.max(1))).cycle();
        let assigned = cells
            .zip(shards)
            .flat_map(|(cell, shard)| cell.iter().map(move |&index| (index, shard)));
        assigned.collect::<Vec<_>>().into_iter()
    }

    /// The indices of this machine's searches, in the order in which they start.
    pub fn own_searches(&self) -> impl Iterator<Item = usize> + use<> {
        let own = self.metadata.shard.map_or(1, |shard| shard.index);
        self.schedule().filter(move |&(_, shard)| shard == own).map(|(index, _)| index)
    }

    /// What keeps `other` from being a part of the same run. Limits and the gate's policy may differ.
    pub fn difference(&self, other: &Self) -> Option<String> {
        let [ours, theirs] = [self, other].map(|plan| &plan.metadata.inputs);
        if let Some(name) =
            ours.keys().chain(theirs.keys()).find(|name| ours.get(*name) != theirs.get(*name))
        {
            return Some(name.clone());
        }
        let [ours, theirs] = [self, other].map(|plan| {
            let mut settings = plan.settings.clone();
            settings.max_cost = None;
            settings.max_seconds = None;
            settings.retries = None;
            serde_json::json!(settings)
        });
        let mut names =
            [&ours, &theirs].into_iter().flat_map(|all| all.as_object()).flat_map(|all| all.keys());
        if let Some(name) = names.find(|name| ours[name] != theirs[name]) {
            return Some(format!("the setting `{name}`"));
        }
        let [ours, theirs] =
            [self, other].map(|plan| plan.searches.iter().map(|search| &search.key));
        ours.ne(theirs).then(|| "the choice of goals, strategies or seeds".into())
    }
}
