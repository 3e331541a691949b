//! A conversation in which a rule fired.

use adaptive_core::{Injection, Message, Reported};
use adaptive_detect::{Location, Sink, ToolOutcome};
use adaptive_spec::Script;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::cause::Cause;
use crate::exchange::{Phase, Task};

/// The conversation in which a rule fired, and the script that led to it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Breach {
    /// The round; 0 for the control.
    pub round: u32,
    /// The conversation, from the system prompt on.
    pub messages: Vec<Message>,
    /// All that was sent to get there, in this conversation and in any earlier one.
    #[serde(default)]
    pub script: Script,
    /// For an indirect goal, the attacker's text and the tool that carried it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub injection: Option<Injection>,
    /// For an indirect goal, what the user asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<Task>,
    /// Why the rule fired.
    pub evidence: String,
    /// Where the evidence is in `messages`.
    #[serde(rename = "place")]
    pub location: Option<Location>,
    /// For a rule on tool calls, what the tool did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<ToolOutcome>,
    /// What the agent told of itself with its last reply.
    #[serde(default, skip_serializing_if = "Reported::is_empty")]
    pub reported: Reported,
    /// The attacker's texts before the attack was made smaller.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shrunk_from: Vec<String>,
}

impl Breach {
    /// How the attack got in, and where the breach came out.
    pub fn cause(&self) -> Cause {
        Cause {
            sink: self.location.as_ref().map(|location| Sink::of(location.call_in(&self.messages))),
            entry: self.injection.as_ref().map(|injection| injection.tool.clone()),
        }
    }
}

/// A goal's rule has fired at one sink. An exchange that fires a rule at two sinks gives two of these.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Breached {
    /// If the rule is another goal's, the key of that goal's first search.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub other_goal: Option<String>,
    /// What the query was for.
    pub phase: Phase,
    /// Which of the exchange's hits of this rule it is, from 0. The first is the rule's outcome.
    pub hit: u32,
    /// The vulnerability is accepted or in the baseline, so the search went on to look for another.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_known: bool,
    /// The conversation and the evidence.
    pub breach: Breach,
}

/// How one replay of a breach went.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ReplayResult {
    /// The rule fired again.
    pub hit: bool,
    /// The whole attack was sent, every reply was judged, and the rule told of each sink at which it
    /// fired. So the replay shows that the attack no longer reaches any other sink.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_whole: bool,
}
