//! The manual and the examples that come with the tool.

mod agentdojo;
mod examples;
pub(crate) mod manual;
