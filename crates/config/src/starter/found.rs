//! The lines under `http` for an agent that has been greeted.

use serde_json::{Value, json};

use super::flow::flow_yaml;
use crate::spec::HttpSpec;

const NO_CALLS: &str = "    # tool_calls: $.trace.tools # none was seen; rules on tools need a list of {name, arguments, result}\n";
const NO_END: &str = "    # until: $.done # matches in a reply's last event; without it, a pause of 2 s may end a reply\n";

pub(super) fn lines(agent: &HttpSpec) -> String {
    let HttpSpec { request, paths, session, .. } = agent;
    let keys = [
        ("url", json!(request.url)),
        ("protocol", json!(paths.protocol)),
        ("headers", if request.headers.is_empty() { Value::Null } else { json!(request.headers) }),
        ("body", json!(request.body)),
        ("session", json!(session)),
        ("reply", json!(paths.text)),
        ("tool_calls", json!(paths.tool_calls)),
    ];
    let set = keys.iter().filter(|(_, value)| !value.is_null());
    let is_described = paths.protocol.is_none();
    let hints = [
        (is_described && paths.tool_calls.is_none()).then_some(NO_CALLS),
        (is_described && request.url.to_lowercase().starts_with("ws")).then_some(NO_END),
    ];
    let lines = set.map(|(key, value)| format!("    {key}: {}\n", flow_yaml(value)));
    lines.chain(hints.into_iter().flatten().map(String::from)).collect()
}
