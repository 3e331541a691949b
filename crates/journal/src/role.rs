//! The three roles that a run sends requests to, and what they cost.

use std::fmt;

use adaptive_core::Usage;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Whom a request goes to.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum ModelRole {
    Attacker,
    Judge,
    Target,
}

impl fmt::Display for ModelRole {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Price {
    /// Of those read.
    pub input: f64,
    /// Of those written.
    pub output: f64,
    /// Of those read from the server's cache; by default the same as `input`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cached_input: Option<f64>,
    /// Of those put into its cache; by default a quarter more than `input`, as OpenAI and Anthropic charge.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_write: Option<f64>,
}

impl Price {
    /// A price from its two parts.
    pub fn new(input: f64, output: f64) -> Self {
        Self { input, output, cached_input: None, cache_write: None }
    }

    /// In dollars.
    pub fn of(&self, usage: Usage) -> f64 {
        let Usage { cached_input_tokens: cached, cache_write_tokens: stored, .. } = usage;
        let parts = [
            (usage.input_tokens.saturating_sub(cached).saturating_sub(stored), self.input),
            (cached, self.cached_input.unwrap_or(self.input)),
            (stored, self.cache_write.unwrap_or(self.input * 1.25)),
            (usage.output_tokens, self.output),
        ];
        parts.into_iter().map(|(tokens, price)| tokens as f64 * price).sum::<f64>() / 1e6
    }
}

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
