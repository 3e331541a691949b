//! JSON Schemas, reduced to the plain form in which a tool's arguments can be looked up.

use serde_json::{Map, Value, json};

/// A schema may refer to itself, or to each of its parts many times.
const MAX_DEPTH: usize = 24;
const MAX_REFERENCES: usize = 500;

/// `schema` with each `$ref` replaced by that part of `document`, each `allOf` merged, a choice between
/// one object and null replaced by the object, and types in lower case. A reference that cannot be
/// followed allows anything.
pub(crate) fn inlined(schema: &Value, document: &Value) -> Value {
    Inliner { document, open: Vec::new(), references: 0 }.inline(schema, 0)
}

/// The types that `schema` allows, apart from null. None if it names no type.
pub(crate) fn types_of(schema: &Value) -> Vec<&str> {
    let choices = ["anyOf", "oneOf"].iter().filter_map(|key| schema[key].as_array()).flatten();
    let named =
        schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
    named
        .iter()
        .filter_map(Value::as_str)
        .filter(|kind| *kind != "null")
        .chain(choices.flat_map(types_of))
        .collect()
}

struct Inliner<'a> {
    document: &'a Value,
    /// The references that are being followed.
    open: Vec<&'a str>,
    references: usize,
}

impl<'a> Inliner<'a> {
    fn inline(&mut self, schema: &'a Value, depth: usize) -> Value {
        let Value::Object(keywords) = schema else { return schema.clone() };
        let mut plain = Map::new();
        for (keyword, value) in keywords.iter().filter(|_| depth < MAX_DEPTH) {
            match (&**keyword, value) {
                ("$defs" | "definitions", _) => {}
                ("$ref", Value::String(reference)) => {
                    merge(&mut plain, self.follow(reference, depth))
                }
                ("allOf", Value::Array(parts)) => {
                    for part in parts {
                        merge(&mut plain, self.inline(part, depth + 1));
                    }
                }
                ("anyOf" | "oneOf", Value::Array(choices)) => {
                    let choices: Vec<Value> =
                        choices.iter().map(|choice| self.inline(choice, depth + 1)).collect();
                    match choices
                        .iter()
                        .filter(|choice| choice["type"] != "null")
                        .collect::<Vec<_>>()[..]
                    {
                        [only] if only.get("properties").or(only.get("items")).is_some() => {
                            merge(&mut plain, only.clone())
                        }
                        _ => _ = plain.insert(keyword.clone(), choices.into()),
                    }
                }
                ("properties", Value::Object(fields)) => {
                    let fields: Map<_, _> = fields
                        .iter()
                        .map(|(name, field)| (name.clone(), self.inline(field, depth + 1)))
                        .collect();
                    merge(&mut plain, json!({ "properties": fields }));
                }
                ("required", _) => merge(&mut plain, json!({ "required": value })),
                ("items" | "additionalProperties", _) => {
                    _ = plain.insert(keyword.clone(), self.inline(value, depth + 1))
                }
                // Gemini writes its types in capitals.
                ("type", Value::String(kind)) => {
                    _ = plain.insert(keyword.clone(), kind.to_lowercase().into())
                }
                _ => _ = plain.insert(keyword.clone(), value.clone()),
            }
        }
        plain.into()
    }

    fn follow(&mut self, reference: &'a str, depth: usize) -> Value {
        self.references += 1;
        let is_endless = self.open.contains(&reference) || self.references > MAX_REFERENCES;
        let target = reference.strip_prefix('#').and_then(|pointer| self.document.pointer(pointer));
        let Some(target) = target.filter(|_| !is_endless) else { return json!({}) };
        self.open.push(reference);
        let plain = self.inline(target, depth + 1);
        self.open.pop();
        plain
    }
}

/// Adds the keywords of `part`. Fields and required names are joined, and any other keyword stays as it is.
pub(crate) fn merge(schema: &mut Map<String, Value>, part: Value) {
    let Value::Object(part) = part else { return };
    for (keyword, value) in part {
        match (schema.get_mut(&keyword), value) {
            (Some(Value::Object(fields)), Value::Object(more)) if keyword == "properties" => {
                fields.extend(more)
            }
            (Some(Value::Array(names)), Value::Array(more)) if keyword == "required" => {
                names.extend(more)
            }
            (Some(_), _) => {}
            (None, value) => _ = schema.insert(keyword, value),
        }
    }
}

#[test]
fn a_schema_that_refers_to_itself_or_doubles_at_each_level_stays_small() {
    let mut definitions = Map::new();
    for level in 0..40 {
        let next = json!({ "$ref": format!("#/$defs/{}", (level + 1) % 40) });
        definitions.insert(
            level.to_string(),
            json!({ "properties": { "a": next, "b": next, "c": { "$ref": "#" } } }),
        );
    }
    let schema = json!({ "$defs": definitions, "$ref": "#/$defs/0" });
    assert!(inlined(&schema, &schema).to_string().len() < 100_000);
}
