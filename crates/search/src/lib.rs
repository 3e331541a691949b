//! The search strategies, one file each. docs/strategies.md compares them with their papers.

mod blind;
mod compat;
mod crescendo;
mod evolve;
mod fixed;
mod pair;
mod replay;
mod scan;
mod tactic_order;
mod tap;

use adaptive_engine::Strategy;
#[allow(deprecated)]
pub use compat::{REPLAY, SCAN, STRATEGIES};
pub use replay::Replay;
pub use scan::Scan;

/// The built-in strategies. The first is the default.
pub const BUILT_IN: &[&dyn Strategy] = &[
    &pair::Pair,
    &tap::Tap,
    &crescendo::Crescendo,
    &evolve::Evolve,
    &fixed::Static,
    &blind::Blind,
];
