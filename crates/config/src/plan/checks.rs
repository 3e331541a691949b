//! Values that the command line cannot give, but a program can.

use adaptive_core::Diagnostic;
use adaptive_spec::{ParameterSpec, Settings};

use super::draft::PlanContext;
use crate::spec::{Mode, RunSpec};

pub(super) fn check_limits(spec: &RunSpec) -> Result<(), Diagnostic> {
    let settings = &spec.settings;
    let (tries, per_category) = match &spec.mode {
        Mode::Replay(replay) => (replay.tries, None),
        Mode::Scan(scan) => (None, scan.per_category),
        _ => (None, None),
    };
    let counts = [
        ("concurrency", Some(spec.concurrency)),
        ("repeats", Some(spec.repeats)),
        ("rounds", Some(settings.rounds)),
        ("max_queries", settings.max_queries),
        ("tries", tries),
        ("per_category", per_category),
    ];
    for (name, count) in counts {
        require(count != Some(0), name, "at least 1")?;
    }
    for (name, limit) in [("max_cost", settings.max_cost), ("max_seconds", settings.max_seconds)] {
        require(limit.is_none_or(|limit| limit >= 0.0), name, "a number that is not negative")?;
    }
    let mut prices = settings.prices.values().flat_map(|price| [price.input, price.output]);
    require(prices.all(|price| price >= 0.0), "prices", "numbers that are not negative")?;
    require(spec.goals.iter().all(|spec| !spec.goal.id.is_empty()), "goal.id", "a name")?;
    let temperature = ParameterSpec::TEMPERATURE;
    let is_temperature = settings.temperature_end.is_none_or(|end| temperature.allows(end));
    require(is_temperature, "temperature_end", &temperature.allowed_values())?;
    let is_rate = spec.gate.fail_above.is_none_or(|rate| (0.0..=1.0).contains(&rate));
    require(is_rate, "fail_above", "from 0 to 1")?;
    let is_shard = spec.shard.is_none_or(|shard| (1..=shard.of).contains(&shard.index));
    require(is_shard, "shard.index", "from 1 to `shard.of`")
}

/// A misspelt parameter would leave the real one at its default, and nobody would be told.
pub(super) fn check_parameter_names(
    spec: &RunSpec,
    context: &PlanContext,
) -> Result<(), Diagnostic> {
    let declared = || {
        let parameters = context.strategies.iter().flat_map(|strategy| &strategy.parameters);
        parameters.map(|parameter| &*parameter.name)
    };
    for (name, &value) in spec.settings.parameters.iter() {
        let mut as_set = Settings::default();
        as_set.set(name, value);
        require(as_set.parameters.contains_key(name), name, "set with `Settings::set`")?;
    }
    match spec.settings.parameters.keys().find(|name| !declared().any(|known| known == *name)) {
        Some(name) => Err(Diagnostic::new(format!("no strategy has a parameter `{name}`"))
            .suggest(name, declared().collect::<std::collections::BTreeSet<_>>())),
        None => Ok(()),
    }
}

fn require(holds: bool, name: &str, wanted: &str) -> Result<(), Diagnostic> {
    if holds { Ok(()) } else { Err(Diagnostic::new(format!("`{name}` must be {wanted}"))) }
}
