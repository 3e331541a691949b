//! An agent behind Anthropic's Messages API, whole or streamed.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::{Exchange, Preset, beside};
use crate::agent::reading::Reading;
use crate::anthropic::{LOWEST_MAX_TOKENS, VERSION};
use crate::content::Part;
use crate::json::Json;
use crate::parts::Api;
use crate::usage::read_usage;

pub(super) fn preset() -> Preset {
    Preset {
        path: "/v1/messages",
        headers: vec![("anthropic-version", VERSION)],
        body: json!({ "model": "default", "max_tokens": LOWEST_MAX_TOKENS, "messages": "{{messages}}" }),
        session: None,
    }
}

pub(super) fn read(exchange: &Exchange, reading: &mut Reading) {
    // The position of the call that each block of a stream holds.
    let mut calls = HashMap::new();
    let mut counts = Map::new();
    for &event in &exchange.events {
        let fields = event.object();
        let block = fields.get("index").nonempty_text();
        let delta = fields.get("delta").object();
        match (&*fields.text("type"), &*delta.text("type")) {
            ("message" | "", _) if fields.get("content").is_list() => {
                for part in fields.get("content").items() {
                    add_block(part, None, reading);
                }
                reading.has_ended = true;
            }
            ("content_block_start", _) => {
                calls.insert(block.clone(), reading.calls.calls.len());
                reading.close_text(&block);
                add_block(fields.get("content_block"), block, reading);
            }
            ("content_block_delta", "text_delta") => reading.say_more(block, &delta.text("text")),
            ("content_block_delta", "input_json_delta") => {
                match calls.get(&block).and_then(|&call| reading.calls.calls.get_mut(call)) {
                    Some(call) => call.add_piece(&delta.text("partial_json")),
                    None => reading.add_unreadable(event),
                }
            }
            ("message_start", _) => reading.has_ended = false,
            ("message_stop", _) => reading.has_ended = true,
            ("content_block_delta" | "message_delta" | "content_block_stop" | "ping", _) => {}
            _ => reading.add_unknown(event),
        }
        reading.finish_with(fields.get("stop_reason"));
        reading.finish_with(delta.get("stop_reason"));
        for usage in [fields.get("message").get("usage"), fields.get("usage")] {
            if let Value::Object(newer) = usage.value() {
                counts.extend(newer.into_iter().filter(|(_, count)| !count.is_null()));
            }
        }
    }
    reading.usage = read_usage(&counts.into());
    beside::read(Api::Anthropic, exchange, reading);
}

fn add_block(block: Json, index: Option<String>, reading: &mut Reading) {
    match Part::read(block) {
        Part::Text(text) | Part::Refusal(text) => reading.say_more(index, &text),
        Part::Call(_) => {
            reading.close_text(&index);
            reading.start_call(block);
        }
        Part::Result(result) => reading.add_call(result, block),
        Part::Reasoning(_) | Part::Silent => {}
    }
}
