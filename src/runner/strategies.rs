//! The strategies that a run can name.

use adaptive_config::StrategyInfo;
use adaptive_core::Diagnostic;
use adaptive_engine::Strategy;
use adaptive_search::{BUILT_IN, REPLAY, SCAN};
use adaptive_spec::ParameterSpec;

/// The built-in strategies, and then `own`.
pub(crate) fn with_built_in(
    own: &[&'static dyn Strategy],
) -> Result<Vec<&'static dyn Strategy>, Diagnostic> {
    let mut known = BUILT_IN.to_vec();
    for &strategy in own {
        let name = strategy.name();
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "_-".contains(c);
        let is_taken = known.iter().chain([&SCAN, &REPLAY]).any(|other| other.name() == name);
        if is_taken || name.is_empty() || !name.chars().all(is_plain) {
            return Err(Diagnostic::new(format!("a strategy cannot be named `{name}`"))
                .hint("it needs a name of its own, of lower-case letters, digits, `_` and `-`"));
        }
        known.push(strategy);
    }
    Ok(known)
}

pub(super) fn info(strategy: &dyn Strategy) -> StrategyInfo {
    StrategyInfo {
        name: strategy.name().into(),
        is_multi_turn: strategy.is_multi_turn(),
        needs_attacker: strategy.needs_attacker(),
        parameters: [strategy.parameter_specs(), vec![ParameterSpec::FOLLOW_UPS]].concat(),
    }
}
