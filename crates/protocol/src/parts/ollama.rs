//! Ollama's `/api/chat` and `/api/generate`.

use adaptive_core::WITHHELD;
use serde_json::json;

use super::chat;
use super::event::{CallPiece, Event};
use super::reader::Reader;
use super::request::{Author, Request};
use crate::json_tree::Node;

pub(super) fn read_request(body: &Node, reader: &mut Reader, request: &mut Request) {
    reader.settings(body, &["tools", "format", "options", "keep_alive", "think", "template"]);
    request.offer(&body["tools"]);
    request.is_stream = body["stream"].written() != "false";
    request.hidden_history = (!body["context"].items().is_empty()).then_some("context");
    reader.take_words(&body["system"]);
    request.push(reader.turn(Author::Application, 0, &body["system"]));
    chat::read_messages(&body["messages"], reader, request);
    let prompt = &body["prompt"];
    if prompt.is_set() {
        reader.take_words(prompt);
        chat::take_media(body, reader);
        let position = body["messages"].items().len();
        request.push(reader.turn(Author::User, position, prompt).or_else(prompt, &json!(WITHHELD)));
    }
}

pub(super) fn read_event(data: &Node, reader: &mut Reader, event: &mut Event) {
    reader.labels(data, &["model", "created_at", "done_reason"]);
    event.is_last = data["done"].is_true();
    event.add_tokens(&data["logprobs"], reader);
    event.add_tokens(&data["context"], reader);
    reader.media(&data["image"], "");
    reader.take_reasoning(&data["thinking"]);
    reader.take_words(&data["response"]);
    let message = &data["message"];
    chat::read_said(0, message, reader, event);
    for call in chat::calls_in(message).chain(chat::calls_in(data)) {
        event.calls.push(CallPiece::whole(chat::read_call(call, reader)));
    }
    event.add_unknown_pieces(0, message, reader);
}
