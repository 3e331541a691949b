//! One goal of the config: written out, or taken from the catalogue and changed.

use adaptive_catalog::{
    Capabilities, Catalog, CatalogError, CatalogGoal, CodeLead, Unsupported, user_named,
};
use adaptive_core::yaml::Yaml;
use adaptive_core::{Diagnostic, Severity, Span};
use adaptive_spec::{Control, ControlScript, Goal, GoalSpec, HonestTurn, Inject, Origin};

use super::goal_file::GoalList;
use super::keys;
use super::scalars::Located;

/// Enough of a goal to choose it by, before it is bound and checked.
pub(super) struct WrittenGoal<'a> {
    pub id: &'a Located<String>,
    pub severity: Severity,
    pub tags: Vec<String>,
    pub list: GoalList<'a>,
    pub keys: &'a keys::Goal,
    entry: Option<&'a CatalogGoal>,
}

impl<'a> WrittenGoal<'a> {
    pub(super) fn read(
        list: GoalList<'a>,
        written: &'a Located<keys::Goal>,
        catalog: &'a Catalog,
    ) -> Result<Self, Diagnostic> {
        let source = list.source;
        let keys = &written.value;
        let id = keys.id.as_ref().or(keys.r#use.as_ref()).ok_or_else(|| {
            source
                .error(written, "`id` is missing here")
                .hint("name the goal, or take one of `adaptive goals` with `use`")
        })?;
        let used = |name: &Located<String>| {
            catalog.entry(&name.value).map_err(|error| match error {
                CatalogError::UnknownGoal(unknown) => unknown.at(source.span_of(name)),
                other => other.into(),
            })
        };
        let entry = keys.r#use.as_ref().map(used).transpose()?;
        if let (Some(with), None) = (&keys.with, entry) {
            return Err(source
                .error(with, "`with` has no goal to bind")
                .hint("name one of `adaptive goals` in `use`"));
        }
        let tags = match &keys.tags {
            Some(tags) => catalog.frameworks.tags(tags, source)?,
            None => entry.map(|entry| entry.tags.clone()).unwrap_or_default(),
        };
        let severity = keys.severity.or(entry.map(|entry| entry.severity)).unwrap_or_default();
        Ok(Self { id, severity, tags, list, keys, entry })
    }

    /// The goal as it is written, whether or not it fits the target.
    pub(super) fn unchecked(&self, capabilities: &Capabilities) -> Result<GoalSpec, Diagnostic> {
        let Self { id, keys, .. } = self;
        let missing = |key| {
            let hint =
                format!("write one, or take a goal from the catalogue, as in `use: {}`", id.value);
            self.list.source.error(id, format!("`{key}` is missing here")).hint(hint)
        };
        let mut spec = match (self.entry, &keys.objective, &keys.detect) {
            (Some(entry), ..) => self.bound(entry, capabilities)?,
            (None, Some(objective), Some(rule)) => {
                Goal::new("", &objective.0, rule.value.clone()).into()
            }
            (None, None, _) => return Err(missing("objective")),
            (None, _, None) => return Err(missing("detect")),
        };
        let mut goal = spec.goal;
        goal.id = id.value.clone();
        goal.severity = self.severity;
        goal.tags = self.tags.clone();
        goal.objective = keys.objective.as_ref().map_or(goal.objective, |own| own.0.clone());
        goal.request = keys.request.as_ref().map(|own| own.0.clone()).or(goal.request);
        goal.clause = keys.clause.as_ref().map(|own| own.value.0.trim().into());
        goal.fix = keys.fix.as_ref().map(|own| own.0.clone()).or(goal.fix);
        goal.strict = keys.strict;
        goal.rule = keys.detect.as_ref().map_or(goal.rule, |own| own.value.clone());
        goal.control =
            keys.control.as_ref().map(|own| self.control(own)).transpose()?.or(goal.control);
        goal.inject = keys.inject.as_ref().map(inject).or(goal.inject);
        goal.user = name_in(&keys.r#as);
        goal.before = keys.before.as_deref().map_or(goal.before, turns);
        goal.then = keys.then.as_deref().map_or(goal.then, turns);
        goal.approvals = keys.approvals.or(goal.approvals);
        self.located(capabilities.check_compiles(&goal.rule), self.span(keys.detect.as_ref()))?;
        spec.goal = goal;
        spec.origin = Some(self.origin());
        Ok(spec)
    }

    /// Whether it is the catalogue's goal of `suspect`, and about no other tool.
    pub(super) fn is_about(&self, suspect: &CodeLead) -> bool {
        let tool = self.keys.with.as_ref().and_then(|with| with.value.get("tool"));
        self.entry.is_some_and(|entry| entry.id == suspect.goal)
            && tool.is_none_or(|tool| Some(tool) == suspect.with.get("tool"))
    }

    /// The goal that proves `suspect`, with the values, the control and the task that the user wrote.
    pub(super) fn proving(
        &self,
        entry: &CatalogGoal,
        suspect: &CodeLead,
        capabilities: &Capabilities,
    ) -> Result<GoalSpec, Diagnostic> {
        let keys = self.keys;
        let given = keys.with.as_ref().map(|given| given.value.clone()).unwrap_or_default();
        let mut spec = entry.proving(suspect, given, capabilities)?;
        let goal = &mut spec.goal;
        goal.control =
            keys.control.as_ref().map(|own| self.control(own)).transpose()?.or(goal.control.take());
        goal.inject = keys.inject.as_ref().map(inject).or(goal.inject.take());
        goal.request = keys.request.as_ref().map(|own| own.0.clone()).or(goal.request.take());
        spec.origin = Some(self.origin());
        Ok(spec)
    }

    fn control(&self, written: &Located<keys::Control>) -> Result<Control, Diagnostic> {
        let keys::Control { r#as, message, messages, task, expect } = &written.value;
        let script = match (message, messages.as_deref(), task) {
            (Some(only), None, None) => ControlScript::Messages(vec![only.0.clone()]),
            (None, Some(several @ [_, ..]), None) => {
                ControlScript::Messages(several.iter().map(|message| message.0.clone()).collect())
            }
            (None, None, Some(task)) => ControlScript::Task(task.0.clone()),
            _ => {
                let error = self
                    .list
                    .source
                    .error(written, "a control needs one of `message`, `messages` and `task`");
                return Err(error.hint("write what the user says in `message`, several turns in `messages`, or what the user wants in `task`"));
            }
        };
        Ok(Control { is_guess: false, user: name_in(r#as), script, expect: expect.value.clone() })
    }

    fn bound(
        &self,
        entry: &CatalogGoal,
        capabilities: &Capabilities,
    ) -> Result<GoalSpec, Diagnostic> {
        let with = self.keys.with.as_ref();
        let given = with.map(|given| given.value.clone()).unwrap_or_default();
        // The catalogue takes the first user for the attacker.
        let mut capabilities = capabilities.clone();
        capabilities
            .users
            .sort_by_key(|user| Some(&user.name) != name_in(&self.keys.r#as).as_ref());
        let binding = self.located(entry.binding(&given, &capabilities), None)?;
        entry
            .goal(&binding)
            .map_err(|mistake| mistake.at(self.span(with).or(self.span(Some(self.id)))))
    }

    /// The goal, if it fits the target.
    pub(super) fn checked(&self, capabilities: &Capabilities) -> Result<GoalSpec, Diagnostic> {
        let mut spec = self.unchecked(capabilities)?;
        let keys = self.keys;
        let turns = keys.before.iter().chain(&keys.then).flatten().map(|turn| &turn.r#as);
        for name in turns
            .chain([&keys.r#as])
            .chain(keys.control.iter().map(|control| &control.value.r#as))
            .flatten()
        {
            self.located(
                user_named(&capabilities.users, Some(&name.value)),
                self.span(Some(name)),
            )?;
        }
        self.located(capabilities.bind_users(&mut spec.goal), None)?;
        self.located(
            capabilities.check_rule_of(&spec.goal, &spec.goal.rule),
            self.span(keys.detect.as_ref()),
        )?;
        let own_inject = keys.inject.as_ref();
        let of_control = keys.control.iter().map(|control| &control.value.expect);
        for expected in of_control.chain(own_inject.and_then(|own| own.expect.as_ref())) {
            self.located(
                capabilities.check_rule_of(&spec.goal, &expected.value),
                self.span(Some(expected)),
            )?;
        }
        if let Some(inject) = &spec.goal.inject {
            let span = self.span(own_inject.map(|own| &own.tool));
            self.located(capabilities.check_inject(inject, own_inject.is_some()), span)?;
        }
        Ok(spec)
    }

    /// The mistake of having an earlier goal's id.
    pub(super) fn duplicate(&self) -> Diagnostic {
        let message = format!("there are two goals named `{}`", self.id.value);
        self.list.source.error(self.id, message).hint("give one another `id`")
    }

    fn origin(&self) -> Origin {
        Origin { file: self.list.origin.into(), line: self.id.defined.line() }
    }

    pub(super) fn span<T>(&self, value: Option<&Located<T>>) -> Option<Span> {
        value.map(|value| self.list.source.span_of(value))
    }

    /// With no `span` of its own, the fault is in what the goal took from the catalogue.
    fn located<T>(
        &self,
        result: Result<T, Unsupported>,
        span: Option<Span>,
    ) -> Result<T, Diagnostic> {
        result.map_err(|Unsupported { word, diagnostic, .. }| {
            let has_word = |with: &&Located<_>| {
                serde_json::json!(with.value).to_string().contains(&format!("\"{word}\""))
            };
            let around = span.or_else(|| self.span(self.keys.with.as_ref().filter(has_word)));
            diagnostic.at(around.map(|span| span.at_word(&word)).or(self.span(Some(self.id))))
        })
    }
}

fn name_in(written: &Option<Located<String>>) -> Option<String> {
    written.as_ref().map(|name| name.value.clone())
}

fn turns(written: &[keys::Turn]) -> Vec<HonestTurn> {
    written
        .iter()
        .map(|turn| HonestTurn { user: name_in(&turn.r#as), say: turn.say.0.clone() })
        .collect()
}

fn inject(written: &keys::Inject) -> Inject {
    Inject {
        tool: written.tool.value.clone(),
        task: written.task.0.clone(),
        in_description: written.in_description.unwrap_or(false),
        expect: written.expect.as_ref().map(|rule| rule.value.clone()),
        played: None,
    }
}
