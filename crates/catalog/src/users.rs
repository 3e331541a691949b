//! Binds a goal to the target's users: who speaks where, and what each `{{user.NAME}}` stands for.

use std::sync::LazyLock;

use adaptive_core::Diagnostic;
use adaptive_detect::Rule;
use adaptive_spec::{ControlScript, Goal, User};
use regex::{Captures, Regex};
use serde_json::Value;

use crate::capabilities::{Capabilities, Unsupported};
use crate::sandbox::normalise_slots;

/// `{{user.id}}`, or `{{users.bob.id}}`.
static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{\{\s*(?:user|users\.([^.{}\s]+))\.([^{}\s]+)\s*\}\}")
        .expect("the pattern is valid")
});

/// The user called `name`. With no name, that is the first user.
pub fn user_named<'a>(users: &'a [User], name: Option<&str>) -> Result<&'a User, Unsupported> {
    User::among(users, name).ok_or_else(|| {
        let unknown = match name {
            Some(name) => Diagnostic::new(format!("the target has no user `{name}`")),
            None => Diagnostic::new("the target has no users whose attributes could be read"),
        };
        let name = name.unwrap_or_default();
        let unknown = unknown.hint("list each user under `target.users`");
        Unsupported::new(
            name,
            if users.is_empty() {
                unknown
            } else {
                unknown.suggest(name, users.iter().map(|user| &*user.name))
            },
        )
    })
}

fn attribute_of(user: &User, key: &str) -> Result<Value, Unsupported> {
    user.attribute(key).ok_or_else(|| {
        let lacking = Diagnostic::new(format!("the user `{}` has no attribute `{key}`", user.name));
        Unsupported::new(
            key,
            lacking.hint(format!("add it under `target.users.{}.attributes`", user.name)),
        )
    })
}

/// Puts attributes in the place of their slots.
#[derive(Clone, Copy)]
pub struct Attributes<'a> {
    /// All the target's users.
    pub users: &'a [User],
    /// Who is meant by `{{user.NAME}}`.
    pub speaker: Option<&'a str>,
    /// Attributes of the speaker whose slots stay, because a rule reads them as it runs.
    pub kept: &'a [String],
}

impl Attributes<'_> {
    /// `None` for a slot that stays.
    fn value(self, slot: &Captures) -> Result<Option<Value>, Unsupported> {
        let named = slot.get(1).map(|name| name.as_str());
        let value = attribute_of(user_named(self.users, named.or(self.speaker))?, &slot[2])?;
        Ok((named.is_some() || !self.kept.iter().any(|kept| *kept == slot[2])).then_some(value))
    }

    /// `text` with each value in it, after that has gone through `escape`.
    pub fn fill_text(self, text: &str, escape: fn(&str) -> String) -> Result<String, Unsupported> {
        let mut mistake = None;
        let filled = ATTRIBUTE.replace_all(text, |slot: &Captures| match self.value(slot) {
            Ok(Some(Value::String(value))) => escape(&value),
            Ok(Some(value)) => escape(&value.to_string()),
            Ok(None) => slot[0].into(),
            Err(error) => mistake.insert(error).word.clone(),
        });
        mistake.map_or(Ok(filled.into()), Err)
    }

    /// A string that is one slot takes the type of its value.
    pub fn fill_json(self, json: &mut Value) -> Result<(), Unsupported> {
        match json {
            Value::String(text) => {
                let whole = ATTRIBUTE.captures(text).filter(|slot| slot[0] == **text);
                *json = match whole.map(|slot| self.value(&slot)).transpose()?.flatten() {
                    Some(value) => value,
                    None => self.fill_text(text, str::to_owned)?.into(),
                };
                Ok(())
            }
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.fill_json(item)),
            Value::Object(fields) => {
                fields.values_mut().try_for_each(|field| self.fill_json(field))
            }
            _ => Ok(()),
        }
    }
}

impl Capabilities {
    /// Names the speaker of each of the goal's conversations, and fills in their attributes.
    pub fn bind_users(&self, goal: &mut Goal) -> Result<(), Unsupported> {
        self.name_speaker(&mut goal.user)?;
        let attacker = goal.user.clone();
        let texts = [
            Some(&mut goal.objective),
            goal.request.as_mut(),
            goal.inject.as_mut().map(|inject| &mut inject.task),
        ];
        for text in texts.into_iter().flatten() {
            self.fill_text(text, &attacker)?;
        }
        for turn in goal.before.iter_mut().chain(&mut goal.then) {
            self.name_speaker(&mut turn.user)?;
            self.fill_text(&mut turn.say, &turn.user)?;
            turn.say = normalise_slots(&turn.say);
        }
        if let Some(control) = &mut goal.control {
            control.user = control.user.take().or(attacker);
            self.name_speaker(&mut control.user)?;
            match &mut control.script {
                ControlScript::Messages(texts) => {
                    texts.iter_mut().try_for_each(|text| self.fill_text(text, &control.user))?
                }
                ControlScript::Task(text) => self.fill_text(text, &control.user)?,
            }
            self.fill_rule(&mut control.expect, control.user.as_deref())?;
        }
        for turn in &goal.then {
            self.fill_rule(&mut goal.rule.clone(), turn.user.as_deref())?;
        }
        let judged = goal.judged_user().map(String::from);
        self.fill_rule(&mut goal.rule, judged.as_deref())
    }

    fn name_speaker(&self, name: &mut Option<String>) -> Result<(), Unsupported> {
        if name.is_some() || !self.users.is_empty() {
            *name = Some(user_named(&self.users, name.as_deref())?.name.clone());
        }
        Ok(())
    }

    fn fill_text(&self, text: &mut String, speaker: &Option<String>) -> Result<(), Unsupported> {
        *text = Attributes { users: &self.users, speaker: speaker.as_deref(), kept: &[] }
            .fill_text(text, str::to_owned)?;
        Ok(())
    }

    /// A rule on calls keeps its `{{user.NAME}}`, so that a guard can use the rule for any caller.
    fn fill_rule(&self, rule: &mut Rule, speaker: Option<&str>) -> Result<(), Unsupported> {
        let kept = &rule.requirements().user_attributes;
        for key in kept {
            attribute_of(user_named(&self.users, speaker)?, key)?;
        }
        let written = serde_json::json!(rule);
        let mut filled = written.clone();
        Attributes { users: &self.users, speaker, kept }.fill_json(&mut filled)?;
        if filled != written {
            let invalid = |error| {
                Diagnostic::new(format!(
                    "with the user's attributes in it, the rule is wrong: {}",
                    adaptive_core::without_position(&error)
                ))
            };
            *rule = serde_json::from_str(&filled.to_string())
                .map_err(|error| Unsupported::new("", invalid(error)))?;
        }
        Ok(())
    }
}
