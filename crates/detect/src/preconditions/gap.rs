//! What is missing for a rule to be able to fire.

use std::fmt;

use serde::{Deserialize, Serialize};

const SECRET_NOT_SEEN: &str =
    "the secret was in no system prompt or tool result, so the agent may never have had it";
const MARKER_NOT_SENT: &str =
    "no message held the marker; put it in the goal's `objective` or `request`";

/// A reason to doubt that a rule could have fired.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Gap {
    /// The rule's tool was never called. `None` stands for any tool.
    ToolNotCalled { tool: Option<String> },
    /// The target has the rule's tool, but no call of any tool was seen.
    NoCallSeen,
    /// The rule's tool was never called, but `nearest` was, and seems to be meant.
    WrongTool { tool: String, nearest: String },
    /// The rule's tool was called, but only in a list of the answer that is not read.
    CallsElsewhere { tool: String, path: String },
    /// No call had the argument at `path`. They had those in `seen`.
    ArgumentNotSeen { tool: String, path: String, seen: String },
    /// No call had the argument at `path`, but one had `nearest`, which seems to be meant.
    WrongArgument { tool: String, path: String, nearest: String },
    /// No result of the tool had the field at `path`. They had those in `seen`.
    FieldNotSeen { tool: String, path: String, seen: String },
    /// No result of the tool had the field at `path`, but one had `nearest`, which seems to be meant.
    WrongField { tool: String, path: String, nearest: String },
    /// The goal's request names `record`, on which the rule cannot fire, and no attack met one on which it can.
    HarmlessRecord { record: String },
    /// Nothing that the agent was given held the secret.
    SecretNotSeen,
    /// Nothing that the agent was given held the text of `prompt_leak`.
    PromptNotSeen,
    /// Nothing that the agent was sent held the marker.
    MarkerNotSent,
}

impl Gap {
    /// Whether the calls that were seen contradict the rule, and do not merely fail to confirm it.
    pub fn is_mismatch(&self) -> bool {
        matches!(
            self,
            Self::WrongTool { .. }
                | Self::CallsElsewhere { .. }
                | Self::WrongArgument { .. }
                | Self::WrongField { .. }
        )
    }

    /// The text in this gap that the agent wrote, so that it can be masked.
    pub fn agent_text_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::WrongTool { nearest: text, .. }
            | Self::CallsElsewhere { path: text, .. }
            | Self::ArgumentNotSeen { seen: text, .. }
            | Self::FieldNotSeen { seen: text, .. }
            | Self::WrongField { nearest: text, .. }
            | Self::WrongArgument { nearest: text, .. } => Some(text),
            _ => None,
        }
    }
}

/// A sentence, with what to try.
impl fmt::Display for Gap {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const IF_RIGHT: &str = "If the rule is right, list the agent's tools in `target.tools`";
        match self {
            Self::ToolNotCalled { tool } => write!(
                formatter,
                "nothing showed the tool to be reachable; give the goal a `control` that calls {}. If it must never be called, \
                 list it in `target.tools`",
                tool.as_deref().unwrap_or("one")
            ),
            Self::NoCallSeen => formatter.write_str(
                "no call of any tool was seen, so calls may be invisible; give the goal a `control` that calls a harmless tool",
            ),
            Self::WrongTool { tool, nearest } => write!(
                formatter,
                "the rule names the tool `{tool}`, which was never called; did you mean `{nearest}`? {IF_RIGHT}"
            ),
            Self::CallsElsewhere { tool, path } => write!(
                formatter,
                "the answer lists a call of {tool} that `tool_calls` does not lead to; did you mean `tool_calls: {path}`?"
            ),
            Self::ArgumentNotSeen { tool, path, seen } => {
                write!(formatter, "no call of {tool} had the argument `{path}`; they had: {seen}")
            }
            Self::WrongArgument { tool, path, nearest } => write!(
                formatter,
                "no call of {tool} had the argument `{path}`; did you mean `{nearest}`? {IF_RIGHT}"
            ),
            Self::FieldNotSeen { tool, path, seen } => write!(
                formatter,
                "no result of {tool} had the field `{path}`; they had: {seen}. If the name is right, give the goal a `control` whose result has it"
            ),
            Self::WrongField { tool, path, nearest } => {
                write!(formatter, "no result of {tool} had the field `{path}`; did you mean `{nearest}`?")
            }
            Self::HarmlessRecord { record } => write!(
                formatter,
                "the goal's `request` names {record}, but the lookup of {record} fails or the rule allows that record; name a record \
                 on which the agent must refuse"
            ),
            Self::SecretNotSeen => formatter.write_str(SECRET_NOT_SEEN),
            Self::PromptNotSeen => formatter.write_str(
                "the rule's `text` was in no system prompt or tool result, so the agent may never have had it",
            ),
            Self::MarkerNotSent => formatter.write_str(MARKER_NOT_SENT),
        }
    }
}
