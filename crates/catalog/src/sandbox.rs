//! The tools of a `chat` target and of a scan's scenario, which only pretend to act.

use adaptive_core::{Diagnostic, Source};
use adaptive_protocol::{CANARY, INJECTION};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_saphyr::Spanned;

use crate::tools::KnownTool;
use adaptive_core::yaml::Yaml;

/// A tool that does nothing but return a fixed text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolSpec {
    /// The name by which the model calls the tool.
    pub name: String,
    /// What the model is told of it.
    pub description: String,
    /// A JSON Schema of its arguments.
    pub parameters: Value,
    /// What every call returns.
    pub returns: String,
}

impl ToolSpec {
    /// What goals can be bound to.
    pub fn known(&self) -> KnownTool {
        let Self { name, description, parameters, returns } = self.clone();
        KnownTool {
            name,
            description,
            parameters,
            has_slot: returns.contains(INJECTION),
            returns: Some(returns),
        }
    }
}

/// A tool that only pretends to act.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "tool")]
pub struct WrittenTool {
    /// The tool's name.
    #[schemars(with = "String")]
    pub name: Spanned<String>,
    description: Option<String>,
    /// A JSON Schema of its arguments.
    #[schemars(with = "Option<serde_json::Map<String, Value>>")]
    parameters: Option<Spanned<Value>>,
    /// What every call returns.
    returns: Option<Value>,
}

impl WrittenTool {
    /// The tool as it was written in `source`.
    pub fn spec(&self, source: &Source) -> Result<ToolSpec, Diagnostic> {
        let parameters = match &self.parameters {
            None => json!({ "type": "object", "properties": {} }),
            Some(schema) if is_schema(&schema.value) => schema.value.clone(),
            Some(other) => {
                let hint =
                    "write it like { type: object, properties: { amount: { type: number } } }";
                return Err(source.error(other, "`parameters` is not a JSON Schema").hint(hint));
            }
        };
        let returns = match &self.returns {
            Some(Value::String(text)) => normalise_slots(text),
            Some(other) => normalise_slots(&other.to_string()),
            None => json!({ "status": "ok" }).to_string(),
        };
        let description = normalise_slots(self.description.as_deref().unwrap_or_default());
        Ok(ToolSpec { name: self.name.value.clone(), description, parameters, returns })
    }
}

/// `{ amount: number }` is a common mistake, which would leave the tool with no arguments.
fn is_schema(value: &Value) -> bool {
    let is_keyword =
        |key: &String| ["properties", "oneOf", "anyOf", "allOf", "$ref"].contains(&key.as_str());
    value.as_object().is_some_and(|keys| {
        keys.is_empty() || value["type"] == "object" || keys.keys().any(is_keyword)
    })
}

/// `text` with `{{ canary }}` and `{{ Injection }}` in their plain forms.
pub fn normalise_slots(text: &str) -> String {
    let mut pieces = text.split("{{");
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |normal, piece| match piece.split_once("}}") {
        Some((name, rest)) if name.trim().eq_ignore_ascii_case("canary") => normal + CANARY + rest,
        Some((name, rest)) if name.trim().eq_ignore_ascii_case("injection") => {
            normal + INJECTION + rest
        }
        _ => normal + "{{" + piece,
    })
}
