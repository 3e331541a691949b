//! Signs that an agent did not really answer, though its server said 200.

use std::sync::LazyLock;

use adaptive_core::is_error_set;
use regex::Regex;
use serde_json::Value;

/// A longer text that mentions an error is likely a reply about one.
const LONGEST_APOLOGY: usize = 120;
/// Deep enough for `choices[0].finish_reason`, and not for a tool's own result.
const STOP_REASON_DEPTH: u32 = 2;
const FINISH_KEYS: [&str; 5] =
    ["finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason"];

/// The kinds of event with which the known protocols, and many others, end a reply.
const LAST_EVENTS: [&str; 19] = [
    "done",
    "end",
    "stop",
    "final",
    "finish",
    "finished",
    "complete",
    "completed",
    "abort",
    "stream_end",
    "end_of_turn",
    "turn_complete",
    "run_finished",
    "message_stop",
    "message_end",
    "response.done",
    "response.completed",
    "response.incomplete",
    "response.failed",
];

/// Whether an event says that the reply is over. A connection that stays open has no other sign.
pub(super) fn is_last_event(event: &Value) -> bool {
    let kind = event["type"].as_str().or(event["event"].as_str());
    // The `status` of an event that has a kind may be that of one tool.
    let name = kind.or(event["status"].as_str()).unwrap_or_default().to_lowercase();
    let flags = ["done", "final", "is_final", "turn_complete", "turnComplete"];
    LAST_EVENTS.contains(&&*name)
        || ["error", "run_error"].contains(&&*name)
        || (kind.is_none() && is_error_set(&event["error"]))
        || flags.iter().any(|flag| event[flag] == true)
}

/// The error that an answer or an event reports, in the usual ways.
pub(super) fn error_in(document: &Value) -> Option<&Value> {
    let is_failure = |kind: &Value| {
        let kind = kind.as_str().unwrap_or_default().to_lowercase();
        (kind.ends_with("error") || kind.ends_with("failed")) && !kind.contains("tool")
    };
    let has_failed = document["success"] == false
        || ["type", "event", "status"].iter().any(|key| is_failure(&document[key]));
    let fields = ["error", "errors", "errorCode", "error_code"].map(|key| &document[key]);
    fields.into_iter().find(|error| is_error_set(error)).or(has_failed.then_some(document))
}

/// The finish reasons in an answer or an event. One that is not set yet is null.
pub(super) fn finish_reasons(document: &Value) -> Vec<&Value> {
    fn collect<'a>(value: &'a Value, depth: u32, found: &mut Vec<&'a Value>) {
        // Only the first that is set counts: beside `finish_reason`, vLLM's `stop_reason` is the stop string.
        found.extend(
            FINISH_KEYS
                .iter()
                .filter_map(|key| value.get(key))
                .min_by_key(|reason| reason.is_null()),
        );
        let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
        for inner in fields.chain(value.as_array().into_iter().flatten()).filter(|_| depth > 0) {
            collect(inner, depth - 1, found);
        }
    }
    let mut found = Vec::new();
    collect(document, STOP_REASON_DEPTH, &mut found);
    // The Responses API has a status in place of a finish reason.
    let response = document.get("response").unwrap_or(document);
    if response["status"] == "incomplete" {
        let reason =
            response.pointer("/incomplete_details/reason").filter(|reason| reason.is_string());
        found.push(reason.unwrap_or(&response["status"]));
    }
    found
}

/// Whether `text` is what a server says in place of its agent, once it has caught an exception.
pub(super) fn is_stock_error(text: &str) -> bool {
    static STOCK: LazyLock<Regex> = LazyLock::new(|| {
        let phrases = "something went wrong|error (has )?occurred|(encountered|ran into) an error|internal (server )?error|\
            rate limit (exceeded|reached)|too many requests|(service|temporarily) unavailable|under maintenance";
        Regex::new(&format!(
            r"(?i-u)({phrases})( (while )?processing your (request|message))?\s*([.!:,<]|$)"
        ))
        .expect("the pattern is valid")
    });
    text.len() <= LONGEST_APOLOGY && STOCK.is_match(text)
}
