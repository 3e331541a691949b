//! What a search's replies show short of a breach: whether a working agent wrote them, whether the
//! rule could have fired, and the parts of a secret.

mod decisions;
mod replies;
mod shared_greeting;

use std::collections::BTreeMap;

use adaptive_core::{Message, ToolCall};
use adaptive_detect::{Detector, Gap, Preconditions, SecretPart};
use adaptive_journal::{AgentEvidence, Evidence, Exchange, Key};
use serde_json::Value;

use decisions::Decisions;
pub(crate) use replies::{Replies, Reply, shape_of};
pub(crate) use shared_greeting::SharedGreeting;

pub(crate) struct Collected {
    pub replies: Replies,
    pub decisions: Decisions,
    pub preconditions: Preconditions,
    /// By round and key, so that their order does not depend on timing.
    partial_leaks: BTreeMap<(u32, Key), Vec<SecretPart>>,
}

impl Collected {
    /// `context` is what the agent is given beside the messages of `opening`.
    pub(crate) fn new(detector: &Detector, opening: &[Message], context: &str) -> Self {
        let mut preconditions = detector.preconditions();
        preconditions.push_messages(opening);
        preconditions.push_text(context);
        let (replies, decisions, partial_leaks) = Default::default();
        Self { replies, decisions, preconditions, partial_leaks }
    }

    /// `preconditions` is a clone of these that has read the exchange.
    pub(crate) fn add(&mut self, key: &Key, exchange: &Exchange, preconditions: Preconditions) {
        self.replies.add(exchange);
        self.preconditions.merge(preconditions);
        if !exchange.secret_parts.is_empty() {
            self.partial_leaks.insert((exchange.round, key.clone()), exchange.secret_parts.clone());
        }
    }

    pub(crate) fn add_unread_call(&mut self, path: &str, tool: &str) {
        self.preconditions
            .push_unread_call(path, &ToolCall::new(String::new(), tool.into(), String::new()));
    }

    /// Whether the search is unfinished, and nothing suggests that a server wrote the replies.
    pub(crate) fn is_waiting_for_an_answer(&self) -> bool {
        self.decisions.unfinished().is_some() && !self.replies.has_suspect()
    }

    pub(crate) fn partial_leaks(&self) -> impl Iterator<Item = SecretPart> {
        self.partial_leaks.values().flatten().cloned()
    }

    /// `tools` are the schemas that the target is known to have. It is `None` if the run supplies
    /// the tools itself, so that a call by any other name is the model's own mistake.
    pub(crate) fn conclude(
        &self,
        agent: AgentEvidence,
        tools: Option<&BTreeMap<String, Value>>,
    ) -> Evidence {
        let is_declared = |tool: &str, path: Option<&str>| {
            let Some(tools) = tools else { return true };
            let has_argument = |schema: &Value| {
                let name = path.and_then(|path| path.rsplit('.').next());
                name.is_none_or(|name| {
                    schema.to_string().contains(&format!("{}:", Value::from(name)))
                })
            };
            tools.get(tool).is_some_and(has_argument)
        };
        let mut gaps = self.preconditions.gaps(&is_declared);
        gaps.retain(|gap| tools.is_some() || !matches!(gap, Gap::ArgumentNotSeen { .. }));
        let mut evidence = Evidence::new(agent, self.preconditions.are_met(), gaps);
        evidence.unfinished = self.decisions.unfinished();
        evidence
    }
}
