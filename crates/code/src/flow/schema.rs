//! A tool's parameters as JSON Schema, from a signature, a Pydantic model, zod, or a schema as such.

use adaptive_core::overlay;
use serde_json::{Map, Value as Json, json};

use super::Interpreter;
use super::validators::add_validator;
use super::value::{ClassId, Closure, GAP, Items, Shape, Value};
use crate::patterns::TOOLS;
use crate::project::Location;
use crate::syntax::{Parameter, Statement, Takes};

/// How many values one schema is made from at most, and how deep they lie.
const MAX_VALUES: usize = 4000;
const MAX_DEPTH: usize = 48;
/// Marks a property until the object around it lists those that are required.
const OPTIONAL: &str = "x-optional";

struct Converter<'i, 's> {
    interpreter: &'i Interpreter<'s>,
    validators: Vec<Value<'s>>,
    left: usize,
    depth: usize,
}

impl<'s> Interpreter<'s> {
    fn converter(&self) -> Converter<'_, 's> {
        Converter { interpreter: self, validators: Vec::new(), left: MAX_VALUES, depth: 0 }
    }

    pub(super) fn schema(&mut self, value: &Value<'s>) -> Json {
        let mut converter = self.converter();
        let schema = converter.schema(value);
        let validators = converter.validators;
        self.validators.extend(validators);
        schema
    }

    /// Whether the model writes this parameter, and not the framework.
    pub(super) fn is_models(&self, parameter: &Parameter, closure: &Closure) -> bool {
        let [annotation, default] = [&parameter.annotation, &parameter.default].map(|expr| {
            expr.as_ref().map_or("", |expr| {
                self.project.text(Location { file: closure.file, span: expr.span })
            })
        });
        let has_framework_name =
            parameter.target.name().is_some_and(|name| TOOLS.framework_names.matches(name));
        let has_framework_type =
            [annotation, default].iter().any(|text| TOOLS.framework_types.matches(text));
        !(has_framework_type || (has_framework_name && annotation.is_empty()))
    }

    /// The schema of a Python function's signature.
    pub(super) fn signature_schema(&mut self, closure: &Closure<'s>) -> Json {
        let outer_file = self.frame.file;
        let outer_scope = self.frame.scope;
        self.frame.file = closure.file;
        self.frame.scope = closure.scope;
        let mut fields = Vec::new();
        for parameter in
            closure.function.parameters.iter().filter(|parameter| parameter.takes == Takes::One)
        {
            if let Some(name) =
                parameter.target.name().filter(|_| self.is_models(parameter, closure))
            {
                let [annotation, default] = [&parameter.annotation, &parameter.default]
                    .map(|expr| Some(self.eval(expr.as_ref()?)));
                fields.push((name, annotation.unwrap_or_default(), default));
            }
        }
        self.frame.file = outer_file;
        self.frame.scope = outer_scope;
        self.converter().fields(&fields)
    }
}

impl<'s> Converter<'_, 's> {
    fn limited(&mut self, convert: impl FnOnce(&mut Self) -> Json) -> Option<Json> {
        self.left = self.left.checked_sub(1).filter(|_| self.depth < MAX_DEPTH)?;
        self.depth += 1;
        let json = convert(self);
        self.depth -= 1;
        Some(json)
    }

    fn schema(&mut self, value: &Value<'s>) -> Json {
        let schema = self.limited(|this| match &value.shape {
            Shape::Class(class) => this.class(*class),
            Shape::Items(items) if is_json_schema(items) => this.json(value),
            Shape::Items(items) if items.has_keys() || items.entries.is_empty() => {
                this.shape(items)
            }
            Shape::External(_) => this.external(value),
            _ => Json::Null,
        });
        schema.filter(Json::is_object).unwrap_or_else(|| json!({}))
    }

    /// An object that maps each property to its type.
    fn shape(&mut self, shape: &Items<'s>) -> Json {
        object(
            shape
                .entries
                .iter()
                .filter_map(|(key, value)| Some((key.as_deref()?, self.schema(value))))
                .collect(),
        )
    }

    /// The value as it is written, without what is not known.
    fn json(&mut self, value: &Value<'s>) -> Json {
        let json = self.limited(|this| match &value.shape {
            Shape::Text(text) => text.replace(GAP, "…").into(),
            Shape::Number(number) if number.fract() == 0.0 => (*number as i64).into(),
            Shape::Number(number) => (*number).into(),
            Shape::Bool(is_true) => (*is_true).into(),
            Shape::Items(items) if items.has_keys() || items.entries.is_empty() => {
                let entries =
                    items.entries.iter().filter_map(|(key, value)| Some((key.as_deref()?, value)));
                let entries = entries.map(|(key, value)| match this.json(value) {
                    Json::Object(none)
                        if none.is_empty() && ["required", "enum"].contains(&key) =>
                    {
                        (key.to_owned(), Json::Null)
                    }
                    json => (key.to_owned(), json),
                });
                entries.filter(|(_, json)| !json.is_null()).collect::<Map<_, _>>().into()
            }
            Shape::Items(items) => items
                .positional()
                .map(|item| this.json(item))
                .filter(|item| !item.is_null())
                .collect(),
            _ => Json::Null,
        });
        json.unwrap_or_default()
    }

    fn class(&mut self, class: ClassId) -> Json {
        let interpreter = self.interpreter;
        let info = &interpreter.classes[class];
        if !info.bases.iter().any(|base| base.path().ends_with("Enum")) {
            let mut schema = self.fields(&info.fields);
            for (name, property) in schema["properties"].as_object_mut().into_iter().flatten() {
                interpreter
                    .field_validators
                    .get(&(class, name.clone()))
                    .inspect(|index| add_validator(property, **index));
            }
            return schema;
        }
        let names = info
            .definition
            .body
            .iter()
            .filter_map(Statement::assignment)
            .filter_map(|member| member.target.name());
        let members = names.filter_map(|name| interpreter.scopes.get(info.members, name));
        json!({ "enum": members.map(|member| self.json(member)).filter(|member| !member.is_null()).collect::<Json>() })
    }

    fn fields(&mut self, fields: &[(&'s str, Value<'s>, Option<Value<'s>>)]) -> Json {
        let properties = fields.iter().map(|(name, annotation, default)| {
            let mut schema = self.schema(annotation);
            match default.as_ref().map(|default| (default, default.arguments())) {
                Some((default, Some(arguments))) if default.path().ends_with("Field()") => {
                    self.constrain(&mut schema, arguments);
                    let first =
                        arguments.at(0).filter(|first| !matches!(first.shape, Shape::Unknown));
                    if first
                        .or(arguments.get("default"))
                        .or(arguments.get("default_factory"))
                        .is_some()
                    {
                        schema[OPTIONAL] = true.into();
                    }
                }
                Some(_) => schema[OPTIONAL] = true.into(),
                None => {}
            }
            (*name, schema)
        });
        object(properties.collect())
    }

    /// Adds what the arguments of Pydantic's `Field` say.
    fn constrain(&mut self, schema: &mut Json, arguments: &Items<'s>) {
        let keys = [
            ("description", "description"),
            ("le", "maximum"),
            ("lt", "exclusiveMaximum"),
            ("pattern", "pattern"),
            ("regex", "pattern"),
        ];
        for (argument, key) in keys {
            if let Some(value) = arguments
                .get(argument)
                .map(|value| self.json(value))
                .filter(|value| !value.is_null())
            {
                schema[key] = value;
            }
        }
    }

    /// A type such as `list[int]`, or a link in a chain of zod's calls.
    fn external(&mut self, value: &Value<'s>) -> Json {
        let name = value
            .path()
            .rsplit('.')
            .next()
            .unwrap_or_default()
            .trim_end_matches(['(', ')', '[', ']'])
            .to_lowercase();
        let made_by = value.parts();
        let unknown = Value::default();
        let none = Items::default();
        let (source, arguments) =
            made_by.map_or((&unknown, &none), |(source, arguments)| (source, arguments));
        let first = arguments.at(0).unwrap_or(&unknown);
        let is_subscript = value.path().ends_with("[]");
        let listed = first.as_items().map_or(vec![first], |items| items.values().collect());
        let inner = listed
            .iter()
            .find(|part| !matches!(part.shape, Shape::Null))
            .copied()
            .unwrap_or(&unknown);
        let is_link = !is_subscript && source.path().contains("()");
        let mut schema = if is_link { self.schema(source) } else { json!({}) };
        match name.as_str() {
            "optional" | "union" | "annotated" | "required" | "notrequired" if is_subscript => {
                schema = self.schema(inner);
                for extra in listed.iter().skip(1).filter(|_| name == "annotated") {
                    extra.constant().inspect(|text| schema["description"] = (*text).into());
                    extra.arguments().inspect(|arguments| self.constrain(&mut schema, arguments));
                }
            }
            "literal" | "enum" | "nativeenum" => {
                schema["enum"] = listed
                    .iter()
                    .map(|item| self.json(item))
                    .filter(|item| !item.is_null())
                    .collect()
            }
            "object" | "strictobject" | "looseobject" | "extend" | "merge" if made_by.is_some() => {
                let added = match first.as_items() {
                    Some(shape) => self.shape(shape),
                    None => self.schema(first),
                };
                if let (Json::Object(schema), Json::Object(added)) = (&mut schema, &added) {
                    let lists =
                        [schema.get("required"), added.get("required")].into_iter().flatten();
                    let required: Json =
                        lists.filter_map(Json::as_array).flatten().cloned().collect();
                    overlay(schema, added);
                    schema.insert("required".into(), required);
                }
            }
            "optional" | "nullish" | "default" => schema[OPTIONAL] = true.into(),
            "refine" => {
                add_validator(
                    &mut schema,
                    self.interpreter.validators.len() + self.validators.len(),
                );
                self.validators.push(first.clone());
            }
            "describe" => schema["description"] = first.constant().unwrap_or_default().into(),
            "regex" => schema["pattern"] = first.pattern().unwrap_or_default().into(),
            "max" | "lte" | "lt" if schema["type"] != "string" && schema["type"] != "array" => {
                schema["maximum"] = self.json(first)
            }
            name => {
                self.constrain(&mut schema, arguments);
                if let Some(format) = TOOLS.formats.get(name) {
                    schema["type"] = "string".into();
                    schema["format"] = format.as_str().into();
                } else if let Some(kind) = TOOLS.types.get(name) {
                    let items = if is_link {
                        std::mem::replace(&mut schema, json!({}))
                    } else {
                        self.schema(inner)
                    };
                    schema = if kind == "array" {
                        json!({ "items": items })
                    } else if is_link {
                        items
                    } else {
                        schema
                    };
                    schema["type"] = kind.as_str().into();
                }
            }
        }
        schema
    }
}

pub(super) fn is_json_schema(items: &Items) -> bool {
    let is_type = |kind: &Value| {
        kind.text().is_some() || kind.as_items().is_some_and(|kinds| !kinds.has_keys())
    };
    items.get("type").is_some_and(is_type)
        || items.get("properties").is_some_and(|properties| properties.as_items().is_some())
}

fn object(properties: Vec<(&str, Json)>) -> Json {
    let mut all = Map::new();
    let mut required = Vec::new();
    for (name, mut schema) in properties {
        if schema.as_object_mut().and_then(|schema| schema.shift_remove(OPTIONAL)).is_none() {
            required.push(name);
        }
        all.insert(name.into(), schema);
    }
    json!({ "type": "object", "properties": all, "required": required })
}
