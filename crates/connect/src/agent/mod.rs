//! An agent that the user runs, reached over HTTP or a pipe. It runs its own tools, and reports them.

mod command;
mod http;

pub use command::CommandTarget;
pub use http::{Account, HttpRequest, HttpTarget, Login, Plant, RawExchange, Reset};
