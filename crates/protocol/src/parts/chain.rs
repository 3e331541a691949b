//! A client may name the last answer by its id, in place of sending the history. The provider does not
//! know a refusal, and still waits for the results of blocked calls. So a refusal's id says how to go
//! on, and any copy of the proxy can mend the next request.

use adaptive_core::WITHHELD;
use data_encoding::BASE64URL_NOPAD;
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::Api;

const MARK: &str = "_guard_";
/// What the id of a refusal's one item starts with, in the Responses API.
pub(super) const ITEM_PREFIX: &str = "msg_guard_";

/// How a conversation that the provider keeps goes on after a block.
#[derive(Clone, Deserialize)]
pub struct Resumption {
    /// The last answer that the provider has.
    pub previous: Option<String>,
    /// The calls of that answer that have had no result.
    pub open_calls: Vec<String>,
}

impl Resumption {
    /// The id for a refusal of the request with the id `request`.
    pub(super) fn to_id(&self, prefix: &str, request: &str) -> String {
        let state = json!([self.previous, self.open_calls]).to_string();
        format!("{prefix}{MARK}{request}_{}", BASE64URL_NOPAD.encode(state.as_bytes()))
    }

    fn of_id(id: &Value) -> Option<Self> {
        let (_, state) = id.as_str()?.split_once(MARK)?.1.split_once('_')?;
        serde_json::from_slice(&BASE64URL_NOPAD.decode(state.as_bytes()).ok()?).ok()
    }
}

/// The request's `body` with no mention of a refusal's id. `None` if it has none. `said` is a refusal's text,
/// and `remembered` is what is known of the answer that the request goes on from.
pub fn resume_chain(
    api: Api,
    body: &str,
    said: &str,
    remembered: Option<Resumption>,
) -> Option<String> {
    if remembered.is_none() && !body.contains(ITEM_PREFIX) && !body.contains("resp_guard_") {
        return None;
    }
    let mut body: Value = serde_json::from_str(body).ok().filter(Value::is_object)?;
    let is_changed = match api {
        Api::Responses => {
            resume_response(&mut body, remembered).is_some() | spell_out_refusals(&mut body, said)
        }
        Api::Anthropic => resume_thread(&mut body, remembered).is_some(),
        _ => false,
    };
    is_changed.then(|| body.to_string())
}

fn resume_response(body: &mut Value, remembered: Option<Resumption>) -> Option<()> {
    let Resumption { previous, open_calls } =
        Resumption::of_id(&body["previous_response_id"]).or(remembered)?;
    match previous {
        Some(previous) => body["previous_response_id"] = previous.into(),
        None => _ = body.as_object_mut()?.shift_remove("previous_response_id"),
    }
    if !open_calls.is_empty() {
        let own = match body["input"].take() {
            Value::Array(items) => items,
            Value::Null => Vec::new(),
            text => vec![json!({ "role": "user", "content": text })],
        };
        let result =
            |id| json!({ "type": "function_call_output", "call_id": id, "output": WITHHELD });
        body["input"] = open_calls.into_iter().map(result).chain(own).collect();
    }
    Some(())
}

fn spell_out_refusals(body: &mut Value, said: &str) -> bool {
    let mut is_changed = false;
    for item in body.get_mut("input").and_then(Value::as_array_mut).into_iter().flatten() {
        if item["id"].as_str().is_some_and(|id| id.starts_with(ITEM_PREFIX)) {
            *item = json!({ "role": "assistant", "content": said });
            is_changed = true;
        }
    }
    is_changed
}

fn resume_thread(body: &mut Value, remembered: Option<Resumption>) -> Option<()> {
    let Resumption { previous, open_calls } =
        Resumption::of_id(&body["thread"]["previous_message_id"]).or(remembered)?;
    match previous {
        Some(previous) => body["thread"]["previous_message_id"] = previous.into(),
        None => body["thread"] = json!({ "type": "create" }),
    }
    let result = |id| json!({ "type": "tool_result", "tool_use_id": id, "content": WITHHELD });
    let results = Vec::from_iter(open_calls.into_iter().map(result));
    if let Some(messages) = body["messages"].as_array_mut().filter(|_| !results.is_empty()) {
        messages.insert(0, json!({ "role": "user", "content": results }));
    }
    Some(())
}
