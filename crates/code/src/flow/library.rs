//! Calls and fields of libraries, by the rows of prompts/code/checks.yaml.

use serde_json::Value as Json;

use super::building::{concat, derived, extended, format};
use super::sinks::waiting_interpreter;
use super::taint::{Facts, Source, Taint};
use super::value::{GAP, Items, Shape, Value};
use super::{Call, Interpreter};
use crate::hazard::{Hazard, Hazards};
use crate::patterns::{Action, Behaviour, CHECKS, Form, Place};
use crate::project::Location;
use crate::syntax::Kind;

/// What a model's own words can do.
const MODEL: Hazards = Hazards::of(&[Hazard::Html, Hazard::Sql, Hazard::Shell, Hazard::Code]);

impl<'s> Call<'s> {
    /// The values at `places`. A key is that of an argument, or of an object at one of the positions.
    pub(super) fn taken(&self, places: &[Place]) -> Vec<&Value<'s>> {
        let keys = || {
            places
                .iter()
                .filter_map(|place| if let Place::Key(key) = place { Some(key) } else { None })
        };
        let mut taken = Vec::new();
        for place in places {
            match place {
                Place::Receiver => taken.extend(&self.receiver),
                Place::Any => taken.extend(self.arguments.values()),
                Place::Key(key) => taken.extend(self.arguments.get(key)),
                Place::Position(position) => {
                    let spread = self.arguments.rest.as_ref().filter(|_| *position == 0);
                    let Some(value) = self.arguments.at(*position).or(spread) else { continue };
                    match value
                        .as_items()
                        .filter(|items| items.has_keys() && keys().next().is_some())
                    {
                        Some(options) => taken
                            .extend(keys().filter_map(|key| options.get(key)).chain(&options.rest)),
                        None => taken.push(value),
                    }
                }
            }
        }
        taken
    }

    /// The result of a call that nothing is known of.
    pub(super) fn result(&self) -> Value<'s> {
        let source = self.receiver.as_ref().unwrap_or(&self.function);
        self.function.extended("()").made_by(source, &self.arguments)
    }

    pub(super) fn receiver(&self) -> Value<'s> {
        self.receiver.clone().unwrap_or_default()
    }

    pub(super) fn argument(&self, position: usize) -> Value<'s> {
        self.arguments.at(position).cloned().unwrap_or_default()
    }
}

impl<'s> Interpreter<'s> {
    pub(super) fn call_library(&mut self, call: Call<'s>) -> Value<'s> {
        if let Some(tool) = self.declare_call(&call) {
            return tool;
        }
        self.check_prompt(&call);
        let is_sink = self.check_sinks(&call);
        let path = call.function.path();
        let method =
            call.receiver.as_ref().and(path.rsplit_once('.')).map(|(_, name)| format!("_.{name}"));
        let behaviour = CHECKS.calls.find(&[path, method.as_deref().unwrap_or(path)]).next();
        if let Some(trace) = self.walk.trace.as_mut()
            && behaviour.is_some_and(|behaviour| behaviour.does == Action::WritesFile)
            && let Some(content) =
                call.arguments.at(usize::from(call.arguments.at(1).is_some_and(Value::is_tainted)))
        {
            trace.written.add_taints(&content.taints);
        }
        if let Some(value) =
            behaviour.filter(|_| !is_sink).and_then(|behaviour| self.behave(behaviour, &call))
        {
            return value;
        }
        if let Some(value) = (!is_sink).then(|| self.call_by_name(&call)).flatten() {
            return value;
        }
        if self.walk.trace.is_some() {
            for callback in
                call.arguments.values().filter(|value| matches!(value.shape, Shape::Function(_)))
            {
                self.call_back(callback, Items::default(), call.at);
            }
        }
        if let Some(process) = waiting_interpreter(&call) {
            return process;
        }
        match &call.receiver {
            Some(receiver) if !is_sink => call.result().made_from(receiver, Hazards::NONE),
            _ => call.result(),
        }
    }

    /// `None` if the row does not fit this call after all.
    fn behave(&mut self, behaviour: &Behaviour, call: &Call<'s>) -> Option<Value<'s>> {
        let taken = call.taken(&behaviour.takes);
        let at = call.at;
        let receiver = call.receiver();
        let first = call.argument(0);
        let is_data = receiver.as_external().is_none() || receiver.is_tainted();
        Some(match behaviour.does {
            Action::ReadsEnvironment => {
                self.environment(call.result(), taken.first()?.constant()?, at)
            }
            Action::ReadsUser => self.user_text(call.result(), at),
            Action::AsksModel => self.model_answer(call),
            Action::Returns => match taken.first() {
                Some(value) => (*value).clone(),
                None => call.arguments.clone().into(),
            },
            Action::Derives => derived(call.result(), &taken, behaviour),
            Action::Drops | Action::WritesFile => call.result(),
            Action::Concatenates => {
                let parts: Vec<_> = call.arguments.values().cloned().collect();
                derived(call.result(), &[&concat(&parts)], behaviour)
            }
            Action::Formats => format(&receiver, '{', &call.arguments.clone().into()),
            Action::Joins if receiver.as_items().is_some() && first.as_items().is_some() => {
                extended(&receiver, &first)
            }
            Action::Joins => {
                let (list, separator) = if self.is_python() || receiver.text().is_some() {
                    (first, receiver)
                } else {
                    (receiver, first)
                };
                let parts = list.as_items().map_or(vec![&list], |items| items.values().collect());
                let parts = parts.into_iter().flat_map(|part| [part.clone(), separator.clone()]);
                concat(
                    &[Shape::Text("".into()).into()].into_iter().chain(parts).collect::<Vec<_>>(),
                )
            }
            Action::Gets => {
                let (object, key, default) = match &call.receiver {
                    Some(_) if !is_data && first.is_tainted() => return None,
                    Some(_) => (receiver, first, call.arguments.at(1)),
                    None => (first, call.argument(1), call.arguments.at(2)),
                };
                let is_value = !is_data
                    && call.receiver.is_some()
                    && object.as_external().is_some_and(|known| known.is_imported);
                let item = (!is_value).then(|| self.index(&object, key, at))?;
                item.join(default.unwrap_or(&Shape::Null.into()))
            }
            Action::ListsValues | Action::ListsEntries => {
                let object = if call.arguments.entries.is_empty() { receiver } else { first };
                let items = object.as_items().filter(|items| items.has_keys())?;
                let entries = items.entries.iter().map(|(key, value)| match behaviour.does {
                    Action::ListsValues => value.clone(),
                    _ => Items::list([
                        Shape::Text(key.clone().unwrap_or(GAP.into())).into(),
                        value.clone(),
                    ])
                    .into(),
                });
                Items { rest: items.rest.clone(), ..Items::list(entries) }.into()
            }
            Action::Maps if self.is_python() => self.map(&call.argument(1), &first, at)?.into(),
            Action::Maps => self.map(&receiver, &first, at)?.into(),
            Action::Filters => self.filtered(call, receiver, &first)?,
            Action::Stores | Action::Extends => {
                let Kind::Field(field) = &call.callee.kind else { return None };
                let added = call.arguments.entries.last().map(|(_, value)| value.clone())?;
                let changed = match (behaviour.does, first.constant()) {
                    _ if !is_data => return None,
                    (Action::Extends, _) if call.arguments.has_keys() => {
                        extended(&receiver, &call.arguments.clone().into())
                    }
                    (Action::Extends, _) => extended(&receiver, &added),
                    (_, key) => {
                        let key = key.filter(|_| call.arguments.entries.len() == 2).map(Into::into);
                        extended(
                            &receiver,
                            &Items { entries: vec![(key, added)], ..Items::default() }.into(),
                        )
                    }
                };
                self.store(&field.0, changed);
                Value::default()
            }
            Action::Forwards => self.forward(call)?,
            Action::Starts => self.start(call)?,
            Action::Imports => self.module(first.constant()?),
            Action::ListsGlobals => self.own_module(),
            Action::Exits => Facts { if_true: None, if_false: None }.into(),
            _ => return self.check(behaviour, call),
        })
    }

    /// What a call to a model returns.
    fn model_answer(&mut self, call: &Call<'s>) -> Value<'s> {
        let mut answer = call.result();
        if self.walk.trace.is_some() {
            // The model repeats what it is told, as in a tool that turns a question into SQL.
            answer = answer.made_from(&call.arguments.clone().into(), Hazards::ALL - MODEL);
            answer.taints.retain(|taint| self.is_tools(taint));
        } else {
            answer.add_taints(&[self.found.history.start(
                Source::Model,
                Json::Null,
                MODEL,
                call.at,
            )]);
        }
        answer
    }

    /// What `filter` or `find` keeps of `receiver`: only what passed `test`, so its checks hold.
    fn filtered(
        &mut self,
        call: &Call<'s>,
        receiver: Value<'s>,
        test: &Value<'s>,
    ) -> Option<Value<'s>> {
        let kept = self.map(&receiver, test, call.at)?;
        self.check_sinks(&Call {
            arguments: kept.clone(),
            function: call.function.clone(),
            receiver: None,
            ..*call
        });
        let facts = self.any_of(&kept);
        let mut value = self.settled(receiver, &facts.if_true.clone().unwrap_or_default());
        if call.function.path().ends_with(".find") {
            value =
                Value { facts: Some(facts.undecided().into()), ..self.any_item(&value, call.at) };
        } else if value.as_items().is_some() {
            value = extended(&value, &Value::default());
        }
        Some(value)
    }

    /// Calls the function among the first two arguments, with the arguments that follow it.
    fn forward(&mut self, call: &Call<'s>) -> Option<Value<'s>> {
        let position = call.arguments.positional().take(2).position(|value| {
            value.as_function().is_some()
                || value
                    .as_external()
                    .is_some_and(|known| known.is_imported && !known.path.ends_with(')'))
        })?;
        let mut arguments = call.arguments.clone();
        let function = arguments.entries.drain(..=position).next_back()?.1;
        Some(self.call(Call { function, receiver: None, arguments, ..*call }))
    }

    /// Calls the function of a thread or a process, as in `Thread(target=work, args=(text,))`.
    fn start(&mut self, call: &Call<'s>) -> Option<Value<'s>> {
        let given = &call.arguments;
        let position = given
            .positional()
            .position(|value| value.as_function().is_some() || value.as_external().is_some());
        let function = ["target", "function", "func"].iter().find_map(|key| given.get(key));
        let function = function.or(given.at(position.unwrap_or(0)))?.clone();
        let mut arguments = Items::default();
        for (offset, keys) in [(1, ["args", "args"]), (2, ["kwargs", "kwds"])] {
            let list = keys.iter().find_map(|key| given.get(key));
            if let Some(list) = list.or(position.and_then(|position| given.at(position + offset))) {
                arguments.spread(list);
            }
        }
        self.call(Call { function, receiver: None, arguments, ..*call });
        Some(call.result())
    }

    /// What `function` returns for each item of `list`.
    pub(super) fn map(
        &mut self,
        list: &Value<'s>,
        function: &Value<'s>,
        at: Location,
    ) -> Option<Items<'s>> {
        function.as_function()?;
        let (items, is_complete) = self.iterate(list, at);
        let results =
            items.into_iter().map(|item| self.call_back(function, Items::list([item]), at));
        Some(Items {
            rest: (!is_complete).then(Value::default),
            is_per_tainted_item: list.is_tainted(),
            ..Items::list(results.collect::<Vec<_>>())
        })
    }

    /// The field `value`, of an object with `taints`, if a row is about it.
    pub(super) fn library_field(
        &mut self,
        value: &Value<'s>,
        taints: &[Taint],
        name: &str,
        at: Location,
    ) -> Option<Value<'s>> {
        let behaviour = CHECKS.fields.find(&[value.path()]).next()?;
        let object = Value { taints: taints.to_vec(), ..Value::default() };
        Some(match behaviour.does {
            Action::ReadsEnvironment if taints.is_empty() => {
                self.environment(value.clone(), name, at)
            }
            Action::ReadsUser if taints.is_empty() => self.user_text(value.clone(), at),
            Action::ReadsToolName => self.tool_name()?,
            Action::ReadsToolArguments => self.tool_arguments(value, at),
            Action::Drops => value.clone(),
            Action::Derives => {
                let mut value = derived(value.clone(), &[&object], behaviour);
                if behaviour.marks == Some(Form::Host) {
                    for taint in &mut value.taints {
                        *taint = self.found.history.part(*taint, at);
                    }
                }
                value
            }
            Action::TrueIfSafe => Facts::if_true(self.clearing(&object, behaviour.clears)).into(),
            Action::FalseIfSafe => {
                Facts::if_true(self.clearing(&object, behaviour.clears)).negated().into()
            }
            _ => return None,
        })
    }
}
