//! Calls of the project's own functions.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use super::statements::Flow;
use super::taint::{Event, Facts};
use super::value::{Closure, Items, Shape, Value};
use super::{CONSTRUCTORS, Call, Entry, Frame, Interpreter, MAX_DEPTH, Naming};
use crate::hazard::Hazards;
use crate::project::Location;
use crate::syntax::{Expr, Item, Kind, Parameter, Span, Takes};

/// One walk enters a function this often with arguments of the same kind, and then reuses the result.
const MAX_ENTRIES: usize = 4;
/// A call with no tainted argument is followed only this many calls deep.
const MAX_UNTAINTED_CALLS: usize = 4;
/// A method of an unknown object is looked for by its name, if no more classes have one of that name.
const MAX_CANDIDATE_METHODS: usize = 3;

impl<'s> Interpreter<'s> {
    pub(super) fn call_expression(
        &mut self,
        callee: &'s Expr<'s>,
        arguments: &'s [Item<'s>],
        mut at: Location,
    ) -> Value<'s> {
        let (receiver, function) = match &callee.kind {
            Kind::Field(field) => {
                let receiver = self.eval(&field.0);
                // In a chain over several lines, the call is on the line of its method.
                at.span =
                    Span { start: callee.span.end.saturating_sub(field.1.len() as u32), ..at.span };
                let method = self.member(&receiver, field.1);
                let method = method.unwrap_or_else(|| receiver.extended(&format!(".{}", field.1)));
                (Some(receiver), method)
            }
            _ => (None, self.eval(callee)),
        };
        let call = Call { function, receiver, arguments: self.items(arguments), callee, at };
        self.notice_owner_call(&call);
        self.call(call)
    }

    pub(super) fn call(&mut self, mut call: Call<'s>) -> Value<'s> {
        match call.function.shape.clone() {
            Shape::Function(closure) | Shape::CodeTool(_, Some(closure)) => {
                self.call_function(&closure, call.arguments, call.at)
            }
            Shape::Class(class)
                if self.is_worth_entering(&call.arguments)
                    || self.walk.stack.len() < MAX_UNTAINTED_CALLS =>
            {
                self.construct(class, Some(call.arguments), call.at)
            }
            Shape::Class(class) => self.any_instance(class),
            // Python's `super()` is only the way to a method, and JavaScript's runs the constructor.
            Shape::Instance(..) if call.callee.name() == Some("super") => {
                if let Some(constructor) =
                    self.constructor(&call.function).filter(|_| !self.is_python())
                {
                    self.enter(&constructor, Some(call.arguments), call.at);
                }
                call.function
            }
            Shape::Instance(class, _) => {
                match self.member(&call.function, "__call__").as_ref().and_then(Value::as_function)
                {
                    Some(method) => self.call_function(method, call.arguments, call.at),
                    None => self.any_instance(class),
                }
            }
            Shape::Module(module) => {
                call.function = self.default_export(&module).unwrap_or_default();
                self.call(call)
            }
            _ => self.call_library(call),
        }
    }

    /// Applies the decorators for what they register, and keeps the function under them.
    pub(super) fn decorate(
        &mut self,
        decorators: &'s [Expr<'s>],
        mut definition: Value<'s>,
    ) -> Value<'s> {
        for callee in decorators.iter().rev() {
            let function = self.eval(callee);
            let at =
                definition.as_function().map_or(self.here(callee.span), |closure| closure.at());
            let call = Call {
                function,
                receiver: None,
                arguments: Items::list([definition.clone()]),
                callee,
                at,
            };
            if let Some(tool) = self.declare_decorated(&call) {
                definition = tool;
            } else if call.function.as_external().is_some() {
                self.check_decorator(&call.function, &definition);
                self.notice_member_decorator(&call.function, &definition);
            } else if let result @ Value { shape: Shape::CodeTool(..), .. } = self.call(call) {
                definition = result;
            }
            self.notice_owner_decorator(callee, &definition);
        }
        definition
    }

    fn is_worth_entering(&self, arguments: &Items<'s>) -> bool {
        arguments.values().any(|value| self.holds_taint(value))
    }

    fn holds_taint(&self, value: &Value<'s>) -> bool {
        value.is_tainted()
            || match &value.shape {
                Shape::Instance(_, scope) => self.scopes.holds_taint(*scope),
                Shape::Function(closure) => {
                    self.walk.trace.is_some() && self.scopes.is_nested(closure.scope)
                }
                _ => false,
            }
    }

    pub(super) fn call_function(
        &mut self,
        closure: &Rc<Closure<'s>>,
        arguments: Items<'s>,
        at: Location,
    ) -> Value<'s> {
        let is_tainted = self.is_worth_entering(&arguments)
            || closure.receiver.as_ref().is_some_and(|receiver| self.holds_taint(receiver))
            || self.holds_taint(&Shape::Function(closure.clone()).into());
        let is_base_constructor = CONSTRUCTORS.contains(&closure.function.name);
        if is_tainted || (is_base_constructor && self.walk.stack.len() < 2 * MAX_UNTAINTED_CALLS) {
            return self.enter(closure, Some(arguments), at);
        }
        let summary = self.summary(closure);
        let tool_name = self.walk.trace.as_ref().map(|trace| &*self.found.tools[trace.tool].name);
        let decides_much = |value: &Value| match &value.shape {
            Shape::Function(_) | Shape::Class(_) | Shape::CodeTool(..) => true,
            Shape::Instance(..) => self.walk.stack.is_empty(),
            Shape::Text(text) => tool_name == Some(text),
            _ => false,
        };
        let mut values = arguments.values().flat_map(|value| {
            value.as_items().into_iter().flat_map(Items::values).take(16).chain([value])
        });
        let is_factory =
            self.factories.contains(&closure.at()) || matches!(summary.shape, Shape::Function(_));
        if self.walk.stack.len() < MAX_UNTAINTED_CALLS && (is_factory || values.any(decides_much)) {
            drop(values);
            return self.enter(closure, Some(arguments), at);
        }
        summary
    }

    /// What the function returns for unknown arguments. It is walked for that once.
    pub(super) fn summary(&mut self, closure: &Rc<Closure<'s>>) -> Value<'s> {
        let at = closure.at();
        if !self.summaries.contains_key(&at) && self.depth < MAX_DEPTH {
            self.summaries.insert(at, Value::default());
            let closure = Rc::new(Closure { receiver: None, ..(**closure).clone() });
            self.notice_dispatcher(&closure);
            let returned = self.apart(Some(Entry::Function(closure.clone())), |this| {
                this.enter(&closure, None, at)
            });
            self.summaries.insert(at, returned.shared());
        }
        self.summaries.get(&at).cloned().unwrap_or_default()
    }

    /// Walks a function that nothing has called so far. Its result is not kept, since most are never needed.
    pub(super) fn explore(&mut self, closure: &Rc<Closure<'s>>) {
        if !self.summaries.contains_key(&closure.at()) {
            self.summary(closure);
            self.summaries.remove(&closure.at());
        }
    }

    /// Walks the function's body. With no `arguments`, each of them is unknown.
    pub(super) fn enter(
        &mut self,
        closure: &Closure<'s>,
        arguments: Option<Items<'s>>,
        at: Location,
    ) -> Value<'s> {
        let key = (closure.at(), self.signature(closure, arguments.as_ref()));
        let is_recursion = self.walk.stack.iter().filter(|open| **open == key.0).count() > 1;
        let can_go_deeper = self.can_go_deeper();
        let (entries, last) = self.walk.entered.entry(key).or_default();
        if *entries >= MAX_ENTRIES {
            return last.clone();
        }
        if is_recursion || !can_go_deeper {
            let arguments = Value::from(arguments.unwrap_or_default());
            if !is_recursion && arguments.taints.iter().any(|taint| self.is_tools(taint)) {
                self.found.unfinished.insert(at.file);
            }
            return Value::default().made_from(&arguments, Hazards::NONE);
        }
        *entries += 1;

        let &Closure { function, file, class, .. } = closure;
        let scope = self.scopes.open(Some(closure.scope));
        let cleared = self.frame.cleared.clone();
        let frame =
            Frame { file, scope, function: Some(function), class, cleared, ..Frame::default() };
        let caller = std::mem::replace(&mut self.frame, frame);
        self.walk.stack.push(key.0);
        self.depth += 1;
        self.bind_receiver(closure);
        self.bind_parameters(closure, arguments, at);
        self.notice_owner_function(closure);
        if self.block(&function.body) != Flow::Returns {
            self.give_back(Shape::Null.into());
        }
        self.depth -= 1;
        self.walk.stack.pop();
        self.scopes.close(scope);
        let callee = std::mem::replace(&mut self.frame, caller);

        self.assume(&callee.cleared_on_return.unwrap_or_default());
        let mut returned = callee.returned.unwrap_or_default();
        // An abstract method or a generator returns more than its body shows.
        if matches!(returned.shape, Shape::Null) {
            returned = Value {
                facts: Some(returned.plain_facts().undecided().into()),
                ..Value::default()
            };
        }
        self.name_tool(&returned, function.name, Naming::Factory);
        self.walk.entered.entry(key).or_default().1 = returned.clone();
        returned
    }

    /// Tells apart the arguments for which a function would do something else.
    fn signature(&self, closure: &Closure<'s>, arguments: Option<&Items<'s>>) -> u64 {
        let mut hasher = DefaultHasher::new();
        closure.scope.hash(&mut hasher);
        if let Some(Value { shape: Shape::Instance(class, _), .. }) = closure.receiver {
            class.hash(&mut hasher);
        }
        for value in arguments.into_iter().flat_map(Items::values) {
            if let Shape::Instance(_, scope) = value.shape {
                self.walk.stack.is_empty().then_some(scope).hash(&mut hasher);
            }
            value.constant().hash(&mut hasher);
            value.truth().hash(&mut hasher);
            value.as_function().map(|closure| closure.at()).hash(&mut hasher);
            value.as_class().hash(&mut hasher);
            value.as_items().and_then(|items| items.get("name")?.constant()).hash(&mut hasher);
            for taint in &value.taints {
                (
                    taint.origin,
                    taint.form,
                    self.found.history.remaining(taint, &self.frame.cleared),
                )
                    .hash(&mut hasher);
            }
        }
        hasher.finish()
    }

    fn bind_receiver(&mut self, closure: &Closure<'s>) {
        let Some(name) = closure.function.receiver else { return };
        let receiver = match (&closure.receiver, closure.class) {
            (Some(receiver), _) => receiver.clone(),
            (None, Some(class)) => self.any_instance(class),
            (None, None) => return,
        };
        self.scopes.set(self.frame.scope, name, receiver);
    }

    fn bind_parameters(
        &mut self,
        closure: &Closure<'s>,
        arguments: Option<Items<'s>>,
        at: Location,
    ) {
        let function = closure.function;
        let Some(mut arguments) = arguments else {
            for parameter in &function.parameters {
                let value = self.unknown_argument(parameter, closure);
                self.bind(&parameter.target, value, true);
            }
            return;
        };
        let passed =
            arguments.entries.iter_mut().map(|(_, value)| value).chain(&mut arguments.rest);
        for value in passed {
            self.record_step(value, at, Event::PassedTo(function.name));
        }
        let mut positional = arguments.positional().cloned();
        for Parameter { target, takes, annotation, default } in &function.parameters {
            let name = target.name().unwrap_or("_");
            let rest = arguments.rest.clone();
            let value = match takes {
                Takes::OtherPositions => Items { rest, ..Items::list(&mut positional) }.into(),
                Takes::OtherNames => {
                    let is_other = |key: &str| {
                        function.parameters.iter().all(|known| known.target.name() != Some(key))
                    };
                    let named = arguments
                        .entries
                        .iter()
                        .filter(|(key, _)| key.as_deref().is_some_and(is_other));
                    Items { entries: named.cloned().collect(), rest, ..Items::default() }.into()
                }
                Takes::One => match (
                    arguments.get(name).cloned().or_else(|| positional.next()),
                    rest,
                    default,
                ) {
                    (Some(given), ..) => given,
                    (None, Some(rest), _) => self.field(&rest, name, at),
                    (None, None, Some(default)) => self.eval(default),
                    (None, None, None) => Value::default(),
                },
            };
            let is_known = !matches!(value.shape, Shape::Unknown)
                && value.as_external().is_none_or(|known| known.is_imported);
            let value = match annotation {
                Some(annotation) if !is_known && !value.is_tainted() => {
                    self.unknown(name, Some(annotation))
                }
                None if matches!(value.shape, Shape::Unknown)
                    && !value.is_tainted()
                    && value.facts.is_none() =>
                {
                    self.unknown(name, None)
                }
                _ => value,
            };
            self.bind(target, value, true);
        }
    }

    /// A value that is known only by its variable's name and type.
    pub(super) fn unknown(&mut self, name: &str, annotation: Option<&'s Expr<'s>>) -> Value<'s> {
        let annotation = annotation.map(|annotation| self.eval(annotation)).unwrap_or_default();
        match &annotation.shape {
            Shape::Class(class) if self.depth < MAX_DEPTH => self.any_instance(*class),
            Shape::External(known)
                if known.is_imported
                    && known.path.contains('.')
                    && !known.path.starts_with("typing") =>
            {
                Value::external(format!("{}():{name}", known.path), false)
            }
            _ => Value::external(name.into(), false),
        }
    }

    /// Follows a tainted call on an unknown object into the project's methods of that name.
    pub(super) fn call_by_name(&mut self, call: &Call<'s>) -> Option<Value<'s>> {
        let Kind::Field(field) = &call.callee.kind else { return None };
        let receiver = call.receiver.as_ref().filter(|receiver| !receiver.is_tainted())?;
        let is_unknown = matches!(receiver.shape, Shape::Unknown)
            || receiver.as_external().is_some_and(|known| !known.is_imported);
        let classes = self
            .project
            .methods
            .get(field.1)
            .filter(|_| is_unknown && self.is_worth_entering(&call.arguments))?;
        let mut returned: Option<Value> = None;
        for &(file, name) in self.project.nearest(classes, self.frame.file, MAX_CANDIDATE_METHODS) {
            let Some(class) =
                self.load(file).and_then(|scope| self.scopes.get(scope, name)?.as_class())
            else {
                continue;
            };
            let instance = self.any_instance(class);
            let method = self.member(&instance, field.1);
            let is_open = |method: &&Rc<Closure>| self.walk.stack.contains(&method.at());
            if let Some(method) =
                method.as_ref().and_then(Value::as_function).filter(|method| !is_open(method))
            {
                let value = self.enter(method, Some(call.arguments.clone()), call.at);
                returned = Some(returned.map_or(value.clone(), |earlier| earlier.join(&value)));
            }
        }
        returned
    }

    /// Walks a function that a library may call, or may not.
    pub(super) fn call_back(
        &mut self,
        function: &Value<'s>,
        arguments: Items<'s>,
        at: Location,
    ) -> Value<'s> {
        let Some(closure) = function.as_function() else { return Facts::none().into() };
        let before = self.frame.cleared.clone();
        let is_needed = self.walk.trace.is_some()
            || self.is_worth_entering(&arguments)
            || self.walk.stack.len() < 2;
        let returned =
            if is_needed { self.enter(closure, Some(arguments), at) } else { Value::default() };
        self.frame.cleared = before;
        returned
    }
}
