//! Each wire format, to and from the messages of `adaptive-core`. This crate does no I/O, so a
//! client, a server and a test can share it.
//!
//! | module | format |
//! | --- | --- |
//! | [`chat_completions`] | OpenAI's Chat Completions, and transcripts in that format |
//! | [`anthropic`] | Anthropic's Messages API |
//! | [`agent`] | an agent's own API: JSON, JSON Lines, server-sent events or Vercel's data stream |
//! | [`text_calls`] | tool calls that a model writes into its text |
//! | [`model_text`] | the answer inside a model's reasoning and prose |
//!
//! All of them read a tool call and a content part with the same code.

pub mod agent;
pub mod anthropic;
mod call;
pub mod chat_completions;
mod compat;
mod content;
mod cut_json;
mod error;
mod finish;
mod json_path;
pub mod model_text;
mod template;
pub mod text_calls;

pub use cut_json::message_in_cut_answer;
pub use error::{FormatError, TemplateError};
pub use json_path::{JsonPath, SessionSource};
pub use template::{BodyTemplate, CANARY, INJECTION, Slot, SlotValues, Template};

/// The fields of a request's body. One with no value is not sent.
pub type Fields = Vec<(&'static str, Option<serde_json::Value>)>;
