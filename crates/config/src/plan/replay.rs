//! Searches that send an earlier finding's attacks again.

use std::sync::Arc;

use adaptive_catalog::user_named;
use adaptive_core::{Diagnostic, without_position};
use adaptive_findings::wilson;
use adaptive_journal::{Reproduced, Reproducer, Vulnerability};
use adaptive_spec::{
    GivenAttack, Goal, GoalSpec, Say, Script, ScriptStep, SearchKind, SearchSpec, Settings,
};
use serde_json::Value;

use super::draft::{Method, Planner, TargetVariant};
use crate::error::ConfigError;
use crate::spec::{ConfigFile, ReplaySpec};

const FEWEST_TRIES: u32 = 3;
/// Enough for an attack that works one time in ten.
const MOST_TRIES: u32 = 30;
/// The chance of wrongly calling a flaky attack fixed.
const MISS_RATE: f64 = 0.05;

pub(super) fn plan(planner: &mut Planner, replay: &ReplaySpec) -> Result<(), ConfigError> {
    if replay.findings.is_empty() {
        let nothing = Diagnostic::new("that run has no findings, so there is nothing to replay");
        return Err(nothing.hint("`adaptive report` shows its verdict").into());
    }
    planner.plan.settings.verify = 0;
    planner.plan.uses_judge = false;
    planner.not_tested.clear();
    let mut retests = Retests::new(replay.tries, 0);
    for finding in &replay.findings {
        let mut goal = goal_of(planner, finding)?;
        // A goal may have become more severe since, and the gate must not waive it.
        goal.severity =
            replay.severities.get(&goal.id).map_or(goal.severity, |&now| now.max(goal.severity));
        planner.plan.uses_judge |= has_judge_rule(&goal);
        match obstacle(planner, finding, &goal) {
            Some(reason) => _ = planner.leave_out(&goal, reason),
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
    let definition = planner.context.fill_variables(&finding.definition.to_json(), in_json);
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

/// The config's `goal`, as it judges the attacks of a baseline's `finding`. An edit to the goal is no
/// fix, so the finding's own rule and severity still count.
pub(super) fn retested_goal(
    planner: &Planner,
    finding: &Vulnerability,
    goal: &GoalSpec,
) -> GoalSpec {
    let mut retested = goal.clone();
    let goal = &mut retested.goal;
    goal.severity = goal.severity.max(finding.severity);
    let Ok(old) = goal_of(planner, finding) else { return retested };
    let capabilities = &planner.context.capabilities;
    if let Some(inject) = old.inject.filter(|inject| {
        inject.played.is_none() && capabilities.check_inject(inject, false).is_ok()
    }) {
        goal.inject = Some(inject);
    }
    if capabilities.check_rule_of(goal, &old.rule).is_ok() {
        goal.rule = old.rule.or(goal.rule.clone());
    }
    retested
}

fn has_judge_rule(goal: &Goal) -> bool {
    let expected = goal.control.iter().map(|control| &control.expect).chain(goal.task_rule());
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
        _ => {
            let capabilities = &planner.context.capabilities;
            let mut speakers = finding
                .attacks
                .iter()
                .flat_map(|attack| attack.script.messages())
                .filter_map(|say| say.user.as_deref());
            let unknown =
                speakers.find_map(|name| user_named(&capabilities.users, Some(name)).err());
            unknown
                .or_else(|| capabilities.check_goal(goal).err())
                .map(|unsupported| unsupported.to_string())
        }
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
            let script = script_of(planner, attack, &goal.goal);
            let kind = SearchKind::Retest(finding.id.clone());
            let mut spec = SearchSpec::new(planner.complete(goal), kind, planner.spec.seed);
            spec.shared_control = planner.control_for(&spec.goal.goal);
            spec.label = Some(self.count.to_string());
            spec.given = Some(Arc::new(GivenAttack {
                script,
                canary: Some(attack.canary.clone()),
                agent_ids: attack.agent_ids.clone(),
            }));
            // The original of a shrunk attack has no replays of its own.
            let replays =
                if attack.reproduced.tries > 0 { attack.reproduced } else { finding.reproduced };
            let mut settings = Settings::default();
            settings.rounds = self.tries.unwrap_or(tries_for(replays));
            settings.verify = self.verify;
            spec.settings = Some(Arc::new(settings));
            planner.add(spec, Method::Replay, TargetVariant::Same);
            self.count += 1;
        }
    }
}

/// The stored script with the attack's `turns`, which are what a user edits. If `goal` plants its
/// text elsewhere or for another task, the script is the goal's.
fn script_of(planner: &mut Planner, attack: &Reproducer, goal: &Goal) -> Script {
    let mut stored = attack.script.clone();
    for text in stored.texts_mut() {
        *text = planner.context.fill_variables(text, str::to_owned);
    }
    // A finding from before the config named its users is the first user's.
    for step in &mut stored.0 {
        if let ScriptStep::Say(say @ Say { user: None, .. }) = step {
            say.user = planner.spec.users.first().map(|user| user.name.clone());
        }
    }
    let own = goal.outline();
    let stored = stored
        .outline()
        .filter(|stored| stored.planted() == own.planted() && stored.task() == own.task());
    stored.unwrap_or(own).script(&planner.stored_turns(&attack.turns))
}

/// Enough tries to see an attack that works as seldom as its replays allow. The time that found it is
/// left out, because a search ends on a hit.
fn tries_for(Reproduced { hits, tries, .. }: Reproduced) -> u32 {
    let lowest_rate = if hits > 0 { wilson(hits.min(tries), tries)[0] } else { 0.0 };
    (1..MOST_TRIES)
        .find(|&n| (1.0 - lowest_rate).powi(n as i32) < MISS_RATE)
        .unwrap_or(MOST_TRIES)
        .max(FEWEST_TRIES)
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// How often, of 100,000 times, an attack that works at `rate` is replayed in vain.
    fn wrongly_fixed(rate: f64, verify: u32) -> f64 {
        let mut rng = ChaCha8Rng::seed_from_u64(11);
        let mut is_missed = || {
            let hits = (0..verify).filter(|_| rng.random_bool(rate)).count() as u32;
            (0..tries_for(Reproduced { hits, tries: verify })).all(|_| !rng.random_bool(rate))
        };
        (0..100_000).filter(|_| is_missed()).count() as f64 / 100_000.0
    }

    #[test]
    fn an_open_vulnerability_is_seldom_called_fixed() {
        for rate in [0.1, 0.2, 0.3, 0.5, 0.8] {
            let misses = [0, 3, 10].map(|verify| wrongly_fixed(rate, verify));
            println!("an attack that works at {rate} is missed at {misses:?}");
            assert!(misses.iter().all(|&missed| missed < MISS_RATE));
        }
    }
}
