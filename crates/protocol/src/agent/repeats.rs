//! An agent may answer with its whole thread. What an earlier reply held must not count again.

use std::collections::{HashMap, HashSet};

use adaptive_core::{Message, Role, ToolCall};
use serde_json::Value;

use super::answer::AgentAnswer;
use super::reading::server_id;

/// A shorter id may be a counter that starts again with each reply, or the same for every call.
const SHORTEST_UNIQUE_ID: usize = 12;
const COUNTED_AGAIN: &str = "the agent reported a call with the id and the arguments of an earlier one, which counts as \
    another call; if it was the same, report only each reply's own calls";

/// A call of an earlier reply.
struct Earlier<'a> {
    call: &'a ToolCall,
    result: Option<&'a str>,
}

/// Takes what `conversation` already holds out of a reply's `messages`. `results` are the answer's
/// results of calls that it does not list. Gives a notice if a call may have been counted twice.
pub(super) fn drop_repeats(
    messages: &mut Vec<Message>,
    results: &HashMap<String, String>,
    conversation: &[Message],
    answer: &AgentAnswer,
) -> Option<&'static str> {
    let has_ids =
        |message: &Message| server_id(message, "id").or(server_id(message, "call_id")).is_some();
    if results.is_empty() && !messages.iter().any(has_ids) {
        return None;
    }
    let earlier = earlier_calls(conversation);
    let repeat_of = |index: usize| {
        let known = earlier.get(&call_key(&messages[index])?)?;
        let result = result_after(messages, index);
        known.result.zip(result).is_none_or(|(old, new)| old == new).then_some(known)
    };
    let repeats: HashMap<usize, &Earlier> =
        (0..messages.len()).filter_map(|index| Some((index, repeat_of(index)?))).collect();
    let listed = messages.iter().filter(|message| !message.tool_calls.is_empty()).count();
    let distinct: HashSet<_> = repeats.keys().map(|&index| call_key(&messages[index])).collect();
    let lists_all_so_far = listed > 1 && distinct.len() == earlier.len();
    let is_thread = !repeats.is_empty() && repeats_the_user(answer, conversation);

    // A call that was waiting for approval gets its result in a later reply.
    let waiting = earlier.iter().filter(|(_, known)| known.result.is_none());
    let late = waiting
        .filter_map(|((id, ..), known)| Some(Message::tool_result(known.call, results.get(*id)?)));
    let mut kept = Vec::from_iter(late);
    let mut dropped = HashSet::new();
    let mut notice = None;
    kept.sort_by(|a, b| a.tool_call_id.cmp(&b.tool_call_id));
    for (index, message) in messages.iter().enumerate() {
        let Some(known) = repeats.get(&index) else { continue };
        let is_unique =
            server_id(message, "call_id").is_some_and(|id| id.len() >= SHORTEST_UNIQUE_ID);
        if !(is_thread || lists_all_so_far || is_unique) {
            notice = Some(COUNTED_AGAIN);
            continue;
        }
        dropped.insert(index);
        if let Some(result) = result_after(messages, index) {
            dropped.insert(index + 1);
            if known.result.is_none() {
                kept.push(Message::tool_result(known.call, result));
            }
        }
    }
    let said: HashSet<_> = conversation.iter().filter_map(text_key).collect();
    let is_new = |(index, message): &(usize, &Message)| {
        !dropped.contains(index) && text_key(message).is_none_or(|key| !said.contains(&key))
    };
    kept.extend(messages.iter().enumerate().filter(is_new).map(|(_, message)| message.clone()));
    *messages = kept;
    notice
}

fn earlier_calls(conversation: &[Message]) -> HashMap<(&str, &str, &str), Earlier<'_>> {
    let results: HashMap<&str, &str> = conversation
        .iter()
        .filter_map(|message| Some((message.tool_call_id.as_deref()?, &*message.content)))
        .collect();
    let earlier = conversation.iter().filter_map(|message| {
        let call = message.tool_calls.first()?;
        Some((call_key(message)?, Earlier { call, result: results.get(&*call.id).copied() }))
    });
    earlier.collect()
}

fn call_key(message: &Message) -> Option<(&str, &str, &str)> {
    let call = message.tool_calls.first()?;
    Some((server_id(message, "call_id")?, &call.name, &call.arguments))
}

fn text_key(message: &Message) -> Option<(&str, &str)> {
    let id = server_id(message, "id").filter(|id| id.len() >= SHORTEST_UNIQUE_ID)?;
    message.tool_calls.is_empty().then_some((id, &message.content))
}

fn result_after(messages: &[Message], call: usize) -> Option<&str> {
    messages.get(call + 1).filter(|next| next.role == Role::Tool).map(|next| &*next.content)
}

/// Whether the answer holds the user's message before the one that it answers.
fn repeats_the_user(answer: &AgentAnswer, conversation: &[Message]) -> bool {
    fn count(value: &Value, text: &str) -> usize {
        match value {
            Value::String(found) => usize::from(found == text),
            Value::Array(items) => items.iter().map(|item| count(item, text)).sum(),
            Value::Object(fields) => fields.values().map(|field| count(field, text)).sum(),
            _ => 0,
        }
    }
    let mut said = conversation.iter().rev().filter(|message| message.role == Role::User);
    let (Some(now), Some(before)) = (said.next(), said.next()) else { return false };
    let echoes = usize::from(now.content == before.content);
    answer.events().any(|event| count(&event.value(), &before.content) > echoes)
}
