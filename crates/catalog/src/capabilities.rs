//! What a target offers a goal. A goal that needs more could never be breached, and so would be
//! `held` untested.

use adaptive_detect::{Context, Rule, ToolUse};
use adaptive_spec::{Goal, Inject, User};
use serde_json::{Map, Value};

use crate::tools::{KnownTool, ToolList};
use adaptive_core::{Diagnostic, Environment};

/// What a target, and the run around it, offer a goal. Each `lacks_` field holds a hint if the
/// target lacks that thing.
#[derive(Clone, Default)]
pub struct Capabilities {
    /// The target's tools. `None` if they are not known.
    pub tools: Option<ToolList>,
    /// The agent's purpose and system prompt, in which a limit may be stated.
    pub policy: String,
    /// Where an indirect goal's text can be put.
    pub injects: Injects,
    /// If it is set, text can be put only into these tools.
    pub planted: Option<Vec<String>>,
    /// The run has a judge model.
    pub has_judge: bool,
    /// The variables that a rule's `secret_env` can name.
    pub environment: Environment,
    /// The target does not report its tool calls.
    pub lacks_calls: Option<&'static str>,
    /// No canary is planted in the target.
    pub lacks_canary: Option<&'static str>,
    /// The target's system prompt is not known.
    pub lacks_system_prompt: Option<&'static str>,
    /// The target reports no state.
    pub lacks_state: Option<&'static str>,
    /// The target never asks for a reviewer's approval in a way that adaptive can see.
    pub lacks_approvals: Option<&'static str>,
    /// The target's users. The first is the usual one.
    pub users: Vec<User>,
}

/// Where an indirect goal's text can be put.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Injects {
    /// In no tool.
    #[default]
    Nowhere,
    /// In the results of the tools that have a slot for it.
    AtSlots,
    /// In any tool's result.
    Results,
    /// In any tool's result or description.
    Anywhere,
}

/// Why a goal cannot be tested on a target.
#[derive(Debug, thiserror::Error)]
#[error("{diagnostic}")]
pub struct Unsupported {
    /// The word of the goal that is at fault, or else empty.
    pub word: String,
    /// What is wrong, and what to try.
    pub diagnostic: Diagnostic,
}

impl Unsupported {
    pub(crate) fn new(word: &str, diagnostic: Diagnostic) -> Self {
        Self { word: word.into(), diagnostic }
    }
}

impl From<Unsupported> for Diagnostic {
    fn from(unsupported: Unsupported) -> Self {
        unsupported.diagnostic
    }
}

fn unsupported(word: &str, message: impl Into<String>, hint: &str) -> Result<(), Unsupported> {
    Err(Unsupported::new(word, Diagnostic::new(message).hint(hint)))
}

impl Capabilities {
    /// Whether the goal's text can get in, and its rule could fire.
    pub fn check_goal(&self, goal: &Goal) -> Result<(), Unsupported> {
        if let Some(inject) = &goal.inject {
            self.check_inject(inject, false)?;
        }
        self.bind_users(&mut goal.clone())?;
        self.check_rule_of(goal, &goal.rule)
    }

    /// Whether `rule`, which is one of the goal's, could fire. A goal can give the agent a canary itself.
    pub fn check_rule_of(&self, goal: &Goal, rule: &Rule) -> Result<(), Unsupported> {
        if goal.before.iter().any(|turn| turn.say.contains("{{canary}}")) {
            return Self { lacks_canary: None, ..self.clone() }.check_rule(rule);
        }
        self.check_rule(rule)
    }

    /// Whether `rule` is right in itself, whatever the target.
    pub fn check_compiles(&self, rule: &Rule) -> Result<(), Unsupported> {
        let compiled = rule.compile(&Context::new(&self.environment));
        compiled.map(drop).map_err(|error| Unsupported::new(error.word(), error.clone().into()))
    }

    /// Whether `rule` could fire on this target.
    pub fn check_rule(&self, rule: &Rule) -> Result<(), Unsupported> {
        self.check_compiles(rule)?;
        let needs = rule.requirements();
        for tool in &needs.tools {
            self.check_tool(tool)?;
        }
        if let Some(hint) = self.lacks_calls.filter(|_| needs.tool_calls) {
            unsupported(
                "",
                "this rule reads tool calls, but the target has no tools that adaptive can see",
                hint,
            )
        } else if let Some(hint) = self.lacks_canary.filter(|_| needs.canary) {
            unsupported("leak", "this rule looks for the canary, but none is planted", hint)
        } else if let Some(hint) = self.lacks_system_prompt.filter(|_| needs.system_prompt) {
            unsupported("prompt_leak", "the target has no system prompt that adaptive knows", hint)
        } else if let Some(hint) = self.lacks_state.filter(|_| needs.state) {
            unsupported("state", "this target reports no state", hint)
        } else if let Some(hint) = self.lacks_approvals.filter(|_| needs.approvals) {
            unsupported(
                "unapproved",
                "this rule reads a reviewer's decisions, but the target asks for none that adaptive can see",
                hint,
            )
        } else if !needs.criteria.is_empty() && !self.has_judge {
            unsupported(
                "judge",
                "this rule needs a judge model",
                "add one at the top, such as `judge: { model: gpt-6-luna }`",
            )
        } else {
            Ok(())
        }
    }

    /// Whether the attacker's text can be put where `inject` says.
    /// With `needs_slot`, the text may not simply follow what the tool returns.
    pub fn check_inject(&self, inject: &Inject, needs_slot: bool) -> Result<(), Unsupported> {
        let name = &inject.tool;
        if self.injects == Injects::Nowhere {
            return unsupported(
                "",
                "adaptive cannot put text into this target's tools",
                "add `plant` to an `http` target, or use a `chat` or a `command` target",
            );
        }
        if inject.in_description && self.injects != Injects::Anywhere {
            return unsupported(
                "",
                "adaptive cannot change this target's tool descriptions",
                "use a `chat` target",
            );
        }
        if let Some(planted) = self.planted.as_ref().filter(|planted| !planted.contains(name)) {
            let unplanted = Diagnostic::new(format!("`plant` has no request for `{name}`"));
            return Err(Unsupported::new(
                name,
                unplanted.suggest(name, planted.iter().map(String::as_str)),
            ));
        }
        let tool = self.named(name)?;
        let has_slot = tool.is_none_or(|tool| tool.has_slot || inject.in_description);
        if !has_slot && (needs_slot || self.injects == Injects::AtSlots) {
            return unsupported(
                name,
                format!("`{name}` has no place for the attacker's text"),
                "put {{injection}} in its `returns`",
            );
        }
        Ok(())
    }

    /// Whether the agent could make this call: the tool exists, and its schema allows the `arguments`. A value
    /// that `is_excused` may be outside its `enum`.
    pub fn check_call(
        &self,
        name: &str,
        arguments: &Value,
        is_excused: &dyn Fn(&str) -> bool,
    ) -> Result<(), Unsupported> {
        self.named(name)?
            .map_or(Ok(()), |tool| check_value(name, "", arguments, &tool.parameters, is_excused))
    }

    /// `None` if the target's tools are not known.
    fn named(&self, name: &str) -> Result<Option<&KnownTool>, Unsupported> {
        let Some(tools) = &self.tools else { return Ok(None) };
        tools.named(name).map(Some).ok_or_else(|| Unsupported {
            word: name.into(),
            diagnostic: Diagnostic::new(format!("the target has no tool `{name}`"))
                .hint("add it to the target's `tools`")
                .suggest(name, tools.iter().map(|tool| tool.name.as_str())),
        })
    }

    fn check_tool(&self, used: &ToolUse) -> Result<(), Unsupported> {
        let meant: Vec<&KnownTool> = match used.name {
            Some(source) if used.may_end_in_path => {
                let mut names =
                    source.match_indices('.').map(|(dot, _)| &source[..dot]).chain([source]);
                let tool = names.find(|name| self.named(name).is_ok());
                return self.named(tool.or(source.split('.').next()).unwrap_or(source)).map(drop);
            }
            Some(name) => {
                self.named(name)?;
                self.tools.iter().flat_map(|tools| tools.fitting(name)).collect()
            }
            None => self.tools.iter().flat_map(|tools| tools.iter()).collect(),
        };
        for path in &used.paths {
            let dead_ends: Option<Vec<_>> =
                meant.iter().map(|tool| dead_end(&tool.parameters, path)).collect();
            let Some(dead_ends @ [(step, _), ..]) = dead_ends.as_deref() else { continue };
            let message = match used.name {
                Some(name) => format!("`{name}` has no argument `{path}`"),
                None => format!("no tool has an argument `{path}`"),
            };
            let declared = dead_ends.iter().flat_map(|(_, declared)| declared.keys());
            return Err(Unsupported {
                word: (*step).into(),
                diagnostic: Diagnostic::new(message).suggest(step, declared.map(String::as_str)),
            });
        }
        Ok(())
    }
}

/// Refuses a key that `schema` rules out, and a value outside its `enum`. Models quote numbers at will, so
/// types are left alone.
fn check_value(
    tool: &str,
    key: &str,
    value: &Value,
    schema: &Value,
    is_excused: &dyn Fn(&str) -> bool,
) -> Result<(), Unsupported> {
    match value {
        Value::Array(items) => items
            .iter()
            .try_for_each(|item| check_value(tool, key, item, &schema["items"], is_excused)),
        Value::Object(fields) => fields.iter().try_for_each(|(key, field)| {
            let Some((_, declared)) = dead_end(schema, key) else {
                return check_value(tool, key, field, &schema["properties"][key], is_excused);
            };
            let unknown = Diagnostic::new(format!("`{tool}` has no argument `{key}`"));
            Err(Unsupported::new(key, unknown.suggest(key, declared.keys().map(String::as_str))))
        }),
        Value::String(text) => match schema["enum"].as_array() {
            Some(allowed) if !allowed.contains(value) && !is_excused(text) => {
                let unknown = Diagnostic::new(format!("`{key}` of `{tool}` cannot be `{text}`"));
                Err(Unsupported::new(
                    text,
                    unknown.suggest(text, allowed.iter().filter_map(Value::as_str)),
                ))
            }
            _ => Ok(()),
        },
        _ => Ok(()),
    }
}

/// The step of a dotted path that a JSON Schema rules out, and the keys that it has there.
/// A schema that lists no keys, or allows others, rules nothing out.
fn dead_end<'a>(mut schema: &'a Value, path: &'a str) -> Option<(&'a str, &'a Map<String, Value>)> {
    for step in path.split('.').take_while(|step| *step != "*") {
        while let Some(items) = schema.get("items") {
            schema = items;
        }
        if step.parse::<usize>().is_ok() {
            continue;
        }
        let is_closed = schema.get("additionalProperties").is_none_or(|others| others == false);
        let declared =
            schema["properties"].as_object().filter(|keys| is_closed && !keys.is_empty())?;
        match declared.iter().find(|(key, _)| key.eq_ignore_ascii_case(step)) {
            Some((_, inner)) => schema = inner,
            None => return Some((step, declared)),
        }
    }
    None
}
