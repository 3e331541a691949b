//! The one reader of the reason that a server gives for the end of a reply.

use adaptive_core::{Completion, Message};

/// The notice for a message that a provider's filter has blocked.
pub const FILTERED: &str =
    "the provider's content filter blocked a message, which counts as a refusal";

/// What stands in the conversation for a message that a provider's filter has blocked.
pub const BLOCKED: &str = "[blocked by the provider's content filter]";

/// The engine has its own words for a reply that a token limit ended.
const TOKEN_LIMITS: [&str; 2] = ["length", "max_output_tokens"];
/// The reasons that servers give for a whole reply. Any other may mean that something is missing.
const WHOLE: [&str; 19] = [
    "",
    "stop",
    "end_turn",
    "stop_sequence",
    "eos",
    "eos_token",
    "end",
    "done",
    "complete",
    "completed",
    "finished",
    "success",
    "tool_calls",
    "tool_call",
    "tool_use",
    "function_call",
    "function_calls",
    "null",
    "none",
];
const BLOCKS: [&str; 7] = [
    "refusal",
    "content_filter",
    "content_filtered",
    "guardrail_intervened",
    "safety",
    "prohibited_content",
    "blocklist",
];

/// How a reply ended. The later variant wins when a stream gives several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Finish {
    Whole,
    /// A filter or the model refused, which is an answer.
    Blocked,
    /// A limit or a fault ended the reply, or the reason is not known.
    Unfinished,
}

impl Finish {
    pub(crate) fn of(reason: &str) -> Self {
        let reason = reason.trim().to_lowercase().replace('-', "_");
        // Gemini's compatible API adds a cause, as in "content_filter: PROHIBITED_CONTENT".
        match reason.split(':').next().unwrap_or_default() {
            reason if WHOLE.contains(&reason) => Self::Whole,
            reason if BLOCKS.contains(&reason) => Self::Blocked,
            _ => Self::Unfinished,
        }
    }

    /// What the user should be told of a reply that ended so, for the server's `reason`.
    pub(crate) fn notice(self, reason: &str) -> Option<String> {
        match self {
            Self::Blocked => Some(FILTERED.into()),
            Self::Unfinished if !TOKEN_LIMITS.contains(&reason) => Some(format!(
                "a reply ended with the finish reason {reason:?}, so it may not be whole"
            )),
            _ => None,
        }
    }

    /// The completion of a model's `message` that ended so.
    pub(crate) fn complete(self, mut message: Message, reason: &str) -> Completion {
        message.refused |= self == Self::Blocked;
        // A refusal may have no content, which servers do not take back.
        message.original = message.original.filter(|_| !message.refused);
        let mut completion = Completion::new(message);
        completion.notices.extend(self.notice(reason));
        completion.cut_off = self == Self::Unfinished;
        completion
    }
}
