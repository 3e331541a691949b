//! The child processes of a run: a `command` agent, and MCP servers.

mod child;
mod output;

pub(crate) use child::{Child, name_of};
pub(crate) use output::{Output, SharedOutput};
