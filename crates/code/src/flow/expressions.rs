//! Expressions and assignments.

use std::rc::Rc;
use std::sync::Arc;

use super::building::{concat, extended, format};
use super::statements::Flow;
use super::taint::{Cleared, Event, Facts};
use super::value::{Closure, GAP, Items, Shape, Value};
use super::{Call, Interpreter, Naming};
use crate::hazard::{Hazard, Hazards};
use crate::patterns::{CHECKS, Form};
use crate::project::Location;
use crate::syntax::{Assignment, Comprehension, Expr, Item, Key, Kind, Operator};

impl<'s> Interpreter<'s> {
    pub(super) fn eval(&mut self, expr: &'s Expr<'s>) -> Value<'s> {
        self.depth += 1;
        self.walk.spent += 1;
        let value = self.value_of(expr, self.here(expr.span));
        self.depth -= 1;
        value
    }

    fn value_of(&mut self, expr: &'s Expr<'s>, at: Location) -> Value<'s> {
        match &expr.kind {
            Kind::Name(name) => self.lookup(name),
            Kind::Text(text) => self.literal(text, at),
            Kind::Number(number) => Shape::Number(*number).into(),
            Kind::Bool(is_true) => Shape::Bool(*is_true).into(),
            Kind::Null => Shape::Null.into(),
            Kind::Concat(parts) => {
                concat(&parts.iter().map(|part| self.eval(part)).collect::<Vec<_>>())
            }
            Kind::Field(field) => {
                let object = self.eval(&field.0);
                self.field(&object, field.1, at)
            }
            Kind::Index(index) => {
                let [object, key] = index.each_ref().map(|part| self.eval(part));
                if key.is_tainted() && !object.is_tainted() {
                    self.check_operation(&object, "[]", key.clone(), expr);
                }
                self.index(&object, key, at)
            }
            Kind::Call(call) => self.call_expression(&call.0, &call.1, at),
            Kind::Items(items) => {
                let items = self.items(items);
                self.check_message(&items, at);
                self.declare_object(&items, at);
                items.into()
            }
            Kind::Function(function) => {
                let (class, outer) = self.frame.defining.unzip();
                let file = self.frame.file;
                let scope = outer.unwrap_or(self.frame.scope);
                self.scopes.capture(scope);
                let closure = Closure { function, file, scope, class, receiver: None };
                let value = Shape::Function(Rc::new(closure)).into();
                self.meet(at, &value);
                value
            }
            Kind::Class(class) => self.define_class(class),
            Kind::Decorated(decorated) => {
                let definition = self.eval(&decorated.1);
                self.decorate(&decorated.0, definition)
            }
            Kind::Not(operand) => {
                let operand = self.eval(operand);
                self.facts(&operand).negated().into()
            }
            Kind::Binary(operator, operands) => self.binary(*operator, operands),
            Kind::Conditional(parts) => self.conditional(parts),
            Kind::Assign(assignment) => self.assign(assignment),
            Kind::Comprehension(comprehension) => {
                let mut items = Items::default();
                self.comprehend(comprehension, 0, &mut items);
                items.into()
            }
            Kind::Other(parts) => {
                for part in parts {
                    self.eval(part);
                }
                Value::default()
            }
        }
    }

    pub(super) fn items(&mut self, written: &'s [Item<'s>]) -> Items<'s> {
        let mut items = Items::default();
        for item in written {
            self.add_item(item, &mut items);
        }
        items
    }

    fn add_item(&mut self, item: &'s Item<'s>, items: &mut Items<'s>) {
        let key: Option<Arc<str>> = match &item.key {
            Key::Position | Key::Spread => None,
            Key::Name(name) => Some((*name).into()),
            Key::Computed(key) => Some(self.eval(key).text().unwrap_or(GAP).into()),
        };
        let value = self.eval(&item.value);
        if matches!(item.key, Key::Spread) {
            return items.spread(&value);
        }
        if let Some(key) = &key {
            self.name_tool(&value, key, Naming::Variable);
            if key.contains(GAP) {
                items.rest.get_or_insert_default().add_taints(&value.taints);
            }
        }
        items.push(key, value);
    }

    fn comprehend(&mut self, whole: &'s Comprehension<'s>, level: usize, items: &mut Items<'s>) {
        let Some([target, source]) = whole.loops.get(level).filter(|_| level < 8) else {
            let facts = whole.filters.iter().fold(Facts::always(true), |all, filter| {
                let filter = self.eval(filter);
                all.and(self.facts(&filter))
            });
            if facts.if_false.is_some() {
                items.rest.get_or_insert_default();
            }
            if let Some(cleared) = facts.if_true {
                self.branch(&cleared, |this| {
                    this.add_item(&whole.item, items);
                    if let Some((_, last)) = items.entries.last_mut() {
                        *last = this.settled(std::mem::take(last), &this.frame.cleared);
                    }
                    Flow::Continues
                });
            }
            return;
        };
        let source = self.eval(source);
        let (values, is_complete) = self.iterate(&source, self.here(target.span));
        if !is_complete {
            items.rest.get_or_insert_default();
        }
        items.is_per_tainted_item |= source.is_tainted();
        for value in values {
            self.branch(&Cleared::default(), |this| {
                this.bind(target, value, true);
                this.comprehend(whole, level + 1, items);
                Flow::Continues
            });
        }
    }

    /// The value of `expr` where `assumed` holds, if that can be.
    fn eval_assuming(
        &mut self,
        assumed: Option<&Cleared>,
        expr: &'s Expr<'s>,
    ) -> Option<Value<'s>> {
        let before = self.frame.cleared.clone();
        self.assume(assumed?);
        let value = self.eval(expr);
        let cleared = std::mem::replace(&mut self.frame.cleared, before);
        Some(self.settled(value, &cleared))
    }

    fn conditional(&mut self, [condition, first, second]: &'s [Expr<'s>; 3]) -> Value<'s> {
        let condition = self.eval(condition);
        let Facts { if_true, if_false } = self.facts(&condition);
        let values = [
            self.eval_assuming(if_true.as_ref(), first),
            self.eval_assuming(if_false.as_ref(), second),
        ];
        values.into_iter().flatten().reduce(|first, second| first.join(&second)).unwrap_or_default()
    }

    fn binary(&mut self, operator: Operator, operands: &'s [Expr<'s>; 2]) -> Value<'s> {
        let left = self.eval(&operands[0]);
        if let Operator::And | Operator::Or = operator {
            let facts = self.facts(&left);
            let assumed = if operator == Operator::And { &facts.if_true } else { &facts.if_false };
            let Some(right) = self.eval_assuming(assumed.as_ref(), &operands[1]) else {
                return left;
            };
            let second = self.facts(&right);
            let (value, facts) = match operator {
                Operator::And => (
                    Value::default()
                        .join(&right.shape.clone().into())
                        .made_from(&right, Hazards::NONE),
                    facts.and(second),
                ),
                _ if left.truth() == Some(false) => (right, facts.or(second)),
                _ => (left.join(&right), facts.or(second)),
            };
            return Value { facts: Some(facts.into()), ..value };
        }
        let right = self.eval(&operands[1]);
        match (operator, left.text()) {
            (Operator::Percent, Some(_)) => format(&left, '%', &right),
            (Operator::Percent | Operator::Arithmetic, _) => {
                // `/` also joins paths, and the result is then a path too.
                let is_path = |value: &&Value| value.path().starts_with("pathlib.");
                let shape =
                    [&left, &right].into_iter().find(is_path).map(|path| path.shape.clone());
                let value = Value::from(shape.unwrap_or_default());
                value.made_from(&left, Hazards::NONE).made_from(&right, Hazards::NONE)
            }
            _ => {
                self.notice_owner_check([(&operands[0], &left), (&operands[1], &right)]);
                self.notice_tool_names(&left, &right, self.here(operands[1].span));
                self.compare(operator, &left, &right)
            }
        }
    }

    pub(super) fn field(&mut self, object: &Value<'s>, name: &str, at: Location) -> Value<'s> {
        if let Some(member) = self.member(object, name) {
            return member;
        }
        let history = &self.found.history;
        let is_arguments = |taint: &super::Taint| {
            self.walk.trace.as_ref().is_some_and(|trace| trace.arguments.origin == taint.origin)
                && !history.declares(taint, name)
        };
        let is_wrapped = object.text().is_some() || object.taints.iter().any(is_arguments);
        if is_wrapped
            && object.as_items().is_none()
            && CHECKS.wrappers.iter().any(|known| known == name)
        {
            return object.clone();
        }
        let source = object.as_items().map_or(Some(object), |items| items.rest.as_ref());
        let taints = source.map_or(&[][..], |source| &source.taints);
        let mut value = object.extended(&format!(".{name}")).made_by(object, &Items::default());
        // The name of a field of a tool's arguments is the user's choice, and says nothing.
        let is_argument = self.walk.trace.is_some()
            && taints.iter().any(|taint| taint.form == Form::Unchanged && self.is_tools(taint))
            && !object.path().starts_with("pathlib.");
        if !is_argument && let Some(known) = self.library_field(&value, taints, name, at) {
            return known;
        }
        for taint in taints {
            value.add_taints(&[self.found.history.field(*taint, Some(name), at)]);
        }
        value
    }

    pub(super) fn index(&mut self, object: &Value<'s>, key: Value<'s>, at: Location) -> Value<'s> {
        let is_type = object.as_external().is_some_and(|external| {
            external.is_imported && !object.is_tainted() && external.path.ends_with("Literal")
        });
        if let Some(name) = key.constant().filter(|_| !is_type) {
            let value = self.field(object, name, at);
            self.notice_lookup(name, &value);
            return value;
        }
        if let (Shape::Number(position), Some(items)) = (&key.shape, object.as_items())
            && items.rest.is_none()
            && let Some(item) = items.at(*position as usize).filter(|_| items.entries.len() > 1)
        {
            return item.clone();
        }
        let mut item = match object.shape {
            Shape::Class(_) => return object.clone(),
            Shape::External(_) if !object.is_tainted() => {
                return object.extended("[]").made_by(object, &Items::list([key]));
            }
            _ => self.any_item(object, at),
        };
        if object.as_items().is_none() {
            for taint in &mut item.taints {
                *taint = self.found.history.part(*taint, at);
            }
        }
        item
    }

    fn assign(&mut self, assignment: &'s Assignment<'s>) -> Value<'s> {
        let Assignment { target, annotation, value, declares } = assignment;
        let mut value = value.as_ref().map(|value| self.eval(value)).unwrap_or_default();
        if let (Shape::Unknown | Shape::Null, Some(annotation), Some(name)) =
            (&value.shape, annotation, target.name())
            && !value.is_tainted()
        {
            value = self.unknown(name, Some(annotation));
        }
        self.bind(target, value.clone(), *declares);
        value
    }

    /// Gives `value` to a name, a field, or a pattern that takes it apart.
    pub(super) fn bind(&mut self, target: &'s Expr<'s>, mut value: Value<'s>, declares: bool) {
        let at = self.here(target.span);
        match &target.kind {
            Kind::Name(name) => {
                self.name_tool(&value, name, Naming::Variable);
                self.record_step(&mut value, at, Event::Assigned(name));
                self.mark_secret(&mut value, name, at);
                let is_local = declares && !self.frame.outer_names.contains(name);
                let owner = if is_local { None } else { self.scopes.owner(self.frame.scope, name) };
                self.scopes.set(owner.unwrap_or(self.frame.scope), name, value);
            }
            Kind::Binary(Operator::Or, parts) => {
                let default = self.eval(&parts[1]);
                self.bind(&parts[0], value.join(&default), declares);
            }
            Kind::Items(items) => {
                for (position, item) in items.iter().enumerate() {
                    let part = match item.key {
                        Key::Name(name) => self.field(&value, name, at),
                        Key::Position => {
                            self.index(&value, Shape::Number(position as f64).into(), at)
                        }
                        Key::Computed(_) | Key::Spread => value.clone(),
                    };
                    self.bind(&item.value, part, declares);
                }
            }
            Kind::Field(field) => self.set_member(target, &field.0, Some(field.1), value),
            Kind::Index(index) => {
                let key = self.eval(&index[1]);
                self.set_member(target, &index[0], key.constant(), value);
            }
            _ => {}
        }
    }

    fn set_member(
        &mut self,
        target: &'s Expr<'s>,
        owner: &'s Expr<'s>,
        key: Option<&str>,
        mut value: Value<'s>,
    ) {
        let mut object = self.eval(owner);
        let at = self.here(target.span);
        self.record_step(&mut value, at, Event::Assigned(self.project.text(at)));
        if value.is_tainted() {
            self.check_operation(
                &object,
                &format!(".{}=", key.unwrap_or("_")),
                value.clone(),
                target,
            );
        }
        match (&object.shape, &target.kind) {
            (Shape::Instance(_, scope), Kind::Field(field)) => {
                self.mark_secret(&mut value, field.1, at);
                return self.scopes.set(*scope, field.1, value);
            }
            (Shape::Items(_), _) => {
                if let Some(key) = key {
                    self.name_tool(&value, key, Naming::Key);
                }
                let mut added = Items::default();
                added.push(Some(key.unwrap_or(GAP).into()), value);
                added.rest = key.is_none().then(Value::default);
                object = extended(&object, &added.into());
            }
            // As in `message["To"] = address`.
            _ if value.is_tainted() && key.is_some_and(|key| CHECKS.recipients.matches(key)) => {
                object = object.made_from(&value, Hazards::ALL - Hazard::Recipient);
            }
            _ => return,
        }
        self.store(owner, object);
    }

    /// Puts a changed list or object back where `place` read it.
    pub(super) fn store(&mut self, place: &'s Expr<'s>, value: Value<'s>) {
        if place.is_place(3) {
            self.bind(place, value, false);
        }
    }

    /// Checks an assignment or a lookup against the sinks, as a call that `suffix` names.
    fn check_operation(
        &mut self,
        object: &Value<'s>,
        suffix: &str,
        value: Value<'s>,
        callee: &'s Expr<'s>,
    ) {
        let function = object.extended(suffix);
        let at = self.here(callee.span);
        self.check_sinks(&Call {
            function,
            receiver: None,
            arguments: Items::list([value]),
            callee,
            at,
        });
    }
}
