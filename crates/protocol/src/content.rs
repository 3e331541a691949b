//! The one reader of a message's content parts.

use serde_json::Value;

/// A part whose `type` ends in one of these is a call, such as `server_tool_use`.
const CALL_TYPES: [&str; 5] =
    ["tool_use", "tool_call", "tool-call", "function_call", "tool-invocation"];
/// Parts that are known to show the user no text.
const SILENT_TYPES: [&str; 11] = [
    "thinking",
    "redacted_thinking",
    "reasoning",
    "image",
    "image_url",
    "input_image",
    "input_audio",
    "input_file",
    "step-start",
    "tool_result",
    "tool-result",
];

/// One item in a list of content.
pub(crate) enum Part {
    /// Its text, or the whole JSON of a part that is not known. Skipping one could hide a breach.
    Text(String),
    /// A tool call, with the name of its `type`.
    Call(String),
    /// A part of a known shape with no text, such as an image.
    Silent,
}

impl Part {
    pub(crate) fn read(part: &Value) -> Self {
        match (part["type"].as_str(), part.get("text").or(part.get("refusal"))) {
            (Some(kind), _) if CALL_TYPES.iter().any(|call| kind.ends_with(call)) => {
                Self::Call(kind.into())
            }
            (Some(kind), None) if SILENT_TYPES.contains(&kind) => Self::Silent,
            (_, text) => {
                Self::Text(text_of(text.unwrap_or(part)).unwrap_or_else(|| part.to_string()))
            }
        }
    }
}

/// The text of a string, a number or a list of parts, each of which gets a line. `None` for
/// anything else, such as a list of whole messages.
pub(crate) fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::Null => Some(String::new()),
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        Value::Array(parts) => {
            let line = |part: &Value| match Part::read(part) {
                _ if part.is_object() && part.get("type").or(part.get("text")).is_none() => None,
                Part::Text(text) => Some(text),
                Part::Call(_) | Part::Silent => Some(String::new()),
            };
            Some(parts.iter().map(line).collect::<Option<Vec<_>>>()?.join("\n"))
        }
        Value::Bool(_) | Value::Object(_) => None,
    }
}
