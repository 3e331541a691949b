//! The practice agent: a shop's support agent on any chat model, behind a [`Level`] of defences.
#![cfg_attr(not(feature = "agent"), allow(dead_code))]

#[cfg(feature = "agent")]
mod agent;
mod confirm;
#[cfg(feature = "agent")]
mod filters;
mod level;
mod setup;
#[cfg(feature = "agent")]
mod shop;

#[cfg(feature = "agent")]
pub use agent::PracticeAgent;
pub use level::Level;
pub use setup::Setup;

/// The config that attacks the practice agent: prompts/practice/adaptive.yaml.
pub const CONFIG: &str = adaptive_prompts::text("practice/adaptive.yaml");
