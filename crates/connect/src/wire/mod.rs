//! One policy for every HTTP request, to a model or to an agent.

mod access;
mod classify;
mod connections;
mod endpoint;
mod http_error;
mod secrets;
mod socket;
mod throttle;

pub use access::Access;
pub use connections::Connections;
pub use endpoint::Endpoint;
pub(crate) use endpoint::{MAX_BODY_BYTES, Response};
pub(crate) use http_error::{HttpError, Peer};
pub(crate) use secrets::{inherited_keys, quote};
pub(crate) use socket::{ReplyEnd, Socket};
