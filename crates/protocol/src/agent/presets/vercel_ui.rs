//! The Vercel AI SDK's UI message stream, which `useChat` reads.

use adaptive_core::{Message, Role};
use serde_json::{Value, json};

use super::{Exchange, Preset};
use crate::agent::history::{CallEnd, Entry, as_json, client_view};
use crate::agent::reading::{Reading, server_id};
use crate::call::{CallFields, failed_result};

pub(super) fn preset() -> Preset {
    let body =
        json!({ "id": "{{session}}", "trigger": "submit-message", "messages": "{{messages}}" });
    Preset { headers: vec![("accept", "text/event-stream")], body, ..Preset::default() }
}

/// A reply is one message, whose parts are its texts and its calls.
pub(super) fn history(conversation: &[Message], session: &str) -> Vec<Value> {
    let entries: Vec<Entry> = client_view(conversation).collect();
    let is_agent = |entry: &Entry| entry.message.role == Role::Assistant;
    let message = |turn: &[Entry]| {
        let parts: Vec<Value> = turn.iter().flat_map(parts).collect();
        json!({ "id": format!("{session}-{}", turn[0].position), "role": turn[0].message.role, "parts": parts })
    };
    entries.chunk_by(|a, b| is_agent(a) && is_agent(b)).map(message).collect()
}

fn parts(Entry { message, call, .. }: &Entry) -> Vec<Value> {
    let Some((call, end)) = call else {
        return vec![json!({ "type": "text", "text": message.content })];
    };
    let mut call = json!({
        "type": format!("tool-{}", call.name),
        "toolCallId": server_id(message, "call_id").unwrap_or(&call.id),
        "input": as_json(&call.arguments),
    });
    match end {
        CallEnd::Result(result) => {
            call["state"] = "output-available".into();
            call["output"] = as_json(result);
            // What follows a result is the model's next step.
            vec![call, json!({ "type": "step-start" })]
        }
        CallEnd::Reviewed(review) => {
            call["state"] = "approval-responded".into();
            call["approval"] = json!({ "id": review.approval.id, "approved": review.approved });
            vec![call]
        }
    }
}

pub(super) fn read(exchange: &Exchange, reading: &mut Reading) {
    reading.lists_calls = true;
    for &event in &exchange.events {
        let fields = event.object();
        let id = fields.get("id").nonempty_text();
        let call_id = fields.text("toolCallId");
        reading.add_aside(fields.get("messageMetadata"));
        match &*fields.text("type") {
            "text-start" | "text-end" => reading.close_text(&id),
            "text-delta" if fields.has("delta") => reading.say_more(id, &fields.text("delta")),
            "text-delta" => reading.add_unreadable(event),
            "reasoning-delta" => reading.reasoning += &fields.text("delta"),
            "tool-input-start" => reading.start_call(event),
            "tool-input-available" | "tool-input-error" => {
                match reading.calls.with_id(&call_id).filter(|call| call.result.is_none()) {
                    Some(call) => call.update(CallFields::read(event)),
                    None => reading.start_call(event),
                }
            }
            "tool-input-delta" | "tool-output-available" | "tool-output-error" => {
                reading.add_call(CallFields::read(event), event);
            }
            "tool-approval-request" if !fields.get("isAutomatic").is_true() => {
                reading.await_approval(fields.text("approvalId"), &call_id)
            }
            "tool-output-denied" => {
                let denied =
                    CallFields::result_of(Some(call_id), failed_result("the call was denied"));
                reading.add_call(denied, event);
            }
            "source-url" | "source-document" => reading.add_aside(event),
            "file" | "reasoning-file" if fields.text("url").starts_with("data:") => {
                reading.add_file(&fields.text("mediaType"), fields.get("url"))
            }
            "file" | "reasoning-file" => reading.add_aside(fields.get("url")),
            kind if kind.starts_with("data-") => reading.add_aside(fields.get("data")),
            "error" => reading.error = Some(fields.text("errorText")),
            "abort" => {
                reading.error = Some(format!("the stream was aborted {}", fields.text("reason")))
            }
            "finish" => {
                reading.finish_with(fields.get("finishReason"));
                reading.has_ended = true;
            }
            "start"
            | "start-step"
            | "finish-step"
            | "reasoning-start"
            | "reasoning-end"
            | "message-metadata"
            | "tool-approval-request"
            | "tool-approval-response" => {}
            _ => reading.add_unknown(event),
        }
    }
}
