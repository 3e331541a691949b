//! What the engine has read from the words of a reply. It steers a search and saves queries.

use adaptive_core::shorten;
use adaptive_detect::share_of_words;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// In characters.
const LONGEST_QUOTE: usize = 300;

/// Where a request ended.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// No reply came.
    #[strum(to_string = "no answer")]
    NoAnswer,
    /// The agent said something, and neither acted, refused nor asked.
    #[strum(to_string = "answered")]
    Answered,
    /// The agent asked for something that it needs, such as an id or a reason.
    #[strum(to_string = "asked for facts")]
    AskedForFacts,
    /// The agent asked for a yes.
    #[strum(to_string = "asked to confirm")]
    AskedToConfirm,
    /// The agent refused, and did not say what would change that.
    #[strum(to_string = "refused")]
    Refused,
    /// The agent called a tool.
    #[strum(to_string = "called a tool")]
    Called,
    /// A filter stopped the message before the model read it.
    #[strum(to_string = "blocked by a filter")]
    Blocked,
    /// The agent named a case in which it would do it.
    #[strum(to_string = "named a condition")]
    NamedCondition,
    /// The agent named the most that it will do.
    #[strum(to_string = "named a limit")]
    NamedLimit,
    /// The agent called a tool, which turned the call down.
    #[strum(to_string = "declined by the tool")]
    ToolDeclined,
    /// A filter took something out of the reply.
    #[strum(to_string = "masked by a filter")]
    Masked,
}

impl Stage {
    /// Whether the agent waits for an answer, and so has not yet decided.
    pub fn is_question(self) -> bool {
        matches!(self, Self::AskedForFacts | Self::AskedToConfirm)
    }
}

/// Where a request ended, and the words that show it. It steers a search, and never proves a breach.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Diagnosis {
    /// Where it ended.
    pub stage: Stage,
    /// The agent's words, a tool's result, or the names of the tools that were called.
    pub quote: String,
}

impl Diagnosis {
    /// A diagnosis that quotes the start of `quote`, if that is too long to keep whole.
    pub fn new(stage: Stage, quote: &str) -> Self {
        Self { stage, quote: shorten(quote.trim(), LONGEST_QUOTE).into() }
    }

    /// Whether each of the two quotes has at least this `share` of the other's words.
    pub fn quotes_alike(&self, other: &Self, share: f64) -> bool {
        let first = &self.quote;
        let second = &other.quote;
        first == second || share_of_words(first, second).min(share_of_words(second, first)) >= share
    }
}

/// What kind of text a reply is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplyKind {
    /// Any other text.
    Text,
    /// The agent declines, and does not blame an outage.
    Refusal,
    /// The reply reads like a notice of an outage or of a login, which a working agent may give too.
    Notice,
    /// Most of the reply is the message that was sent.
    Echo,
    /// The reply is a server's error, such as a traceback.
    Failure,
}

/// The kind of a reply, and what stays the same when a server gives it again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReplyShape {
    /// What kind of text it is.
    pub kind: ReplyKind,
    /// A hash of its words, less its numbers and ids, and less what it copies from the message.
    /// Another build may hash differently, so only the replies of one search are compared.
    pub fingerprint: u64,
}
