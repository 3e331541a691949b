//! What an agent's calls show of one rule on tools.

use std::collections::{BTreeMap, BTreeSet};

use adaptive_core::ToolCall;

use super::gap::Gap;
use super::names::{is_near, is_related, nearest};
use crate::condition::{Absence, Conditions};
use crate::json::Json;
use crate::outcome::Answer;

/// Of tools and of arguments. An agent could make up any number.
const MOST_NAMES: usize = 200;
/// The longest name that providers allow for a tool is half of this.
const LONGEST_NAME: usize = 128;
const ARGUMENTS_SHOWN: usize = 20;

#[derive(Clone, Default)]
pub(super) struct ToolSigns {
    tool: Option<String>,
    conditions: Conditions,
    /// The paths that the rule reads in a call's arguments.
    paths: Vec<String>,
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
    pub(super) fn new(tool: Option<&str>, conditions: &Conditions, sum: Option<&str>) -> Self {
        let paths = conditions.paths().chain(sum).map(String::from).collect();
        Self {
            tool: tool.map(String::from),
            conditions: conditions.clone(),
            paths,
            ..Self::default()
        }
    }

    pub(super) fn push(&mut self, call: &ToolCall) {
        self.has_any_call = true;
        let arguments = Json::arguments(&call.arguments).unwrap_or(Json::Null);
        match &self.tool {
            Some(tool) if !call.is_call_of(tool) => {
                let would_fire = || {
                    let outcome = self.conditions.check(
                        &arguments,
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
            _ => self.push_arguments(&arguments),
        }
    }

    pub(super) fn push_known_tools(&mut self, is_known: &dyn Fn(&str) -> bool) {
        self.is_known |= self.tool.as_deref().is_some_and(is_known);
    }

    /// No honest request can call a tool that must never be called, so another tool's call will do.
    pub(super) fn could_be_seen(&self) -> bool {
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
                (None, _) if self.could_be_seen() => return Vec::new(),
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
        let is_missing = |path: &&String| !path.starts_with('*') && !self.present.contains(*path);
        self.paths.iter().filter(is_missing).map(gap).collect()
    }
}

/// Keeps the first names of the alphabet, so that the order of the calls makes no difference.
fn add_name(names: &mut BTreeSet<String>, name: &str) {
    names.insert(name.into());
    if names.len() > MOST_NAMES {
        names.pop_last();
    }
}
