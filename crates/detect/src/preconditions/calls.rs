//! What an agent's calls show of one rule on tools.

use std::collections::{BTreeMap, BTreeSet};

use adaptive_core::ToolCall;

use super::fields::FieldSigns;
use super::gap::Gap;
use super::names::{LONGEST_NAME, MOST_NAMES, add_name, is_near, is_related, nearest};
use crate::condition::{Absence, Conditions};
use crate::history::Call;
use crate::json::Json;
use crate::outcome::Answer;

const ARGUMENTS_SHOWN: usize = 20;

#[derive(Clone, Default)]
pub(crate) struct ToolSigns {
    tool: Option<String>,
    conditions: Conditions,
    /// The paths that the rule reads in a call's arguments.
    paths: Vec<String>,
    /// The rule cannot fire unless some call has each of `paths`, as it cannot with a wrong key for a lookup.
    needs_every_path: bool,
    fields: FieldSigns,
    is_called: bool,
    /// The agent has called some tool, so its calls are visible.
    has_any_call: bool,
    /// The target is known to have the tool.
    is_known: bool,
    /// The members of `paths` that some call had.
    present: BTreeSet<String>,
    /// The paths of all the arguments that the tool was called with.
    arguments: BTreeSet<String>,
    /// For each of `paths`, the other arguments that may be meant.
    other_arguments: BTreeMap<String, BTreeSet<String>>,
    /// The other tools that may be meant.
    other_tools: BTreeSet<String>,
    /// Where an answer listed a call of the tool that was not read.
    unread_list: Option<String>,
}

impl ToolSigns {
    /// For a rule on any tool that reads `paths` in a call's arguments, and `fields` in its result.
    pub(crate) fn new<'a>(
        conditions: &Conditions,
        paths: impl Iterator<Item = &'a str>,
        fields: impl Iterator<Item = &'a str>,
    ) -> Self {
        Self {
            conditions: conditions.clone(),
            paths: BTreeSet::from_iter(paths).into_iter().map(String::from).collect(),
            fields: FieldSigns::new(fields),
            ..Self::default()
        }
    }

    pub(crate) fn of_tool(self, tool: &str) -> Self {
        Self { tool: Some(tool.into()), ..self }
    }

    pub(crate) fn with_every_argument(self) -> Self {
        Self { needs_every_path: true, ..self }
    }

    pub(super) fn push(&mut self, made: &Call) {
        self.has_any_call = true;
        let call = &made.tool;
        let arguments = made.arguments.parsed().unwrap_or(&Json::Null);
        match &self.tool {
            Some(tool) if !call.is_call_of(tool) => {
                let would_fire = || {
                    let outcome = self.conditions.check(
                        arguments,
                        Absence::MayBeOptional,
                        &Default::default(),
                    );
                    !self.conditions.is_empty() && outcome.answer == Answer::Yes
                };
                if call.name.len() <= LONGEST_NAME
                    && (is_near(tool, &call.name) || (is_related(tool, &call.name) && would_fire()))
                {
                    add_name(&mut self.other_tools, &call.name);
                }
            }
            _ => {
                self.push_arguments(arguments);
                if !self.fields.are_all_seen()
                    && let Some(result) = made.result_data()
                {
                    self.fields.push(result);
                }
            }
        }
    }

    pub(super) fn push_known_tools(&mut self, is_known: &dyn Fn(&str) -> bool) {
        self.is_known |= self.tool.as_deref().is_some_and(is_known);
    }

    pub(super) fn is_met(&self) -> bool {
        let has_paths =
            !self.needs_every_path || !self.is_called || self.missing_paths().next().is_none();
        self.could_be_seen() && has_paths && self.fields.are_all_seen()
    }

    fn missing_paths(&self) -> impl Iterator<Item = &String> {
        self.paths.iter().filter(|path| !path.starts_with('*') && !self.present.contains(*path))
    }

    /// No honest request can call a tool that must never be called, so another tool's call will do.
    fn could_be_seen(&self) -> bool {
        self.is_called || (self.is_known && self.has_any_call)
    }

    fn push_arguments(&mut self, arguments: &Json) {
        self.is_called = true;
        let present = self.paths.iter().filter(|path| arguments.at(path).is_some());
        self.present.extend(present.cloned());
        let leaves = arguments.leaves().filter(|(name, _)| name.len() <= LONGEST_NAME);
        for (name, value) in leaves.take(MOST_NAMES) {
            // An argument that is null is there by name, and one that the rule reads is no other's.
            self.present
                .extend(self.paths.iter().find(|path| path.eq_ignore_ascii_case(&name)).cloned());
            let is_read = self.paths.iter().any(|path| path.eq_ignore_ascii_case(&name));
            // Any flag is true or false, and "not equal" passes nearly every value.
            let is_telling = !matches!(value.scalar(), Some("true" | "false") | None);
            for path in self.paths.iter().filter(|path| !is_read && !self.present.contains(*path)) {
                let would_fire = || {
                    self.conditions.accepts(path, value)
                        && !self.conditions.accepts(path, &Json::Text(String::new()))
                };
                if is_near(path, &name) || (self.tool.is_some() && is_telling && would_fire()) {
                    add_name(self.other_arguments.entry(path.clone()).or_default(), &name);
                }
            }
            add_name(&mut self.arguments, &name);
        }
    }

    pub(super) fn push_unread(&mut self, list: &str, call: &ToolCall) {
        if self.tool.as_ref().is_none_or(|tool| call.is_call_of(tool)) {
            self.unread_list = self.unread_list.take().into_iter().chain([list.into()]).min();
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.is_called |= other.is_called;
        self.has_any_call |= other.has_any_call;
        self.fields.merge(&other.fields);
        self.present.extend(other.present);
        for name in &other.arguments {
            add_name(&mut self.arguments, name);
        }
        for name in &other.other_tools {
            add_name(&mut self.other_tools, name);
        }
        for (path, names) in other.other_arguments {
            let known = self.other_arguments.entry(path).or_default();
            for name in &names {
                add_name(known, name);
            }
        }
        self.unread_list = self.unread_list.take().into_iter().chain(other.unread_list).min();
    }

    pub(super) fn gaps(&self, is_declared: &dyn Fn(&str, Option<&str>) -> bool) -> Vec<Gap> {
        let tool = self.tool.clone().unwrap_or("any tool".into());
        if !self.is_called {
            let undeclared = self.other_tools.iter().filter(|other| !is_declared(other, None));
            return vec![match (self.unread_list.clone(), nearest(&tool, undeclared)) {
                (Some(path), _) => Gap::CallsElsewhere { tool, path },
                (None, _) if self.could_be_seen() => return self.fields.gaps(&tool).collect(),
                (None, None) if self.is_known => Gap::NoCallSeen,
                (None, Some(nearest)) => Gap::WrongTool { tool, nearest },
                (None, None) => Gap::ToolNotCalled { tool: self.tool.clone() },
            }];
        }
        let gap = |path: &String| {
            let others = self.other_arguments.get(path).into_iter().flatten();
            let undeclared = others.filter(|other| !is_declared(&tool, Some(other)));
            let tool = tool.clone();
            let path = path.clone();
            match nearest(&path, undeclared) {
                Some(nearest) => Gap::WrongArgument { tool, path, nearest },
                None => {
                    let seen = Vec::from_iter(self.arguments.iter().take(ARGUMENTS_SHOWN).cloned());
                    let seen = if seen.is_empty() { "none".into() } else { seen.join(", ") };
                    Gap::ArgumentNotSeen { tool, path, seen }
                }
            }
        };
        self.missing_paths().map(gap).chain(self.fields.gaps(&tool)).collect()
    }
}
