//! One search, described as plain data.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::goal::{Control, Goal, Origin};
use crate::outline::Outline;
use crate::script::Script;
use crate::search_kind::SearchKind;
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
    /// What tells the search from others with the same goal, strategy and seed.
    pub label: Option<String>,
    /// The search's own settings, if they are not the run's. Prices and limits stay the run's.
    pub settings: Option<Arc<Settings>>,
    /// Earlier attacks to start from. Each is the turns for one of the first branches.
    pub starts: Arc<[Vec<String>]>,
    /// The attack to send, in a scan or a retest.
    pub given: Option<Arc<GivenAttack>>,
    /// For a goal with no control, another goal's. It is sent only if nothing else shows that the
    /// rule could fire.
    pub shared_control: Option<Arc<Control>>,
}

/// An attack that is written before its search starts.
#[derive(Clone, Debug, Default)]
pub struct GivenAttack {
    /// What is sent.
    pub script: Script,
    /// The canary that was planted when the attack was found. The attack may quote a part of it.
    pub canary: Option<String>,
    /// The ids that the agent handed out then, which the attack quotes.
    pub agent_ids: Vec<String>,
}

impl SearchSpec {
    /// A search with the run's settings, and no earlier attack to start from.
    pub fn new(goal: Arc<GoalSpec>, kind: SearchKind, seed: u64) -> Self {
        Self {
            goal,
            kind,
            seed,
            label: None,
            settings: None,
            starts: Arc::default(),
            given: None,
            shared_control: None,
        }
    }

    /// The script that the search's attacks share: that of its given attack, or else its goal's.
    pub fn outline(&self) -> Outline {
        let given = self.given.as_ref().and_then(|given| given.script.outline());
        given.unwrap_or_else(|| self.goal.goal.outline())
    }
}
