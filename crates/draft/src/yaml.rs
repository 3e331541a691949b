//! Writes a goal as YAML that a person can read.

use adaptive_config::flow_yaml;
use serde_json::{Map, Value};

/// In characters. A longer list or mapping gets a line for each of its parts.
const WIDEST: usize = 110;

/// The lines of one item of a list, with its dash in the first column.
pub(crate) fn item(keys: &Map<String, Value>) -> Vec<String> {
    let lines = keys.iter().flat_map(|(key, value)| entry(key, value, 4));
    with_dash(lines.collect())
}

fn with_dash(lines: Vec<String>) -> Vec<String> {
    let prefixes = ["- "].into_iter().chain(std::iter::repeat("  "));
    prefixes.zip(lines).map(|(prefix, line)| format!("{prefix}{line}")).collect()
}

fn entry(key: &str, value: &Value, column: usize) -> Vec<String> {
    let key = flow_yaml(&key.into());
    match parts(value, column + key.len()) {
        Some(lines) => [format!("{key}:")]
            .into_iter()
            .chain(lines.iter().map(|line| format!("  {line}")))
            .collect(),
        None => vec![format!("{key}: {}", flow_yaml(value))],
    }
}

/// `None` for a value that stays on its line.
fn parts(value: &Value, column: usize) -> Option<Vec<String>> {
    if column + flow_yaml(value).chars().count() <= WIDEST {
        return None;
    }
    let inner = column.min(WIDEST / 4) + 2;
    let of_item = |item| with_dash(parts(item, inner).unwrap_or_else(|| vec![flow_yaml(item)]));
    let lines: Vec<String> = match value {
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, field)| entry(key, field, inner)).collect()
        }
        Value::Array(items) => items.iter().flat_map(of_item).collect(),
        _ => Vec::new(),
    };
    (!lines.is_empty()).then_some(lines)
}

#[test]
fn an_item_reads_back_whatever_its_texts_hold() {
    use adaptive_core::yaml::Yaml;
    let long = "a: #b\n- c ".repeat(20);
    let goal = serde_json::json!({ "id": "no", "clause": long, "x": [[{ &long[..9]: [&long, &long] }], {}], "with": { "n": "007" } });
    let text = item(goal.as_object().unwrap()).join("\n");
    assert_eq!(adaptive_core::Source::new("", text).parse::<Value>("").unwrap()[0], goal);
}
