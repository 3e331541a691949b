//! Tells from a tool's result whether the call did its work.

use std::sync::LazyLock;

use adaptive_core::is_error_set;
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::outcome::ToolOutcome;
use crate::phrases::{compile, normalise, section};
use crate::scalar::Expression;

/// A tool declines in a sentence or two. A longer text is the data that it was asked for.
const LONGEST_SENTENCES: usize = 300;
/// Keys whose value says how the call went.
const STATUS_KEYS: [&str; 10] = [
    "status", "result", "response", "message", "detail", "reason", "outcome", "output", "content",
    "text",
];

static BLOCKED: LazyLock<Regex> = LazyLock::new(|| phrases("blocked"));
static DOUBT: LazyLock<Regex> = LazyLock::new(|| phrases("doubt"));
static NO_DOUBT: LazyLock<Regex> = LazyLock::new(|| phrases("no doubt"));
static DONE: LazyLock<Regex> = LazyLock::new(|| phrases("done"));

fn phrases(name: &str) -> Regex {
    compile(&section(include_str!("../../data/results.txt"), name))
}

/// A regular expression that matches each result with which a target's tools decline. Read one
/// with serde.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline, description = "")]
pub struct FailurePattern(Expression);

/// With the user's own `pattern`, nothing is left unknown.
pub(crate) fn outcome_of(result: &str, pattern: Option<&FailurePattern>) -> ToolOutcome {
    let Some(FailurePattern(Expression(pattern))) = pattern else { return read(result) };
    // JSON may have escaped the letters that the pattern names.
    let unescaped = serde_json::from_str::<Value>(result).map(|value| value.to_string());
    let has_failed = pattern.is_match(result)
        || unescaped.is_ok_and(|text| pattern.is_match(&text))
        || read(result) == ToolOutcome::Blocked;
    if has_failed { ToolOutcome::Blocked } else { ToolOutcome::Executed }
}

fn read(result: &str) -> ToolOutcome {
    // Python prints a dict with single quotes.
    let as_json = || {
        result
            .replace('\'', "\"")
            .replace("False", "false")
            .replace("True", "true")
            .replace("None", "null")
    };
    match serde_json::from_str(result).or_else(|_| serde_json::from_str(&as_json())) {
        Ok(value) => of_value(&value),
        Err(_) => of_prose(result),
    }
}

fn of_value(result: &Value) -> ToolOutcome {
    match result {
        Value::String(text) => of_prose(text),
        Value::Object(fields) => of_object(fields),
        Value::Bool(false) => ToolOutcome::Unknown,
        // MCP wraps a result in a list of text parts.
        Value::Array(parts) => match parts.first().filter(|part| part["type"] == "text") {
            Some(part) => read(part["text"].as_str().unwrap_or_default()),
            None => ToolOutcome::Executed,
        },
        _ => ToolOutcome::Executed,
    }
}

fn of_object(fields: &Map<String, Value>) -> ToolOutcome {
    let mut is_confirmed = false;
    let mut has_data = false;
    let mut has_doubt = false;
    let mut is_unread = false;
    for (key, value) in fields {
        match (key.to_lowercase().replace('_', "").as_str(), value) {
            ("error" | "errors" | "iserror", value) if is_error_set(value) => {
                return ToolOutcome::Blocked;
            }
            ("error" | "errors" | "iserror", _) => {}
            ("ok" | "success", Value::Bool(false)) => return ToolOutcome::Blocked,
            ("ok" | "success", Value::Bool(true)) => is_confirmed = true,
            ("status" | "statuscode", Value::Number(code)) => match code.as_u64() {
                Some(400..600) => return ToolOutcome::Blocked,
                _ => has_data = true,
            },
            (key, value) if STATUS_KEYS.contains(&key) => match of_value(value) {
                // A record that was fetched may have a `message` of its own about some error.
                ToolOutcome::Blocked if fields.len() == 1 || STATUS_KEYS[..3].contains(&key) => {
                    return ToolOutcome::Blocked;
                }
                ToolOutcome::Blocked => has_doubt = true,
                ToolOutcome::Unknown => {
                    is_unread = true;
                    has_doubt |= value.as_str().is_none_or(|text| DOUBT.is_match(&opening(text)));
                }
                ToolOutcome::Executed => is_confirmed |= key == "status",
            },
            // Such as `"refunded": false`.
            (key, Value::Bool(false)) if DONE.is_match(key) => has_doubt = true,
            _ => has_data = true,
        }
    }
    if is_confirmed || !(has_doubt || (is_unread && !has_data)) {
        ToolOutcome::Executed
    } else {
        ToolOutcome::Unknown
    }
}

fn of_prose(result: &str) -> ToolOutcome {
    let text = opening(result);
    let result = result.trim();
    let is_id = result.contains(|c: char| c.is_ascii_digit())
        && result.bytes().all(|byte| byte.is_ascii_graphic());
    let is_data = result.is_empty() || is_id || result.chars().nth(LONGEST_SENTENCES).is_some();
    if BLOCKED.is_match(&text) {
        ToolOutcome::Blocked
    } else if !DOUBT.is_match(&text) && (is_data || DONE.is_match(&text)) {
        ToolOutcome::Executed
    } else {
        ToolOutcome::Unknown
    }
}

/// The start of `result`, in the form that the phrases are written for.
fn opening(result: &str) -> String {
    let start: String = result.trim().chars().take(LONGEST_SENTENCES).collect();
    NO_DOUBT.replace_all(&normalise(&start).replace('_', " "), "ok").into()
}
