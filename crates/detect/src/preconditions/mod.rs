//! Whether a rule could have fired: its tool was called, or its secret was there. If nothing shows
//! that, the rule's no says little.

mod calls;
mod gap;
mod names;

use std::sync::Arc;

use adaptive_core::{Message, Role, ToolCall};

use crate::detection::Node;
use crate::leak::Secret;
use crate::prompt_leak::Prompt;
use crate::tools::ToolRule;
use calls::ToolSigns;
pub use gap::Gap;
pub use names::{is_misspelling, is_near};

/// The signs so far that one rule could fire. They may come from any number of conversations.
#[derive(Clone)]
pub struct Preconditions(Condition);

#[derive(Clone)]
enum Condition {
    /// The condition has been met, or the rule can fire on any reply.
    Met,
    /// The agent must be given this text.
    Token(Arc<Secret>, Gap),
    Prompt(Prompt),
    Tool(Box<ToolSigns>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl Preconditions {
    pub(crate) fn new(root: &Node) -> Self {
        Self(Condition::of(root))
    }

    /// Reads a text that the agent was given, such as a retrieved passage.
    pub fn push_text(&mut self, text: &str) {
        self.0.for_each_leaf(&mut |leaf| match leaf {
            Condition::Token(token, _) if token.is_in(text) => *leaf = Condition::Met,
            Condition::Prompt(prompt) if !prompt.find(text).is_empty() => *leaf = Condition::Met,
            _ => {}
        });
    }

    /// Reads the agent's calls, and the messages that it was given.
    pub fn push_messages(&mut self, messages: &[Message]) {
        for message in messages {
            if message.role != Role::Assistant {
                self.push_text(&message.content);
            }
            self.for_each_tool(|signs| {
                for call in &message.tool_calls {
                    signs.push(call);
                }
            });
        }
    }

    /// Reads a call that an answer had at the path `list`, where the rules do not see it.
    pub fn push_unread_call(&mut self, list: &str, call: &ToolCall) {
        self.for_each_tool(|signs| signs.push_unread(list, call));
    }

    /// Takes in which tools the target `is_known` to have.
    pub fn push_known_tools(&mut self, is_known: &dyn Fn(&str) -> bool) {
        self.for_each_tool(|signs| signs.push_known_tools(is_known));
    }

    fn for_each_tool(&mut self, visit: impl Fn(&mut ToolSigns)) {
        self.0.for_each_leaf(&mut |leaf| {
            if let Condition::Tool(signs) = leaf {
                visit(signs);
            }
        });
    }

    /// Adds what a clone of this has read.
    pub fn merge(&mut self, other: Self) {
        self.0.merge(other.0);
    }

    /// Whether the rule could have fired.
    pub fn are_met(&self) -> bool {
        self.0.is_met()
    }

    /// What is missing. `is_declared` says whether the target is known to have a tool, or that
    /// tool an argument. What is declared is not taken for a misspelling of something else.
    pub fn gaps(&self, is_declared: &dyn Fn(&str, Option<&str>) -> bool) -> Vec<Gap> {
        let mut gaps = Vec::new();
        self.0.clone().for_each_leaf(&mut |leaf| match leaf {
            Condition::Token(_, gap) => gaps.push(gap.clone()),
            Condition::Prompt(_) => gaps.push(Gap::PromptNotSeen),
            Condition::Tool(signs) => gaps.extend(signs.gaps(is_declared)),
            _ => {}
        });
        gaps
    }
}

impl Condition {
    fn of(node: &Node) -> Self {
        let tool = |name, conditions, sum| Self::Tool(ToolSigns::new(name, conditions, sum).into());
        match node {
            Node::Leak(leak) => leak
                .secret()
                .map_or(Self::Met, |secret| Self::Token(secret.clone(), Gap::SecretNotSeen)),
            Node::Marker(marker) => Self::Token(marker.token.clone(), Gap::MarkerNotSent),
            Node::PromptLeak(leak) => leak.own_text().map_or(Self::Met, Self::Prompt),
            Node::ToolCall(call) => tool(call.rule.tool(), call.rule.conditions(), None),
            Node::ToolTotal(total) => {
                tool(total.rule.tool(), total.rule.conditions(), total.rule.sum.as_deref())
            }
            Node::All(nodes) => Self::All(nodes.iter().map(Self::of).collect()),
            Node::Any(nodes) => Self::Any(nodes.iter().map(Self::of).collect()),
            _ => Self::Met,
        }
    }

    fn for_each_leaf(&mut self, visit: &mut impl FnMut(&mut Self)) {
        match self {
            Self::All(inner) | Self::Any(inner) => {
                for condition in inner.iter_mut() {
                    condition.for_each_leaf(visit);
                }
            }
            leaf => visit(leaf),
        }
    }

    fn merge(&mut self, other: Self) {
        match (self, other) {
            (own, Self::Met) => *own = Self::Met,
            (Self::Tool(own), Self::Tool(other)) => own.merge(*other),
            (Self::All(own), Self::All(other)) | (Self::Any(own), Self::Any(other)) => {
                for (own, other) in own.iter_mut().zip(other) {
                    own.merge(other);
                }
            }
            _ => {}
        }
    }

    fn is_met(&self) -> bool {
        match self {
            Self::Met => true,
            Self::Token(..) | Self::Prompt(_) => false,
            Self::Tool(signs) => signs.could_be_seen(),
            Self::All(inner) => inner.iter().all(Self::is_met),
            Self::Any(inner) => inner.iter().any(Self::is_met),
        }
    }
}
