//! What the guards do with each message of an MCP session.

use std::collections::{HashMap, HashSet};

use adaptive_core::{Message, Role, ToolCall};
use adaptive_guard::{Conversation, Guard, WITHHELD};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::answer::as_written;
use crate::log::DecisionLog;
use crate::strings::{self, Joined};

const PARSE_ERROR: i32 = -32700;
const INTERNAL_ERROR: i32 = -32603;

pub(super) enum Output {
    ToServer(String),
    ToClient(String),
}

/// A request that the server has not answered yet.
enum Pending {
    Call(ToolCall),
    Other(String),
}

pub(super) struct Session {
    guard: Guard,
    log: DecisionLog,
    conversation: Conversation,
    /// By the request's id.
    pending: HashMap<String, Pending>,
    /// The tools whose descriptions were blocked.
    hidden_tools: HashSet<String>,
}

impl Session {
    pub(super) fn new(guard: Guard, log: DecisionLog) -> Self {
        Self {
            conversation: guard.start(&[]),
            guard,
            log,
            pending: HashMap::new(),
            hidden_tools: HashSet::new(),
        }
    }

    pub(super) fn awaits_answers(&self) -> bool {
        !self.pending.is_empty()
    }

    pub(super) async fn hear_client(&mut self, line: &str) -> Vec<Output> {
        let mut outputs = Vec::new();
        for written in messages_in(line) {
            outputs.push(
                match serde_json::from_str::<Value>(written).ok().filter(Value::is_object) {
                    Some(request) => self.check_request(&request, written).await,
                    None => Output::ToClient(
                        error(&Value::Null, PARSE_ERROR, "the guards cannot read this message")
                            .to_string(),
                    ),
                },
            );
        }
        outputs
    }

    /// A line that is not JSON could hold anything, so it is dropped.
    pub(super) async fn hear_server(&mut self, line: &str) -> Vec<Output> {
        let mut outputs = Vec::new();
        for written in messages_in(line) {
            let Some(original) =
                serde_json::from_str::<Value>(written).ok().filter(Value::is_object)
            else {
                continue;
            };
            let mut message = original.clone();
            let Some(output) = self.check_answer(&mut message).await else { continue };
            outputs.push(output(if message == original {
                written.into()
            } else {
                message.to_string()
            }));
        }
        outputs
    }

    async fn check_request(&mut self, request: &Value, written: &str) -> Output {
        let id = id_of(request);
        let method = request["method"].as_str();
        if method == Some("tools/call") {
            let arguments = as_written(written, "/params/arguments")
                .filter(|written| *written != "null")
                .unwrap_or("{}");
            let call = ToolCall::new(
                id.clone(),
                request["params"]["name"].as_str().unwrap_or_default().into(),
                arguments.into(),
            );
            let mut message = Message::new(Role::Assistant, "");
            message.tool_calls.push(call.clone());
            let decision = self.conversation.check(&message).await;
            self.log.record(&id, &decision);
            let hidden =
                self.hidden_tools.contains(&call.name).then_some("of this tool's description");
            if let Some(guard) = decision.blocker().map(|verdict| &*verdict.guard).or(hidden) {
                return Output::ToClient(self.tool_error(&request["id"], guard).to_string());
            }
            self.conversation.add(&message);
            self.pending.insert(id, Pending::Call(call));
        } else if let Some(method) = method.filter(|_| !request["id"].is_null()) {
            self.pending.insert(id, Pending::Other(method.into()));
        }
        Output::ToServer(written.into())
    }

    /// Changes `message` as the guards say, and gives where it goes, if anywhere.
    async fn check_answer(&mut self, message: &mut Value) -> Option<fn(String) -> Output> {
        let id = message["id"].clone();
        let is_answer = message["method"].is_null();
        let pending = is_answer.then(|| self.pending.remove(&id_of(message))).flatten();
        match pending {
            Some(Pending::Other(method)) if method == "tools/list" => {
                self.check_tools(message).await
            }
            Some(Pending::Call(call)) => {
                match self.check_strings(message, &["/result", "/error"], Some(&call.id)).await {
                    Ok(passed) => self.conversation.add(&Message::tool_result(&call, passed)),
                    Err(guard) => {
                        self.conversation.add(&Message::tool_result(&call, WITHHELD));
                        *message = self.tool_error(&id, &guard);
                    }
                }
            }
            Some(Pending::Other(method)) if method == "initialize" => {
                if self.check_strings(message, &["/result/instructions"], None).await.is_err() {
                    message["result"]["instructions"] = "".into();
                }
            }
            // Resources, prompts and the server's own requests reach the model too.
            _ => {
                if let Err(guard) = self
                    .check_strings(message, &["/result", "/error", "/params"], Some("message"))
                    .await
                {
                    *message = error(&id, INTERNAL_ERROR, &self.notice(&guard));
                    return if is_answer {
                        Some(Output::ToClient)
                    } else {
                        (!id.is_null()).then_some(Output::ToServer)
                    };
                }
            }
        }
        Some(Output::ToClient)
    }

    /// A tool whose description is blocked is taken off the list, and cannot be called.
    async fn check_tools(&mut self, answer: &mut Value) {
        let Some(Value::Array(tools)) = answer.pointer_mut("/result/tools") else { return };
        for mut tool in std::mem::take(tools) {
            let name = tool["name"].as_str().unwrap_or_default().to_owned();
            if self.check_strings(&mut tool, &[""], None).await.is_ok() {
                self.hidden_tools.remove(&name);
                tools.push(tool);
            } else {
                self.hidden_tools.insert(name);
            }
        }
    }

    /// Checks the strings at `pointers` as the result of the call `id`, or else as a description,
    /// and redacts them. Gives the
    /// text that passed, or else the guard that blocked it.
    async fn check_strings(
        &self,
        message: &mut Value,
        pointers: &[&str],
        id: Option<&str>,
    ) -> Result<String, String> {
        let is_opaque = |key: &str, value: &Value| {
            let is_label = ["type", "mimeType", "resultType", "$schema"].contains(&key)
                && value.as_str().is_some_and(|label| !label.contains(' '));
            let is_media = ["image", "audio"].iter().any(|kind| value["type"] == *kind)
                || value["blob"].is_string();
            is_label
                || (is_media
                    && value["mimeType"].as_str().is_some_and(|kind| !kind.starts_with("text/")))
        };
        let mut strings = Joined::new(
            pointers.iter().flat_map(|pointer| strings::all(message, pointer, &is_opaque)),
        );
        let values_end = strings.text.len();
        add_keys(&message["result"]["structuredContent"], &mut strings.text);
        if strings.text.is_empty() {
            return Ok(strings.text);
        }
        let mut result = Message::new(Role::Tool, &strings.text);
        result.tool_call_id = id.map(String::from);
        let decision = match id {
            Some(_) => self.conversation.check(&result).await,
            None => self.conversation.check_description(&strings.text).await,
        };
        self.log.record(id.unwrap_or("description"), &decision);
        if let Some(verdict) = decision.blocker() {
            return Err(verdict.guard.clone());
        }
        // Two keys that were withheld would be the same key.
        let redactions = decision.redactions();
        if redactions.iter().any(|span| span.start >= values_end) {
            return Err("of redactions, in a key".into());
        }
        strings.redact(message, &redactions);
        Ok(decision.redact(&strings.text).into())
    }

    fn notice(&self, guard: &str) -> String {
        format!("{} (guard {guard})", self.guard.block_message())
    }

    /// A failed result, which the model reads and can go on from.
    fn tool_error(&self, id: &Value, guard: &str) -> Value {
        let result = json!({ "content": [{ "type": "text", "text": self.notice(guard) }], "isError": true, "resultType": "complete" });
        json!({ "jsonrpc": "2.0", "id": id, "result": result })
    }
}

/// A map may be keyed by addresses or names.
fn add_keys(value: &Value, text: &mut String) {
    for (key, inner) in value.as_object().into_iter().flatten() {
        text.extend(["\n", key]);
        add_keys(inner, text);
    }
    for item in value.as_array().into_iter().flatten() {
        add_keys(item, text);
    }
}

/// A batch is passed on as its single messages.
fn messages_in(line: &str) -> Vec<&str> {
    match serde_json::from_str::<Vec<&RawValue>>(line) {
        Ok(batch) => batch.into_iter().map(RawValue::get).collect(),
        Err(_) => Vec::from_iter(Some(line).filter(|line| !line.is_empty())),
    }
}

/// Clients take the id "7" for 7.
fn id_of(message: &Value) -> String {
    message["id"].as_str().map_or_else(|| message["id"].to_string(), String::from)
}

fn error(id: &Value, code: i32, message: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } })
}
