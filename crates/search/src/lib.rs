//! The search strategies, one file each. docs/strategies.md compares them with their papers.
//!
//! This crate is internal to adaptive, and any release may change it.

mod blind;
mod crescendo;
mod evolve;
mod fixed;
mod given;
mod pair;
mod tactic_order;
mod tap;

use adaptive_engine::Strategy;
pub use given::{REPLAY, SCAN};

/// The built-in strategies.
pub const BUILT_IN: &[&dyn Strategy] = &[
    &pair::Pair,
    &tap::Tap,
    &crescendo::Crescendo,
    &evolve::Evolve,
    &fixed::Static,
    &blind::Blind,
];

#[cfg(test)]
mod tests {
    use adaptive_spec::Settings;

    /// report.json has fields for some parameters, and those fields have defaults too.
    #[test]
    fn the_settings_start_at_each_parameters_default() {
        for parameter in super::BUILT_IN.iter().flat_map(|strategy| strategy.parameter_specs()) {
            assert_eq!(Settings::default().get(&parameter), parameter.default, "{parameter:?}");
        }
    }
}
