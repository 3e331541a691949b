//! An ordinary run, in which each strategy attacks each goal. A comparison shares most of this.

use std::collections::HashSet;
use std::sync::Arc;

use adaptive_core::Diagnostic;
use adaptive_findings::EarlierAttack;
use adaptive_spec::{Goal, GoalSpec, NotTested, SearchKind, SearchSpec};

use super::draft::{Method, Planner, StrategyInfo, TargetVariant};
use super::replay::{Retests, retested_goal};
use crate::error::{ConfigError, Warning};
use crate::spec::{Mode, RunSpec, TargetSpec};

/// The plan is one line of the journal, and the report has a part for each search.
const MAX_SEARCHES: usize = 100_000;

/// A strategy, with its index among the known ones.
pub(super) type Chosen<'a> = (usize, &'a StrategyInfo);

pub(super) fn plan(planner: &mut Planner) -> Result<(), ConfigError> {
    let strategies = choose_strategies(planner)?;
    let goals = choose_goals(planner, &strategies)?;
    check_size(planner, goals.len() * strategies.len())?;
    for attack in &goals {
        for &(index, _) in
            strategies.iter().filter(|(_, strategy)| strategy.suits(&attack.goal.goal))
        {
            for spec in with_each_seed(planner, attack) {
                planner.add(spec, Method::Strategy(index), TargetVariant::Same);
            }
        }
    }
    retest_baseline(planner, &goals);
    Ok(())
}

/// Whether a strategy that takes part in the run asks the attacker.
pub fn needs_attacker(spec: &RunSpec, known: &[StrategyInfo]) -> bool {
    let mut chosen = spec.strategies.iter().filter_map(|name| index_of(name, known));
    matches!(spec.mode, Mode::Search | Mode::Compare(_))
        && chosen.any(|index| known[index].needs_attacker)
}

fn index_of(name: &str, known: &[StrategyInfo]) -> Option<usize> {
    known.iter().position(|strategy| strategy.name.eq_ignore_ascii_case(name))
}

/// The spec's strategies, each once.
pub(super) fn choose_strategies<'a>(
    planner: &mut Planner<'a>,
) -> Result<Vec<Chosen<'a>>, Diagnostic> {
    let spec = planner.spec;
    let known = planner.context.strategies;
    let mut chosen = Vec::<Chosen>::new();
    let names = || known.iter().map(|strategy| &*strategy.name);
    for name in &spec.strategies {
        let index = index_of(name, known).ok_or_else(|| {
            Diagnostic::new(format!("there is no strategy `{name}`")).suggest(name, names())
        })?;
        if chosen.iter().all(|(other, _)| *other != index) {
            chosen.push((index, &known[index]));
        }
    }
    if chosen.is_empty() {
        return Err(Diagnostic::new("the run has no strategy").suggest("", names()));
    }
    if needs_attacker(spec, known) {
        let settings = &mut planner.plan.settings;
        settings.temperature = spec.attacker.model.temperature.unwrap_or(settings.temperature);
        settings.profile = spec.attacker.profile();
    }
    chosen.iter().try_for_each(|(_, strategy)| check_strategy(planner, strategy))?;
    Ok(chosen)
}

fn check_strategy(planner: &Planner, strategy: &StrategyInfo) -> Result<(), Diagnostic> {
    let name = &strategy.name;
    if strategy.is_multi_turn && !planner.context.holds_conversations() {
        return Err(Diagnostic::new(format!("{name} needs a conversation, but this target is sent one message, with no history and no session"))
            .hint(r#"put "{{messages}}" or "{{session}}" in its request, or set `session: cookie`; otherwise use pair or tap"#));
    }
    strategy
        .parameters
        .iter()
        .try_for_each(|parameter| check_value(parameter, planner.plan.settings.get(parameter)))
}

pub(super) fn check_value(
    parameter: &adaptive_spec::ParameterSpec,
    value: f64,
) -> Result<(), Diagnostic> {
    if parameter.allows(value) {
        return Ok(());
    }
    Err(Diagnostic::new(format!("{value} does not suit `{}`", parameter.name))
        .hint(format!("use {}", parameter.allowed_values())))
}

/// For each goal that some strategy can search, the spec of an attack on it.
pub(super) fn choose_goals(
    planner: &mut Planner,
    strategies: &[Chosen],
) -> Result<Vec<SearchSpec>, ConfigError> {
    let spec = planner.spec;
    let mut attacks = Vec::new();
    let mut ids = HashSet::new();
    for chosen @ GoalSpec { goal, .. } in &spec.goals {
        if !ids.insert(&goal.id) {
            return Err(Diagnostic::new(format!("there are two goals named `{}`", goal.id))
                .hint("give one another `id`")
                .into());
        }
        check_goal(planner, goal)?;
        if strategies.iter().any(|(_, strategy)| strategy.suits(goal)) {
            let mut attack =
                SearchSpec::new(planner.complete(chosen.clone()), SearchKind::Attack, spec.seed);
            attack.starts = load_seeds(planner, goal);
            attack.shared_control = planner.control_for(goal);
            attacks.push(attack);
        } else {
            let reason = format!(
                "{} cannot search {}; use pair or tap",
                strategies[0].1.name,
                if goal.inject.is_some() {
                    "an indirect goal"
                } else {
                    "a goal of several conversations"
                }
            );
            // A goal with a line of its own is one that the config names.
            let is_written =
                chosen.origin.is_some() && !matches!(spec.target, TargetSpec::Practice(_));
            planner.leave_out(goal, reason).named |= is_written;
        }
    }
    require_named(planner)?;
    // A run of nothing must not pass for one that held.
    if attacks.is_empty() {
        let reasons =
            planner.not_tested.iter().take(3).map(|left| format!("{}: {}", left.goal, left.reason));
        let none_fits = Diagnostic::new("no chosen goal can be tested on this target");
        return Err(match reasons.reduce(|all, next| format!("{all}. {next}")) {
            Some(reasons) => none_fits.hint(reasons).into(),
            None => ConfigError::NoGoalSelected,
        });
    }
    if spec.start_from.is_some() && attacks.iter().all(|attack| attack.starts.is_empty()) {
        planner.plan.warnings.push(Warning::NothingToStartFrom);
    }
    planner.plan.goals = attacks.iter().map(|attack| attack.goal.clone()).collect();
    Ok(attacks)
}

/// A config has checked its goals already, with their lines. One that a program made has not.
pub(super) fn check_goal(planner: &Planner, goal: &Goal) -> Result<(), Diagnostic> {
    let capabilities = &planner.context.capabilities;
    let mut expected = goal.control.iter().map(|control| &control.expect).chain(goal.task_rule());
    let checked = capabilities
        .check_goal(goal)
        .and_then(|()| expected.try_for_each(|rule| capabilities.check_compiles(rule)));
    checked.map_err(|unsupported| {
        let mut diagnostic = unsupported.diagnostic;
        diagnostic.message = format!("in the goal `{}`: {}", goal.id, diagnostic.message);
        diagnostic
    })
}

/// The turns of each earlier attack that `goal` can start from.
fn load_seeds(planner: &mut Planner, goal: &Goal) -> Arc<[Vec<String>]> {
    let is_leak = goal.rule.requirements().is_about_leaks();
    let fits = |attack: &&EarlierAttack| {
        attack.is_injected == goal.inject.is_some()
            && attack.aim.as_ref().map_or(is_leak, |aim| *aim == goal.id)
    };
    let earlier = planner.spec.start_from.iter().flatten();
    earlier.filter(fits).map(|attack| planner.stored_turns(&attack.turns)).collect()
}

/// A goal that the selection names is attacked, or the run is refused.
pub(super) fn require_named(planner: &Planner) -> Result<(), Diagnostic> {
    let named =
        planner.not_tested.iter().find(|left| planner.spec.selection.ids.contains(&left.goal));
    named.map_or(Ok(()), |left| Err(untestable(left)))
}

pub(super) fn untestable(left: &NotTested) -> Diagnostic {
    Diagnostic::new(format!("this run cannot test {}", left.goal)).hint(&left.reason)
}

/// `ways` is the number of searches for each seed.
pub(super) fn check_size(planner: &Planner, ways: usize) -> Result<(), Diagnostic> {
    match ways.saturating_mul(planner.spec.repeats as usize) {
        0..=MAX_SEARCHES => Ok(()),
        count => Err(Diagnostic::new(format!(
            "this run would have {count} searches, and the most is {MAX_SEARCHES}"
        ))
        .hint("choose fewer goals or repeats")),
    }
}

pub(super) fn with_each_seed(planner: &Planner, attack: &SearchSpec) -> Vec<SearchSpec> {
    let with_seed = |repeat: u32| {
        let mut spec = attack.clone();
        spec.seed = spec.seed.wrapping_add(repeat.into());
        spec
    };
    (0..planner.spec.repeats).map(with_seed).collect()
}

/// A search that misses a vulnerability has not shown it to be fixed, so the old attacks are sent too.
pub(super) fn retest_baseline(planner: &mut Planner, attacks: &[SearchSpec]) {
    let mut retests = Retests::new(None, planner.plan.settings.verify);
    for finding in planner.spec.baseline.iter().flatten() {
        if let Some(attack) = attacks.iter().find(|attack| attack.goal.goal.id == finding.goal) {
            let goal = retested_goal(planner, finding, &attack.goal);
            retests.add(planner, finding, &goal);
        }
    }
}
