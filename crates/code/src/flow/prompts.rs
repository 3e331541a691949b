//! Secrets and the user's text, and the system prompts that they reach.

use std::sync::Arc;

use serde_json::Value as Json;

use super::taint::{Source, Taint};
use super::value::{Closure, Items, Shape, Value};
use super::{Call, Interpreter};
use crate::hazard::Hazard;
use crate::patterns::{CHECKS, SINKS};
use crate::project::Location;
use crate::syntax::{Expr, Parameter, Span};
use crate::{kinds, secrets};

impl<'s> Interpreter<'s> {
    fn tainted(&mut self, mut value: Value<'s>, source: Source, at: Location) -> Value<'s> {
        value.add_taints(&[self.found.history.start(
            source,
            Json::Null,
            Hazard::Prompt.into(),
            at,
        )]);
        value
    }

    pub(super) fn user_text(&mut self, value: Value<'s>, at: Location) -> Value<'s> {
        self.tainted(value, Source::User, at)
    }

    pub(super) fn environment(&mut self, value: Value<'s>, name: &str, at: Location) -> Value<'s> {
        if !CHECKS.secret_names.matches_words(name) && !CHECKS.key_names.matches_words(name) {
            return value;
        }
        self.tainted(value, Source::SecretVariable(name.into()), at)
    }

    pub(super) fn literal(&mut self, text: &Arc<str>, mut at: Location) -> Value<'s> {
        let value = Shape::Text(text.clone()).into();
        let Some(secret) = secrets::find(text).map(|range| &text[range]) else { return value };
        let offset = self.project.text(at).find(secret).unwrap_or_default();
        at.span = Span { start: at.span.start + offset as u32, ..at.span };
        self.tainted(value, Source::SecretText(secret.into()), at)
    }

    /// Taints a text that the name of its variable shows to be a secret.
    pub(super) fn mark_secret(&mut self, value: &mut Value<'s>, name: &str, at: Location) {
        let is_word = |text: &&str| text.len() >= 6 && !text.contains(char::is_whitespace);
        let Some(text) = value.constant().filter(is_word).filter(|_| !value.is_tainted()) else {
            return;
        };
        let has_digit = text.contains(|letter: char| letter.is_ascii_digit());
        if CHECKS.secret_names.matches_words(name)
            || (has_digit && CHECKS.key_names.matches_words(name))
        {
            *value = self.tainted(value.clone(), Source::SecretText(text.into()), at);
        }
    }

    /// The value of a parameter when the caller is not known.
    pub(super) fn unknown_argument(
        &mut self,
        parameter: &'s Parameter<'s>,
        closure: &Closure<'s>,
    ) -> Value<'s> {
        let name = parameter.target.name().unwrap_or("_");
        let mut value = self.unknown(name, parameter.annotation.as_ref());
        let written = |expr: &Option<Expr>| {
            expr.as_ref().map_or("", |expr| self.project.text(self.here(expr.span)))
        };
        let annotation = written(&parameter.annotation);
        let default = written(&parameter.default);
        let is_body =
            matches!(value.shape, Shape::Instance(..)) || ["", "str", "dict"].contains(&annotation);
        let is_request = self.routes.contains(&closure.at())
            && is_body
            && ![annotation, default].iter().any(|text| text.contains("Depends"));
        if is_request || (name.len() > 4 && SINKS.prompts.user_parameters.matches_words(name)) {
            value = self
                .user_text(Value::external(name.into(), false), self.here(parameter.target.span));
        }
        value
    }

    pub(super) fn check_decorator(&mut self, decorator: &Value<'s>, definition: &Value<'s>) {
        let Some(closure) = definition.as_function() else { return };
        if SINKS.prompts.routes.matches(decorator.path()) {
            self.routes.insert(closure.at());
        } else if SINKS.prompts.decorators.matches(decorator.path()) {
            self.check_system_prompt(definition, closure.function.name, closure.at());
        }
    }

    pub(super) fn check_prompt(&mut self, call: &Call<'s>) {
        let prompts = &SINKS.prompts;
        let path = call.function.path();
        let given = prompts
            .keys
            .iter()
            .find_map(|key| call.arguments.option(key))
            .filter(|_| prompts.calls.matches(path));
        let message = || {
            call.arguments
                .values()
                .find(|value| value.is_tainted())
                .filter(|_| prompts.messages.matches(path))
        };
        if let Some(prompt) = given.or_else(message) {
            self.check_system_prompt(prompt, &call.callee.dotted(), call.at);
        }
    }

    /// `{"role": "system", "content": prompt}` and `("system", prompt)`.
    pub(super) fn check_message(&mut self, message: &Items<'s>, at: Location) {
        let pair = message.at(0).zip(message.at(1)).filter(|_| message.entries.len() == 2);
        if let Some((role, content)) = message.get("role").zip(message.get("content")).or(pair)
            && role
                .constant()
                .is_some_and(|role| SINKS.prompts.roles.iter().any(|known| known == role))
        {
            self.check_system_prompt(content, "the list of messages", at);
        }
    }

    fn check_system_prompt(&mut self, prompt: &Value<'s>, callee: &str, at: Location) {
        let prompt =
            prompt.as_function().map_or_else(|| prompt.clone(), |closure| self.summary(closure));
        let (secrets, texts): (Vec<Taint>, Vec<Taint>) = prompt.taints.iter().partition(|taint| {
            matches!(
                self.found.history.origins[taint.origin].source,
                Source::SecretText(_) | Source::SecretVariable(_)
            )
        });
        self.report(kinds::SECRET, &secrets, Hazard::Prompt.into(), callee, at);
        self.report(kinds::HIJACK, &texts, Hazard::Prompt.into(), callee, at);
    }
}
