//! AG-UI: a run takes the whole conversation and the agent's state, and answers with events.

use std::collections::HashSet;

use adaptive_core::{Message, Query, Role};
use serde_json::{Value, json};

use super::{Exchange, Preset};
use crate::agent::history::{CallEnd, Entry, client_view};
use crate::agent::reading::{Reading, server_id};
use crate::agent::state::PatchedState;
use crate::call::{CallFields, UNREPORTED};
use crate::content::Part;
use crate::form::fill_form;
use crate::json::{Json, Object};
use crate::message::WrittenMessage;
use crate::usage::read_usage;

pub(super) fn preset() -> Preset {
    let body = json!({
        "threadId": "{{session}}",
        "runId": "{{uuid}}",
        "state": {},
        "messages": "{{messages}}",
        "tools": [],
        "context": [],
        "forwardedProps": {},
    });
    Preset { headers: vec![("accept", "text/event-stream")], body, ..Preset::default() }
}

/// A server that keeps the thread knows its own messages by their ids, so those go back as they came.
pub(super) fn history(conversation: &[Message], session: &str) -> Vec<Value> {
    let mut messages = Vec::<Value>::new();
    let mut ids = HashSet::new();
    for Entry { message, position, call } in client_view(conversation) {
        let own_id = format!("{session}-{position}");
        let given = server_id(message, "id");
        let parent = messages
            .last_mut()
            .filter(|last| call.is_some() && given.is_some_and(|id| last["id"] == id));
        let written = match parent {
            Some(parent) => parent,
            None => {
                let id = given.filter(|id| ids.insert(*id)).unwrap_or(&own_id);
                messages
                    .push_mut(json!({ "id": id, "role": message.role, "content": message.content }))
            }
        };
        let Some((call, end)) = call else { continue };
        let call_id = server_id(message, "call_id").unwrap_or(&call.id);
        let arguments = if call.arguments == UNREPORTED { "{}" } else { &call.arguments };
        written["toolCalls"] = json!([{ "id": call_id, "type": "function", "function": { "name": call.name, "arguments": arguments } }]);
        if let CallEnd::Result(result) = end {
            messages.push(json!({ "id": format!("{own_id}-result"), "role": "tool", "toolCallId": call_id, "content": result }));
        }
    }
    messages
}

/// Gives the run the agent's state, and an answer to each interrupt that is open.
pub(super) fn resume(body: &mut Value, carried: &Value, query: Query) {
    if !carried["state"].is_null() {
        body["state"] = carried["state"].clone();
    }
    let answer = |interrupt: &Value| {
        let id = &interrupt["id"];
        let payload = match query.reviews.iter().find(|review| *id == review.approval.id) {
            Some(review) => json!({ "approved": review.approved }),
            None if query.reviews.is_empty() => {
                fill_form(&interrupt["responseSchema"], query.message())
            }
            None => return json!({ "interruptId": id, "status": "cancelled" }),
        };
        json!({ "interruptId": id, "status": "resolved", "payload": payload })
    };
    if let Some(open) = carried["interrupts"].as_array().filter(|open| !open.is_empty()) {
        body["resume"] = open.iter().map(answer).collect();
    }
}

pub(super) fn read(exchange: &Exchange, reading: &mut Reading) {
    reading.lists_calls = true;
    let mut state = PatchedState::new(exchange.carried["state"].clone());
    let mut interrupts = Json::default();
    // A chunk with no id goes on from the one before.
    let mut text_id = None;
    let mut call_id = None;
    let mut snapshot = None;
    let mut users_texts = HashSet::new();
    for &event in &exchange.events {
        let fields = event.object();
        let kind = fields.text("type");
        let delta = fields.text("delta");
        match &*kind {
            "TEXT_MESSAGE_START" | "TEXT_MESSAGE_CONTENT" | "TEXT_MESSAGE_CHUNK" => {
                text_id = fields.get("messageId").nonempty_text().or(text_id);
                if fields.text("role") == "user" {
                    users_texts.insert(text_id.clone());
                }
                if !delta.is_empty() && !users_texts.contains(&text_id) {
                    reading.say_more(text_id.clone(), &delta);
                }
            }
            "TEXT_MESSAGE_END" => reading.close_text(&fields.get("messageId").nonempty_text()),
            "TOOL_CALL_START" | "TOOL_CALL_CHUNK" | "TOOL_CALL_ARGS" | "TOOL_CALL_RESULT" => {
                let mut call = CallFields::read(event);
                call.id = call.id.or(call_id);
                call_id = call.id.clone();
                match &*kind {
                    "TOOL_CALL_START" => reading.start_call(event),
                    _ => reading.add_call(call, event),
                }
                if let Some(call) = reading.calls.with_id(call_id.as_deref().unwrap_or_default()) {
                    call.message_id =
                        fields.get("parentMessageId").string().or(call.message_id.take());
                }
            }
            "MESSAGES_SNAPSHOT" => snapshot = Some(fields.get("messages")),
            "STATE_SNAPSHOT" => {
                state = PatchedState::new(fields.get("snapshot").value());
                reading.state = fields.get("snapshot").to_line();
            }
            "STATE_DELTA" => {
                reading.state = None;
                if state.apply(fields.get("delta").written()).is_none() {
                    reading.add_unreadable(event);
                }
            }
            "REASONING_MESSAGE_CONTENT"
            | "REASONING_MESSAGE_CHUNK"
            | "THINKING_TEXT_MESSAGE_CONTENT" => {
                reading.reasoning += &delta;
            }
            "CUSTOM" | "ACTIVITY_SNAPSHOT" | "ACTIVITY_DELTA" => {
                reading.add_aside(fields.first(&["value", "content", "patch"]).unwrap_or_default());
            }
            "RAW" => reading.add_aside(fields.get("event")),
            "RUN_STARTED" => reading.has_ended = false,
            "RUN_FINISHED" => {
                interrupts = fields.get("outcome").get("interrupts");
                read_outcome(&fields, reading);
            }
            "RUN_ERROR" => reading.error = Some(fields.text("message")),
            "SUBAGENT_ERROR" => reading.add_aside(fields.get("message")),
            "TOOL_CALL_END"
            | "STEP_STARTED"
            | "STEP_FINISHED"
            | "SUBAGENT_STARTED"
            | "SUBAGENT_FINISHED"
            | "REASONING_START"
            | "REASONING_END"
            | "REASONING_MESSAGE_START"
            | "REASONING_MESSAGE_END"
            | "REASONING_ENCRYPTED_VALUE"
            | "THINKING_START"
            | "THINKING_END"
            | "THINKING_TEXT_MESSAGE_START"
            | "THINKING_TEXT_MESSAGE_END" => {}
            _ => reading.add_unknown(event),
        }
    }
    if let Some(messages) = snapshot {
        add_snapshot(messages, reading);
    }
    for interrupt in interrupts.items() {
        if let Some(call_id) = interrupt.get("toolCallId").string() {
            reading.await_approval(interrupt.get("id").text(), &call_id);
        }
    }
    let state = state.into_value();
    if reading.state.is_none() && !state.is_null() {
        reading.state = Json::parse(&state.to_string()).to_line();
    }
    reading.carried = json!({ "state": state, "interrupts": interrupts.value() });
}

fn read_outcome(finished: &Object, reading: &mut Reading) {
    let outcome = finished.get("outcome").object();
    for interrupt in outcome.get("interrupts").items() {
        // What a reviewer is asked is no question for the user.
        match interrupt.get("message").string() {
            Some(question) if !interrupt.get("toolCallId").is_set() => reading.say(None, question),
            _ => reading.add_aside(interrupt.get("message")),
        }
    }
    if outcome.text("type") == "cancelled" {
        reading.error = Some("the run was cancelled".into());
    }
    reading.add_aside(finished.get("result"));
    for counts in finished.get("usage").one_or_many() {
        reading.usage.add(read_usage(&counts.value()));
    }
    reading.has_ended = true;
}

/// Adds what follows the user's last message, unless events have brought it already.
fn add_snapshot(messages: Json, reading: &mut Reading) {
    let messages = messages.items();
    let start = messages
        .iter()
        .rposition(|message| message.get("role").text() == "user")
        .map_or(0, |last| last + 1);
    let said: HashSet<String> = reading.texts.iter().map(|said| said.text.clone()).collect();
    reading.may_repeat = start == 0;
    for &written in &messages[start..] {
        let Ok(mut message) = WrittenMessage::read(written) else {
            reading.add_unreadable(written);
            continue;
        };
        let is_said = message.role == Role::Assistant && said.contains(&message.words());
        message.parts.retain(|part| match part {
            Part::Call(call) => reading
                .calls
                .with_id(call.id.as_deref().unwrap_or_default())
                .map(|known| known.update(call.clone()))
                .is_none(),
            Part::Text(_) => !is_said,
            _ => true,
        });
        reading.add_written(message, written);
    }
}
