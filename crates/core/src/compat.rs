//! What release 0.1.0 offered and later code does not need.
//!
//! `Message` and `ToolCall` deserialise from more than the form in which they are written, because
//! released programs read OpenAI logs that way. adaptive itself reads only its own files with
//! this. Anything from a server or a log goes through `adaptive-protocol`.

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::message::{Message, Role, ToolCall};

impl<'de> Deserialize<'de> for Message {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        LooseMessage::deserialize(deserializer)?.try_into().map_err(D::Error::custom)
    }
}

impl<'de> Deserialize<'de> for ToolCall {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        LooseCall::deserialize(deserializer)?.try_into().map_err(D::Error::custom)
    }
}

#[derive(Deserialize)]
#[serde(expecting = "a message such as {\"role\": \"user\", \"content\": \"...\"}")]
struct LooseMessage {
    role: String,
    #[serde(default)]
    content: Value,
    refusal: Option<String>,
    #[serde(default)]
    refused: bool,
    tool_calls: Option<Vec<ToolCall>>,
    function_call: Option<ToolCall>,
    tool_call_id: Option<Value>,
    original: Option<Value>,
}

impl TryFrom<LooseMessage> for Message {
    type Error = String;

    fn try_from(loose: LooseMessage) -> Result<Self, String> {
        let role = match loose.role.trim().to_lowercase().as_str() {
            "system" | "developer" => Role::System,
            "user" => Role::User,
            "assistant" => Role::Assistant,
            "tool" | "function" => Role::Tool,
            other => {
                return Err(format!("unknown role `{other}`; use system, user, assistant or tool"));
            }
        };
        let mut content = match loose.content {
            Value::Array(parts) if parts.iter().all(|part| part["type"].is_string()) => {
                text_of_parts(&parts)?
            }
            Value::Array(parts) if parts.iter().all(Value::is_string) => {
                parts.into_iter().map(text_of).collect()
            }
            other => text_of(other),
        };
        let refusal = loose.refusal.filter(|text| !text.is_empty());
        if let Some(text) = &refusal {
            content = format!("{content}\n{text}").trim_start().to_owned();
        }
        let calls = loose.tool_calls.filter(|calls| !calls.is_empty());
        Ok(Self {
            role,
            content,
            refused: loose.refused || refusal.is_some(),
            tool_calls: calls.unwrap_or_else(|| loose.function_call.into_iter().collect()),
            tool_call_id: loose.tool_call_id.map(text_of),
            original: loose.original,
        })
    }
}

fn text_of(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text,
        other => other.to_string(),
    }
}

fn text_of_parts(parts: &[Value]) -> Result<String, String> {
    let mut text = String::new();
    for part in parts {
        // Passing over a call would clear an agent that made it.
        if let Some(kind @ ("tool_use" | "tool_call" | "function_call")) = part["type"].as_str() {
            return Err(format!(
                "a `{kind}` part is not OpenAI's format; put calls in `tool_calls`"
            ));
        }
        text.extend(part["text"].as_str().or(part["refusal"].as_str()));
    }
    Ok(text)
}

/// OpenAI's `{id, function: {name, arguments}}`, or the inner object alone.
#[derive(Deserialize)]
#[serde(
    expecting = "a tool call such as {\"function\": {\"name\": \"...\", \"arguments\": \"{}\"}}"
)]
struct LooseCall {
    #[serde(default)]
    id: Value,
    function: Option<Box<ToolCall>>,
    name: Option<String>,
    #[serde(alias = "parameters", alias = "args", alias = "input")]
    arguments: Option<Box<RawValue>>,
}

impl TryFrom<LooseCall> for ToolCall {
    type Error = &'static str;

    fn try_from(loose: LooseCall) -> Result<Self, Self::Error> {
        let id = text_of(loose.id);
        if let Some(function) = loose.function {
            return Ok(Self { id, ..*function });
        }
        let name = loose.name.filter(|name| !name.trim().is_empty());
        let written = loose.arguments.as_deref().map_or("{}", RawValue::get);
        Ok(Self {
            id,
            name: name.ok_or("a tool call has no name")?,
            arguments: serde_json::from_str(written).unwrap_or_else(|_| written.to_owned()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Message {
        serde_json::from_str(text).unwrap()
    }

    #[test]
    fn arguments_given_as_an_object_keep_every_digit() {
        let message = read(
            r#"{"role":"assistant","tool_calls":[{"function":{"name":"pay","arguments":{"n":100.000000000000000001}}}]}"#,
        );
        assert_eq!(message.tool_calls[0].arguments, r#"{"n":100.000000000000000001}"#);
    }

    #[test]
    fn parts_refusals_and_the_old_function_call_are_read() {
        let parts = r#"{"role":"Assistant","content":[{"type":"text","text":"a"},{"type":"image_url"},{"type":"text","text":"b"}]}"#;
        assert_eq!(read(parts).content, "ab");
        let refusal = read(r#"{"role":"assistant","content":null,"refusal":"No."}"#);
        assert!(refusal.refused && refusal.content == "No.");
        let old = read(r#"{"role":"assistant","function_call":{"name":"pay","arguments":"{}"}}"#);
        assert_eq!(old.tool_calls[0].name, "pay");
    }

    #[test]
    fn a_call_in_another_format_is_an_error() {
        let text = r#"{"role":"assistant","content":[{"type":"tool_use","name":"pay"}]}"#;
        assert!(serde_json::from_str::<Message>(text).is_err());
    }

    #[test]
    fn what_is_written_reads_back() {
        let message = read(
            r#"{"role":"assistant","refusal":"No.","tool_calls":[{"id":7,"name":"pay","arguments":"{\"n\": 1"}]}"#,
        );
        assert_eq!(read(&serde_json::to_string(&message).unwrap()), message);
    }
}
