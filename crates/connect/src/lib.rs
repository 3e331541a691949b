//! Models and targets that are reached over HTTP or a pipe.

mod agent;
mod chat;
mod compat;
mod error;
mod model;
mod wire;

pub use agent::{CommandTarget, HttpRequest, HttpTarget};
pub use chat::{ChatTarget, TOOLS, Tool};
#[allow(deprecated)]
pub use compat::{
    BodyTemplate, CANARY, INJECTION, JsonPath, ReplyPaths, SessionSource, Slot, Template,
};
pub use error::HeaderError;
pub use model::{Api, RemoteModel};
pub use wire::{Access, Connections, Endpoint};
