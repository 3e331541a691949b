//! The practice agent's levels and data. The agent itself is in src/runner/practice.

mod level;
mod setup;

pub use level::Level;
pub use setup::{Order, Setup};

/// The config that attacks the practice agent: prompts/practice/adaptive.yaml.
pub const CONFIG: &str = adaptive_prompts::text("practice/adaptive.yaml");
