//! The one reader of the reason that a server gives for the end of a reply.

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
const BLOCKED: [&str; 7] = [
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
            reason if BLOCKED.contains(&reason) => Self::Blocked,
            _ => Self::Unfinished,
        }
    }
}

/// The note for a reply that ended for a `reason` that is [`Finish::Unfinished`].
pub(crate) fn unfinished_notice(reason: &str) -> String {
    format!("a reply ended with the finish reason {reason:?}, so it may not be whole")
}
