//! A block or an error in each API's own shape, so that the client's loop goes on.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use super::api::Api;
use super::chain::{ITEM_PREFIX, Resumption};
use super::event::Event;
use super::request::Request;

/// What the client has been sent of an answer, which a refusal must fit.
pub struct Refusal {
    api: Api,
    /// The proxy's id for the request.
    request: String,
    /// The provider's id for its answer, or else one of the proxy's own.
    id: String,
    model: String,
    is_in_chain: bool,
    /// What the upstream counted, since a blocked answer is paid for too.
    usage: Option<Value>,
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
pub struct Said {
    /// The choice's index.
    pub choice: u64,
    /// The words that the client has.
    pub sent: String,
    /// The words that end the answer.
    pub rest: String,
}

impl Refusal {
    /// A refusal of `request`, for which the proxy has the id `id`.
    pub fn new(api: Api, id: &str, request: &Request) -> Self {
        Self {
            api,
            request: id.into(),
            id: format!("{}{id}", id_prefix(api)),
            model: request.model.clone(),
            is_in_chain: request.is_in_chain,
            usage: None,
            has_started: false,
            parts: 0,
            open_block: None,
            items: Vec::new(),
            open_item: None,
            next_sequence_number: 0,
        }
    }

    /// Notes an event that has come from the provider.
    pub fn note_received(&mut self, event: &mut Event) {
        if let Some(id) = event.id.take() {
            self.id = id;
        }
        self.usage = event.usage.take().or(self.usage.take());
    }

    /// Notes that the provider's answer made `open_calls`, which the client will not get. A stream's id
    /// may not change once it has begun, so then this gives what must be remembered under that id.
    pub fn note_blocked_calls(&mut self, open_calls: Vec<String>) -> Option<Resumption> {
        if open_calls.is_empty() || !self.is_in_chain {
            return None;
        }
        let resumption = Resumption { previous: Some(self.id.clone()), open_calls };
        if self.has_started {
            return Some(resumption);
        }
        self.resume_from(&resumption);
        None
    }

    /// Makes the refusal's id lead to `resumption`, if the client may go on from that id.
    pub fn resume_from(&mut self, resumption: &Resumption) {
        if self.is_in_chain {
            self.id = resumption.to_id(id_prefix(self.api).trim_end_matches('_'), &self.request);
        }
    }

    /// Notes the `data` of an event that has gone to the client.
    pub fn note_sent(&mut self, data: &str) {
        if !matches!(self.api, Api::Responses | Api::Anthropic) {
            return;
        }
        let data: Value = serde_json::from_str(data).unwrap_or_default();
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
    pub fn whole(&self, text: &str) -> Value {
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
            Api::Gemini => self.candidates([(0, text)]),
            Api::OllamaChat => json!({
                "model": model, "message": { "role": "assistant", "content": text }, "done": true, "done_reason": "stop",
            }),
            Api::OllamaGenerate => {
                json!({ "model": model, "response": text, "done": true, "done_reason": "stop" })
            }
        }
    }

    /// The events that end the stream.
    pub fn events(&self, choices: &[Said]) -> String {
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
            Api::Gemini => {
                format!(
                    "data: {}\n\n",
                    self.candidates(choices.iter().map(|said| (said.choice, &*said.rest)))
                )
            }
            Api::OllamaChat | Api::OllamaGenerate => format!("{}\n", self.whole(&choices[0].rest)),
        }
    }

    fn candidates<'a>(&self, texts: impl IntoIterator<Item = (u64, &'a str)>) -> Value {
        let candidate = |(index, text)| json!({ "index": index, "content": { "role": "model", "parts": [{ "text": text }] }, "finishReason": "STOP" });
        json!({ "candidates": Vec::from_iter(texts.into_iter().map(candidate)), "responseId": self.id, "usageMetadata": self.usage() })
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
                    .filter_map(|item| item["content"].as_array())
                    .flatten()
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
        let id = format!("{ITEM_PREFIX}{}", self.request);
        let content = json!([{ "type": "output_text", "text": text, "annotations": [] }]);
        json!({ "type": "message", "id": id, "status": "completed", "role": "assistant", "content": content })
    }

    fn usage(&self) -> Value {
        self.usage.clone().unwrap_or_else(|| match self.api {
            Api::Chat => json!({ "prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0 }),
            Api::Anthropic => json!({ "input_tokens": 0, "output_tokens": 0 }),
            Api::Gemini => json!({}),
            Api::Responses | Api::OllamaChat | Api::OllamaGenerate => Value::Null,
        })
    }

    /// An event that ends a stream which broke.
    pub fn error_event(&self, message: &str) -> String {
        let mut event = error_body(self.api, 502, message);
        match self.api {
            Api::Chat | Api::Gemini => format!("data: {event}\n\n"),
            Api::OllamaChat | Api::OllamaGenerate => format!("{event}\n"),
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

/// An error of the proxy's own, with this HTTP `status`, in the form that the API's clients read.
pub fn error_body(api: Api, status: u16, message: &str) -> Value {
    let message = format!("adaptive guard: {message}");
    match api {
        Api::Chat | Api::Responses | Api::Anthropic => {
            json!({ "type": "error", "error": { "type": "guard_error", "message": message, "param": null, "code": null } })
        }
        Api::Gemini => {
            json!({ "error": { "code": status, "message": message, "status": "FAILED_PRECONDITION" } })
        }
        Api::OllamaChat | Api::OllamaGenerate => json!({ "error": message }),
    }
}

fn id_prefix(api: Api) -> &'static str {
    match api {
        Api::Chat => "chatcmpl-",
        Api::Responses => "resp_",
        Api::Anthropic => "msg_",
        Api::Gemini | Api::OllamaChat | Api::OllamaGenerate => "",
    }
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
