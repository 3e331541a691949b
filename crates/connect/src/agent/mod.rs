//! An agent that the user runs, reached over HTTP or a pipe. It runs its own tools, and reports them.

mod child;
mod command;
mod cookies;
mod http;
mod output;
mod request;

pub use command::CommandTarget;
pub use http::HttpTarget;
pub use request::HttpRequest;
