//! Reads a tool's result as data.

use serde_json::Value;

use crate::json::Json;

/// Other forms than JSON are slow to read, and no tool prints a larger record in one.
const LONGEST_PRINTED: usize = 1 << 20;

/// The data in `result`, out of any wrapper. A result that is neither JSON nor YAML is one text.
pub(crate) fn data_in(result: &str) -> Json {
    let printed = || Json::parse(&json_in(result).or_else(|| yaml_in(result))?.to_string());
    let Some(json) = Json::parse(result).or_else(printed) else {
        return Json::Text(result.trim().into());
    };
    let wrapped = match &json {
        Json::Text(text) => Some(text.as_str()),
        Json::List(parts) if parts.len() == 1 => text_of_part(&parts[0]),
        _ => None,
    };
    wrapped.map(data_in).unwrap_or(json)
}

/// MCP wraps a result in a list of text parts.
fn text_of_part(part: &Json) -> Option<&str> {
    let field = |name| part.at(name)?.first()?.scalar();
    field("text").filter(|_| field("type") == Some("text"))
}

/// `result` as JSON, or as Python prints a dict or a list.
pub(crate) fn json_in(result: &str) -> Option<Value> {
    let is_printed = || {
        let text = result.trim();
        text.len() <= LONGEST_PRINTED
            && ["{'", "['", "[{'"].iter().any(|start| text.starts_with(start))
            && text.ends_with(['}', ']'])
    };
    let repaired = || serde_json::from_str(&jsonrepair_rs::jsonrepair(result).ok()?).ok();
    serde_json::from_str(result).ok().or_else(|| is_printed().then(repaired).flatten())
}

/// `result` as a map or a list in YAML. Any sentence is YAML too, but only as one string.
pub(crate) fn yaml_in(result: &str) -> Option<Value> {
    let options = serde_saphyr::options! { strict_booleans: true, leading_zero_numbers_as_strings: true, with_snippet: false };
    let text = Some(result).filter(|text| text.len() <= LONGEST_PRINTED)?;
    let value: Value = serde_saphyr::from_str_with_options(text, options).ok()?;
    (value.is_object() || value.is_array()).then_some(value)
}
