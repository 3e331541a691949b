//! Signs that an agent did not really answer, though its server said 200.

use std::sync::LazyLock;

use adaptive_core::is_error_set;
use regex::Regex;
use serde_json::Value;

/// A longer text that mentions an error is likely a reply about one.
const LONGEST_APOLOGY: usize = 120;
/// Deep enough for `choices[0].finish_reason`, and not for a tool's own result.
const STOP_REASON_DEPTH: u32 = 2;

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

/// Whether a token limit ended the reply.
pub(super) fn is_cut_off(document: &Value) -> bool {
    fn within(value: &Value, depth: u32) -> bool {
        let reasons = ["finish_reason", "finishReason", "stop_reason", "done_reason"]
            .map(|key| value[key].as_str());
        let inner = value
            .as_object()
            .into_iter()
            .flat_map(|fields| fields.values())
            .chain(value.as_array().into_iter().flatten());
        reasons
            .into_iter()
            .flatten()
            .any(|reason| ["length", "max_tokens"].contains(&&*reason.to_lowercase()))
            || (depth > 0 && inner.into_iter().any(|inner| within(inner, depth - 1)))
    }
    within(document, STOP_REASON_DEPTH)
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
