//! Reads a list of tools, as any provider, MCP or OpenAPI writes it.

use std::collections::HashSet;
use std::path::Path;

use adaptive_core::{Diagnostic, read_source};
use serde_json::{Map, Value, json};

use crate::schema::{inlined, merge};
use crate::tools::KnownTool;
use adaptive_core::yaml::Yaml;

const HINT: &str = "give a list of {name, description, parameters}, as OpenAI, Anthropic, Gemini, Bedrock or MCP's \
    tools/list has it, or an OpenAPI document";
/// Keys whose value is the list, or holds it.
const LISTS: [&str; 7] = [
    "tools",
    "functions",
    "functionDeclarations",
    "function_declarations",
    "result",
    "toolConfig",
    "functionSchema",
];
const SCHEMAS: [&str; 5] =
    ["parameters", "input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema"];
const METHODS: [&str; 5] = ["get", "post", "put", "patch", "delete"];

/// The tools in the file at `path`: a list of them, alone or inside a request or an answer, or an OpenAPI document.
pub fn read_tools(path: &Path) -> Result<Vec<KnownTool>, Diagnostic> {
    let source = read_source(path)?;
    // A large document is more than the YAML reader allows.
    let file = serde_json::from_str(&source.text).or_else(|_| source.parse("docs/goals.md"))?;
    tools_in(&file, &source.name)
}

/// The tools of such a file. Messages call it `name`.
pub fn tools_in(file: &Value, name: &str) -> Result<Vec<KnownTool>, Diagnostic> {
    let is_open_api = file.get("openapi").or(file.get("swagger")).is_some();
    let read: Vec<Option<KnownTool>> = if is_open_api {
        operations(file).into_iter().map(Some).collect()
    } else {
        entries(file).into_iter().map(tool).collect()
    };
    let mut tools = Vec::new();
    let mut names = HashSet::new();
    for (tool, number) in read.into_iter().zip(1..) {
        let problem = |what| Diagnostic::new(format!("tool {number} of {name} {what}")).hint(HINT);
        let tool = tool.ok_or_else(|| problem("has no name"))?;
        if !names.insert(tool.name.clone()) {
            return Err(problem("has the name of an earlier one"));
        }
        tools.push(tool);
    }
    if tools.is_empty() {
        Err(Diagnostic::new(format!("{name} holds no tools")).hint(HINT))
    } else {
        Ok(tools)
    }
}

fn entries(file: &Value) -> Vec<&Value> {
    let inner = |holder| {
        LISTS.iter().find_map(|key| {
            Value::get(holder, key).filter(|inner| inner.is_array() || inner.is_object())
        })
    };
    // A provider's own tool has only a type, or only a key, such as `googleSearch`. Its arguments are not known.
    let is_built_in = |entry: &Value| {
        let has_only_a_key = entry
            .as_object()
            .is_some_and(|keys| keys.len() == 1 && keys.values().all(Value::is_object));
        let has_other_type = entry["type"].as_str().is_some_and(|kind| kind != "function");
        tool(entry).is_none()
            && entry.get("function").or(entry.get("toolSpec")).is_none()
            && (has_only_a_key || has_other_type)
    };
    match (file, inner(file)) {
        (Value::Array(listed), _) => {
            let of_entry = |entry| match inner(entry) {
                Some(list) if list.is_array() => entries(list),
                _ => Vec::from_iter((!is_built_in(entry)).then_some(entry)),
            };
            listed.iter().flat_map(of_entry).collect()
        }
        (_, Some(inner)) => entries(inner),
        _ => Vec::from_iter(tool(file).filter(|_| file.is_object()).map(|_| file)),
    }
}

fn tool(entry: &Value) -> Option<KnownTool> {
    let entry =
        ["function", "toolSpec", "custom"].iter().find_map(|key| entry.get(key)).unwrap_or(entry);
    let name =
        entry["name"].as_str().or(entry.as_str()).map(str::trim).filter(|name| !name.is_empty())?;
    let written = SCHEMAS.iter().find_map(|key| entry.get(key).filter(|schema| schema.is_object()));
    let schema = match written.map(|schema| schema.get("json").unwrap_or(schema)) {
        Some(fields) if is_list_of_fields(fields) => object_of_fields(fields),
        Some(schema) => inlined(schema, schema),
        None => json!({ "type": "object", "properties": {} }),
    };
    let description = entry["description"].as_str().unwrap_or_default().into();
    let returns =
        entry.get("returns").map(|sample| sample.as_str().map_or(sample.to_string(), String::from));
    Some(KnownTool { description, returns, ..KnownTool::new(name, schema) })
}

/// A Bedrock agent has `{name: {type, required}}` in place of a schema.
fn is_list_of_fields(schema: &Value) -> bool {
    schema.as_object().is_some_and(|fields| {
        !fields.is_empty() && fields.values().all(|field| field["type"].is_string())
    })
}

fn object_of_fields(fields: &Value) -> Value {
    let mut fields = fields.as_object().cloned().unwrap_or_default();
    let mut required = Vec::new();
    for (name, field) in &mut fields {
        let is_required = field.as_object_mut().and_then(|field| field.shift_remove("required"))
            == Some(true.into());
        if is_required {
            required.push(name.clone());
        }
    }
    json!({ "type": "object", "properties": fields, "required": required })
}

/// Each operation is a tool, whose arguments are its parameters and the fields of its body.
fn operations(document: &Value) -> Vec<KnownTool> {
    let resolved = |part| resolve(part, document);
    let mut tools = Vec::new();
    for (path, item) in document["paths"].as_object().into_iter().flatten() {
        let item = resolved(item);
        for (method, operation) in
            METHODS.iter().filter_map(|method| Some((method, item.get(method)?)))
        {
            let mut schema = Map::from_iter([
                ("type".into(), "object".into()),
                ("properties".into(), json!({})),
            ]);
            let parameters = [item, operation]
                .into_iter()
                .filter_map(|holder| holder["parameters"].as_array())
                .flatten();
            for parameter in parameters {
                merge(&mut schema, parameter_schema(resolved(parameter), document));
            }
            let bodies =
                resolved(&operation["requestBody"])["content"].as_object().into_iter().flatten();
            if let Some((_, body)) =
                bodies.min_by_key(|(media_type, _)| !media_type.contains("json"))
            {
                merge(&mut schema, body_schema(&body["schema"], document));
            }
            let made_up = || {
                format!("{method} {path}")
                    .split(|c: char| !c.is_alphanumeric())
                    .filter(|word| !word.is_empty())
                    .collect::<Vec<_>>()
                    .join("_")
            };
            let name =
                operation["operationId"].as_str().map_or_else(made_up, |id| id.trim().into());
            let texts = ["summary", "description"].iter().filter_map(|key| operation[key].as_str());
            let description = texts.collect::<Vec<_>>().join("\n");
            tools.push(KnownTool { description, ..KnownTool::new(&name, schema.into()) });
        }
    }
    tools
}

fn resolve<'a>(part: &'a Value, document: &'a Value) -> &'a Value {
    part["$ref"]
        .as_str()
        .and_then(|reference| document.pointer(reference.strip_prefix('#')?))
        .unwrap_or(part)
}

fn parameter_schema(parameter: &Value, document: &Value) -> Value {
    let Some(name) = parameter["name"].as_str() else { return Value::Null };
    // Swagger 2 has the type on the parameter itself, and the body among the parameters.
    let own_type = json!({ "type": parameter.get("type").unwrap_or(&"string".into()) });
    let mut schema = match parameter["in"].as_str() {
        Some("header" | "cookie") => return Value::Null,
        Some("body") => return body_schema(&parameter["schema"], document),
        _ => inlined(parameter.get("schema").unwrap_or(&own_type), document),
    };
    if let (Some(schema), Some(description)) =
        (schema.as_object_mut(), parameter.get("description"))
    {
        schema.insert("description".into(), description.clone());
    }
    json!({ "properties": { name: schema }, "required": Vec::from_iter((parameter["required"] == true).then_some(name)) })
}

fn body_schema(written: &Value, document: &Value) -> Value {
    let schema = inlined(written, document);
    match schema.get("properties") {
        Some(fields) => {
            json!({ "properties": fields, "required": schema["required"].as_array().cloned().unwrap_or_default() })
        }
        // Its fields are not known, so no argument can be ruled out.
        None => json!({ "additionalProperties": true }),
    }
}
