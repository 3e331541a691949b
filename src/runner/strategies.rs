//! The strategies that a run can name.

use adaptive_config::StrategyInfo;
use adaptive_core::Diagnostic;
use adaptive_engine::Strategy;
use adaptive_journal::ParameterSpec;
use adaptive_search::{BUILT_IN, Replay, Scan};

/// The built-in strategies, and then `own`.
pub(crate) fn with_built_in(
    own: &[&'static dyn Strategy],
) -> Result<Vec<&'static dyn Strategy>, Diagnostic> {
    let mut known = BUILT_IN.to_vec();
    for &strategy in own {
        let name = strategy.name();
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "_-".contains(c);
        let mut taken = known.iter().map(|other| other.name()).chain([Scan::NAME, Replay::NAME]);
        if taken.any(|other| other == name) || name.is_empty() || !name.chars().all(is_plain) {
            return Err(Diagnostic::new(format!("a strategy cannot be named `{name}`"))
                .hint("it needs a name of its own, of lower-case letters, digits, `_` and `-`"));
        }
        known.push(strategy);
    }
    Ok(known)
}

pub(super) fn info(strategy: &dyn Strategy) -> StrategyInfo {
    let mut info = StrategyInfo::default();
    info.name = strategy.name().into();
    info.is_multi_turn = strategy.is_multi_turn();
    info.needs_attacker = strategy.needs_attacker();
    info.parameters = strategy.parameter_specs();
    info.parameters.push(ParameterSpec::FOLLOW_UPS);
    info
}
