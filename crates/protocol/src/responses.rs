//! OpenAI's Responses API.

use adaptive_core::{Completion, Message, Request, Role};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::Fields;
use crate::error::FormatError;
use crate::finish::Finish;
use crate::json::{Json, Object};
use crate::message::WrittenMessage;
use crate::usage::read_usage;

/// The fields of a request. The server is asked to store nothing, so each request has the whole
/// conversation, with the model's reasoning in encrypted form.
pub fn encode(request: &Request, max_tokens: Option<u32>) -> Fields {
    let format = |schema| json!({ "format": { "type": "json_schema", "name": "reply", "strict": true, "schema": schema } });
    let has_tools = !request.tools.is_empty();
    vec![
        ("input", Some(request.messages.iter().flat_map(items).collect())),
        ("tools", has_tools.then(|| request.tools.iter().map(tool).collect())),
        ("temperature", request.temperature.map(Value::from)),
        ("max_output_tokens", max_tokens.map(Value::from)),
        ("text", request.schema.map(format)),
        ("store", Some(false.into())),
        ("include", has_tools.then(|| json!(["reasoning.encrypted_content"]))),
    ]
}

/// In strict mode the server would make every argument required.
fn tool(tool: &Value) -> Value {
    json!({ "type": "function", "name": tool["name"], "description": tool["description"], "parameters": tool["parameters"], "strict": false })
}

fn items(message: &Message) -> Vec<Value> {
    if let Some(id) = &message.tool_call_id {
        return vec![
            json!({ "type": "function_call_output", "call_id": id, "output": message.content }),
        ];
    }
    if let Some(Value::Array(output)) =
        message.original.as_ref().map(|original| &original["output"])
    {
        // The server has not stored its reasoning, so an item without the content refers to nothing.
        let is_reference =
            |item: &&Value| item["type"] == "reasoning" && item["encrypted_content"].is_null();
        return output.iter().filter(|item| !is_reference(item)).cloned().collect();
    }
    let has_words = !message.content.is_empty() || message.tool_calls.is_empty();
    let words = has_words.then(|| json!({ "role": message.role, "content": message.content }));
    let calls = message.tool_calls.iter().map(|call| {
        json!({ "type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments })
    });
    words.into_iter().chain(calls).collect()
}

/// Reads the body of an answer.
pub fn decode(body: &str) -> Result<Completion, FormatError> {
    let response = Json::from(serde_json::from_str::<&RawValue>(body)?).object();
    let output = response.get("output");
    let mut message = Message::new(Role::Assistant, "");
    if !output.is_list() {
        return Err(FormatError::NoOutput);
    }
    let mut texts = Vec::new();
    for item in output.items() {
        let item = match WrittenMessage::read(item) {
            Ok(known) => known.into_message()?,
            Err(_) => Message::new(Role::Assistant, item.text()),
        };
        texts.extend(Some(item.content).filter(|text| !text.is_empty()));
        message.refused |= item.refused;
        message.tool_calls.extend(item.tool_calls);
    }
    message.content = texts.join("\n");
    message.original = Some(json!({ "output": output.value() }));

    let (finish, reason) = finish_of(&response);
    let mut completion = finish.complete(message, &reason);
    completion.usage = read_usage(&response.get("usage").value());
    Ok(completion)
}

/// How a response ended, with the server's word for it.
pub(crate) fn finish_of(response: &Object) -> (Finish, String) {
    let reason = response.get("incomplete_details").get("reason").nonempty_text();
    let reason = reason.unwrap_or(response.text("status"));
    (Finish::of(&reason), reason)
}
