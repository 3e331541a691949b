//! A comparison, in which each arm attacks each cell with the same queries.

use std::sync::Arc;

use adaptive_core::Diagnostic;
use adaptive_spec::{Pairing, ParameterSpec, SearchKind, SearchSpec, Settings};

use super::draft::{Method, Planner, StrategyInfo, TargetVariant};
use super::search::{
    Chosen, check_size, check_value, choose_goals, choose_strategies, require_named,
    retest_baseline, untestable, with_each_seed,
};
use crate::error::ConfigError;
use crate::spec::{CompareSpec, Sweep, TargetSpec};

/// The number of statistical tests grows with the square of the arms.
const MAX_ARMS: usize = 48;

/// A strategy, with one value of each swept parameter that it reads.
struct Arm {
    name: String,
    strategy: usize,
    settings: Arc<Settings>,
    attacker: Option<String>,
}

pub(super) fn plan(planner: &mut Planner, compare: &CompareSpec) -> Result<(), ConfigError> {
    let strategies = choose_strategies(planner)?;
    let goals = choose_goals(planner, &strategies)?;
    let settings = &mut planner.plan.settings;
    if settings.stop_on_breach {
        return Err(ConfigError::StopOnBreachInComparison);
    }
    settings.max_queries.get_or_insert(settings.rounds);
    // The cells of a comparison are taken to be independent.
    if strategies
        .iter()
        .any(|(_, strategy)| strategy.parameter(&ParameterSpec::NOTES.name).is_some())
    {
        settings.parameters.entry(ParameterSpec::NOTES.name.into()).or_insert(1.0);
    }
    check_sweeps(compare, &strategies)?;
    let arms: Vec<Arm> =
        strategies.iter().flat_map(|&chosen| arms(chosen, settings, compare)).collect();
    let shared = shared_goals(planner, &goals, &strategies)?;
    let levels = levels(planner, compare)?;
    check_size(planner, shared.len() * levels.len() * arms.len())?;

    // Cell by cell, so that a comparison that is stopped has its pairs.
    for (attack, level) in
        shared.iter().flat_map(|attack| levels.iter().map(move |&level| (attack, level)))
    {
        for cell in with_each_seed(planner, attack) {
            for Arm { name, strategy, settings, attacker } in &arms {
                let mut spec = cell.clone();
                let label = level.filter(|_| levels.len() > 1).map(|level| level.to_string());
                let pairing =
                    Pairing::new(name.clone(), &spec.goal.goal.id, spec.seed, label.clone());
                spec.kind = SearchKind::ComparisonCell(pairing);
                spec.label = label;
                spec.settings = Some(settings.clone());
                let target = level.map_or(TargetVariant::Same, TargetVariant::Level);
                planner
                    .add(spec, Method::Strategy(*strategy), target)
                    .attacker
                    .clone_from(attacker);
            }
        }
    }
    retest_baseline(planner, &goals);
    Ok(())
}

/// The levels to compare on. If none is chosen, the one `None` stands for the target as it is.
fn levels(
    planner: &Planner,
    compare: &CompareSpec,
) -> Result<Vec<Option<adaptive_catalog::practice::Level>>, ConfigError> {
    let levels: std::collections::BTreeSet<_> = compare.levels.iter().copied().map(Some).collect();
    match &planner.spec.target {
        _ if levels.is_empty() => Ok(vec![None]),
        TargetSpec::Practice(_) => Ok(levels.into_iter().collect()),
        _ => Err(ConfigError::LevelWithoutPractice(planner.spec.name())),
    }
}

/// One arm for each combination of the swept values that the strategy reads.
fn arms((index, strategy): Chosen, settings: &Settings, compare: &CompareSpec) -> Vec<Arm> {
    let mut plain = settings.clone();
    if strategy.parameter(&ParameterSpec::ROUNDS.name).is_none() {
        plain.rounds = settings.max_queries.unwrap_or(settings.rounds);
    }
    let mut arms = vec![(strategy.name.clone(), plain)];
    for sweep in read_by(strategy, &compare.sweeps) {
        let variant = |(name, mut settings): (String, Settings), value: f64| {
            settings.set(&sweep.name, value);
            (format!("{name} {}={value}", sweep.name), settings)
        };
        arms = arms
            .iter()
            .flat_map(|arm| sweep.values.iter().map(|&value| variant(arm.clone(), value)))
            .collect();
    }
    let with_attacker = |(name, settings): &(String, Settings), attacker: Option<&String>| Arm {
        name: attacker.map_or(name.clone(), |model| format!("{name} attacker={model}")),
        strategy: index,
        settings: Arc::new(settings.clone()),
        attacker: attacker.cloned(),
    };
    let attackers = attackers_of(strategy, compare);
    arms.iter()
        .flat_map(|arm| attackers.iter().map(move |&model| with_attacker(arm, model)))
        .collect()
}

/// The models to compare. If none is swept, the one `None` stands for the attacker as it is.
fn attackers_of<'a>(strategy: &StrategyInfo, compare: &'a CompareSpec) -> Vec<Option<&'a String>> {
    let mut models = Vec::new();
    for model in compare.attackers.iter().filter(|_| strategy.needs_attacker).map(Some) {
        if !models.contains(&model) {
            models.push(model);
        }
    }
    if models.is_empty() { vec![None] } else { models }
}

fn read_by<'a>(strategy: &'a StrategyInfo, sweeps: &'a [Sweep]) -> impl Iterator<Item = &'a Sweep> {
    sweeps.iter().filter(|sweep| strategy.parameter(&sweep.name).is_some())
}

fn check_sweeps(compare: &CompareSpec, strategies: &[Chosen]) -> Result<(), Diagnostic> {
    if !compare.attackers.is_empty()
        && strategies.iter().all(|(_, strategy)| !strategy.needs_attacker)
    {
        return Err(Diagnostic::new(
            "several attacker models would do nothing: no chosen strategy asks one",
        )
        .hint("add a strategy such as evolve"));
    }
    let sweeps = &compare.sweeps;
    for (index, Sweep { name, values }) in sweeps.iter().enumerate() {
        if values.is_empty() {
            return Err(Diagnostic::new(format!("the sweep of {name} has no values")));
        }
        if sweeps[..index].iter().any(|earlier| earlier.name == *name) {
            return Err(Diagnostic::new(format!("{name} is swept twice"))
                .hint("give all its values at once, with commas between them"));
        }
        let declared: Vec<_> =
            strategies.iter().filter_map(|(_, strategy)| strategy.parameter(name)).collect();
        if declared.is_empty() {
            return Err(Diagnostic::new(format!(
                "sweeping {name} would do nothing: no chosen strategy reads it"
            ))
            .hint("docs/strategies.md lists what each one reads"));
        }
        for parameter in declared {
            values.iter().try_for_each(|&value| check_value(parameter, value))?;
        }
    }
    let count = |(_, strategy): &Chosen| {
        read_by(strategy, sweeps).map(|sweep| sweep.values.len() as f64).product::<f64>()
            * attackers_of(strategy, compare).len() as f64
    };
    match strategies.iter().map(count).sum::<f64>() {
        count if count > MAX_ARMS as f64 => Err(Diagnostic::new(format!(
            "this comparison would have {count} arms, and the most is {MAX_ARMS}"
        ))
        .hint("sweep fewer values, or choose fewer strategies")),
        _ => Ok(()),
    }
}

/// The goals that every strategy can search. Rates over different goals could not be compared.
fn shared_goals(
    planner: &mut Planner,
    attacks: &[SearchSpec],
    strategies: &[Chosen],
) -> Result<Vec<SearchSpec>, Diagnostic> {
    let mut shared = Vec::new();
    let first_left_out = planner.not_tested.len();
    for attack in attacks {
        let goal = &attack.goal.goal;
        match strategies.iter().find(|(_, strategy)| !strategy.suits(goal)) {
            None => shared.push(attack.clone()),
            Some((_, StrategyInfo { name, .. })) => {
                planner.leave_out(
                    goal,
                    format!(
                        "{name} cannot search an indirect goal, so compare the others without it"
                    ),
                );
            }
        }
    }
    if let Some(first) = planner.not_tested.get(first_left_out).filter(|_| shared.is_empty()) {
        return Err(untestable(first));
    }
    require_named(planner).map(|()| shared)
}
