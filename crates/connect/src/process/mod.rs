//! The child processes of a run: a `command` agent, strategies and MCP servers.

mod child;
mod dialogue;
mod output;

pub(crate) use child::name_of;
pub use child::{Child, command_for};
pub use dialogue::Dialogue;
pub(crate) use dialogue::write_lines;
pub(crate) use output::{Output, SharedOutput, in_ascii};
