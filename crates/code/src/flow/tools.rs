//! Finds the tools, by the patterns of prompts/code/tools.yaml.

use serde_json::{Value as Json, json};

use super::schema::is_json_schema;
use super::value::{ClassId, GAP, Items, Shape, Value};
use super::{Call, Declaration, Dispatcher, Entry, Interpreter, Naming};
use crate::patterns::{ReadyMade, TOOLS};
use crate::project::Location;
use crate::syntax::{Kind, docstring};

/// What a declaration says, whichever way it is written.
#[derive(Default)]
struct Parts<'s> {
    name: Option<Value<'s>>,
    description: Option<Value<'s>>,
    schema: Option<Value<'s>>,
    function: Option<Value<'s>>,
    needs_approval: bool,
    /// The call has only a Pydantic model, whose name is the tool's.
    is_only_a_model: bool,
}

impl<'s> Parts<'s> {
    fn by_key(mut get: impl FnMut(&str) -> Option<Value<'s>>) -> Self {
        let mut first = |keys: &[String], fits: fn(&Value) -> bool| {
            keys.iter().find_map(|key| get(key).filter(fits))
        };
        let is_given = |value: &Value| value.truth() != Some(false);
        let function = first(&TOOLS.function, |value| value.as_function().is_some());
        Self {
            name: first(&TOOLS.name, |value| {
                value.as_items().is_none() && value.truth() != Some(false)
            }),
            description: first(&TOOLS.description, |value| value.text().is_some()),
            schema: first(&TOOLS.schema, |value| {
                value.truth().is_none() && !matches!(value.shape, Shape::Unknown)
            }),
            function: function.or_else(|| {
                first(&TOOLS.function, |value| {
                    value.as_external().is_some_and(|known| known.is_imported)
                })
            }),
            needs_approval: first(&TOOLS.approval, is_given).is_some(),
            is_only_a_model: false,
        }
    }

    /// From a call such as `server.tool("name", "description", { path: z.string() }, handler)`.
    fn of_call(arguments: &Items<'s>) -> Self {
        let is_options = |items: &&Items| {
            let keys = TOOLS.name.iter().chain(&TOOLS.description).filter_map(|key| items.get(key));
            keys.into_iter().any(|value| value.text().is_some())
                || TOOLS.plain_schema.iter().any(|key| items.get(key).is_some())
                || TOOLS
                    .function
                    .iter()
                    .any(|key| items.get(key).is_some_and(|value| value.as_function().is_some()))
        };
        let metadata = arguments.get("metadata").and_then(Value::arguments);
        let options =
            arguments.positional().filter_map(Value::as_items).find(is_options).or(metadata);
        let mut parts =
            Self::by_key(|key| arguments.get(key).or_else(|| options?.get(key)).cloned());
        let count = arguments.positional().count();
        parts.is_only_a_model = count == 1 && arguments.at(0).and_then(Value::as_class).is_some();
        for (position, value) in arguments.positional().enumerate() {
            let slot = match &value.shape {
                Shape::Function(_) | Shape::CodeTool(..) => &mut parts.function,
                Shape::Text(_) if parts.name.is_none() => &mut parts.name,
                Shape::Text(_) => &mut parts.description,
                Shape::Items(items) if is_options(&&**items) => continue,
                Shape::External(_) | Shape::Unknown if position == 0 && count > 2 => {
                    &mut parts.name
                }
                _ => &mut parts.schema,
            };
            slot.get_or_insert(value.clone());
        }
        parts
    }
}

impl<'s> Interpreter<'s> {
    /// The tool that a library's call makes, if it makes one. Also notes the tools that it gives to an agent.
    pub(super) fn declare_call(&mut self, call: &Call<'s>) -> Option<Value<'s>> {
        if self.walk.trace.is_some() {
            return None;
        }
        let path = call.function.path();
        if let Some(parts) = maker_arguments(&call.function, &call.arguments) {
            return self.declare(Parts::of_call(&parts), call.at);
        }
        let is_open = |tool: &&ReadyMade| {
            tool.unless.as_ref().is_none_or(|key| call.arguments.option(key).is_none())
        };
        if let Some(tool) = TOOLS.ready_made.find(&[path]).find(is_open) {
            let schema =
                json!({ "type": "object", "properties": { &tool.argument: { "type": "string" } } });
            let declaration = Declaration {
                schema,
                ready_made: Some(tool),
                ..Declaration::new(tool.name.clone(), call.at, Naming::Given)
            };
            return Some(Shape::CodeTool(self.add(declaration), None).into());
        }
        let listed = || {
            call.arguments
                .positional()
                .take(2)
                .find(|value| value.as_items().is_some())
                .filter(|_| TOOLS.takes_tools.matches(path))
        };
        if let Some(tools) =
            call.arguments.option("tools").or_else(listed).and_then(Value::as_items)
        {
            self.declare_agent(tools, call.at);
        }
        None
    }

    /// The tool that a decorator makes. A decorator of the project's own counts by its name.
    pub(super) fn declare_decorated(&mut self, call: &Call<'s>) -> Option<Value<'s>> {
        let definition = call.arguments.at(0).filter(|_| self.walk.trace.is_none())?;
        if let Some(closure) = definition.as_function()
            && TOOLS.dispatch.decorators.matches(call.function.path())
        {
            let dispatcher =
                Dispatcher { entry: Entry::Function(closure.clone()), parameters: Some([0, 1]) };
            self.dispatchers.push((closure.file, dispatcher));
            return None;
        }
        let arguments = match maker_arguments(&call.function, &call.arguments) {
            Some(arguments) => arguments,
            None if !is_maker(call.callee.dotted().trim_end_matches("()")) => return None,
            None => {
                let mut arguments = match &call.callee.kind {
                    Kind::Call(written) => self.items(&written.1),
                    _ => Items::default(),
                };
                arguments.spread(&call.arguments.clone().into());
                arguments
            }
        };
        if let Some(class) = definition.as_class() {
            self.classes[class].registration = Some(arguments);
            return None;
        }
        definition.as_function()?;
        self.declare(Parts::of_call(&arguments), call.at)
    }

    /// A plain function schema.
    pub(super) fn declare_object(&mut self, object: &Items<'s>, at: Location) {
        let is_function = object.get("type").and_then(Value::constant) == Some("function");
        let object = object
            .get("function")
            .and_then(Value::as_items)
            .filter(|_| is_function)
            .unwrap_or(object);
        let Some(name) = object.get("name").filter(|_| self.walk.trace.is_none()) else { return };
        if name.constant().is_none() {
            let is_schema = TOOLS.plain_schema.iter().any(|key| object.get(key).is_some());
            return self.factories.extend(self.walk.stack.last().filter(|_| is_schema));
        }
        let parts = Parts::by_key(|key| object.get(key).cloned());
        let has_code =
            parts.function.as_ref().is_some_and(|function| function.as_function().is_some());
        let is_described = parts.description.is_some();
        let has_schema = TOOLS.plain_schema.iter().any(|key| match object.get(key) {
            Some(schema) if key != "parameters" => {
                is_described || schema.as_items().is_some_and(is_json_schema)
            }
            Some(schema) => {
                schema.as_items().map_or(is_described, is_json_schema)
                    && self.schema(schema)["type"] == "object"
            }
            None => false,
        });
        if has_schema || (is_described && (is_function || (has_code && parts.schema.is_some()))) {
            self.declare(parts, at);
        }
    }

    pub(super) fn declare_class(&mut self, class: ClassId) {
        let bases = self.ancestors(class).into_iter().flat_map(|class| &self.classes[class].bases);
        let mut names = bases.map(|base| {
            base.as_class().map_or(base.path(), |class| self.classes[class].definition.name)
        });
        let registered = self.classes[class].registration.as_ref().map(Parts::of_call);
        let is_tool = registered.is_some()
            || names.any(|name| TOOLS.bases.matches(name.trim_end_matches("[]")));
        let listed =
            self.scopes.get(self.classes[class].members, &TOOLS.lists_its_methods).cloned();
        if !is_tool && listed.is_none() {
            return;
        }
        let instance = self.any_instance(class);
        for name in listed
            .iter()
            .filter_map(Value::as_items)
            .flat_map(Items::values)
            .filter_map(Value::constant)
        {
            let function =
                self.member(&instance, name).filter(|method| method.as_function().is_some());
            self.declare(Parts { function, ..Parts::default() }, Location::default());
        }
        // Pydantic's `Field` may hold the value.
        let unwrapped = |value: Value<'s>| {
            let field = value.arguments().filter(|_| value.path().ends_with("Field()"));
            field
                .map_or(Some(&value), |arguments| arguments.get("default").or(arguments.at(0)))
                .cloned()
        };
        let mut parts = Parts::by_key(|key| self.member(&instance, key).and_then(unwrapped));
        let own_name = self.classes[class].definition.name;
        let has_own_code = parts
            .function
            .as_ref()
            .and_then(Value::as_function)
            .is_some_and(|code| code.class == Some(class));
        // A base of other tools has no name either, but its code is theirs.
        let is_concrete = registered.is_some()
            || (has_own_code && !TOOLS.bases.matches(own_name) && !own_name.contains("Base"));
        let is_constant = |name: &Value| name.constant().is_some_and(|name| !name.is_empty());
        let name =
            registered.and_then(|given| given.name).into_iter().chain(parts.name).find(is_constant);
        parts.name = name.or(is_concrete.then(|| Shape::Text(own_name.into()).into()));
        // A class that is registered is a tool even if nothing else is known of it.
        let documented = docstring(&self.classes[class].definition.body).unwrap_or_default();
        if is_concrete && parts.function.is_none() {
            parts.description.get_or_insert(Shape::Text(documented.into()).into());
        }
        let at =
            Location { file: self.classes[class].file, span: self.classes[class].definition.span };
        if is_tool
            && parts.name.is_some()
            && let Some(Value { shape: Shape::CodeTool(tool, _), .. }) = self.declare(parts, at)
        {
            self.classes[class].tool = Some(tool);
            self.found.tools[tool].at = at;
        }
    }

    fn declare_agent(&mut self, tools: &Items<'s>, at: Location) {
        let mut agent = Vec::new();
        for (key, tool) in &tools.entries {
            let parts = match &tool.shape {
                Shape::Function(_) if self.is_python() => {
                    Some(Parts { function: Some(tool.clone()), ..Parts::default() })
                }
                Shape::Items(object) => {
                    let object = object.get("function").and_then(Value::as_items).unwrap_or(object);
                    let parts = Parts::by_key(|key| object.get(key).cloned());
                    let own = parts
                        .function
                        .as_ref()
                        .and_then(Value::as_function)
                        .map(|closure| closure.function.name.into());
                    let name =
                        parts.name.or(key.clone().or(own).map(|key| Shape::Text(key).into()));
                    let is_tool =
                        name.as_ref().and_then(Value::constant).is_some() && parts.schema.is_some();
                    is_tool.then_some(Parts { name, ..parts })
                }
                _ => None,
            };
            let tool = parts.and_then(|parts| self.declare(parts, at)).unwrap_or(tool.clone());
            key.as_ref().inspect(|key| self.name_tool(&tool, key, Naming::Key));
            agent.push(tool);
        }
        self.agents.push(agent);
    }

    /// Names a tool that has no name of its own after the variable, key or function that holds it.
    pub(super) fn name_tool(&mut self, value: &Value<'s>, name: &str, naming: Naming) {
        if let Shape::CodeTool(tool, _) = value.shape
            && let tool = &mut self.found.tools[tool]
            && tool.naming != Naming::Unknown
            && (tool.naming < naming || tool.name.is_empty())
            && !["", "default", "tool"].contains(&name)
        {
            tool.name = name.into();
            tool.naming = naming;
        }
    }

    /// Adds the tool, or adds to what is known of it. `None` leaves the value of the declaring call as it is.
    fn declare(&mut self, parts: Parts<'s>, mut at: Location) -> Option<Value<'s>> {
        if let Some(tool @ Value { shape: Shape::CodeTool(..), .. }) =
            parts.function.as_ref().filter(|_| parts.name.is_none())
        {
            return Some(tool.clone());
        }
        self.factories.extend(self.walk.stack.iter().rev().take(2));
        let closure = parts.function.as_ref().and_then(Value::as_function).cloned();
        let is_python = self.project.modules
            [closure.as_ref().map_or(at.file, |closure| closure.file)]
        .is_python;
        let model = parts
            .schema
            .as_ref()
            .and_then(Value::as_class)
            .map(|class| self.classes[class].definition);
        let own_name = closure
            .as_ref()
            .map(|closure| closure.function.name)
            .or(model.filter(|_| parts.is_only_a_model).map(|model| model.name));
        let (name, naming) = match (&parts.name, own_name) {
            (Some(name), _) if name.constant().is_some() => (name.constant()?, Naming::Given),
            (Some(name), Some(own)) => (
                if own.is_empty() { name.text().unwrap_or(name.path()) } else { own },
                Naming::Unknown,
            ),
            (None, Some(own)) if is_python && !own.is_empty() => (own, Naming::Given),
            (None, _) if !is_python && (closure.is_some() || parts.description.is_some()) => {
                ("", Naming::Factory)
            }
            _ => return None,
        };
        if parts.function.is_none() && parts.schema.is_none() && parts.description.is_none() {
            return None;
        }
        if let Some(closure) =
            closure.as_ref().filter(|closure| is_python && !closure.function.name.is_empty())
        {
            at = closure.at();
        }
        let documented = closure
            .as_ref()
            .map(|closure| &closure.function.body)
            .or(model.map(|model| &model.body));
        let description = parts
            .description
            .as_ref()
            .and_then(Value::text)
            .or(documented.and_then(|body| docstring(body)));
        let mut schema = parts.schema.as_ref().map_or(json!({}), |schema| self.schema(schema));
        if let Some(closure) =
            closure.as_ref().filter(|_| is_python && schema["properties"].is_null())
        {
            schema = self.signature_schema(closure);
        }
        let tool = self.add(Declaration {
            name: name.replace(GAP, "*"),
            description: tidy(description.unwrap_or_default()),
            schema,
            at,
            is_followed: false,
            is_repeated: false,
            naming,
            function: parts.function.clone(),
            needs_approval: parts.needs_approval,
            ready_made: None,
        });
        // With no function yet, a call in Python may still be used as a decorator.
        (parts.function.is_some() || !is_python).then(|| Shape::CodeTool(tool, closure).into())
    }

    pub(super) fn add(&mut self, new: Declaration<'s>) -> usize {
        let next = self.found.tools.len();
        let tools = &mut self.found.tools;
        let code = |tool: &Declaration| {
            tool.function.as_ref().and_then(Value::as_function).map(|closure| closure.at())
        };
        let index = if new.naming == Naming::Given {
            let named = self.tools_by_name.entry((new.at.file, new.name.clone())).or_default();
            let is_same = |tool: &&usize| {
                code(&tools[**tool]).zip(code(&new)).is_none_or(|(known, new)| known == new)
            };
            named.iter().take(16).find(is_same).copied().unwrap_or_else(|| {
                named.push(next);
                next
            })
        } else {
            *self
                .tools_by_place
                .entry((new.at, format!("{}{}", new.description, new.schema)))
                .or_insert(next)
        };
        match tools.get_mut(index) {
            Some(known) if known.function.is_none() && new.function.is_some() => {
                let has_schema =
                    known.schema["properties"].is_object() && !new.schema["properties"].is_object();
                let old = std::mem::replace(known, new);
                known.schema = if has_schema { old.schema } else { Json::take(&mut known.schema) };
            }
            Some(_) => {}
            None => tools.push(new),
        }
        index
    }
}

/// Whether the decorator with this name makes a tool.
fn is_maker(decorator: &str) -> bool {
    TOOLS.makers.matches(decorator) || TOOLS.likely_makers.matches_words(decorator)
}

/// All the arguments of a call that makes a tool. `mcp.tool(name="x")(function)` has two lists of them.
fn maker_arguments<'s>(function: &Value<'s>, arguments: &Items<'s>) -> Option<Items<'s>> {
    let external = function.as_external()?;
    if TOOLS.makers.matches(&external.path) && !external.path.ends_with(')') {
        return Some(arguments.clone());
    }
    let is_maker = TOOLS.makers.matches(external.path.strip_suffix("()")?);
    let mut all = function.arguments().filter(|_| is_maker)?.clone();
    all.spread(&arguments.clone().into());
    Some(all)
}

/// A docstring without its indentation.
fn tidy(description: &str) -> String {
    description.trim().lines().map(str::trim).collect::<Vec<_>>().join("\n").replace(GAP, "…")
}
