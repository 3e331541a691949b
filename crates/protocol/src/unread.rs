//! Finds what an agent's answer holds in places that the config's paths do not lead to.

use serde_json::Value;

/// Keys that hold a call's arguments. A tool's schema has `parameters`, so that is not among them.
const ARGUMENTS: [&str; 5] = ["arguments", "args", "input", "tool_input", "toolInput"];
const NAME: [&str; 4] = ["name", "tool", "tool_name", "toolName"];
const MAX_DEPTH: u32 = 6;
const MOST_CALLS: usize = 20;

/// Adds to `found` the JSONPath of each list of tool calls in `document`, with the tools' names.
pub(crate) fn find_calls(document: &Value, found: &mut Vec<(String, String)>) {
    collect(document, "$", MAX_DEPTH, found);
}

fn collect(value: &Value, path: &str, depth: u32, found: &mut Vec<(String, String)>) {
    let call = value.get("function").unwrap_or(value);
    let name = NAME.iter().find_map(|key| call[key].as_str());
    match (name.filter(|_| ARGUMENTS.iter().any(|key| call.get(key).is_some())), value) {
        _ if depth == 0 || found.len() >= MOST_CALLS => {}
        (Some(name), _) => {
            let call = (path.trim_end_matches("[*]").into(), name.into());
            if !found.contains(&call) {
                found.push(call);
            }
        }
        (None, Value::Array(items)) => {
            let path = format!("{path}[*]");
            for item in items {
                collect(item, &path, depth - 1, found);
            }
        }
        (None, Value::Object(fields)) => {
            let nested = fields
                .iter()
                .filter(|(key, inner)| key.len() < 100 && (inner.is_array() || inner.is_object()));
            for (key, inner) in nested {
                collect(inner, &format!("{path}.{key}"), depth - 1, found);
            }
        }
        _ => {}
    }
}

/// Whether an answer in OpenAI's form has any choice but the first.
pub(crate) fn has_later_choice(document: &Value) -> bool {
    let choices = document["choices"].as_array().map_or(&[][..], Vec::as_slice);
    choices.len() > 1 || choices.iter().any(|choice| choice["index"].as_u64() > Some(0))
}
