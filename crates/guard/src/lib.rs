//! Guards for an LLM agent. A [`Policy`] says what to allow, block or redact in the user's input,
//! the tools' results, the agent's calls and its output. docs/guards.md describes the file.
//!
//! ```
//! use adaptive_guard::{Guard, Message, Options, Policy, Role};
//!
//! # tokio::runtime::Builder::new_current_thread().build()?.block_on(async {
//! let policy: Policy = "output: [{ use: privacy, action: redact }]".parse()?;
//! let guard = Guard::load(policy, Options::default()).await?;
//!
//! let mut conversation = guard.start(&[]);
//! conversation.add(&Message::new(Role::User, "Who ordered 1001?"));
//! let answer = Message::new(Role::Assistant, "It was kim@shop.example.");
//! let decision = conversation.check(&answer).await;
//! assert!(!decision.is_blocked());
//! assert_eq!(decision.redact(&answer.content), "It was [withheld].");
//! # Ok::<(), adaptive_guard::Diagnostic>(())
//! # })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! This crate is internal to adaptive, and any release may change it.

mod aside;
mod ask;
mod cache;
mod caller;
mod classifiers;
mod conversation;
mod decision;
mod guard;
mod intercept;
mod masks;
mod names;
mod policy;
mod readings;
mod redaction;
mod request;
mod rule;
mod stream;

pub use adaptive_core::{Diagnostic, Environment, Message, Model, Role, ToolCall, WITHHELD};
pub use aside::Aside;
pub use conversation::Conversation;
pub use decision::{Action, Decision, GuardPoint, GuardResult, Safety};
pub use guard::{Guard, Options};
pub use masks::Masks;
pub use policy::Policy;
pub use redaction::joined;
pub use request::{Heard, RequestOptions};
pub use stream::StreamedText;
