//! Whether a tool checks who owns the record that it looks up.

use super::value::{Closure, Items, Value};
use super::{Call, Interpreter};
use crate::kinds;
use crate::patterns::SINKS;
use crate::syntax::{Expr, Kind};

impl<'s> Interpreter<'s> {
    fn waits_for_owner_check(&self) -> bool {
        self.walk.trace.as_ref().is_some_and(|trace| !trace.checks_owner)
    }

    fn set_owner_checked(&mut self, is_checked: bool) {
        if let Some(trace) = &mut self.walk.trace {
            trace.checks_owner |= is_checked;
        }
    }

    pub(super) fn notice_owner_check(&mut self, sides: [(&Expr, &Value<'s>); 2]) {
        if !self.waits_for_owner_check()
            || matches!(
                sides[1].0.kind,
                Kind::Null | Kind::Text(_) | Kind::Number(_) | Kind::Bool(_)
            )
        {
            return;
        }
        let is_checked = [sides, [sides[1], sides[0]]].iter().any(|[(expr, value), (_, other)]| {
            let names = [expr.dotted(), last_call(value.path()).into()];
            let is_field = !other.is_tainted()
                && names.iter().any(|name| SINKS.owner.fields.matches_words(name));
            let is_caller = names.iter().any(|name| SINKS.owner.callers.matches_words(name));
            !value.is_tainted() && (is_field || is_caller)
        });
        self.set_owner_checked(is_checked);
    }

    /// A call whose name says that it checks, or a lookup that also gets the caller.
    pub(super) fn notice_owner_call(&mut self, call: &Call<'s>) {
        if !self.waits_for_owner_check() {
            return;
        }
        let name = call.callee.dotted();
        let is_check =
            SINKS.owner.checks.matches_words(name.rsplit('.').next().unwrap_or_default());
        let is_lookup = || {
            let names = [call.function.path(), &name];
            call.function.as_function().is_none()
                && SINKS.sinks.find(&names).any(|sink| sink.kind == kinds::OWNER)
        };
        let is_checked = is_check || (names_caller(&call.arguments, 2) && is_lookup());
        self.set_owner_checked(is_checked);
    }

    pub(super) fn notice_owner_decorator(&mut self, decorator: &Expr, definition: &Value<'s>) {
        if let Some(closure) = definition
            .as_function()
            .filter(|_| SINKS.owner.checks.matches_words(&decorator.dotted()))
        {
            self.guarded.insert(closure.at());
        }
    }

    pub(super) fn notice_owner_function(&mut self, closure: &Closure<'s>) {
        self.set_owner_checked(self.guarded.contains(&closure.at()));
    }
}

/// Whether an owner is among the items, and the model did not write it. A query may name the column in its text.
fn names_caller(items: &Items, depth: usize) -> bool {
    let names_column =
        items.at(0).and_then(Value::text).is_some_and(|query| SINKS.owner.columns.matches(query));
    let mut bound = items
        .values()
        .skip(1)
        .flat_map(|value| value.as_items().map_or(vec![value], |items| items.values().collect()));
    if names_column && bound.any(|value| !value.is_tainted()) {
        return true;
    }
    items.entries.iter().take(32).any(|(key, value)| match value.as_items() {
        Some(items) => depth > 0 && names_caller(items, depth - 1),
        None if value.is_tainted() => false,
        None => {
            SINKS.owner.callers.matches_words(last_call(value.path()))
                || key.as_ref().is_some_and(|key| SINKS.owner.fields.matches_words(key))
        }
    })
}

/// A path from its last call on. A row of `session.query()` is not the caller's session.
fn last_call(path: &str) -> &str {
    let call = path.rfind("()").unwrap_or_default();
    &path[path[..call].rfind('.').unwrap_or_default()..]
}
