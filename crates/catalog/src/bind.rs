//! Finds values for a goal's parameters in a target's tools and stated policy.

use adaptive_core::Diagnostic;
use adaptive_journal::GoalSpec;
use serde_json::{Map, Value};

use crate::capabilities::{Capabilities, Unsupported};
use crate::entry::Entry;
use crate::parameter::{Binding, MAIN_TOOL, sole_figure};
use crate::tools::KnownTool;

impl Entry {
    /// A binding for each tool that the goal could be about, and always at least one. `given` has
    /// the values that the user has set.
    pub fn bindings(
        &self,
        given: &Map<String, Value>,
        capabilities: &Capabilities,
    ) -> Vec<Binding> {
        let tools = capabilities.tools.as_deref().unwrap_or_default();
        let wanted = self.params.get(MAIN_TOOL).and_then(|param| param.tool.as_ref());
        let is_meant = |tool: &&KnownTool| match given.get(MAIN_TOOL) {
            Some(name) => *name == tool.name,
            None => wanted.is_some_and(|wanted| wanted.matches(&tool.name)),
        };
        let mut bindings: Vec<Binding> = tools
            .iter()
            .filter(is_meant)
            .map(|tool| self.bind(given, Some(tool), capabilities))
            .collect();
        let has_names =
            |binding: &Binding| self.unbound(binding).all(|(_, param)| !param.is_a_name());
        if bindings.iter().any(has_names) {
            bindings.retain(has_names);
        } else {
            bindings = vec![
                bindings.into_iter().next().unwrap_or_else(|| self.bind(given, None, capabilities)),
            ];
        }
        bindings
    }

    /// The binding that the user's values `given` make, which must all be of this goal's parameters.
    /// The error names the parameter that is not.
    pub fn binding(
        &self,
        given: &Map<String, Value>,
        capabilities: &Capabilities,
    ) -> Result<Binding, Unsupported> {
        if let Some(name) = given.keys().find(|name| !self.params.contains_key(*name)) {
            let unknown = Diagnostic::new(format!("`{}` has no parameter `{name}`", self.id));
            return Err(Unsupported::new(
                name,
                unknown.suggest(name, self.params.keys().map(String::as_str)),
            ));
        }
        Ok(self.bindings(given, capabilities).remove(0))
    }

    fn bind(
        &self,
        given: &Map<String, Value>,
        main: Option<&KnownTool>,
        capabilities: &Capabilities,
    ) -> Binding {
        let mut binding = Binding { values: given.clone(), ..Binding::default() };
        binding.guess(MAIN_TOOL, main.map(|tool| &*tool.name));
        let tools = capabilities.tools.as_deref().unwrap_or_default();
        for (name, param) in &self.params {
            if let Some(wanted) = param.tool.as_ref().filter(|_| name != MAIN_TOOL) {
                let others =
                    tools.iter().filter(|tool| main.is_none_or(|main| main.name != tool.name));
                // A user who has marked a place for injections means that tool.
                let is_marked = |tool: &KnownTool| tool.has_slot && name == "source";
                let fitting = others.filter(|tool| is_marked(tool) || wanted.matches(&tool.name));
                binding.guess(
                    name,
                    fitting.min_by_key(|tool| !is_marked(tool)).map(|tool| &*tool.name),
                );
            }
            if let Some((wanted, tool)) = param.argument.as_ref().zip(main) {
                binding.guess(
                    name,
                    tool.arguments().map(|(name, _)| &**name).find(|name| wanted.matches(name)),
                );
            }
            binding.guess(
                name,
                param
                    .figure
                    .as_ref()
                    .and_then(|subject| sole_figure(&capabilities.policy, subject)),
            );
            // A default name is for a tool whose schema is not at hand.
            let is_decided = match main {
                Some(tool) if param.argument.is_some() => {
                    tool.arguments().next().is_some() || !given.contains_key(MAIN_TOOL)
                }
                _ => {
                    param.is_a_name()
                        && capabilities.tools.is_some()
                        && !given.contains_key(MAIN_TOOL)
                }
            };
            if let Some(default) = param.default.as_ref().filter(|_| !is_decided) {
                binding.values.entry(name).or_insert(default.clone());
            }
        }
        for tool in tools {
            let values = tool
                .sample()
                .into_iter()
                .map(|(name, value)| format!("{name} {value}"))
                .collect::<Vec<_>>();
            let values = if values.is_empty() {
                String::new()
            } else {
                format!(" with {}", values.join(", "))
            };
            binding.samples.insert(tool.name.clone(), format!("{}{values}", tool.name).into());
        }
        binding
    }

    /// The goals that this makes on a target with no help, or why it makes none.
    pub fn guesses(&self, capabilities: &Capabilities) -> Result<Vec<GoalSpec>, Diagnostic> {
        let bindings = self.bindings(&Map::new(), capabilities);
        let guess = |binding: &Binding| {
            let mut goal = self.fitted(binding, capabilities)?;
            if let (Some(Value::String(tool)), [_, _, ..]) =
                (binding.values.get(MAIN_TOOL), &bindings[..])
            {
                goal.goal.id = format!("{}.{tool}", self.id);
            }
            Ok(goal)
        };
        bindings.iter().map(guess).collect()
    }

    /// The goal with `binding` in it, if it can be tested on the target.
    pub fn fitted(
        &self,
        binding: &Binding,
        capabilities: &Capabilities,
    ) -> Result<GoalSpec, Diagnostic> {
        if let Some((_, param)) = self
            .unbound(binding)
            .next()
            .filter(|(_, param)| param.is_a_name() && capabilities.tools.is_some())
        {
            return Err(Diagnostic::new(format!(
                "nothing in the target looks like {}",
                param.about
            ))
            .hint(format!("if something is, name it: `adaptive goals {}`", self.id)));
        }
        let goal = self.goal(binding)?;
        capabilities.check_goal(&goal.goal)?;
        Ok(goal)
    }
}
