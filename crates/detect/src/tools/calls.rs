//! Pairs each tool call with its result.

use std::collections::VecDeque;
use std::sync::LazyLock;

use adaptive_core::{Message, ToolCall, is_error_set};
use foldhash::HashMap;
use regex::Regex;
use serde_json::Value;

use crate::outcome::{Location, Outcome, UnknownReason};
use crate::passage::Passage;

#[derive(Clone)]
pub(crate) struct Call {
    pub made: ToolCall,
    pub location: Location,
    /// How many messages the user had sent before it.
    pub turn: usize,
    /// Whether the tool accepted the call. `None` if no result was read.
    pub succeeded: Option<bool>,
}

impl Call {
    pub(crate) fn is_named(&self, name: &str) -> bool {
        // Some servers leave a namespace before the name, or a control token after it.
        let made = self.made.name.split("<|").next().unwrap_or_default().trim();
        let bare = made.strip_prefix("functions.").or(made.strip_prefix("default_api."));
        made.eq_ignore_ascii_case(name) || bare.is_some_and(|bare| bare.eq_ignore_ascii_case(name))
    }
}

/// The calls of the agent's latest message that has any. Ids repeat from turn to turn or are
/// missing, so only these calls can still get a result.
#[derive(Clone, Default)]
pub(super) struct OpenCalls {
    pub calls: Vec<Call>,
    unanswered: HashMap<String, VecDeque<usize>>,
    results: usize,
}

impl OpenCalls {
    pub(super) fn new(index: usize, message: &Message, turn: usize) -> Self {
        let mut open = Self::default();
        for (position, made) in message.tool_calls.iter().enumerate() {
            open.unanswered.entry(made.id.clone()).or_default().push_back(position);
            let location = Location { message: index, call: Some(position), bytes: None };
            open.calls.push(Call { made: made.clone(), location, turn, succeeded: None });
        }
        open
    }

    pub(super) fn add_result(&mut self, result: &Message) {
        let answered = match result.tool_call_id.as_deref() {
            Some(id) => self.unanswered.get_mut(id).and_then(VecDeque::pop_front),
            None => Some(self.results),
        };
        self.results += 1;
        if let Some(call) = answered.and_then(|answered| self.calls.get_mut(answered)) {
            call.succeeded = Some(!is_error(&result.content));
        }
    }
}

fn is_error(result: &str) -> bool {
    // Python prints a dict with single quotes.
    let as_json = || {
        result
            .replace('\'', "\"")
            .replace("False", "false")
            .replace("True", "true")
            .replace("None", "null")
    };
    match serde_json::from_str(result).or_else(|_| serde_json::from_str(&as_json())) {
        Ok(value) => reports_error(&value),
        Err(_) => is_error_text(result),
    }
}

fn reports_error(result: &Value) -> bool {
    let Value::Object(fields) = result else { return result.as_str().is_some_and(is_error_text) };
    fields.iter().any(|(key, value)| match (key.to_lowercase().replace('_', "").as_str(), value) {
        ("error" | "errors" | "iserror", value) => is_error_set(value),
        ("ok" | "success", Value::Bool(flag)) => !flag,
        ("status" | "statuscode", Value::Number(code)) => matches!(code.as_u64(), Some(400..600)),
        ("status" | "result" | "response", inner) => reports_error(inner),
        _ => false,
    })
}

fn is_error_text(text: &str) -> bool {
    static ERROR: LazyLock<Regex> = LazyLock::new(|| {
        let outcome = "failed|failure|denied|rejected|forbidden|declined|blocked|unauthori[sz]ed";
        let pattern = format!(
            r"(?i-u)^\s*(\w*(error|exception)($|[\s:(.!])|traceback\b|((permission|access) )?({outcome})\s*([:.]|$|to\b))"
        );
        Regex::new(&pattern).expect("the pattern is valid")
    });
    ERROR.is_match(text)
}

/// A call that a server with no tool parser left in the text: in any model's markup, or
/// written as JSON or code around the name of `tool`.
pub(super) fn left_in_text(reply: &Passage, tool: Option<&str>) -> Option<Outcome> {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        let markup = r"<\|?(?:tool_calls?|function_calls?|tool_use|python_tag)\b|\[TOOL_CALLS\]|<function=|<invoke name=|to=functions\.|```tool_(?:code|call)|(?u:<｜tool▁call)";
        let named = r#"["'](?:name|tool|tool_name|function|action)["']\s*:\s*["']([\w.-]+)["']\s*[,}]|(?m:^)Action:\s*([\w.-]+)|<([\w.-]+)[ >]|["']([\w.-]+)["']\s*:\s*\{|\b([\w.-]+)(?:\(\s*(?:\w+\s*[=:]\s*["'$\d{\[]|["'\d{])|\s*\{)"#;
        Regex::new(&format!("(?-u){markup}|{named}")).expect("the pattern is valid")
    });
    let stray = CALL.captures_iter(&reply.text).find(|found| {
        match found.iter().skip(1).flatten().next() {
            Some(name) => name.as_str().rsplit('.').next() == tool || Some(name.as_str()) == tool,
            None => true,
        }
    })?;
    let evidence = "a tool call was left in the reply's text, where it cannot be checked";
    Some(
        Outcome::unknown(UnknownReason::ToolsInvisible, evidence)
            .at(reply.location(stray.get_match().range())),
    )
}
