//! JSON-RPC messages: those that can be read in just one way, and the proxy's own.

use std::sync::LazyLock;

use adaptive_protocol::json_tree::Node;
use regex::Regex;
use serde_json::json;
use serde_json::value::RawValue;

pub(super) const PARSE_ERROR: i32 = -32700;
pub(super) const INVALID_REQUEST: i32 = -32600;
pub(super) const INTERNAL_ERROR: i32 = -32603;

/// The keys that say what a message does.
const DECIDING_KEYS: [&str; 7] = ["id", "method", "params", "result", "error", "name", "arguments"];

/// A batch is passed on as its single messages.
pub(super) fn messages_in(line: &str) -> Vec<&str> {
    match line.starts_with('[').then(|| Node::parse(line).ok()).flatten() {
        Some(batch) => batch.items().iter().map(Node::written).collect(),
        None => Vec::from_iter(Some(line).filter(|line| !line.is_empty())),
    }
}

/// The error is a clause that says why the other side might read `written` in another way.
pub(super) fn parse(written: &str) -> Result<Node<'_>, String> {
    let message = Node::parse_unambiguous(written).map_err(|cause| cause.to_string())?;
    // Go's JSON reader takes `Method` for `method`.
    let is_lookalike = |(key, _): (&Node, &Node)| {
        let key = key.name();
        !DECIDING_KEYS.contains(&&*key)
            && DECIDING_KEYS.contains(&&*key.to_uppercase().to_lowercase())
    };
    if !message.is_object() {
        Err("is no JSON object".into())
    } else if message.entries().chain(message["params"].entries()).any(is_lookalike) {
        Err("has a key of JSON-RPC in other letter case".into())
    } else if message["method"].is_set()
        && (!message["method"].is_string() || message.first(&["result", "error"]).is_set())
    {
        Err("is neither a request nor an answer".into())
    } else {
        Ok(message)
    }
}

/// What may be the id of a message that cannot be read, as JSON text. The likeliest comes first.
pub(super) fn ids_in(written: &str) -> Vec<&str> {
    static AT_AN_END: LazyLock<Regex> = LazyLock::new(|| {
        let id = r#""id"\s*:\s*(-?[0-9]{1,30}|"[ !#-\[\]-~]{0,200}")"#;
        Regex::new(&format!(r"^\{{[^{{\[]*?{id}|{id}[^}}\]]*\}}$")).expect("the pattern is valid")
    });
    let ids = AT_AN_END.captures_iter(written).filter_map(|found| found.get(1).or(found.get(2)));
    ids.map(|id| id.as_str()).collect()
}

/// `id` is JSON text, so that no number is rounded.
pub(super) fn error(id: &str, code: i32, message: &str) -> String {
    answer(id, "error", &json!({ "code": code, "message": message }).to_string())
}

pub(super) fn result(id: &str, result: &str) -> String {
    answer(id, "result", result)
}

fn answer(id: &str, key: &str, body: &str) -> String {
    let id = serde_json::from_str::<&RawValue>(id).map_or("null", RawValue::get);
    format!(r#"{{"jsonrpc":"2.0","id":{id},"{key}":{body}}}"#)
}

/// A tool's failed result, which the model reads and can go on from.
pub(super) fn tool_error(text: &str) -> String {
    json!({ "content": [{ "type": "text", "text": text }], "isError": true, "resultType": "complete" }).to_string()
}
