//! An agent behind OpenAI's Chat Completions, whole or streamed.

use adaptive_core::{Role, is_error_set};
use serde_json::json;

use super::{Exchange, Preset, beside};
use crate::agent::reading::Reading;
use crate::call::CallFields;
use crate::content::Part;
use crate::json::{Json, Object};
use crate::message::WrittenMessage;
use crate::parts::Api;
use crate::usage::read_usage;

pub(super) fn preset() -> Preset {
    let body = json!({ "model": "default", "messages": "{{messages}}" });
    Preset { path: "/v1/chat/completions", body, ..Preset::default() }
}

pub(super) fn read(exchange: &Exchange, reading: &mut Reading) {
    for &event in &exchange.events {
        let fields = event.object();
        let has_usage = fields.get("usage").is_set();
        if has_usage {
            reading.usage = read_usage(&fields.get("usage").value());
        }
        if !(fields.get("choices").is_list() || (has_usage && exchange.is_stream)) {
            reading.add_unknown(event);
        }
        for choice in fields.get("choices").items() {
            read_choice(choice, reading);
        }
        read_error(&fields, reading);
    }
    beside::read(Api::Chat, exchange, reading);
}

fn read_choice(written: Json, reading: &mut Reading) {
    let choice = written.object();
    let message = choice.get("message").object();
    let delta = choice.get("delta").object();
    if choice.get("message").is_set() && !choice.get("delta").is_set() {
        match WrittenMessage::with_role(Role::Assistant, &message) {
            Ok(message) => reading.add_written(message, written),
            Err(_) => reading.add_unreadable(written),
        }
        reading.has_ended = true;
    } else if delta.text("role") == "tool" {
        reading.add_message(choice.get("delta"));
    } else {
        read_delta(&delta, choice.text("index"), written, reading);
    }
    reading.lists_calls |= message.get("tool_calls").is_list();
    reading.has_ended |= choice.get("finish_reason").nonempty_text().is_some();
    reading.finish_with(choice.get("finish_reason"));
    read_error(&choice, reading);
}

fn read_delta(delta: &Object, choice: String, written: Json, reading: &mut Reading) {
    let mut piece: String = Part::all_in(delta.get("content")).iter().map(Part::words).collect();
    piece += &delta.text("refusal");
    reading.is_refusal |= !delta.text("refusal").is_empty();
    if !piece.is_empty() {
        reading.say_more(Some(choice.clone()), &piece);
    }
    let calls =
        delta.get("tool_calls").items().into_iter().chain(delta.get("function_call").one_or_many());
    for call in calls {
        let mut call = CallFields::read(call);
        call.index = Some(format!("{choice}/{}", call.index.unwrap_or_default()));
        reading.close_text(&Some(choice.clone()));
        reading.add_call(call, written);
    }
}

fn read_error(fields: &Object, reading: &mut Reading) {
    if is_error_set(&fields.get("error").value()) {
        reading.error = Some(fields.text("error"));
    }
}
