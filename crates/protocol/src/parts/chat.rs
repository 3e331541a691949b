//! OpenAI's Chat Completions. Ollama's messages have the same form.

use super::event::{CallPiece, Event, index_of};
use super::field::Field;
use super::reader::Reader;
use super::request::{Author, Call, Request};
use crate::json_tree::Node;

const SETTINGS: [&str; 21] = [
    "audio",
    "function_call",
    "functions",
    "logit_bias",
    "metadata",
    "modalities",
    "moderation",
    "prompt_cache_key",
    "prompt_cache_options",
    "prompt_cache_retention",
    "reasoning_effort",
    "response_format",
    "safety_identifier",
    "service_tier",
    "stop",
    "stream_options",
    "tool_choice",
    "tools",
    "user",
    "verbosity",
    "web_search_options",
];
const ANSWER_LABELS: [&str; 8] = [
    "id",
    "object",
    "model",
    "system_fingerprint",
    "service_tier",
    "obfuscation",
    "usage",
    "prompt_filter_results",
];
const CHOICE_LABELS: [&str; 4] =
    ["finish_reason", "native_finish_reason", "stop_reason", "content_filter_results"];

pub(super) fn read_request(body: &Node, reader: &mut Reader, request: &mut Request) {
    reader.settings(body, &SETTINGS);
    request.offer(&body["tools"]);
    request.offer(&body["functions"]);
    request.wants_audio = body["modalities"].items().iter().any(|kind| kind.name() == "audio");
    read_messages(&body["messages"], reader, request);
}

pub(super) fn read_messages(messages: &Node, reader: &mut Reader, request: &mut Request) {
    for (position, message) in messages.items().iter().enumerate() {
        let author = author_of(message);
        reader.labels(message, &["role", "tool_call_id", "cache_control"]);
        reader.content(&message["content"]);
        take_media(message, reader);
        let mut calls = Vec::new();
        if author == Author::Model {
            reader.take_words(&message["refusal"]);
            take_signatures(message, reader);
            calls.extend(calls_in(message).map(|call| read_call(call, reader)));
        }
        // A tool's name is the application's, and a user's name is not.
        let names: &[&str] = if author == Author::User { &[] } else { &["name", "tool_name"] };
        reader.labels(message, names);
        let mut turn = reader.turn(author, position, message);
        turn.calls = calls;
        request.push(turn.or_marked(
            message,
            &[&["role", "tool_call_id"], names].concat(),
            "content",
        ));
    }
}

/// The author of a message of any API that has a `role`.
pub(super) fn author_of(message: &Node) -> Author {
    match &*message["role"].name().to_lowercase() {
        "system" | "developer" => Author::Application,
        "user" => Author::User,
        "assistant" | "model" => Author::Model,
        "tool" | "function" => Author::Tool(call_id(&message["tool_call_id"])),
        _ => Author::Unknown,
    }
}

pub(super) fn call_id(id: &Node) -> Option<String> {
    id.is_set().then(|| id.text().into())
}

pub(super) fn read_event(data: &Node, reader: &mut Reader, event: &mut Event) {
    reader.labels(data, &ANSWER_LABELS);
    event.add_envelope(&data["id"], &data["usage"]);
    for choice in data["choices"].items() {
        let index = index_of(choice);
        event.is_end |= !choice["finish_reason"].name().is_empty();
        event.is_error = false;
        reader.labels(choice, &CHOICE_LABELS);
        event.add_tokens(&choice["logprobs"], reader);
        event.add_tokens(&choice["token_ids"], reader);
        reader.take_words(&choice["text"]);
        read_said(index, &choice["message"], reader, event);
        for call in calls_in(&choice["message"]) {
            event
                .calls
                .push(CallPiece { choice: index, ..CallPiece::whole(read_call(call, reader)) });
        }
        let delta = &choice["delta"];
        read_said(index, delta, reader, event);
        for call in calls_in(delta) {
            let position = Some(call["index"].text().into());
            let piece = CallPiece::whole(read_call(call, reader));
            event.calls.push(CallPiece { choice: index, position, is_whole: false, ..piece });
        }
        event.add_unknown_pieces(index, delta, reader);
    }
}

/// Takes all of the model's `message` but its calls.
pub(super) fn read_said(choice: u64, message: &Node, reader: &mut Reader, event: &mut Event) {
    reader.labels(message, &["role", "channel"]);
    reader.content(&message["content"]);
    reader.take_words(&message["refusal"]);
    take_media(message, reader);
    take_signatures(message, reader);
    event.add_said(choice, reader);
    // A gateway may give the same reasoning under several of these.
    for key in ["reasoning", "reasoning_content", "reasoning_details", "thinking"] {
        event.add_aside(choice, key, reader.rest(&message[key]));
    }
    for annotation in message["annotations"].items() {
        reader.citation(annotation);
    }
}

pub(super) fn take_media(message: &Node, reader: &mut Reader) {
    for picture in message["images"].items() {
        if picture.is_string() { reader.media(picture, "") } else { reader.part(picture) }
    }
    reader.labels(&message["audio"], &["id"]);
    reader.media(&message["audio"]["data"], "");
}

/// Gateways hand a provider's signed reasoning on in these fields.
fn take_signatures(holder: &Node, reader: &mut Reader) {
    reader.opaque(&holder["extra_content"]["google"]["thought_signature"]);
    for detail in holder["reasoning_details"].items() {
        reader.labels(detail, &["type", "id", "format"]);
        reader.opaque(&detail["signature"]);
        reader.opaque(&detail["data"]);
    }
}

pub(super) fn calls_in<'n, 'a>(message: &'n Node<'a>) -> impl Iterator<Item = &'n Node<'a>> {
    message["tool_calls"].one_or_many().iter().chain(message["function_call"].one_or_many())
}

pub(super) fn read_call(call: &Node, reader: &mut Reader) -> Call {
    let inner = call.first(&["function", "custom"]);
    let function = if inner.is_object() { inner } else { call };
    reader.labels(call, &["id", "type"]);
    reader.labels(function, &["name"]);
    take_signatures(call, reader);
    Call {
        id: call["id"].text().into(),
        name: function["name"].text().into(),
        arguments: reader
            .field(function.first(&["arguments", "input"]))
            .unwrap_or(Field::loose("")),
    }
}
