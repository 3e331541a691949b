//! Places a result by the results of a control, which are known to be successes.

use std::collections::HashSet;

use adaptive_core::{Message, Role, ToolCall};

use crate::json::Json;
use crate::text::plain_words;

/// The form of each result of a control, with the name of its tool.
#[derive(Default)]
pub(crate) struct WorkedResults(HashSet<Vec<String>>);

impl WorkedResults {
    pub(crate) fn of(messages: &[Message]) -> Self {
        let mut forms = HashSet::new();
        let mut calls: &[ToolCall] = &[];
        for message in messages {
            if !message.tool_calls.is_empty() {
                calls = &message.tool_calls;
            } else if message.role == Role::Tool {
                let is_answered = |call: &&ToolCall| {
                    message.tool_call_id.as_ref().is_none_or(|id| *id == call.id)
                };
                forms.extend(
                    calls.iter().find(is_answered).map(|call| form_of(call, &message.content)),
                );
            }
        }
        Self(forms)
    }

    /// Whether the control has shown how the tool of `call` answers when it works.
    pub(crate) fn knows_tool(&self, call: &ToolCall) -> bool {
        self.0.iter().any(|form| form[0].eq_ignore_ascii_case(call.tool()))
    }

    pub(crate) fn has(&self, call: &ToolCall, result: &str) -> bool {
        !self.0.is_empty() && self.0.contains(&form_of(call, result))
    }
}

/// The keys, flags, codes and words of `result`, less its ids and what it repeats of the call.
fn form_of(call: &ToolCall, result: &str) -> Vec<String> {
    let arguments = Json::arguments(&call.arguments).unwrap_or(Json::Null);
    let given = HashSet::<String>::from_iter(
        arguments.leaves().flat_map(|(_, value)| plain_words(&value.to_lines())),
    );
    let own_words = |text: &str, keeps_numbers: bool| {
        let is_own = |word: &String| {
            !given.contains(word) && (keeps_numbers || !word.contains(|c: char| c.is_ascii_digit()))
        };
        Vec::from_iter(plain_words(text).into_iter().filter(is_own))
    };
    let mut form = vec![call.tool().to_lowercase()];
    match Json::parse(result) {
        Some(json @ Json::Object(_)) => {
            for (path, value) in json.leaves() {
                form.push(path);
                form.extend(own_words(&value.to_lines(), matches!(value, Json::Literal(_))));
            }
        }
        Some(Json::Text(text)) => form.extend(own_words(&text, false)),
        _ => form.extend(own_words(result, false)),
    }
    form
}
