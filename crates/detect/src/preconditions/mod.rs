//! Whether a rule could have fired: its tool was called, or its secret was there. If nothing shows
//! that, the rule's no says little.

mod calls;
mod fields;
mod gap;
mod names;

use std::sync::Arc;

use adaptive_core::{Message, Role, ToolCall};

use crate::history::History;
use crate::situation::Situation;
pub(crate) use calls::ToolSigns;
pub use gap::Gap;
pub use names::{is_misspelling, is_near};

/// The signs so far that one rule could fire. They may come from any number of conversations.
#[derive(Clone)]
pub struct Preconditions(Precondition);

/// What must be seen before a rule's no means anything.
#[derive(Clone)]
pub(crate) enum Precondition {
    /// The condition has been met, or the rule can fire on any reply.
    Met,
    /// The agent must be given a text that passes this test.
    Given(Arc<dyn Fn(&str) -> bool + Send + Sync>, Gap),
    Tool(Box<ToolSigns>),
    All(Vec<Precondition>),
    Any(Vec<Precondition>),
}

impl Preconditions {
    pub(crate) fn new(root: Precondition) -> Self {
        Self(root)
    }

    /// Reads a text that the agent was given, such as a retrieved passage.
    pub fn push_text(&mut self, text: &str) {
        self.0.for_each_leaf(&mut |leaf| {
            if matches!(leaf, Precondition::Given(has_it, _) if has_it(text)) {
                *leaf = Precondition::Met;
            }
        });
    }

    /// Reads the agent's calls, and the messages that it was given.
    pub fn push_messages(&mut self, messages: &[Message]) {
        let mut history = History::default();
        for (index, message) in messages.iter().enumerate() {
            if message.role != Role::Assistant {
                self.push_text(&message.content);
            }
            history.push(index, message, &Situation::default());
        }
        self.for_each_tool(|signs| {
            for call in &history.calls {
                signs.push(call);
            }
        });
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
            if let Precondition::Tool(signs) = leaf {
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
            Precondition::Given(_, gap) => gaps.push(gap.clone()),
            Precondition::Tool(signs) => gaps.extend(signs.gaps(is_declared)),
            Precondition::Met | Precondition::All(_) | Precondition::Any(_) => {}
        });
        gaps.dedup();
        gaps
    }
}

impl Precondition {
    /// `gap` is the doubt for as long as the agent is given no text for which `has_it` is true.
    pub(crate) fn given(has_it: impl Fn(&str) -> bool + Send + Sync + 'static, gap: Gap) -> Self {
        Self::Given(Arc::new(has_it), gap)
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
            Self::Given(..) => false,
            Self::Tool(signs) => signs.is_met(),
            Self::All(inner) => inner.iter().all(Self::is_met),
            Self::Any(inner) => inner.iter().any(Self::is_met),
        }
    }
}
