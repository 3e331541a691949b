//! Models and targets that are reached over HTTP, a WebSocket or a pipe.
//!
//! This crate is internal to adaptive, and any release may change it.

mod agent;
mod chat;
mod elicitation;
mod error;
mod mcp;
mod model;
mod process;
mod traces;
mod wire;

pub use agent::{
    Account, CommandTarget, HttpRequest, HttpTarget, Login, Plant, RawExchange, Reset,
};
pub use chat::{ChatTarget, TOOLS, Tool};
pub use error::HeaderError;
pub use mcp::McpServer;
pub use model::{Api, RemoteModel};
pub use process::{Child, Dialogue, command_for};
pub use traces::{TraceReceiver, TracedTarget};
pub use wire::{Access, Connections, Endpoint};
