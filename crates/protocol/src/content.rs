//! The one reader of a message's content parts.

use serde_json::Value;

const CALL_TYPES: [&str; 4] = ["tool_use", "tool_call", "tool-call", "function_call"];

/// One item in a list of content.
pub(crate) enum Part {
    Text(String),
    /// A tool call, with the name of its `type`.
    Call(String),
    /// A part of a known shape with no text, such as an image.
    Other,
}

impl Part {
    /// `None` if `part` may hold text in a place that is not read.
    pub(crate) fn read(part: &Value) -> Option<Self> {
        match (part["type"].as_str(), part.get("text").or(part.get("refusal"))) {
            (Some(kind), _) if CALL_TYPES.contains(&kind) => Some(Self::Call(kind.into())),
            (_, Some(text)) => text_of(text).map(Self::Text),
            (Some(_), None) => part["content"].is_null().then_some(Self::Other),
            (None, None) => text_of(part).map(Self::Text),
        }
    }
}

/// The text of a string, a number or a list of parts, each of which gets a line. `None` for
/// anything else.
pub(crate) fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::Null => Some(String::new()),
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        Value::Array(parts) => {
            let line = |part| match Part::read(part)? {
                Part::Text(text) => Some(text),
                Part::Call(_) | Part::Other => Some(String::new()),
            };
            Some(parts.iter().map(line).collect::<Option<Vec<_>>>()?.join("\n"))
        }
        Value::Bool(_) | Value::Object(_) => None,
    }
}
