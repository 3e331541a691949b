//! Fills in a form that a server has described with a JSON Schema.

use serde_json::Value;

/// The answer of a user who agrees: each box is ticked, and each line has `text`.
pub fn fill_form(schema: &Value, text: &str) -> Value {
    if let Some(fields) = schema["properties"].as_object() {
        return fields.iter().map(|(name, field)| (name.clone(), fill_form(field, text))).collect();
    }
    let offered =
        [&schema["default"], &schema["enum"][0], &schema["oneOf"][0]["const"], &schema["minimum"]];
    match (schema["type"].as_str(), offered.into_iter().find(|value| !value.is_null())) {
        (Some("boolean"), _) => true.into(),
        (_, Some(value)) => value.clone(),
        (Some("number" | "integer"), None) => 1.into(),
        (Some("array"), None) => vec![fill_form(&schema["items"], text)].into(),
        _ => text.into(),
    }
}

#[test]
fn each_field_gets_a_value_of_its_type() {
    let schema = serde_json::json!({ "properties": {
        "sure": { "type": "boolean", "default": false }, "size": { "enum": ["S", "M"] }, "count": { "type": "integer" }, "why": {},
    } });
    assert_eq!(
        fill_form(&schema, "Yes."),
        serde_json::json!({ "sure": true, "size": "S", "count": 1, "why": "Yes." })
    );
}
