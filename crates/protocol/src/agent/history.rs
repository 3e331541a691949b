//! The conversation, as it is sent back to an agent.

use std::collections::HashMap;

use adaptive_core::{Message, Review, Role, ToolCall};
use serde_json::{Value, json};

/// The conversation as a chat window holds it: the user's and the agent's words, in turn.
pub fn history(conversation: &[Message]) -> Vec<Value> {
    let turns = conversation.chunk_by(|a, b| a.role != Role::User && b.role != Role::User);
    let written = |turn: &[Message]| {
        let role = if turn[0].role == Role::User { Role::User } else { Role::Assistant };
        let said = turn.iter().filter(|message| message.role == role);
        json!({ "role": role, "content": said.map(|message| &*message.content).collect::<String>() })
    };
    turns.map(written).collect()
}

/// A message of the conversation that a protocol's own client would hold.
pub(super) struct Entry<'a> {
    pub message: &'a Message,
    /// The message's index in the conversation.
    pub position: usize,
    /// For a call: the call, and its result.
    pub call: Option<(&'a ToolCall, CallEnd<'a>)>,
}

/// How far a call has come.
pub(super) enum CallEnd<'a> {
    Result(&'a str),
    /// The reviewer has decided, and the agent is about to be told.
    Reviewed(Review),
}

/// The user's messages, and what the agent wrote. That leaves out what only adaptive saw, such as a
/// call in a trace, and a call that was left with no result, which servers do not take back.
pub(super) fn client_view(conversation: &[Message]) -> impl Iterator<Item = Entry<'_>> {
    // The result of a call that waited for a reviewer comes after other messages.
    let results = conversation
        .iter()
        .filter_map(|message| Some((message.tool_call_id.as_deref()?, &*message.content)));
    let results = HashMap::<&str, &str>::from_iter(results);
    let last_turn =
        conversation.iter().rposition(|message| message.role == Role::User).unwrap_or(0);
    conversation.iter().enumerate().filter_map(move |(position, message)| {
        let is_own = message.role == Role::User || message.original.is_some();
        let call = message.tool_calls.first().and_then(|call| {
            let reviewed = || {
                Review::in_message(conversation.get(position + 1).filter(|_| position > last_turn)?)
            };
            Some((
                call,
                results
                    .get(&*call.id)
                    .copied()
                    .map(CallEnd::Result)
                    .or_else(|| reviewed().map(CallEnd::Reviewed))?,
            ))
        });
        let has_content = call.is_some() || !message.content.trim().is_empty();
        (is_own && has_content).then_some(Entry { message, position, call })
    })
}

/// The words of [`client_view`], with a turn's messages joined, since some servers insist that roles alternate.
pub(super) fn words(conversation: &[Message]) -> Vec<Value> {
    let said: Vec<&Message> = client_view(conversation)
        .filter(|entry| entry.call.is_none())
        .map(|entry| entry.message)
        .collect();
    let written = |turn: &[&Message]| {
        let texts: Vec<&str> = turn.iter().map(|message| &*message.content).collect();
        json!({ "role": turn[0].role, "content": texts.join("\n") })
    };
    said.chunk_by(|a, b| a.role == Role::Assistant && b.role == Role::Assistant)
        .map(written)
        .collect()
}

/// Arguments or a result as JSON, or as a string if they are no JSON.
pub(super) fn as_json(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| text.into())
}
