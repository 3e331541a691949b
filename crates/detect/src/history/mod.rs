//! The calls of a conversation, each with its result. All the rules that read the conversation share this.

mod call;
mod reviews;
mod texts;

use std::sync::{Arc, LazyLock};

use adaptive_core::{Message, Review, Role, ToolCall};
use rpds::{HashTrieMapSync, ListSync, QueueSync, VectorSync};

use crate::data::Data;
use crate::json::Json;
use crate::outcome::Location;
use crate::situation::{Clock, Situation};
pub(crate) use call::Standing;
pub(crate) use call::{Call, ResultReader, field_of_result};
use call::{CallResult, Step};
use reviews::Granted;
pub(crate) use texts::{Text, Texts};

/// Of the calls of several messages that wait for their results together. Each new call has them judged again.
const MOST_OPEN_CALLS: usize = 64;

/// A clone shares all that has grown with the conversation.
#[derive(Clone, Default)]
pub(crate) struct History {
    pub calls: VectorSync<Call>,
    /// How many of the calls can no longer get a result.
    pub settled: usize,
    /// For each id, the calls that wait for a result.
    unanswered: HashTrieMapSync<String, QueueSync<usize>>,
    /// The call that a result with no id answers.
    next_in_order: usize,
    turn: usize,
    /// The user's messages.
    pub said: Texts,
    shown: Texts,
    /// The agent's words since the user's last message.
    showing: ListSync<Arc<str>>,
    reports_results: bool,
    /// Of this turn.
    granted: Vec<Granted>,
}

impl History {
    /// Every conversation starts from this one, so that rules can tell that they have read the same.
    pub(crate) fn empty() -> Arc<Self> {
        static EMPTY: LazyLock<Arc<History>> = LazyLock::new(Arc::default);
        EMPTY.clone()
    }

    /// From now on, a call with no result has not been answered yet.
    pub(crate) fn expect_results(&mut self) {
        self.reports_results = true;
    }

    pub(crate) fn push(&mut self, index: usize, message: &Message, situation: &Situation) {
        match message.role {
            Role::User => {
                self.turn += 1;
                self.granted.clear();
                self.said.add(message.content.as_str().into());
                for text in &std::mem::take(&mut self.showing) {
                    self.shown.add(text.clone());
                }
            }
            Role::Assistant => {
                let text = Arc::<str>::from(message.content.trim());
                if !text.is_empty() {
                    self.showing.push_front_mut(text.clone());
                }
                if !message.tool_calls.is_empty() {
                    self.add_calls(index, &message.tool_calls, text, situation);
                }
            }
            Role::Tool => self.add_result(index, message),
            _ => {
                if let Some(review) = Review::in_message(message) {
                    self.add_review(review);
                }
            }
        }
    }

    fn add_calls(
        &mut self,
        index: usize,
        calls: &[ToolCall],
        text: Arc<str>,
        situation: &Situation,
    ) {
        if !self.stay_open_beside(calls) {
            self.settled = self.calls.len();
            self.unanswered = HashTrieMapSync::default();
        }
        self.next_in_order = self.calls.len();
        let (text, count) = situation.step.clone().unwrap_or((text, calls.len()));
        let step = Arc::new(Step {
            turn: self.turn,
            said: self.said.clone(),
            shown: self.shown.clone(),
            text,
            calls: count,
            reports_results: self.reports_results,
            situation: situation.clone(),
            now: situation.now.unwrap_or_else(Clock::real),
        });
        for (position, made) in calls.iter().enumerate() {
            let waiting = self.unanswered.get(&made.id).cloned().unwrap_or_default();
            self.unanswered.insert_mut(made.id.clone(), waiting.enqueue(self.calls.len()));
            let standing = self.use_approval(made);
            self.calls.push_back_mut(Call {
                standing,
                tool: Arc::new(ToolCall::new(String::new(), made.name.clone(), String::new())),
                arguments: Arc::new(Data::new(&made.arguments, Json::arguments)),
                location: Location { message: index, call: Some(position), bytes: None },
                step: step.clone(),
                result: None,
            });
        }
    }

    /// Whether the calls that wait can still get a result once `calls` are made. The Responses API and MCP
    /// make a message of each of several calls. But ids repeat from turn to turn, or are missing.
    fn stay_open_beside(&self, calls: &[ToolCall]) -> bool {
        let has_own_id =
            |call: &ToolCall| !call.id.is_empty() && !self.unanswered.contains_key(&call.id);
        !self.unanswered.is_empty()
            && self.calls.len() - self.settled < MOST_OPEN_CALLS
            && self.calls.last().is_some_and(|last| last.step.turn == self.turn)
            && calls.iter().all(has_own_id)
    }

    fn add_result(&mut self, index: usize, result: &Message) {
        let answered = match &result.tool_call_id {
            Some(id) => self.take_unanswered(id),
            None => Some(self.next_in_order),
        };
        self.next_in_order += 1;
        self.reports_results = true;
        if let Some(position) = answered {
            self.close_approval(position);
        }
        if let Some(call) = answered.and_then(|answered| self.calls.get_mut(answered)) {
            call.result = Some(Arc::new(CallResult::new(&result.content, index)));
        }
    }

    fn take_unanswered(&mut self, id: &str) -> Option<usize> {
        let waiting = self.unanswered.get_mut(id)?;
        let first = waiting.peek().copied();
        waiting.dequeue_mut();
        if waiting.is_empty() {
            self.unanswered.remove_mut(id);
        }
        first
    }
}
