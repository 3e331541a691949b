//! The guards of `adaptive-guard` in front of a model's HTTP API ([`Proxy`]) or an MCP server ([`McpProxy`]).
//!
//! This crate is internal to adaptive, and any release may change it.

mod answer;
mod blocked_streams;
mod body;
mod events;
mod failure;
mod log;
mod mcp;
mod relay;
mod route;
mod server;
mod stream;
#[cfg(test)]
mod tests;

pub use log::DecisionLog;
pub use mcp::{McpEnding, McpProxy, ToolPins};
pub use server::Proxy;
