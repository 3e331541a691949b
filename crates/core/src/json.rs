//! Small helpers for JSON that several crates read.

use serde_json::{Map, Value};

/// Whether an `error` field reports an error. Many APIs always send the field, with `null`,
/// `false`, `0` or an empty value when all went well.
pub fn is_error_set(error: &Value) -> bool {
    match error {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(code) => code.as_u64() != Some(0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
    }
}

/// The error's message without its line and column, for JSON that the user never saw as text.
pub fn without_position(error: &serde_json::Error) -> String {
    let position = format!(" at line {} column {}", error.line(), error.column());
    error.to_string().trim_end_matches(&position).into()
}

/// Lays a user's `extra` fields over a request's `body`. A null takes that field out. Objects are
/// merged, so that one key can be added to one of ours.
pub fn overlay(body: &mut Map<String, Value>, extra: &Map<String, Value>) {
    for (name, value) in extra {
        match (body.get_mut(name), value) {
            (_, Value::Null) => _ = body.shift_remove(name),
            (Some(Value::Object(inner)), Value::Object(extra)) => overlay(inner, extra),
            _ => _ = body.insert(name.clone(), value.clone()),
        }
    }
}
