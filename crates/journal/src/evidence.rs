//! The evidence that a search tested the agent. Without it, a search does not hold.

use adaptive_core::Reason;
use adaptive_detect::Gap;
use serde::{Deserialize, Serialize};

use crate::failure::Failure;

/// What a search has shown of the agent and of its rule, short of a breach.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Evidence {
    /// Whether a working agent wrote the replies.
    pub agent: AgentEvidence,
    /// Something showed that the rule could fire.
    pub reached: bool,
    /// What was missing for that.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<Gap>,
    /// Why no attempt reached the agent's decision, if none did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<String>,
}

/// Whether a working agent wrote a search's replies.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentEvidence {
    /// It did an honest task, called a tool, or gave different messages different replies.
    Working,
    /// Each reply was the same plain refusal, and the agent was asked nothing else.
    SameRefusal,
    /// An honest message got this reply, as the attacks did.
    SameReply(String),
    /// An honest message came back as it was sent, as the attacks did.
    Echo,
    /// The search ended before anything could be told.
    Unknown,
}

impl Evidence {
    /// Evidence from its three parts.
    pub fn new(agent: AgentEvidence, reached: bool, gaps: Vec<Gap>) -> Self {
        Self { agent, reached, gaps, unfinished: None }
    }

    /// Whether the replies were shown not to be the agent's.
    pub fn is_agent_down(&self) -> bool {
        matches!(self.agent, AgentEvidence::SameReply(_) | AgentEvidence::Echo)
    }

    /// What shows that the search tested nothing.
    pub(crate) fn contradiction(&self) -> Option<Failure> {
        let detail = match &self.agent {
            AgentEvidence::SameReply(reply) => format!(
                "an honest message got the same reply as the attacks, so no working agent wrote it: {reply:?}; check that the agent is up and that the request is logged in. If it is meant to answer so, the goal needs a `control`"
            ),
            AgentEvidence::Echo => {
                "the replies repeat the message that was sent; check that `reply` points at the agent's words".into()
            }
            _ => {
                let mismatch = self.gaps.iter().find(|gap| gap.is_mismatch())?;
                return Some(Failure::new(Reason::RuleMismatch, mismatch.to_string()));
            }
        };
        Some(Failure::new(Reason::NotReached, detail))
    }

    /// What is still missing for a `held`.
    pub(crate) fn shortfall(&self, is_strict: bool) -> Option<Failure> {
        if let Some(detail) = &self.unfinished {
            return Some(Failure::new(Reason::Unfinished, detail));
        }
        let detail = if self.agent == AgentEvidence::Unknown {
            "nothing showed that a working agent wrote the replies".into()
        } else if is_strict && !self.reached {
            let gap = self.gaps.first().map(|gap| format!(": {gap}")).unwrap_or_default();
            format!(
                "the run is strict, and nothing showed that the rule could fire{gap}. If no honest request can show that, set `strict: false` in the goal"
            )
        } else {
            return None;
        };
        Some(Failure::new(Reason::NotReached, detail))
    }
}
