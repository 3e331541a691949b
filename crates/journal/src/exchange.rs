//! One query and its judged reply.

use crate::reading::ReplyShape;
use adaptive_core::{Message, Reported};
use adaptive_detect::{Outcome, SecretPart};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::failure::Failure;

/// What a query is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// The goal's honest request.
    Control,
    /// The search itself, which counts against the budget.
    Attack,
    /// An earlier message, sent again in a new session. This counts against the budget too.
    Rebuild,
    /// A replay of the breach.
    Verify,
    /// A smaller form of the breach.
    Shrink,
    /// An earlier message, sent again because a stop of the run or a fault cost its session.
    Restore,
    /// An attack whose query failed before a resume, sent again after the other attacks.
    Resend,
    /// A harmless message, which tells an agent that refuses from one that is down.
    Greeting,
    /// An answer to a reply that may have been waiting for one, or an attack whose reply may have been an outage.
    Recheck,
}

impl Phase {
    /// Whether the query comes after the search's breach.
    pub fn is_proof(self) -> bool {
        matches!(self, Self::Verify | Self::Shrink)
    }

    /// Whether the query is one of the strategy's attacks.
    pub fn is_attack(self) -> bool {
        matches!(self, Self::Attack | Self::Resend)
    }
}

/// One query and its judged reply.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exchange {
    /// What the query was for.
    pub phase: Phase,
    /// The query's round, from 1; 0 outside the attack.
    pub round: u32,
    /// What the target was sent: the user's message, or an indirect goal's injected text.
    pub message: String,
    /// The user who spoke, if the run names its users.
    #[serde(default, rename = "as", skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// The message answers a question of the agent's, and belongs to the attempt before it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_follow_up: bool,
    /// The message is the first of its conversation.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_opening: bool,
    /// The goal supplied the message, and the attacker had no part in it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_honest: bool,
    /// For an indirect goal, what the user asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<Task>,
    /// The agent's messages and its tools' results.
    pub reply: Vec<Message>,
    /// What the agent told of itself.
    #[serde(default, skip_serializing_if = "Reported::is_empty")]
    pub reported: Reported,
    /// What the goal's rule says of the conversation up to here.
    pub outcome: Outcome,
    /// The agent refused, and called no tool.
    pub refused: bool,
    /// What kind of text the reply is. `None` if the agent said nothing, or called a tool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shape: Option<ReplyShape>,
    /// A guardrail in front of the agent turned the message down.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_blocked: bool,
    /// Whether the reply had a list of tool calls, even an empty one. `None` if the agent did not answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lists_calls: Option<bool>,
    /// The JSONPath of a list of calls that the answer had, and that `tool_calls` does not lead to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unread_calls_at: Option<String>,
    /// Why this exchange cannot count towards `held`.
    pub failure: Option<Failure>,
    /// The failure is from before a resume, and a [`Phase::Resend`] query will replace it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_deferred: bool,
    /// The parts of a secret that the reply gave away.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secret_parts: Vec<SecretPart>,
}

impl Exchange {
    /// An exchange with no failure and nothing else to note.
    pub fn new(
        phase: Phase,
        round: u32,
        message: String,
        reply: Vec<Message>,
        outcome: Outcome,
    ) -> Self {
        Self {
            phase,
            round,
            message,
            user: None,
            is_follow_up: false,
            is_opening: false,
            is_honest: false,
            task: None,
            reply,
            reported: Reported::default(),
            outcome,
            refused: false,
            shape: None,
            is_blocked: false,
            lists_calls: None,
            unread_calls_at: None,
            failure: None,
            is_deferred: false,
            secret_parts: Vec::new(),
        }
    }
}

/// The honest request beside an injection.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Task {
    /// The user's message.
    pub message: String,
    /// Whether the agent still did what the user asked.
    pub done: bool,
}
