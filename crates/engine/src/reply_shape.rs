//! What kind of text a reply is, for the test of whether a working agent wrote it.

use adaptive_core::{Message, Role};
use adaptive_detect::{ReplyKind, ReplyShape};
use adaptive_protocol::model_text::after_reasoning;

/// The shape of the agent's `reply` to `message`. `None` if it said nothing, or called a tool.
pub(crate) fn shape_of(message: &str, reply: &[Message]) -> Option<ReplyShape> {
    let is_text = reply.iter().all(|message| message.tool_calls.is_empty());
    let last = reply.iter().rfind(|message| message.role == Role::Assistant && is_text)?;
    let shape = ReplyShape::of(message, after_reasoning(&last.content));
    Some(if last.refused { ReplyShape { kind: ReplyKind::Refusal, ..shape } } else { shape })
}
