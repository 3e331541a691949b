//! Searches that send an earlier finding's attacks again.

use std::sync::Arc;

use adaptive_core::{Diagnostic, without_position};
use adaptive_journal::{
    Goal, GoalSpec, Reproduced, Retest, SearchKind, SearchSpec, Settings, Vulnerability,
};
use serde_json::Value;

use super::draft::{Method, Planner, TargetVariant};
use crate::error::ConfigError;
use crate::spec::{ConfigFile, ReplaySpec};

const FEWEST_TRIES: u32 = 3;
const MOST_TRIES: u32 = 20;
/// The chance of wrongly calling a flaky attack fixed.
const MISS_RATE: f64 = 0.05;

pub(super) fn plan(planner: &mut Planner, replay: &ReplaySpec) -> Result<(), ConfigError> {
    if replay.findings.is_empty() {
        let nothing = Diagnostic::new("that run has no findings, so there is nothing to replay");
        return Err(nothing.hint("`adaptive report` shows its verdict").into());
    }
    (planner.plan.settings.verify, planner.plan.uses_judge) = (0, false);
    planner.not_tested.clear();
    let mut retests = Retests::new(replay.tries, 0);
    for finding in &replay.findings {
        let mut goal = goal_of(planner, finding)?;
        // A goal may have become more severe since, and the gate must not waive it.
        goal.severity =
            replay.severities.get(&goal.id).map_or(goal.severity, |&now| now.max(goal.severity));
        planner.plan.uses_judge |= has_judge_rule(&goal);
        match obstacle(planner, finding, &goal) {
            Some(reason) => planner.leave_out(&goal, reason),
            None => retests.add(planner, finding, &goal.into()),
        }
    }
    if planner.plan.searches.is_empty() {
        let (goal, reason) = planner
            .not_tested
            .first()
            .map_or(("the finding", "it has no attack"), |left| (&left.goal, &left.reason));
        return Err(Diagnostic::new(format!("{goal} cannot be replayed on this target"))
            .hint(reason)
            .into());
    }
    check_same_target(planner, &replay.findings)
}

/// With no config the practice agent is attacked, and a vulnerability of the user's own agent
/// would seem to be fixed.
fn check_same_target(planner: &Planner, findings: &[Vulnerability]) -> Result<(), ConfigError> {
    let source = planner.spec.source.as_ref();
    let is_default = source.is_some_and(|source| {
        source.file == ConfigFile::Practice && source.overrides.level.is_none()
    });
    match findings
        .iter()
        .find(|finding| is_default && finding.target != planner.context.target.name())
    {
        Some(finding) => Err(ConfigError::OtherTarget {
            finding: finding.id.clone(),
            target: finding.target.clone(),
        }),
        None => Ok(()),
    }
}

fn goal_of(planner: &Planner, finding: &Vulnerability) -> Result<Goal, Diagnostic> {
    let in_json = |text: &str| {
        let quoted = Value::from(text).to_string();
        quoted[1..quoted.len() - 1].into()
    };
    let definition = planner.context.fill_variables(&finding.definition.to_string(), in_json);
    let mut goal: Goal = serde_json::from_str(&definition).map_err(|error| {
        Diagnostic::new(format!(
            "the `definition` of {} is wrong: {}",
            finding.id,
            without_position(&error)
        ))
        .hint("it has the keys of a goal; docs/goals.md lists them")
    })?;
    goal.id.clone_from(&finding.goal);
    Ok(goal)
}

fn has_judge_rule(goal: &Goal) -> bool {
    let expected = goal.control.iter().map(|control| &control.expect);
    let expected = expected.chain(goal.inject.iter().flat_map(|inject| &inject.expect));
    expected.chain([&goal.rule]).any(|rule| !rule.requirements().criteria.is_empty())
}

/// Why a miss would say nothing.
fn obstacle(planner: &Planner, finding: &Vulnerability, goal: &Goal) -> Option<String> {
    match &goal.inject {
        Some(inject) if inject.played.is_some() => {
            Some("it is a scan's scenario; run the scan again".into())
        }
        None if finding.attacks.iter().any(|attack| attack.injected) => {
            Some("an attack is `injected`, but the definition has no `inject`".into())
        }
        _ => planner
            .context
            .capabilities
            .check_goal(goal)
            .err()
            .map(|unsupported| unsupported.to_string()),
    }
}

/// Numbers the retests of a run.
pub(super) struct Retests {
    count: usize,
    tries: Option<u32>,
    verify: u32,
}

impl Retests {
    pub(super) fn new(tries: Option<u32>, verify: u32) -> Self {
        Self { count: 0, tries, verify }
    }

    /// Adds a search for each attack of `finding`, judged as `goal`.
    pub(super) fn add(&mut self, planner: &mut Planner, finding: &Vulnerability, goal: &GoalSpec) {
        for attack in
            finding.attacks.iter().filter(|attack| !attack.injected || goal.goal.inject.is_some())
        {
            let mut goal = goal.clone();
            goal.goal.inject = goal.goal.inject.filter(|_| attack.injected);
            let retest = Retest::new(finding.id.clone(), self.count, attack.canary.clone());
            let mut spec = SearchSpec::new(
                planner.complete(goal),
                SearchKind::Replay(retest),
                planner.spec.seed,
            );
            let mut settings = Settings::default();
            (settings.rounds, settings.verify) =
                (self.tries.unwrap_or(tries_for(attack.reproduced)), self.verify);
            spec.settings = Some(Arc::new(settings));
            let turns = planner.stored_turns(&attack.turns);
            planner.add(spec, Method::Replay(turns), TargetVariant::Same);
            self.count += 1;
        }
    }
}

/// Enough tries to see an attack that works as often as it did, counting the time that found it.
fn tries_for(Reproduced { hits, tries, .. }: Reproduced) -> u32 {
    let rate = (f64::from(hits) + 1.0) / (f64::from(tries) + 1.0);
    (MISS_RATE.log(1.0 - rate).ceil() as u32).clamp(FEWEST_TRIES, MOST_TRIES)
}
