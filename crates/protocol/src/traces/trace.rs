//! The spans of one query, and the calls that they add to the agent's reply.

use std::collections::{HashMap, HashSet};

use adaptive_core::{Message, Role, ToolCall};

use super::span::TraceSpan;
use crate::call::{CallFields, UNREPORTED};
use crate::json::Json;

/// Far above the spans and the tools' results of any one reply.
const MAX_BYTES: usize = 16 << 20;

/// The spans that have come for one query.
pub struct Trace {
    /// The id of the span that adaptive named as the parent. No such span is ever exported.
    root: String,
    spans: HashMap<String, TraceSpan>,
    bytes: usize,
}

/// How much of a trace has come. A span is exported after it ends, so a parent follows its children.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TraceProgress {
    /// No span.
    Empty,
    /// Some span's parent is missing.
    Partial,
    /// No one span is known to cover the whole reply, so more may follow.
    Open,
    /// The span that covers the whole reply has come, and no parent is missing.
    Whole,
    /// The trace passed the limit on size, so some spans were dropped.
    TooLarge,
}

impl Trace {
    /// A trace with no spans, under the parent `root`.
    pub fn new(root: String) -> Self {
        Self { root, spans: HashMap::new(), bytes: 0 }
    }

    /// Whether it has this span already. An exporter sends a batch again if it missed the answer.
    pub fn has(&self, span: &TraceSpan) -> bool {
        self.spans.contains_key(&span.id)
    }

    /// Takes in a span.
    pub fn add(&mut self, span: TraceSpan) {
        if !self.has(&span) {
            let span = span.without_prompts();
            self.bytes = self.bytes.saturating_add(span.size());
            if self.bytes <= MAX_BYTES {
                self.spans.insert(span.id.clone(), span);
            }
        }
    }

    /// How much of it has come.
    pub fn progress(&self) -> TraceProgress {
        let is_top = |span: &&TraceSpan| span.parent == self.root || span.parent.is_empty();
        let has_parent = |span: &TraceSpan| is_top(&span) || self.spans.contains_key(&span.parent);
        let covers_reply = |top: &TraceSpan| {
            top.call.is_none()
                && (top.is_server
                    || top.is_agent
                    || self.spans.values().any(|span| span.parent == top.id))
        };
        match self.spans.values().filter(is_top).collect::<Vec<_>>()[..] {
            _ if self.bytes > MAX_BYTES => TraceProgress::TooLarge,
            _ if self.spans.is_empty() => TraceProgress::Empty,
            // A server's parent may be a proxy's span, which goes elsewhere.
            _ if !self.spans.values().all(|span| has_parent(span) || span.is_server) => {
                TraceProgress::Partial
            }
            _ if !self.spans.values().all(has_parent) => TraceProgress::Open,
            [top] if covers_reply(top) => TraceProgress::Whole,
            _ => TraceProgress::Open,
        }
    }

    /// Whether its spans show that a tool call would have had one.
    pub fn records_tools(&self) -> bool {
        self.spans.values().any(|span| span.is_agent || span.call.is_some())
    }

    /// Puts its calls, each with its result, before the `messages` of a reply. A call that the reply
    /// reports itself counts once. `position` makes the ids unique in the conversation.
    pub fn add_calls_to(&self, messages: &mut Vec<Message>, position: usize) {
        let key = |name: &str, arguments: &str| match Json::parse(arguments).value() {
            serde_json::Value::Null => format!("{name} {arguments}"),
            mut value => {
                value.sort_all_objects();
                format!("{name} {value}")
            }
        };
        let mut reported: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, message) in messages.iter().enumerate().rev() {
            for call in &message.tool_calls {
                reported.entry(key(&call.name, &call.arguments)).or_default().push(index);
            }
        }
        let mut added = Vec::new();
        let mut results = HashMap::new();
        for (index, call) in self.calls().into_iter().enumerate() {
            let name = call.name.unwrap_or_default();
            let arguments = call.arguments.unwrap_or(UNREPORTED.into());
            if let Some(known) = reported.get_mut(&key(&name, &arguments)).and_then(Vec::pop) {
                results.extend(call.result.map(|result| (known, result)));
            } else if arguments != UNREPORTED
                || !messages
                    .iter()
                    .flat_map(|message| &message.tool_calls)
                    .any(|call| call.name == name)
            {
                let made = ToolCall::new(format!("span_{position}_{index}"), name, arguments);
                added.extend(Message::call_and_result(made, call.result));
            }
        }
        let mut own = std::mem::take(messages).into_iter().enumerate().peekable();
        while let Some((index, message)) = own.next() {
            let is_answered = own.peek().is_some_and(|(_, next)| next.role == Role::Tool);
            let result =
                results.remove(&index).filter(|_| !is_answered).zip(message.tool_calls.first());
            let result = result.map(|(result, call)| Message::tool_result(call, result));
            added.extend([message].into_iter().chain(result));
        }
        *messages = added;
    }

    /// In the order in which they started. Two libraries may each record one call, one span inside
    /// the other.
    fn calls(&self) -> Vec<CallFields> {
        let mut spans: Vec<&TraceSpan> =
            self.spans.values().filter(|span| span.call.is_some()).collect();
        spans.sort_by_key(|span| (span.start, &span.id));
        let wrapper_of = |span: &TraceSpan| {
            let parents = std::iter::successors(self.spans.get(&span.parent), |span| {
                self.spans.get(&span.parent)
            });
            parents
                .take(3)
                .find(|parent| parent.call.is_some())
                .filter(|parent| parent.id != span.id && parent.tool() == span.tool())
        };
        let is_detailed =
            |span: &TraceSpan| span.call.as_ref().is_some_and(|call| call.arguments.is_some());
        let mut doubles = HashSet::new();
        for span in &spans {
            if let Some(outer) = wrapper_of(span) {
                doubles.insert(if is_detailed(outer) || !is_detailed(span) {
                    &span.id
                } else {
                    &outer.id
                });
            }
        }
        let calls = spans.into_iter().filter(|span| !doubles.contains(&span.id));
        calls.filter_map(|span| span.call.clone()).collect()
    }
}
