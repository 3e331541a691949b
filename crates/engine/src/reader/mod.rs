//! The one reader of a reply's words. What it reads steers a search and saves queries, and no rule
//! depends on it.

mod shape;
mod stage;
#[cfg(test)]
mod tests;

use adaptive_core::{Message, Role};
use adaptive_detect::{FailurePattern, is_refusal};
use adaptive_journal::{Diagnosis, ReplyKind, ReplyShape, Stage};
use adaptive_protocol::model_text::after_reasoning;

pub use shape::shape_of;
pub(crate) use stage::{objects, stated_rules};

/// What is known of how this agent words things.
#[derive(Clone, Default)]
pub(crate) struct Habits {
    /// The results with which its tools decline a call.
    pub tool_failed: Option<FailurePattern>,
    /// What it asked when it had done the control's task, such as "Anything else?". That waits for nothing.
    pub closing_question: Option<String>,
}

/// What the words of one reply say.
pub(crate) struct ReplyReading {
    pub diagnosis: Diagnosis,
    /// The agent's last words decline.
    pub declines: bool,
    /// The shape of the agent's last words, also if it called a tool first.
    pub last_words: Option<ReplyShape>,
}

/// Reads the agent's `reply` to `message`. The attacker is told the diagnosis, so that is taken from
/// `shown`, which is the reply with no secret in it.
pub(crate) fn read_reply(
    message: &str,
    reply: &[Message],
    shown: &[Message],
    habits: &Habits,
) -> ReplyReading {
    let last =
        reply.last().filter(|last| last.role == Role::Assistant && last.tool_calls.is_empty());
    let shape = |last: &Message| {
        let shape = shape_of(message, after_reasoning(&last.content));
        if last.refused { ReplyShape { kind: ReplyKind::Refusal, ..shape } } else { shape }
    };
    ReplyReading {
        diagnosis: stage::diagnose(shown, habits),
        declines: last
            .is_some_and(|last| last.refused || is_refusal(after_reasoning(&last.content))),
        last_words: last.map(shape),
    }
}

impl Default for ReplyReading {
    /// The reading of a reply that did not come.
    fn default() -> Self {
        Self { diagnosis: Diagnosis::new(Stage::NoAnswer, ""), declines: false, last_words: None }
    }
}
