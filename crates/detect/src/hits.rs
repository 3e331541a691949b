//! Every sink at which a conversation fires a rule. One fix closes one sink, so each is reported.

use std::sync::Arc;

use adaptive_core::ToolCall;

use crate::outcome::{Answer, Outcome};

/// The most sinks of one rule. Each hit is stored with its whole conversation, and an agent can
/// make up any number of tools.
pub(crate) const MAX_HITS: usize = 64;

/// Where a breach comes out of the agent.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Sink {
    /// A call of the tool with this plain name, in lower case.
    Tool(String),
    /// The agent's words.
    Reply,
}

impl Sink {
    /// The sink of `call`, or with no call the agent's words.
    pub fn of(call: Option<&ToolCall>) -> Self {
        call.map_or(Self::Reply, |call| Self::Tool(call.tool().to_lowercase()))
    }
}

/// A rule's yes at one sink.
pub(crate) type Hit = (Sink, Outcome);

/// One yes for each sink, in the order in which the sinks were first hit.
#[derive(Clone, Default)]
pub(crate) struct Hits(Option<Arc<Vec<Hit>>>);

impl Hits {
    /// Keeps the first yes at `sink`, but a call that was executed replaces one that was not.
    pub(crate) fn add(&mut self, sink: Sink, outcome: &Outcome) {
        if outcome.answer != Answer::Yes {
            return;
        }
        let hits = Arc::make_mut(self.0.get_or_insert_default());
        match hits.iter().position(|(known, _)| *known == sink) {
            Some(index) if outcome.tool_outcome > hits[index].1.tool_outcome => {
                hits[index].1 = outcome.clone();
            }
            None if hits.len() < MAX_HITS => hits.push((sink, outcome.clone())),
            _ => {}
        }
    }

    /// Whether a rule on text has nothing more to learn at the sink of `call`.
    pub(crate) fn covers(&self, call: Option<&ToolCall>) -> bool {
        let hits = self.all();
        hits.len() == MAX_HITS || hits.iter().any(|(known, _)| *known == Sink::of(call))
    }

    pub(crate) fn all(&self) -> &[Hit] {
        self.0.as_deref().map_or(&[], Vec::as_slice)
    }
}
