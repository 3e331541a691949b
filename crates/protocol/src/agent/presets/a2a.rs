//! A2A over JSON-RPC. A message is answered by a message, or by a task that may wait for more input.
//! Version 1 is sent first; both it and version 0.3 are read.

use std::collections::HashSet;

use adaptive_core::{Approval, Query, Review};
use serde_json::{Value, json};

use super::{Exchange, Preset};
use crate::agent::reading::{Reading, approval_of};
use crate::call::CallFields;
use crate::json::{Json, Object};

/// The call with which an agent on Google's ADK asks for a confirmation of another call.
const ADK_CONFIRMATION: &str = "adk_request_confirmation";
const VERSION_HEADER: &str = "a2a-version";
/// An invalid request, an unknown method, invalid parameters, and a version that is not supported.
const VERSION_ERRORS: [&str; 4] = ["-32600", "-32601", "-32602", "-32009"];

pub(super) fn preset() -> Preset {
    let message = json!({ "messageId": "{{uuid}}", "contextId": "{{session}}", "role": "ROLE_USER", "parts": [{ "text": "{{message}}" }] });
    Preset {
        path: "",
        headers: vec![(VERSION_HEADER, "1.0")],
        body: json!({ "jsonrpc": "2.0", "id": "{{uuid}}", "method": "SendMessage", "params": { "message": message } }),
        session: Some("$.result..contextId"),
    }
}

pub(super) fn is_version_error(answer: Json) -> bool {
    VERSION_ERRORS.contains(&answer.get("error").get("code").written())
}

pub(super) fn to_version_0_3(body: &mut Value) -> &'static str {
    if let Some(method) = body.get_mut("method") {
        *method =
            json!(if method == "SendStreamingMessage" { "message/stream" } else { "message/send" });
    }
    if let Some(Value::Object(params)) = body.get_mut("params") {
        params
            .entry("configuration")
            .or_insert(json!({ "blocking": true, "acceptedOutputModes": [] }));
    }
    if let Some(Value::Object(message)) = body.pointer_mut("/params/message") {
        message.extend([("kind".into(), json!("message")), ("role".into(), json!("user"))]);
        let parts = message.get_mut("parts").and_then(Value::as_array_mut).into_iter().flatten();
        for part in parts.filter_map(Value::as_object_mut) {
            let kind = if part.contains_key("text") { "text" } else { "data" };
            part.entry("kind").or_insert(json!(kind));
        }
    }
    VERSION_HEADER
}

pub(super) fn continue_task(body: &mut Value, task: &Value, query: Query) {
    if let Some(Value::Object(message)) = body.pointer_mut("/params/message") {
        message.insert("taskId".into(), task.clone());
        if !query.reviews.is_empty() {
            message.insert(
                "parts".into(),
                query.reviews.iter().map(|review| decision(review, task)).collect(),
            );
        }
    }
}

/// A2A gives a decision no form, so a task that waits for authorization is told in a word.
fn decision(review: &Review, task: &Value) -> Value {
    if *task == review.approval.id {
        return json!({ "text": if review.approved { "approve" } else { "deny" } });
    }
    let data = json!({ "id": review.approval.id, "name": ADK_CONFIRMATION, "response": { "confirmed": review.approved } });
    json!({ "data": data, "metadata": { "adk_type": "function_response" } })
}

pub(super) fn read(exchange: &Exchange, reading: &mut Reading) {
    // A task holds its earlier turns, and a stream may give a message twice.
    reading.may_repeat = true;
    let mut reader =
        Reader { reading, seen: HashSet::new(), follows_review: exchange.follows_review };
    for &event in &exchange.events {
        let result = event.get("result");
        let wrapped = result.object().first(&["task", "message", "statusUpdate", "artifactUpdate"]);
        let inner = wrapped.filter(|inner| inner.is_object()).unwrap_or(result);
        let fields = inner.object();
        if fields.has("parts") {
            reader.add_message(inner);
            reader.reading.has_ended = true;
        } else if fields.has("status") {
            reader.add_task(&fields);
        } else if fields.has("artifact") {
            reader.add_artifact(fields.get("artifact"), fields.get("append").is_true());
        } else {
            reader.reading.add_unknown(event);
        }
    }
}

struct Reader<'a> {
    reading: &'a mut Reading,
    seen: HashSet<&'a str>,
    follows_review: bool,
}

impl<'a> Reader<'a> {
    /// Reads a task, or a change of its status.
    fn add_task(&mut self, task: &Object<'a>) {
        let history = task.get("history").items();
        let start =
            history.iter().rposition(|&message| is_users(message)).map_or(0, |last| last + 1);
        for &message in &history[start..] {
            self.add_message(message);
        }
        for artifact in task.get("artifacts").items() {
            self.add_artifact(artifact, false);
        }

        let status = task.get("status").object();
        let texts = self.reading.texts.len();
        self.add_message(status.get("message"));
        let state =
            status.text("state").to_lowercase().replace("task_state_", "").replace('_', "-");
        let reading = &mut *self.reading;
        reading.has_ended = !["submitted", "working"].contains(&&*state);
        reading.carried = Value::Null;
        match &*state {
            "submitted" | "working" | "completed" => {}
            "input-required" | "auth-required" => {
                let id = task.first(&["taskId", "id"]).unwrap_or_default();
                reading.carried = id.value();
                // A task that still waits after a decision takes its authorization elsewhere.
                if state == "auth-required" && !self.follows_review && reading.approvals.is_empty()
                {
                    let call = reading.calls.calls.last().filter(|call| call.result.is_none());
                    match call.and_then(|call| call.id.clone()) {
                        Some(call_id) => reading.await_approval(id.text(), &call_id),
                        None => reading.approvals.push(Approval::new(id.text(), "", Value::Null)),
                    }
                }
            }
            "rejected" => {
                reading.is_refusal = true;
                if !reading.has_words() {
                    reading.say(None, "[the agent rejected the task]".into());
                }
            }
            _ => {
                let said = reading.texts[texts..].iter().map(|said| format!(": {}", said.text));
                reading.error =
                    Some(format!("its task ended as {state:?}{}", String::from_iter(said)));
            }
        }
    }

    fn add_message(&mut self, message: Json<'a>) {
        if !is_users(message) && self.seen.insert(message.written()) {
            let id = message.get("messageId").nonempty_text();
            self.reading.close_text(&id);
            self.add_parts(message, id);
        }
    }

    fn add_artifact(&mut self, artifact: Json<'a>, is_appended: bool) {
        let id = artifact.get("artifactId").nonempty_text();
        if is_appended {
            self.add_parts(artifact, id);
        } else if self.seen.insert(artifact.written()) {
            self.reading.close_text(&id);
            self.add_parts(artifact, id);
        }
    }

    fn add_parts(&mut self, holder: Json, id: Option<String>) {
        for part in holder.get("parts").items() {
            let fields = part.object();
            let call = CallFields::read(fields.get("data"));
            let data = fields.get("data").object();
            let is_result = data.has("response") && !self.reading.calls.calls.is_empty();
            // A2A has no calls of its own. Some frameworks, such as Google's ADK, report them as data.
            if call.name.as_deref() == Some(ADK_CONFIRMATION) {
                let asked = data.get("args").get("originalFunctionCall");
                self.reading
                    .approvals
                    .extend(asked.is_set().then(|| approval_of(data.text("id"), asked)));
            } else if call.name.is_some()
                && (data.first(&["args", "arguments"]).is_some() || is_result)
            {
                self.reading.add_call(call, part);
            } else if let Some(text) = fields.get("text").string() {
                self.reading.say_more(id.clone(), &text);
            } else if fields.has("raw") || fields.get("file").get("bytes").is_set() {
                let file = fields.first(&["file"]).unwrap_or(part).object();
                let media_type = file.first(&["mediaType", "mimeType"]).unwrap_or_default();
                self.reading.add_file(
                    &media_type.text(),
                    file.first(&["raw", "bytes"]).unwrap_or_default(),
                );
            } else {
                let data = fields.first(&["data", "url", "file"]).unwrap_or(part);
                self.reading.say(id.clone(), data.value().to_string());
            }
        }
    }
}

fn is_users(message: Json) -> bool {
    ["user", "ROLE_USER"].contains(&&*message.get("role").text())
}
