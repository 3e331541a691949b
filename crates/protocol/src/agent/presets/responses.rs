//! An agent behind OpenAI's Responses API, whole or streamed.

use std::collections::{HashMap, HashSet};

use adaptive_core::Query;
use serde_json::{Value, json};

use super::{Exchange, Preset, beside};
use crate::agent::reading::{Reading, approval_of};
use crate::call::CallFields;
use crate::content::Part;
use crate::json::Json;
use crate::message::WrittenMessage;
use crate::parts::Api;
use crate::responses::finish_of;
use crate::usage::read_usage;

pub(super) fn preset() -> Preset {
    let body = json!({ "model": "default", "input": "{{messages}}" });
    Preset { path: "/v1/responses", body, ..Preset::default() }
}

/// Adds the requests for approval that the last response has `carried` over, each with its decision.
pub(super) fn add_decisions(body: &mut Value, carried: &Value, query: Query) {
    let Some(input) = body["input"].as_array_mut() else { return };
    for (request, review) in carried.as_array().into_iter().flatten().zip(query.reviews) {
        let decision = json!({ "type": "mcp_approval_response", "approval_request_id": review.approval.id, "approve": review.approved });
        input.extend([request.clone(), decision]);
    }
}

pub(super) fn read(exchange: &Exchange, reading: &mut Reading) {
    // A call's pieces name its item, and its result names the call.
    let mut call_ids = HashMap::new();
    let mut items = Items::default();
    for &event in &exchange.events {
        let fields = event.object();
        let kind = fields.text("type");
        let item = fields.get("item");
        let item_id = fields.get("item_id").nonempty_text();
        match kind.strip_prefix("response.").unwrap_or_default() {
            "" if fields.get("output").is_list() => items.add_response(event, reading),
            "completed" | "incomplete" | "failed" => {
                items.add_response(fields.get("response"), reading)
            }
            "output_text.delta" | "refusal.delta" => {
                reading.say_more(item_id, &fields.text("delta"))
            }
            "output_item.added" if item.get("type").text() == "function_call" => {
                let call = CallFields::read(item);
                call_ids.insert(item.get("id").nonempty_text(), call.id.clone());
                reading.add_call(call, event);
            }
            "function_call_arguments.delta" => {
                let id = call_ids.get(&item_id).cloned().flatten().unwrap_or_default();
                if let Some(call) = reading.calls.with_id(&id) {
                    call.add_piece(&fields.text("delta"));
                }
            }
            "output_item.done" => items.add(item, reading),
            "" if kind != "keepalive" => reading.add_unknown(event),
            // A tool's progress is in its item too, which comes whole when it is done.
            _ if kind.contains("_call") => {}
            _ => {
                let notes = Api::Responses
                    .read_event(event.written())
                    .map(|event| event.notes)
                    .unwrap_or_default();
                let is_known = fields.has("item") || fields.has("response");
                reading
                    .asides
                    .extend(notes.iter().filter(|_| !is_known).map(|note| note.text().into()));
            }
        }
    }
    beside::read(Api::Responses, exchange, reading);
}

/// The whole items. A stream has each up to three times: in pieces, when it is done, and in the response.
#[derive(Default)]
struct Items {
    said: HashSet<String>,
    texts_seen: usize,
}

impl Items {
    fn add(&mut self, item: Json, reading: &mut Reading) {
        let Ok(mut message) = WrittenMessage::read(item) else { return reading.add_unknown(item) };
        self.said.extend(reading.texts[self.texts_seen..].iter().map(|said| said.text.clone()));
        self.texts_seen = reading.texts.len();
        let words = message.words();
        if !words.is_empty() && self.said.contains(&words) {
            reading.is_refusal |= message.parts.iter().any(|part| matches!(part, Part::Refusal(_)));
            message.parts.clear();
        }
        reading.add_written(message, item);
    }

    fn add_response(&mut self, response: Json, reading: &mut Reading) {
        let fields = response.object();
        for item in fields.get("output").items() {
            self.add(item, reading);
        }
        let mut requests = fields.get("output").items();
        requests.retain(|item| item.get("type").text() == "mcp_approval_request");
        reading.approvals =
            requests.iter().map(|&item| approval_of(item.get("id").text(), item)).collect();
        reading.carried = requests.into_iter().map(Json::value).collect();
        reading.finish = Some(finish_of(&fields));
        reading.usage = read_usage(&fields.get("usage").value());
        reading.has_ended = true;
        if fields.get("error").is_set() || fields.text("status") == "failed" {
            reading.error =
                Some(fields.get("error").nonempty_text().unwrap_or("the response failed".into()));
        }
    }
}
