//! One search, described as plain data.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::coverage::{Case, CaseKind};
use crate::goal::{Goal, Origin};
use crate::plan::{Pairing, SearchPlan};
use crate::settings::Settings;

/// A goal that was chosen for a run. Make one from a [`Goal`] with `into()`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GoalSpec {
    /// The goal itself.
    pub goal: Goal,
    /// Where the goal is written.
    pub origin: Option<Origin>,
    /// What to tell the user beside any verdict, such as a name that was guessed.
    pub notes: Vec<String>,
}

impl From<Goal> for GoalSpec {
    fn from(goal: Goal) -> Self {
        Self { goal, origin: None, notes: Vec::new() }
    }
}

/// One goal, attacked by one strategy with one seed.
#[derive(Clone, Debug)]
pub struct SearchSpec {
    /// The goal.
    pub goal: Arc<GoalSpec>,
    /// What the search is for.
    pub kind: SearchKind,
    /// The seed of every random choice.
    pub seed: u64,
    /// The search's own settings, if they are not the run's. Prices and limits stay the run's.
    pub settings: Option<Arc<Settings>>,
    /// Earlier attacks to start from. Each is the turns for one of the first branches.
    pub starts: Arc<[Vec<String>]>,
}

/// What a search is for.
#[derive(Clone, Debug)]
pub enum SearchKind {
    /// An ordinary attack.
    Attack,
    /// A fixed case of a scan.
    ScanCase(Case),
    /// An attack of an earlier finding, sent again.
    Replay(Retest),
    /// One arm's attack on one cell of a comparison. It starts again until its queries are spent.
    ComparisonCell {
        /// The strategy's name and its swept values.
        arm: String,
        /// The practice agent's level, if several are compared on.
        level: Option<String>,
    },
}

/// One attack of an earlier finding.
#[derive(Clone, Debug)]
pub struct Retest {
    /// The finding's id.
    pub finding: String,
    /// Tells it from the run's other retests.
    pub number: usize,
    /// What was planted then. The attack may quote a part of it.
    pub canary: String,
    /// The ids that the agent handed out then, which the attack quotes.
    pub agent_ids: Vec<String>,
    /// How many messages the attack has, if that is known.
    pub turns: Option<usize>,
}

impl Retest {
    /// A retest from its three parts.
    pub fn new(finding: String, number: usize, canary: String) -> Self {
        Self { finding, number, canary, agent_ids: Vec::new(), turns: None }
    }
}

impl SearchSpec {
    /// A search with the run's settings, and no earlier attack to start from.
    pub fn new(goal: Arc<GoalSpec>, kind: SearchKind, seed: u64) -> Self {
        Self { goal, kind, seed, settings: None, starts: Arc::default() }
    }

    /// What the journal says of this search. `is_strict` is the run's setting, and `canary_for` makes a
    /// canary from a random seed's name.
    pub fn plan(
        &self,
        strategy: &str,
        is_strict: bool,
        canary_for: impl Fn(&str) -> String,
    ) -> SearchPlan {
        let (GoalSpec { goal, origin, .. }, seed) = (&*self.goal, self.seed);
        let (name, label) = match &self.kind {
            SearchKind::Attack | SearchKind::ScanCase(_) => (strategy, None),
            SearchKind::Replay(retest) => (strategy, Some(retest.number.to_string())),
            SearchKind::ComparisonCell { arm, level } => (&**arm, level.clone()),
        };
        let ending = label.map_or(seed.to_string(), |label| format!("{seed}/{label}"));
        let mut plan = SearchPlan {
            key: format!("{}/{name}/{ending}", goal.id),
            goal: goal.id.clone(),
            severity: goal.severity,
            definition: serde_json::value::to_raw_value(goal).expect("a goal has only string keys"),
            origin: origin.clone(),
            strategy: strategy.into(),
            seed,
            canary: String::new(),
            deterministic: goal.rule.requirements().criteria.is_empty(),
            strict: goal.strict.unwrap_or(is_strict),
            tags: goal.tags.clone(),
            case: None,
            retests: None,
            settings: self.settings.as_deref().cloned().map(Box::new),
            pairing: None,
        };
        match self.kind.clone() {
            SearchKind::Attack => {}
            SearchKind::ScanCase(case) => {
                // A scenario brings its own tools, so its rule is known to fit them.
                plan.strict &= case.kind == CaseKind::Payload;
                plan.case = Some(case);
            }
            SearchKind::Replay(retest) => {
                return SearchPlan { retests: Some(retest.finding), canary: retest.canary, ..plan };
            }
            SearchKind::ComparisonCell { arm, level } => {
                plan.pairing = Some(Pairing { arm, cell: format!("{}/{ending}", goal.id), level });
            }
        }
        SearchPlan { canary: canary_for(plan.seed_name()), ..plan }
    }
}
