//! Walks each tool with arguments that an attacker chose.

use std::rc::Rc;

use foldhash::HashSet;
use serde_json::json;

use super::statements::Flow;
use super::taint::{Cleared, Event, Source};
use super::validators::remove_validators;
use super::value::{Closure, Items, Shape, Value};
use super::{Declaration, Dispatcher, Entry, Interpreter, Naming, Trace};
use crate::hazard::{Hazard, Hazards};
use crate::names::words;
use crate::patterns::{SINKS, TOOLS};
use crate::project::{FileId, Location};
use crate::syntax::Takes;

/// A tool with no code of its own is walked through up to this many of the nearest dispatchers.
const MAX_DISPATCHERS: usize = 8;
/// The path of a tool's name while the names are still being collected.
const ANY_NAME: &str = "tool name";

impl<'s> Interpreter<'s> {
    pub(super) fn trace_tools(&mut self) {
        self.dispatchers.sort_by_key(|(file, dispatcher)| (*file, dispatcher.place()));
        self.dispatchers.dedup_by_key(|(file, dispatcher)| (*file, dispatcher.place()));
        self.mark_repeated();
        let dispatchers = std::mem::take(&mut self.dispatchers);
        for tool in 0..self.found.tools.len() {
            let Declaration { function, at, is_repeated, .. } = &self.found.tools[tool];
            let nearest = function
                .is_none()
                .then(|| self.project.nearest(&dispatchers, at.file, MAX_DISPATCHERS));
            if !is_repeated {
                self.trace_tool(tool, &nearest.unwrap_or_default());
            }
        }
        let listed = self.found.tools.iter().map(|tool| tool.name.clone()).collect();
        // Code that never speaks of tools dispatches something else.
        let project = self.project;
        for server in dispatchers.iter().filter(|(file, _)| {
            ["tool", "Tool", "TOOL"]
                .iter()
                .any(|word| project.modules[*file].source.text.contains(word))
        }) {
            self.trace_unlisted(server, &listed);
        }
        let tool_of = |value: &Value| match value.shape {
            Shape::CodeTool(tool, _) => Some(tool),
            Shape::Instance(class, _) => self.classes[class].tool,
            _ => None,
        };
        self.found.agents =
            self.agents.iter().map(|agent| agent.iter().filter_map(tool_of).collect()).collect();
    }

    /// Marks a schema whose tool is declared elsewhere with its code, and what a factory makes of unknown arguments.
    fn mark_repeated(&mut self) {
        let tools = &mut self.found.tools;
        let code = |tool: &Declaration| {
            tool.function.as_ref().and_then(Value::as_function).map(|closure| closure.at())
        };
        let named =
            tools.iter().filter(|tool| tool.naming != Naming::Unknown && tool.function.is_some());
        let codes: HashSet<_> = named.clone().filter_map(code).collect();
        let described: HashSet<_> =
            named.map(|tool| (tool.name.clone(), tool.description.clone())).collect();
        let has_arguments = |tool: &Declaration| {
            tool.schema["properties"].as_object().is_some_and(|names| !names.is_empty())
        };
        let is_whole = |tool: &Declaration| {
            tool.naming == Naming::Given || (tool.naming != Naming::Unknown && has_arguments(tool))
        };
        let places: HashSet<_> =
            tools.iter().filter(|tool| is_whole(tool)).map(|tool| tool.at).collect();
        for tool in tools {
            tool.is_repeated = match code(tool) {
                _ if !is_whole(tool) && places.contains(&tool.at) => true,
                Some(code) => tool.naming == Naming::Unknown && codes.contains(&code),
                None => {
                    tool.function.is_none()
                        && described.contains(&(tool.name.clone(), tool.description.clone()))
                }
            };
            if tool.name.is_empty() {
                let path = &self.project.modules[tool.at.file].source.path;
                tool.name = path
                    .rsplit('/')
                    .next()
                    .and_then(|name| name.split('.').next())
                    .unwrap_or(path)
                    .into();
            }
        }
    }

    fn trace_tool(&mut self, tool: usize, dispatchers: &[&(FileId, Dispatcher<'s>)]) {
        let Declaration { ready_made, at, is_followed, .. } = &mut self.found.tools[tool];
        if let (Some(sink), at) = (*ready_made, *at) {
            *is_followed = true;
            return self.trace(tool, |this| {
                let whole = this
                    .walk
                    .trace
                    .as_ref()
                    .map(|trace| trace.arguments.into())
                    .unwrap_or_default();
                let argument = this.field(&whole, &sink.argument, at);
                this.report(&sink.kind, &argument.taints, Hazards::ALL, "the library's tool", at);
            });
        }
        let first_origin = self.found.history.origins.len();
        let own = self.found.tools[tool].function.clone().or_else(|| self.function_named_as(tool));
        let own = own.as_ref().and_then(Value::as_function);
        let mut is_followed = false;
        let mut is_own_walked = false;
        for (file, dispatcher) in dispatchers {
            self.trace(tool, |this| {
                this.dispatch(dispatcher);
                is_followed |= this.walk.trace.as_ref().is_some_and(|trace| trace.is_picked);
                is_own_walked |=
                    own.is_some_and(|own| this.walk.entered.keys().any(|(at, _)| *at == own.at()));
            });
            is_followed |= *file == self.found.tools[tool].at.file;
        }
        if let Some(closure) = own.filter(|_| !is_own_walked) {
            self.trace(tool, |this| this.run_tool(tool, closure));
        }
        let declaration = &mut self.found.tools[tool];
        declaration.is_followed = is_followed || own.is_some();
        remove_validators(&mut declaration.schema);
        if declaration.schema["properties"].is_null() {
            // With no schema in sight, the code shows which arguments there are.
            let origins = self.found.history.origins[first_origin..]
                .iter()
                .filter(|origin| origin.source == Source::CodeTool(tool));
            let names = origins
                .map(|origin| &origin.argument)
                .filter(|name| !name.is_empty() && !name.contains('.'));
            let properties: serde_json::Map<_, _> =
                names.map(|name| (name.clone(), json!({}))).collect();
            declaration.schema = json!({ "type": "object", "properties": properties });
        }
    }

    fn function_named_as(&mut self, tool: usize) -> Option<Value<'s>> {
        let Declaration { name, at, .. } = &self.found.tools[tool];
        let functions = self.project.functions.get(&words(name))?;
        let &&(file, name) = self.project.nearest(functions, at.file, 2).first()?;
        self.load(file).and_then(|scope| self.variable(scope, name))
    }

    /// Runs `walk` for a tool, and takes back what that changes in modules and instances.
    fn trace(&mut self, tool: usize, walk: impl FnOnce(&mut Self)) {
        let Declaration { schema, at, needs_approval, .. } = &self.found.tools[tool];
        let approved = if *needs_approval {
            Hazards::of(&[Hazard::Amount, Hazard::Recipient])
        } else {
            Hazards::NONE
        };
        let arguments = self.found.history.start(
            Source::CodeTool(tool),
            schema.clone(),
            Hazards::ALL - approved,
            *at,
        );
        let schema = schema.clone();
        let at = *at;
        self.frame.file = at.file;
        self.apart(None, |this| {
            this.walk.trace = Some(Trace {
                tool,
                arguments,
                is_dispatched: false,
                is_picked: false,
                compared_names: None,
                checks_owner: SINKS.owner.sign_in_tools.matches_words(&this.found.tools[tool].name),
                written: Value::default(),
                record_lookups: Vec::new(),
            });
            this.branch(&Cleared::default(), |this| {
                this.validate(&schema, &arguments.into(), at);
                walk(this);
                Flow::Continues
            });
            this.found.history.release(arguments.origin);
            let unchecked = this.walk.trace.take().filter(|trace| !trace.checks_owner);
            this.found.hits.extend(unchecked.into_iter().flat_map(|trace| trace.record_lookups));
        });
    }

    /// A function takes the arguments by their names, or else all of them as its first parameter.
    fn run_tool(&mut self, tool: usize, closure: &Closure<'s>) {
        let Some(whole) = self.walk.trace.as_ref().map(|trace| trace.arguments) else { return };
        let at = closure.at();
        let is_python = self.project.modules[closure.file].is_python;
        let own: Vec<_> = closure
            .function
            .parameters
            .iter()
            .enumerate()
            .filter(|(_, parameter)| self.is_models(parameter, closure))
            .collect();
        let declared =
            |name: &&str| self.found.tools[tool].schema["properties"].get(name).is_some();
        let names: Vec<_> =
            own.iter().map(|(_, parameter)| parameter.target.name().filter(declared)).collect();
        let has_code = self.found.tools[tool].function.is_some();
        let by_name = names.iter().any(Option::is_some) && (is_python || !has_code);
        let mut arguments = Items::list(
            closure
                .function
                .parameters
                .iter()
                .take_while(|parameter| parameter.takes == Takes::One)
                .map(|_| Value::default()),
        );
        for (order, ((position, parameter), name)) in own.into_iter().zip(names).enumerate() {
            match (arguments.entries.get_mut(position), name.filter(|_| by_name)) {
                (None, _) if parameter.takes != Takes::OtherPositions || !is_python => {
                    arguments.rest = Some(whole.into())
                }
                (Some((_, value)), Some(name)) => *value = self.field(&whole.into(), name, at),
                (Some((_, value)), None) if !by_name && order == 0 => *value = whole.into(),
                _ => {}
            }
        }
        self.enter(closure, Some(arguments), at);
    }

    fn dispatch(&mut self, dispatcher: &Dispatcher<'s>) {
        let Some(trace) = &mut self.walk.trace else { return };
        trace.is_dispatched = true;
        let whole = trace.arguments;
        match &dispatcher.entry {
            Entry::Module(file) => {
                let scope = self.scopes.open(None);
                self.run_module(*file, scope);
            }
            Entry::Function(closure) => {
                let arguments = dispatcher.parameters.map(|[name, arguments]| {
                    let mut values = vec![Value::default(); name.max(arguments) + 1];
                    values[name] = self.tool_name().unwrap_or_default();
                    values[arguments] = whole.into();
                    Items::list(values)
                });
                self.enter(closure, arguments, closure.at());
            }
        }
    }

    /// Where the list of tools is computed or loaded, they are the names that a dispatcher compares with.
    fn trace_unlisted(&mut self, server: &(FileId, Dispatcher<'s>), listed: &HashSet<String>) {
        let at = Location { file: server.0, ..Location::default() };
        let dispatcher = &server.1;
        let probe = Declaration {
            is_repeated: true,
            ..Declaration::new(String::new(), at, Naming::Unknown)
        };
        let probe = self.add(probe);
        let mut names = Vec::new();
        self.trace(probe, |this| {
            if let Some(trace) = &mut this.walk.trace {
                trace.compared_names = Some(Vec::new());
            }
            this.dispatch(dispatcher);
            names.extend(
                this.walk
                    .trace
                    .as_mut()
                    .and_then(|trace| trace.compared_names.take())
                    .into_iter()
                    .flatten(),
            );
        });
        for (name, at) in names.into_iter().filter(|(name, _)| !listed.contains(name)) {
            let tool = self.add(Declaration::new(name, at, Naming::Given));
            if !self.found.tools[tool].is_followed {
                self.trace_tool(tool, &[server]);
            }
        }
    }

    pub(super) fn notice_tool_names(&mut self, name: &Value<'s>, other: &Value<'s>, at: Location) {
        let Some(trace) = self.walk.trace.as_mut().filter(|trace| trace.is_dispatched) else {
            return;
        };
        let others = other.as_items().map_or(vec![other], |items| items.values().collect());
        let mut others = others.into_iter().filter_map(Value::constant);
        match &mut trace.compared_names {
            Some(names) if name.path() == ANY_NAME => {
                names.extend(others.map(|name| (name.into(), at)))
            }
            _ => {
                let own = self.found.tools[trace.tool].name.as_str();
                trace.is_picked |= name.constant() == Some(own) && others.any(|name| name == own);
            }
        }
    }

    /// A dispatcher may also look a tool's function up by its name.
    pub(super) fn notice_lookup(&mut self, key: &str, found: &Value<'s>) {
        if let Some(trace) = &mut self.walk.trace {
            trace.is_picked |=
                key == self.found.tools[trace.tool].name && found.as_external().is_none();
        }
    }

    /// The name that a dispatcher reads from a request.
    pub(super) fn tool_name(&self) -> Option<Value<'s>> {
        let trace = self.walk.trace.as_ref().filter(|trace| trace.is_dispatched)?;
        Some(match trace.compared_names {
            Some(_) => Value::external(ANY_NAME.into(), true),
            None => Shape::Text(self.found.tools[trace.tool].name.as_str().into()).into(),
        })
    }

    /// The arguments that a dispatcher reads from a request. Code that reads them is a dispatcher.
    pub(super) fn tool_arguments(&mut self, field: &Value<'s>, at: Location) -> Value<'s> {
        if let Some(trace) = self.walk.trace.as_ref().filter(|trace| trace.is_dispatched) {
            let mut arguments = trace.arguments.into();
            self.record_step(&mut arguments, at, Event::Split);
            return arguments;
        }
        if let Some(entry) = self.walk.entry.clone() {
            let file = match &entry {
                Entry::Module(file) => *file,
                Entry::Function(closure) => closure.file,
            };

            self.dispatchers.push((file, Dispatcher { entry, parameters: None }));
        }
        field.clone()
    }

    /// A function such as `run_tool(name, arguments)`.
    pub(super) fn notice_dispatcher(&mut self, closure: &Rc<Closure<'s>>) {
        let function = closure.function;
        let dispatch = &TOOLS.dispatch;
        if function.parameters.len() < 2 || !dispatch.function.matches_words(function.name) {
            return;
        }
        let [name, arguments] = [&dispatch.name, &dispatch.arguments].map(|pattern| {
            function.parameters.iter().position(|parameter| {
                parameter.target.name().is_some_and(|name| pattern.matches_words(name))
            })
        });
        if let Some(parameters) = name.zip(arguments) {
            let entry = Entry::Function(closure.clone());
            self.dispatchers
                .push((closure.file, Dispatcher { entry, parameters: Some(parameters.into()) }));
        }
    }
}

impl Dispatcher<'_> {
    fn place(&self) -> Option<Location> {
        if let Entry::Function(closure) = &self.entry { Some(closure.at()) } else { None }
    }
}
