//! The strategies that a run can name.

use std::sync::Arc;

use adaptive_config::{RunSpec, StrategyInfo};
use adaptive_core::Diagnostic;
use adaptive_engine::Strategy;
use adaptive_search::{BUILT_IN, REPLAY, SCAN};
use adaptive_spec::ParameterSpec;

use super::clients::command;
use super::program::CommandStrategy;

/// The built-in strategies, and then `own`.
pub(crate) fn with_built_in(
    own: &[Arc<dyn Strategy>],
) -> Result<Vec<Arc<dyn Strategy>>, Diagnostic> {
    let mut known = shared(BUILT_IN);
    for strategy in own {
        check_name(strategy.name(), &known)?;
        known.push(strategy.clone());
    }
    Ok(known)
}

pub(crate) fn shared(strategies: &[&'static dyn Strategy]) -> Vec<Arc<dyn Strategy>> {
    strategies.iter().map(|&strategy| Arc::new(strategy) as _).collect()
}

/// Adds to `own` each program of `spec` that its `strategies` name. No other program is started.
pub(crate) async fn start_programs(
    spec: &RunSpec,
    own: &mut Vec<Arc<dyn Strategy>>,
) -> Result<(), Diagnostic> {
    for (name, program) in &spec.programs {
        check_name(name, &shared(BUILT_IN)).map_err(|error| error.at(program.spans.of("")))?;
        let is_named = spec.strategies.iter().any(|named| named.eq_ignore_ascii_case(name));
        if is_named && own.iter().all(|started| started.name() != name) {
            let command = command(spec, &program.run, &program.folder, &program.spans)?;
            own.push(Arc::new(CommandStrategy::start(name, program, command).await?));
        }
    }
    Ok(())
}

fn check_name(name: &str, known: &[Arc<dyn Strategy>]) -> Result<(), Diagnostic> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "_-".contains(c);
    let mut taken = known.iter().map(|other| other.name()).chain([SCAN.name(), REPLAY.name()]);
    if taken.any(|other| other == name) || name.is_empty() || !name.chars().all(is_plain) {
        return Err(Diagnostic::new(format!("a strategy cannot be named `{name}`"))
            .hint("it needs a name of its own, of lower-case letters, digits, `_` and `-`"));
    }
    Ok(())
}

pub(super) fn info(strategy: &dyn Strategy) -> StrategyInfo {
    StrategyInfo {
        name: strategy.name().into(),
        is_multi_turn: strategy.is_multi_turn(),
        needs_attacker: strategy.needs_attacker(),
        parameters: [strategy.parameter_specs(), vec![ParameterSpec::FOLLOW_UPS]].concat(),
    }
}
