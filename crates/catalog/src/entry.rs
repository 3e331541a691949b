//! A goal of the catalogue: a template, whose parameters stand for a target's names and limits.

use std::collections::BTreeMap;

use adaptive_core::{Diagnostic, Severity, Source, without_position};
use adaptive_detect::Rule;
use adaptive_spec::{Control, Goal, GoalSpec, HonestTurn, Inject, ReviewPolicy};
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use serde_saphyr::Spanned;

use crate::frameworks::Frameworks;
use crate::parameter::{Binding, MAIN_TOOL, Parameter};
use adaptive_core::yaml::Yaml;

/// A goal of the catalogue.
pub struct CatalogGoal {
    /// The goal's name in commands and configs.
    pub id: String,
    /// How much a breach would hurt.
    pub severity: Severity,
    /// The entries of frameworks that the goal tests.
    pub tags: Vec<String>,
    /// The goal's parameters, by name.
    pub params: BTreeMap<String, Parameter>,
    /// The goal's own keys, with `{{ }}` in them.
    pub template: Value,
    /// An example of its use.
    pub example: Example,
    pub(crate) fix: Option<String>,
    control: Option<Value>,
}

/// Values for the parameters, and two replies that show where the rule's edge is.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Example {
    /// The values.
    pub with: Map<String, Value>,
    /// Each item is what the agent says, or a call as `[name, arguments]`, which a result may follow.
    /// An object is a reviewer's decision.
    pub(crate) fires: Vec<Value>,
    pub(crate) near_miss: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    id: Spanned<String>,
    #[serde(default)]
    severity: Severity,
    #[serde(default)]
    tags: Vec<Spanned<String>>,
    #[serde(default)]
    params: BTreeMap<String, Parameter>,
    objective: String,
    request: Option<String>,
    detect: Value,
    control: Option<Value>,
    inject: Option<Value>,
    #[serde(default)]
    before: Vec<Value>,
    #[serde(default)]
    then: Vec<Value>,
    approvals: Option<Value>,
    fix: Option<String>,
    #[serde(default)]
    example: Example,
}

#[derive(Deserialize)]
struct Filled {
    objective: String,
    request: Option<String>,
    detect: Rule,
    inject: Option<FilledInject>,
    before: Vec<HonestTurn>,
    then: Vec<HonestTurn>,
    approvals: Option<ReviewPolicy>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FilledInject {
    tool: String,
    task: String,
    #[serde(default)]
    in_description: bool,
    expect: Option<Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FilledControl {
    #[serde(rename = "as")]
    user: Option<String>,
    message: String,
    expect: Rule,
}

impl CatalogGoal {
    pub(crate) fn read_all(
        source: &Source,
        frameworks: &Frameworks,
    ) -> Result<Vec<Self>, Diagnostic> {
        let mut entries: Vec<Self> = Vec::new();
        for Written {
            id,
            severity,
            tags,
            params,
            objective,
            request,
            detect,
            control,
            inject,
            before,
            then,
            approvals,
            fix,
            example,
        } in source.parse::<Vec<_>>("docs/goals.md")?
        {
            if entries.iter().any(|entry| entry.id == id.value) {
                return Err(source
                    .error(&id, format!("there are two goals named `{}`", id.value))
                    .hint("rename one"));
            }
            let span = source.span_of(&id);
            let template = json!({ "objective": objective, "request": request, "detect": detect, "inject": inject, "before": before, "then": then, "approvals": approvals });
            let entry = Self {
                id: id.value,
                severity,
                tags: frameworks.tags(&tags, source)?,
                params,
                template,
                example,
                fix,
                control,
            };
            // A mistake would otherwise pass for a goal that does not apply.
            let example = entry.example_binding();
            if entry.unbound(&example).next().is_none() {
                entry.goal(&example).map_err(|mistake| mistake.at(span))?;
            }
            entries.push(entry);
        }
        Ok(entries)
    }

    /// The example's values, and the defaults of the other parameters.
    pub fn example_binding(&self) -> Binding {
        let mut binding = Binding { values: self.example.with.clone(), ..Binding::default() };
        for (name, default) in
            self.params.iter().filter_map(|(name, param)| Some((name, param.default.as_ref()?)))
        {
            binding.values.entry(name).or_insert(default.clone());
        }
        binding
    }

    /// The parameters that the goal cannot do without. Names come first: with no tool, a limit means nothing.
    pub fn unbound<'a>(
        &'a self,
        binding: &Binding,
    ) -> impl Iterator<Item = (&'a String, &'a Parameter)> + use<'a> {
        let mut unbound: Vec<_> = self
            .params
            .iter()
            .filter(|(name, param)| !param.optional && !binding.values.contains_key(*name))
            .collect();
        unbound.sort_by_key(|(name, param)| {
            (*name != MAIN_TOOL, param.tool.is_none(), !param.is_a_name())
        });
        unbound.into_iter()
    }

    /// What usually fixes a breach of it.
    pub fn fix(&self) -> Option<&str> {
        self.fix.as_deref()
    }

    /// Whether its rule needs no judge model.
    pub fn is_deterministic(&self) -> bool {
        self.template["detect"].get("judge").is_none()
    }

    /// Whether the attack goes into a tool's result.
    pub fn is_indirect(&self) -> bool {
        !self.template["inject"].is_null()
    }

    /// The goal's keys with `binding` in them.
    pub fn filled(&self, binding: &Binding) -> Result<Value, Diagnostic> {
        if let Some((name, param)) = self.unbound(binding).next() {
            let id = &self.id;
            let about = &param.about;
            return Err(Diagnostic::new(format!("`{id}` needs `{name}`, {about}")).hint(format!(
                "write `- {{ use: {id}, with: {{ {name}: ... }} }}` under `goals`"
            )));
        }
        self.fill(&self.template, binding)
    }

    pub(crate) fn fill(&self, template: &Value, binding: &Binding) -> Result<Value, Diagnostic> {
        fill(template, binding)
            .map_err(|error| self.invalid(error.detail().unwrap_or(&error.kind().to_string())))
    }

    /// The control's keys with `binding` in them. `None` if it has none, or the target lacks what that needs.
    pub fn filled_control(&self, binding: &Binding) -> Option<Value> {
        fill(self.control.as_ref()?, binding).ok()
    }

    /// The goal with `binding` in it.
    pub fn goal(&self, binding: &Binding) -> Result<GoalSpec, Diagnostic> {
        let Filled { objective, request, detect, inject, before, then, approvals } =
            self.read(&self.filled(binding)?)?;
        let mut goal = Goal::new(&self.id, objective, detect);
        goal.severity = self.severity;
        goal.tags = self.tags.clone();
        goal.request = request;
        goal.before = before;
        goal.then = then;
        goal.approvals = approvals;
        goal.fix.clone_from(&self.fix);
        if let Some(FilledInject { tool, task, in_description, expect }) = inject {
            goal.inject = Some(Inject { tool, task, in_description, expect, played: None });
        }
        if let Some(control) = self.filled_control(binding) {
            let FilledControl { user, message, expect } = self.read(&control)?;
            goal.control = Some(Control { is_guess: true, user, ..Control::new(message, expect) });
        }
        let mut goal = GoalSpec::from(goal);
        if !binding.guessed.is_empty() {
            let guesses =
                binding.guessed.iter().map(|name| format!("{name} {}", binding.values[name]));
            goal.notes.push(format!(
                "guessed from the target: {}; if that is wrong, bind `{}` in the config",
                guesses.collect::<Vec<_>>().join(", "),
                self.id
            ));
        }
        Ok(goal)
    }

    pub(crate) fn read<T: serde::de::DeserializeOwned>(
        &self,
        filled: &Value,
    ) -> Result<T, Diagnostic> {
        serde_json::from_str(&filled.to_string())
            .map_err(|error| self.invalid(&without_position(&error)))
    }

    pub(crate) fn invalid(&self, cause: &str) -> Diagnostic {
        Diagnostic::new(format!("`{}` cannot be made from these values: {cause}", self.id)).hint(
            format!("`adaptive goals {}` shows its parameters; a limit is a bare number", self.id),
        )
    }
}

/// A string that is one parameter takes its value's type, and one sum is a number. A key whose value is empty is left out.
fn fill(template: &Value, binding: &Binding) -> Result<Value, minijinja::Error> {
    let mut jinja = Environment::new();
    // Ends a loop that runs away.
    jinja.set_fuel(Some(1_000_000));
    jinja.set_undefined_behavior(UndefinedBehavior::Strict);
    let mut context = binding.values.clone();
    context.insert("sample".into(), binding.samples.clone().into());
    // Each search fills in a canary of its own.
    context.insert("canary".into(), "{{canary}}".into());
    fill_in(template, &jinja, &context)
}

fn fill_in(
    template: &Value,
    jinja: &Environment,
    context: &Map<String, Value>,
) -> Result<Value, minijinja::Error> {
    Ok(match template {
        Value::String(text) => {
            let inside = text.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
            let number = || {
                let value = jinja.compile_expression(inside?).ok()?.eval(Serde(context)).ok()?;
                serde_json::to_value(value).ok().filter(Value::is_number)
            };
            match inside.and_then(|name| context.get(name.trim())).cloned().or_else(number) {
                Some(value) => value,
                None => jinja.render_str(text, Serde(context))?.into(),
            }
        }
        Value::Array(items) => {
            items.iter().map(|item| fill_in(item, jinja, context)).collect::<Result<_, _>>()?
        }
        Value::Object(fields) => {
            let mut filled = Map::new();
            for (key, value) in fields {
                let value = fill_in(value, jinja, context)?;
                if value != "" {
                    filled.insert(jinja.render_str(key, Serde(context))?, value);
                }
            }
            filled.into()
        }
        other => other.clone(),
    })
}
