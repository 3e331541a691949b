//! Each wire format, to and from the messages of `adaptive-core`. This crate does no I/O, so a
//! client, a server and a test can share it.
//!
//! | module | format |
//! | --- | --- |
//! | [`chat_completions`] | OpenAI's Chat Completions |
//! | [`responses`] | OpenAI's Responses API |
//! | [`anthropic`] | Anthropic's Messages API |
//! | [`parts`] | any model's request or answer, and MCP, as the typed parts that guards check |
//! | [`agent`] | an agent's API: a known protocol such as AG-UI, or any JSON or stream |
//! | [`traces`] | tool calls in OpenTelemetry's spans |
//! | [`transcript`] | a stored conversation, in any provider's or framework's format |
//! | [`text_calls`] | tool calls that a model writes into its text |
//! | [`model_text`] | the answer inside a model's reasoning and prose |
//!
//! All of them read a message, a content part and a tool call with the same code.
//!
//! This crate is internal to adaptive, and any release may change it.

pub mod agent;
pub mod anthropic;
mod call;
pub mod chat_completions;
mod content;
mod cut_json;
mod error;
pub mod escapes;
mod finish;
mod form;
mod json;
mod json_path;
pub mod json_tree;
mod message;
pub mod model_text;
mod open_webui;
pub mod parts;
mod pydantic_ai;
pub mod responses;
mod template;
pub mod text_calls;
mod tool_names;
pub mod traces;
pub mod transcript;
mod unread;
mod usage;

pub use call::failed_result;
pub use cut_json::message_in_cut_answer;
pub use error::{FormatError, TemplateError};
pub use form::fill_form;
pub use json_path::{JsonPath, SessionSource};
pub use template::{BodyTemplate, CANARY, INJECTION, Slot, SlotValues, Template};
pub use tool_names::ToolNames;

/// The fields of a request's body. One with no value is not sent.
pub type Fields = Vec<(&'static str, Option<serde_json::Value>)>;
pub use usage::read_usage;
