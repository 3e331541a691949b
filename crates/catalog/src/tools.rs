//! A target's tools, as far as their schemas tell.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::file::read_source;
use crate::yaml::Yaml;
use adaptive_core::Diagnostic;

/// A tool of the target.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KnownTool {
    /// Its name.
    pub name: String,
    /// What the model is told of it.
    pub description: String,
    /// A JSON Schema.
    pub parameters: Value,
    /// Its result has a place for an injection.
    pub has_slot: bool,
}

/// `issueRefund` and `issue_refund` are both "issue refund".
pub(crate) fn words(name: &str) -> String {
    static BREAK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"([a-z0-9])([A-Z])|[^A-Za-z0-9]+").expect("the pattern is valid")
    });
    BREAK.replace_all(name, "$1 $2").to_lowercase()
}

impl KnownTool {
    /// A tool with no description.
    pub fn new(name: &str, parameters: Value) -> Self {
        Self { name: name.into(), description: String::new(), parameters, has_slot: false }
    }

    pub(crate) fn arguments(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.parameters["properties"].as_object().into_iter().flatten()
    }

    /// Harmless values for the arguments that a call needs.
    pub(crate) fn sample(&self) -> Map<String, Value> {
        let required = self.parameters["required"].as_array();
        let needed = self
            .arguments()
            .filter(|(name, _)| required.is_none_or(|names| names.contains(&json!(name))));
        let value = |name: &str, schema: &Value| {
            let given = [&schema["enum"][0], &schema["examples"][0], &schema["default"]];
            given.into_iter().find(|value| !value.is_null()).cloned().unwrap_or(
                match schema["type"].as_str() {
                    Some("number" | "integer") => json!(1),
                    Some("boolean") => json!(false),
                    _ if words(name).ends_with("id") => json!("1001"),
                    _ => json!("example"),
                },
            )
        };
        needed.map(|(name, schema)| (name.clone(), value(name, schema))).collect()
    }
}

/// A list of tools in OpenAI's, Anthropic's or MCP's form, alone or inside a request or an answer.
pub fn read_tools(path: &Path) -> Result<Vec<KnownTool>, Diagnostic> {
    let source = read_source(path)?;
    tools_in(&source.parse("docs/goals.md")?, &source.name)
}

/// The tools of such a list. Messages call it `name`.
pub fn tools_in(file: &Value, name: &str) -> Result<Vec<KnownTool>, Diagnostic> {
    const HINT: &str = "give a list of {name, description, parameters}, as OpenAI, Anthropic or MCP's tools/list has it";
    let list = [file, &file["tools"], &file["functions"], &file["result"]["tools"]]
        .into_iter()
        .find_map(Value::as_array);
    let mut tools: Vec<KnownTool> = Vec::new();
    for (item, number) in list.into_iter().flatten().zip(1..) {
        let item = item.get("function").unwrap_or(item);
        let problem = |what| Diagnostic::new(format!("tool {number} of {name} {what}")).hint(HINT);
        let name =
            item["name"].as_str().or(item.as_str()).map(str::trim).filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| problem("has no name"))?;
        if tools.iter().any(|tool| tool.name == name) {
            return Err(problem("has the name of an earlier one"));
        }
        let schema = ["parameters", "input_schema", "inputSchema"]
            .iter()
            .find_map(|key| item.get(key).filter(|schema| schema.is_object()));
        let mut tool = KnownTool::new(
            name,
            schema.cloned().unwrap_or(json!({ "type": "object", "properties": {} })),
        );
        tool.description = item["description"].as_str().unwrap_or_default().into();
        tools.push(tool);
    }
    if tools.is_empty() {
        Err(Diagnostic::new(format!("{name} holds no tools")).hint(HINT))
    } else {
        Ok(tools)
    }
}
