//! Anthropic's Messages API.

use adaptive_core::WITHHELD;
use serde_json::json;

use super::chat::{author_of, call_id};
use super::event::{CallPiece, Event};
use super::field::Field;
use super::reader::Reader;
use super::request::{Author, Call, Request};
use crate::json_tree::Node;

const SETTINGS: [&str; 18] = [
    "anthropic_beta",
    "anthropic_version",
    "cache_control",
    "compaction",
    "container",
    "context_management",
    "fallbacks",
    "inference_geo",
    "mcp_servers",
    "metadata",
    "output_config",
    "output_format",
    "service_tier",
    "speed",
    "stop_sequences",
    "thinking",
    "tool_choice",
    "tools",
];
const ANSWER_LABELS: [&str; 9] = [
    "type",
    "id",
    "role",
    "model",
    "stop_reason",
    "stop_sequence",
    "usage",
    "container",
    "context_management",
];

pub(super) fn read_request(body: &Node, reader: &mut Reader, request: &mut Request) {
    reader.settings(body, &SETTINGS);
    reader.labels(body, &["thread"]);
    request.offer(&body["tools"]);
    request.is_in_chain = body["thread"].is_set();
    request.previous = call_id(&body["thread"]["previous_message_id"]);
    if request.is_in_chain && body["thread"]["type"].name() != "create" {
        request.hidden_history = Some("thread");
    }
    reader.content(&body["system"]);
    request.push(reader.turn(Author::Application, 0, &body["system"]));
    for (position, message) in body["messages"].items().iter().enumerate() {
        reader.labels(message, &["role"]);
        match author_of(message) {
            Author::Model => read_earlier_answer(position, message, reader, request),
            author => read_message(author, position, message, reader, request),
        }
    }
}

/// The user's message also holds the results of the model's calls.
fn read_message(
    author: Author,
    position: usize,
    message: &Node,
    reader: &mut Reader,
    request: &mut Request,
) {
    let content = &message["content"];
    let (results, own): (Vec<_>, Vec<_>) =
        content.one_or_many().iter().partition(|block| block["type"].name() == "tool_result");
    for result in results {
        let kept = ["type", "tool_use_id", "is_error", "cache_control"];
        reader.labels(result, &kept);
        reader.content(&result["content"]);
        let turn = reader.turn(Author::Tool(call_id(&result["tool_use_id"])), position, result);
        request.push(turn.or_marked(result, &kept, "content"));
    }
    if !own.is_empty() {
        for block in &own {
            reader.part(block);
        }
        let mark = if content.is_list() {
            json!({ "type": "text", "text": WITHHELD })
        } else {
            json!(WITHHELD)
        };
        let turn = reader.turn(author, position, content);
        request.push(own.into_iter().fold(turn, |turn, block| turn.or_else(block, &mark)));
    }
    request.push(reader.turn(Author::Unknown, position, message));
}

fn read_earlier_answer(
    position: usize,
    message: &Node,
    reader: &mut Reader,
    request: &mut Request,
) {
    let mut calls = Vec::new();
    for block in message["content"].one_or_many() {
        match read_call(block, reader) {
            Some(call) => calls.push(call),
            // The API refuses signed reasoning that has been changed.
            None if block["type"].name() == "thinking" && block["signature"].is_set() => {
                reader.take(block)
            }
            None => reader.part(block),
        }
    }
    let mut turn = reader.turn(Author::Model, position, message);
    turn.calls = calls;
    request.push(turn);
}

fn read_call(block: &Node, reader: &mut Reader) -> Option<Call> {
    let has_form_of_call = block["name"].is_set() && block["input"].is_set();
    if !block["type"].name().ends_with("tool_use") && !has_form_of_call {
        return None;
    }
    reader.labels(block, &["type", "id", "name", "server_name", "caller", "cache_control"]);
    let arguments = reader.field(&block["input"]).unwrap_or(Field::loose(""));
    Some(Call { id: block["id"].text().into(), name: block["name"].text().into(), arguments })
}

pub(super) fn read_event(data: &Node, reader: &mut Reader, event: &mut Event) {
    let kind = data["type"].name();
    event.is_end = kind == "message_delta";
    event.is_last = kind == "message_stop";
    for message in [data, &data["message"]] {
        reader.labels(message, &ANSWER_LABELS);
        event.add_envelope(&message["id"], &message["usage"]);
        for (index, block) in message["content"].one_or_many().iter().enumerate() {
            read_block(index.to_string(), block, reader, event);
        }
    }
    let position = data["index"].text();
    for block in data["content_block"].one_or_many() {
        read_block(position.to_string(), block, reader, event);
    }
    let delta = &data["delta"];
    reader.labels(delta, &ANSWER_LABELS);
    match &*delta["type"].name() {
        "text_delta" => reader.take_words(&delta["text"]),
        "thinking_delta" => reader.take_reasoning(&delta["thinking"]),
        "signature_delta" => reader.opaque(&delta["signature"]),
        "input_json_delta" => {
            event
                .calls
                .push(CallPiece::more(position.into(), reader.field(&delta["partial_json"])));
        }
        "citations_delta" => reader.citation(&delta["citation"]),
        _ => {
            reader.opaque(&delta["encrypted_content"]);
            event.add_unknown_pieces(0, delta, reader);
        }
    }
    event.add_said(0, reader);
}

fn read_block(position: String, block: &Node, reader: &mut Reader, event: &mut Event) {
    let Some(call) = read_call(block, reader) else { return reader.part(block) };
    let is_hosted = ["server_tool_use", "mcp_tool_use"].contains(&&*block["type"].name());
    event.calls.push(CallPiece { position: Some(position), is_hosted, ..CallPiece::whole(call) });
}
