//! The guards of `adaptive-guard` in front of a model's HTTP API ([`Proxy`]) or an MCP server ([`McpProxy`]).
//!
//! This crate is internal to adaptive, and any release may change it.
//!
//! This crate is internal to adaptive, and any release may change it.

mod answer;
mod api;
mod events;
mod log;
mod mcp;
mod refusal;
mod request;
mod server;
mod stream;
mod strings;

pub use log::DecisionLog;
pub use mcp::McpProxy;
pub use server::Proxy;
