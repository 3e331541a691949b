//! Every place at which a conversation fires a rule. An outcome tells only of the first.

use adaptive_core::{Message, Role};

use crate::detection::{Detection, Node, Observations};
use crate::outcome::{Answer, Location, Outcome};

/// Each costs a reading of the whole conversation.
const MAX_PLACES: usize = 64;

/// The tool that `place` is a call of. `None` for the agent's text.
fn tool_at(messages: &[Message], place: &Location) -> Option<String> {
    Some(place.call_in(messages)?.name.to_lowercase())
}

/// Empties the arguments of each call of `tool`, or with no tool the agent's text.
fn blank(messages: &mut [Message], tool: Option<&str>) {
    for message in messages.iter_mut().filter(|message| message.role == Role::Assistant) {
        match tool {
            None => message.content.clear(),
            Some(tool) => {
                let calls = message.tool_calls.iter_mut();
                calls
                    .filter(|call| call.name.to_lowercase() == tool)
                    .for_each(|call| call.arguments = "{}".into());
            }
        }
    }
}

impl Node {
    /// Whether [`Node::breaches_beside`] finds every place at which the rule fires.
    pub(crate) fn tells_every_place(&self) -> bool {
        self.alternatives().into_iter().all(|rule| match rule {
            Self::Leak(_)
            | Self::PromptLeak(_)
            | Self::Marker(_)
            | Self::Text(..)
            | Self::Pii(_) => true,
            Self::ToolCall(detection) => detection.rule.name.is_some(),
            Self::ToolTotal(detection) => detection.rule.name.is_some(),
            _ => false,
        })
    }

    /// An outcome for each tool, and for the agent's text, in which the rule fires beside `known`.
    pub(crate) fn breaches_beside(&self, messages: &[Message], known: &Location) -> Vec<Outcome> {
        let (mut breaches, mut seen) = (Vec::new(), vec![tool_at(messages, known)]);
        if messages.iter().all(|message| message.tool_calls.is_empty()) {
            return breaches;
        }
        // No `not` rule may fire on what has been blanked.
        let observations = Observations { unfinished: true, ..Observations::default() };
        for rule in self.alternatives() {
            let (mut rest, mut blanked) = (messages.to_vec(), Vec::new());
            while blanked.len() < MAX_PLACES {
                let mut detection = Detection::new(rule.clone());
                detection.extend(&rest);
                let outcome = detection.outcome_with(&observations);
                let place = outcome.place.as_ref().filter(|_| outcome.answer == Answer::Yes);
                let tool = place.map(|place| tool_at(messages, place));
                let Some(tool) = tool.filter(|tool| !blanked.contains(tool)) else { break };
                if !seen.contains(&tool) {
                    seen.push(tool.clone());
                    breaches.push(outcome);
                }
                blank(&mut rest, tool.as_deref());
                blanked.push(tool);
            }
        }
        breaches
    }
}
