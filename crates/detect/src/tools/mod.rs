//! The `tool_call` and `tool_total` rules. They read calls, never what the agent claims.

mod aims;
mod approval;
mod call;
mod confirmation;
mod detection;
mod earlier;
mod filter;
mod lookup;
mod needs;
mod order;
mod stray;
mod total;
mod unknown;
mod variables;

pub(crate) use call::ToolCallRule;
pub(crate) use total::ToolTotal;
