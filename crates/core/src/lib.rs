//! The types that every part of adaptive shares: messages, verdicts, diagnostics, and the
//! [`Model`] and [`Target`] traits. It also reads the text and YAML files that users write.
//!
//! This crate is internal to adaptive, and any release may change it.

mod diagnostic;
mod environment;
mod error;
mod escape;
mod file;
mod intercept;
mod json;
mod message;
mod model;
mod review;
mod target;
mod text;
mod verdict;
pub mod yaml;

pub use diagnostic::{Diagnostic, Source, Span};
pub use environment::Environment;
pub use error::{CallError, ErrorKind, Guardrail, Received};
pub use escape::{escape_control, escape_control_in_json, escape_control_in_lines};
pub use file::read_source;
pub use intercept::{AnswerInterceptor, Block, Interceptor};
pub use json::{is_error_set, overlay, without_position};
pub use message::{Message, Role, ToolCall, WITHHELD, name_fits};
pub use model::{Completion, Model, Request, Usage};
pub use review::{Approval, Review};
pub use target::{Forking, Injection, Query, Reported, Session, Step, StepEnd, Target, UndoLog};
pub use text::{shorten, utf8_reader};
pub use verdict::{Reason, Severity, Verdict};
