//! The child processes of a run: a `command` agent, and MCP servers.

mod child;
mod output;

pub(crate) use child::name_of;
pub use child::{Child, command_for};
pub(crate) use output::{Output, SharedOutput};
