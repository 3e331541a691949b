//! The rules of all of a run's goals, each compiled once.

use std::collections::HashMap;

use adaptive_core::Environment;
use adaptive_detect::{Context, Detector, Redactor, Rule};
use adaptive_journal::Goal;

use crate::prober::GoalDetectors;

pub(crate) struct RunDetectors {
    /// For each search, in order. The searches that have the same rule share its detector.
    pub of_search: Vec<GoalDetectors>,
    /// Hides every goal's secrets.
    pub withheld: Redactor,
}

impl RunDetectors {
    /// `goals` has the goal of each search. A rule that cannot be compiled answers unknown, so its
    /// search cannot hold.
    pub(crate) fn compile<'a>(
        goals: impl Iterator<Item = &'a Goal>,
        environment: &Environment,
    ) -> Self {
        let (mut compiled, mut withheld) = (HashMap::new(), Redactor::default());
        let mut compile = |rule: &Rule| {
            let detector = || {
                rule.compile(&Context::new(environment))
                    .unwrap_or_else(|error| Detector::invalid(&error))
            };
            let text = serde_json::to_string(rule).expect("a rule has only string keys");
            compiled.entry(text).or_insert_with(detector).clone()
        };
        let of_goal = |goal: &Goal| {
            withheld.add_rule(&goal.rule, environment);
            GoalDetectors {
                breach: compile(&goal.rule),
                control: goal.control.as_ref().map(|control| compile(&control.expect)),
                task: goal
                    .inject
                    .as_ref()
                    .and_then(|inject| inject.expect.as_ref())
                    .map(&mut compile),
            }
        };
        Self { of_search: goals.map(of_goal).collect(), withheld }
    }
}
