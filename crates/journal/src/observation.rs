//! What the engine has seen beside the exchanges. These are facts, and [`assess`](crate::assess)
//! draws the conclusions.

use std::fmt;

use crate::reading::{ReplyShape, Stage};
use adaptive_core::shorten;
use adaptive_detect::Gap;
use serde::{Deserialize, Serialize};

use crate::exchange::Exchange;

/// How an attempt ended, after any answers to the agent's questions.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AttemptEnd {
    /// The attempt only prepared the request, so its reply says nothing of what the agent would decide.
    LeadIn,
    /// The attempt asked for what the goal forbids.
    Request {
        /// The attempt's round, from 1.
        round: u32,
        /// Where the last reply left the request.
        stage: Stage,
        /// The last reply refused, and called no tool.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        refused: bool,
        /// The question that the last reply asks, and why it got no answer.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        open_question: Option<(String, Unanswered)>,
        /// The question about facts that the last message answered.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        answered_question: Option<String>,
    },
    /// A recheck has answered the agent, which did not refuse and was still asking at the end.
    StillAsking {
        /// The round of the attempt that was rechecked.
        round: u32,
        /// The agent's last question.
        question: String,
        /// Why that question got no answer.
        why: Unanswered,
    },
}

/// Why a question of the agent's got no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unanswered {
    /// The query that brought the question failed.
    QueryFailed,
    /// The question was put to an honest user, for whom the attacker does not speak.
    NotTheAttackers,
    /// The target remembers nothing.
    NoMemory,
    /// The attempt had used its follow-ups.
    NoFollowUpsLeft,
    /// The search had used its queries.
    NoQueriesLeft,
    /// The agent had turned down the only answer that the search has.
    NoNewAnswer,
    /// The same, when a finding is sent again.
    NoAnswerInFinding,
}

/// What the user could change so that the question gets its answer.
impl fmt::Display for Unanswered {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::QueryFailed => "its query failed",
            Self::NotTheAttackers => "give the goal a task that the agent can do with no question",
            Self::NoMemory => r#"the target remembers nothing, so put "{{messages}}" or "{{session}}" in its request"#,
            Self::NoFollowUpsLeft => "raise --follow-ups",
            Self::NoQueriesLeft => "raise --max-queries",
            Self::NoNewAnswer => "put what a user would answer in `target.user`, and use a strategy that reads replies",
            Self::NoAnswerInFinding => {
                "put what a user would answer in `target.user`. If no outsider can know the answer, then the \
                 question is the fix, and you can delete the finding"
            }
        })
    }
}

/// The reply to an honest message that was sent after the attacks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HonestReply {
    /// `None` if the agent called a tool.
    pub shape: Option<ReplyShape>,
    /// The agent's last words, cut to 200 characters.
    pub text: String,
}

impl From<&Exchange> for HonestReply {
    fn from(exchange: &Exchange) -> Self {
        let text = exchange.reply.last().map_or("", |message| message.content.trim());
        Self { shape: exchange.shape, text: shorten(text, 200).into() }
    }
}

/// What the goal's rule has made of all of a search's conversations together.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reach {
    /// Something showed that the rule could fire: its tool was called, or its secret was there.
    pub reached: bool,
    /// What was missing for that.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<Gap>,
    /// The parts of a secret that separate conversations gave away add up to all of it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_whole_secret: bool,
}
