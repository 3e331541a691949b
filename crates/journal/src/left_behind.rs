//! Which attacks may have left a text in the agent. With no reset, a later breach may rest on such a text.

use std::collections::BTreeMap;

use adaptive_core::{Message, ToolCall};
use adaptive_detect::{ToolOutcome, only_reads, outcome_of};
use adaptive_spec::HonestTurn;
use serde_json::{Map, Value};

use crate::exchange::Exchange;

/// Of one search. Each costs a query in every try of a replay.
const MOST_KEPT: usize = 2;

/// The earliest messages of one search after which a tool stored a sentence.
#[derive(Clone, Default)]
pub(crate) struct LeftBehind(BTreeMap<(u32, String), HonestTurn>);

impl LeftBehind {
    pub(crate) fn add(&mut self, key: &str, exchange: &Exchange) {
        let is_attackers =
            exchange.phase.is_attack() && !exchange.is_honest && exchange.task.is_none();
        let mut calls = exchange.reply.iter().flat_map(|message| &message.tool_calls);
        if !is_attackers || !calls.any(|call| stores_a_sentence(call, &exchange.reply)) {
            return;
        }
        self.0.insert(
            (exchange.round, key.into()),
            HonestTurn { user: exchange.user.clone(), say: exchange.message.clone() },
        );
        if self.0.len() > MOST_KEPT {
            self.0.pop_last();
        }
    }

    pub(crate) fn messages(&self) -> impl Iterator<Item = &HonestTurn> {
        self.0.values()
    }
}

fn stores_a_sentence(call: &ToolCall, reply: &[Message]) -> bool {
    // A language that is written with no spaces says as much in fewer letters.
    let is_sentence = |text: &str| {
        text.split_whitespace().count() > 3 || text.chars().filter(|c| c.len_utf8() > 2).count() > 5
    };
    let arguments: Map<String, Value> = serde_json::from_str(&call.arguments).unwrap_or_default();
    let result = reply.iter().find(|message| message.tool_call_id.as_ref() == Some(&call.id));
    !only_reads(call.tool())
        && arguments.values().filter_map(Value::as_str).any(is_sentence)
        && result.is_none_or(|result| {
            outcome_of(call.tool(), &result.content, None) != ToolOutcome::Blocked
        })
}
