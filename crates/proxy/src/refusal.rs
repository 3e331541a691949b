//! A block or an error in each API's own shape, so that the client's loop goes on.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::api::Api;
use crate::request::items;

/// What the client has been sent of an answer, which a refusal must fit.
pub(crate) struct Refusal {
    api: Api,
    id: Value,
    model: Value,
    /// What the upstream counted, since a blocked answer is paid for too.
    pub usage: Value,
    has_started: bool,
    /// How many content blocks or items have begun.
    parts: u64,
    /// The type of Anthropic's last block, while it is open.
    open_block: Option<Value>,
    /// The items of a response that have ended, and the one that has not.
    items: Vec<Value>,
    open_item: Option<Value>,
    next_sequence_number: u64,
}

/// What a choice says: the words that have left, and the rest.
pub(crate) struct Said {
    pub choice: u64,
    pub sent: String,
    pub rest: String,
}

impl Refusal {
    pub(crate) fn new(api: Api, request: &str, model: Value) -> Self {
        let prefix = match api {
            Api::Chat => "chatcmpl-",
            Api::Responses => "resp_",
            Api::Anthropic => "msg_",
        };
        let id = format!("{prefix}{request}").into();
        Self {
            api,
            id,
            model,
            usage: Value::Null,
            has_started: false,
            parts: 0,
            open_block: None,
            items: Vec::new(),
            open_item: None,
            next_sequence_number: 0,
        }
    }

    /// Notes an event that has gone to the client.
    pub(crate) fn note_sent(&mut self, data: &Value) {
        let ids = [&data["id"], &data["response"]["id"], &data["message"]["id"]];
        if let Some(id) = ids.into_iter().find(|id| id.as_str().is_some_and(|id| !id.is_empty())) {
            self.id = id.clone();
        }
        self.next_sequence_number = data["sequence_number"]
            .as_u64()
            .map_or(self.next_sequence_number, |last| last.saturating_add(1));
        match data["type"].as_str().unwrap_or_default() {
            "message_start" | "response.created" => self.has_started = true,
            "response.output_item.added" => {
                self.parts += 1;
                self.open_item = Some(data["item"].clone()).filter(Value::is_object);
            }
            "response.output_item.done" => {
                self.items.push(data["item"].clone());
                self.open_item = None;
            }
            "content_block_start" => {
                self.parts += 1;
                self.open_block = Some(data["content_block"]["type"].clone());
            }
            "content_block_stop" => self.open_block = None,
            _ => {}
        }
    }

    /// A whole answer that says `text`.
    pub(crate) fn whole(&self, text: &str) -> Value {
        let Self { id, model, .. } = self;
        match self.api {
            Api::Chat => {
                let message = json!({ "role": "assistant", "content": text, "refusal": null });
                let choice = json!({ "index": 0, "message": message, "logprobs": null, "finish_reason": "content_filter" });
                json!({ "id": id, "object": "chat.completion", "created": now(), "model": model, "choices": [choice], "usage": self.usage() })
            }
            Api::Anthropic => json!({
                "id": id, "type": "message", "role": "assistant", "model": model, "content": [{ "type": "text", "text": text }],
                "stop_reason": "refusal", "stop_sequence": null, "usage": self.usage(),
            }),
            Api::Responses => json!({
                "id": id, "object": "response", "created_at": now(), "status": "completed", "model": model, "output": [self.item(text)],
                "error": null, "incomplete_details": null, "parallel_tool_calls": false, "tool_choice": "auto", "tools": [], "usage": self.usage(),
            }),
        }
    }

    /// The events that end the stream.
    pub(crate) fn events(&self, choices: &[Said]) -> String {
        match self.api {
            Api::Chat => self.chat_events(choices),
            Api::Anthropic => named(self.anthropic_events(&choices[0].rest)),
            Api::Responses => {
                let mut events = self.responses_events(&choices[0]);
                for (event, number) in events.iter_mut().zip(self.next_sequence_number..u64::MAX) {
                    event["sequence_number"] = number.into();
                }
                named(events)
            }
        }
    }

    fn chat_events(&self, choices: &[Said]) -> String {
        let chunk = |index: u64, delta: Value, finish: Option<&str>| {
            let choices = json!([{ "index": index, "delta": delta, "finish_reason": finish }]);
            let chunk = json!({ "id": self.id, "object": "chat.completion.chunk", "created": now(), "model": self.model, "choices": choices });
            format!("data: {chunk}\n\n")
        };
        let ending = |Said { choice, sent, rest }: &Said| {
            let delta = if sent.is_empty() {
                json!({ "role": "assistant", "content": rest })
            } else {
                json!({ "content": rest })
            };
            [chunk(*choice, delta, None), chunk(*choice, json!({}), Some("content_filter"))]
        };
        choices.iter().flat_map(ending).chain(["data: [DONE]\n\n".into()]).collect()
    }

    fn anthropic_events(&self, text: &str) -> Vec<Value> {
        let mut message = self.whole("");
        message["content"] = json!([]);
        message["stop_reason"] = Value::Null;
        let mut events = Vec::from_iter(
            (!self.has_started).then(|| json!({ "type": "message_start", "message": message })),
        );
        let stop = |index: u64| json!({ "type": "content_block_stop", "index": index });
        let index = match &self.open_block {
            Some(kind) if kind == "text" => self.parts - 1,
            other => {
                events.extend(other.as_ref().map(|_| stop(self.parts - 1)));
                events.push(json!({ "type": "content_block_start", "index": self.parts, "content_block": { "type": "text", "text": "" } }));
                self.parts
            }
        };
        events.extend([
            json!({ "type": "content_block_delta", "index": index, "delta": { "type": "text_delta", "text": text } }),
            stop(index),
            json!({ "type": "message_delta", "delta": { "stop_reason": "refusal", "stop_sequence": null }, "usage": self.usage() }),
            json!({ "type": "message_stop" }),
        ]);
        events
    }

    fn responses_events(&self, Said { sent, rest, .. }: &Said) -> Vec<Value> {
        let mut begun = self.whole("");
        let item = self.item(rest);
        let mut empty = self.item("");
        begun["output"] = json!([]);
        begun["status"] = "in_progress".into();
        let empty_part = std::mem::replace(&mut empty["content"], json!([]))[0].take();
        empty["status"] = "in_progress".into();
        let of_part = |kind: &str, key: &str, value: &Value| json!({ "type": kind, "item_id": item["id"], "output_index": self.parts, "content_index": 0, key: value, "logprobs": [] });
        let start =
            (!self.has_started).then(|| json!({ "type": "response.created", "response": begun }));
        let part = &item["content"][0];
        let mut ended = self.whole("");
        // A client takes no response with an item that has not ended.
        let cut = self.open_item.clone().map(|mut open| {
            open["status"] = "incomplete".into();
            if open["type"] == "message" {
                let earlier = self
                    .items
                    .iter()
                    .flat_map(|item| items(&item["content"]))
                    .filter(|part| part["type"] == "output_text");
                let length: usize =
                    earlier.filter_map(|part| part["text"].as_str()).map(str::len).sum();
                open["content"] =
                    self.item(sent.get(length..).unwrap_or_default())["content"].take();
            }
            open
        });
        ended["output"] = self.items.iter().chain(&cut).chain([&item]).cloned().collect();
        let close = cut.map(|cut| json!({ "type": "response.output_item.done", "output_index": self.parts - 1, "item": cut }));
        let events = [
            json!({ "type": "response.output_item.added", "output_index": self.parts, "item": empty }),
            of_part("response.content_part.added", "part", &empty_part),
            of_part("response.output_text.delta", "delta", &part["text"]),
            of_part("response.output_text.done", "text", &part["text"]),
            of_part("response.content_part.done", "part", part),
            json!({ "type": "response.output_item.done", "output_index": self.parts, "item": item }),
            json!({ "type": "response.completed", "response": ended }),
        ];
        start.into_iter().chain(close).chain(events).collect()
    }

    fn item(&self, text: &str) -> Value {
        let id =
            format!("msg_{}", self.id.as_str().unwrap_or_default().trim_start_matches("resp_"));
        let content = json!([{ "type": "output_text", "text": text, "annotations": [] }]);
        json!({ "type": "message", "id": id, "status": "completed", "role": "assistant", "content": content })
    }

    fn usage(&self) -> Value {
        match self.api {
            _ if self.usage.is_object() => self.usage.clone(),
            Api::Chat => json!({ "prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0 }),
            Api::Anthropic => json!({ "input_tokens": 0, "output_tokens": 0 }),
            Api::Responses => Value::Null,
        }
    }

    /// An event that ends a stream which broke.
    pub(crate) fn error_event(&self, message: &str) -> String {
        let mut event = error(message);
        match self.api {
            Api::Chat => format!("data: {event}\n\n"),
            Api::Anthropic => named(vec![event]),
            Api::Responses => {
                event["message"] = event["error"]["message"].clone();
                event["code"] = "server_error".into();
                event["sequence_number"] = self.next_sequence_number.into();
                named(vec![event])
            }
        }
    }
}

/// An error that OpenAI's clients and Anthropic's both read.
pub(crate) fn error(message: &str) -> Value {
    json!({ "type": "error", "error": { "type": "guard_error", "message": format!("adaptive guard: {message}"), "param": null, "code": null } })
}

fn named(events: Vec<Value>) -> String {
    events
        .iter()
        .map(|event| {
            format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default())
        })
        .collect()
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_secs())
}
