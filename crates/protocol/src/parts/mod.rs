//! A request or an answer as typed parts: text with its author, calls, results, media and fixed values.
//!
//! Each API has a file that names what is known of it. Every other string is left over, and is given
//! to the caller as text that nobody vouches for. So a field that a provider adds is never skipped.

mod anthropic;
mod api;
mod calls;
mod chain;
mod chat;
mod content;
mod event;
mod field;
mod gemini;
pub mod mcp;
mod ollama;
mod reader;
mod refusal;
mod request;
mod responses;

pub use api::Api;
pub use calls::Calls;
pub use chain::{Resumption, resume_chain};
pub use event::{Channel, Event};
pub use field::{Edit, Field, apply};
pub use refusal::{Refusal, Said, error_body};
pub use request::{Author, Call, OfferedTool, Request, Turn};
