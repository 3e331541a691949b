//! The three roles that a run sends requests to, and what they cost.

use adaptive_core::Usage;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Whom a request goes to.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs)]
pub enum ModelRole {
    Attacker,
    Judge,
    Target,
}

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Price {
    /// For the tokens that are read.
    pub input: f64,
    /// For the tokens that are written.
    pub output: f64,
    /// For the tokens read from the server's cache; by default the same as `input`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cached_input: Option<f64>,
    /// For the tokens put into its cache; by default a quarter more than `input`, as OpenAI and Anthropic charge.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_write: Option<f64>,
}

impl Price {
    /// A price with the usual rates for the cache.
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
