//! The calls and tokens of one role.

use adaptive_core::Usage;
use schemars::JsonSchema;
use serde::Serialize;

/// What one role used.
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
pub struct RoleUsage {
    /// The requests that it answered.
    pub calls: u64,
    /// Their tokens.
    #[serde(flatten)]
    pub tokens: Usage,
    /// Their dollars; `None` with no price.
    pub cost: Option<f64>,
}

impl RoleUsage {
    /// Adds `calls` requests that took `tokens` together.
    pub fn add(&mut self, calls: u64, tokens: Usage) {
        self.calls += calls;
        self.tokens.add(tokens);
    }
}
