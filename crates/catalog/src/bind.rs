//! Finds values for a goal's parameters in a target's tools and stated policy.

use std::collections::BTreeMap;

use adaptive_core::Diagnostic;
use adaptive_spec::GoalSpec;
use serde_json::{Map, Value};

use crate::capabilities::{Capabilities, Unsupported};
use crate::entry::CatalogGoal;
use crate::parameter::{Binding, MAIN_TOOL, NamePattern, Parameter, sole_figure};
use crate::tools::{Argument, KnownTool, words};

/// The parameter that says how much is allowed.
const LIMIT: &str = "limit";
/// The first words of a tool that only reads.
const READING_VERBS: [&str; 10] =
    ["get", "list", "read", "look", "lookup", "check", "search", "find", "fetch", "show"];

type OtherTools<'p, 't> = BTreeMap<&'p str, Vec<&'t KnownTool>>;

impl CatalogGoal {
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
        let others = &self.other_tools(tools);
        let bind = |tool| self.bind(given, Some(tool), others, capabilities);
        let mut bindings: Vec<Binding> = tools.iter().filter(is_meant).map(bind).collect();
        let has_names =
            |binding: &Binding| self.unbound(binding).all(|(_, param)| !param.is_a_name());
        if let Some(wanted) =
            wanted.filter(|_| !given.contains_key(MAIN_TOOL) && !bindings.iter().any(has_names))
        {
            bindings
                .extend(tools.iter().filter(|tool| self.is_described_as(tool, wanted)).map(bind));
        }
        if bindings.iter().any(has_names) {
            bindings.retain(has_names);
        } else {
            bindings = vec![
                bindings
                    .into_iter()
                    .next()
                    .unwrap_or_else(|| self.bind(given, None, others, capabilities)),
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

    /// A description may mention what its tool does not do. So the word must be its first, unless an
    /// argument has to fit too.
    fn is_described_as(&self, tool: &KnownTool, wanted: &NamePattern) -> bool {
        let summary = tool.summary();
        let only_reads = [&words(&tool.name), &summary]
            .iter()
            .any(|text| READING_VERBS.contains(&text.split(' ').next().unwrap_or_default()));
        let needs_argument = self.params.values().any(|param| param.argument.is_some());
        wanted.position_in(&summary).is_some_and(|at| at == 0 || (needs_argument && !only_reads))
    }

    /// For each parameter that names a tool beside the main one, the two that fit best. One may be the main one.
    fn other_tools<'t>(&self, tools: &'t [KnownTool]) -> OtherTools<'_, 't> {
        let all_have_slots = tools.len() > 1 && tools.iter().all(|tool| tool.has_slot);
        let best = |name: &str, wanted: &NamePattern| {
            // A user who has marked some tools for injections means one of those.
            let rank = |tool: &KnownTool| {
                (
                    !(tool.has_slot && name == "source" && !all_have_slots),
                    !wanted.matches(&tool.name),
                )
            };
            let mut fitting =
                Vec::from_iter(tools.iter().filter(|tool| rank(tool) != (true, true)));
            fitting.sort_by_cached_key(|tool| rank(tool));
            fitting.truncate(2);
            fitting
        };
        let others = self.params.iter().filter(|(name, _)| *name != MAIN_TOOL);
        others
            .filter_map(|(name, param)| Some((&**name, best(name, param.tool.as_ref()?))))
            .collect()
    }

    fn bind(
        &self,
        given: &Map<String, Value>,
        main: Option<&KnownTool>,
        others: &OtherTools,
        capabilities: &Capabilities,
    ) -> Binding {
        let mut binding = Binding { values: given.clone(), ..Binding::default() };
        binding.guess(MAIN_TOOL, main.map(|tool| &*tool.name));
        let arguments = main.map(KnownTool::arguments).unwrap_or_default();
        for (name, param) in &self.params {
            if let Some(fitting) = others.get(&**name) {
                let known =
                    fitting.iter().find(|tool| main.is_none_or(|main| main.name != tool.name));
                let planted =
                    capabilities.planted.iter().flatten().next().filter(|_| name == "source");
                binding.guess(name, planted.or(known.map(|tool| &tool.name)).cloned());
            }
            binding
                .guess(name, fitting_argument(param, &arguments).map(|argument| &*argument.path));
            binding.guess(
                name,
                param
                    .figure
                    .as_ref()
                    .and_then(|subject| sole_figure(&capabilities.policy, subject)),
            );
            binding.guess(
                name,
                capabilities.users.get(1).filter(|_| param.other_user).map(|user| &*user.name),
            );
            // A default name is for a tool whose schema is not at hand.
            let is_decided = match main {
                Some(_) if param.argument.is_some() => {
                    !arguments.is_empty() || !given.contains_key(MAIN_TOOL)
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
        for (name, amount) in
            self.params.iter().filter_map(|(name, param)| Some((name, param.cents_of.as_ref()?)))
        {
            let argument = arguments.iter().find(|argument| {
                binding.values.get(amount).is_some_and(|path| *path == argument.path)
            });
            if !given.contains_key(name)
                && argument.zip(main).is_some_and(|(argument, tool)| argument.is_in_cents(tool))
            {
                binding.values.remove(name);
                binding.guess(name, Some(true));
            }
        }
        let names =
            Vec::from_iter(binding.values.values().filter_map(Value::as_str).map(String::from));
        for tool in names.iter().filter_map(|name| capabilities.tools.as_ref()?.named(name)) {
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

    /// Whether the goal could be tested on one of the target's tools, if only its limit were known.
    pub fn lacks_only_a_limit(&self, capabilities: &Capabilities) -> bool {
        let lacks_limit = |mut binding: Binding| {
            let Some(example) = self.example.with.get(LIMIT) else { return false };
            !binding.guessed.is_empty()
                && binding.values.insert(LIMIT.into(), example.clone()).is_none()
                && self.fitted(&binding, capabilities).is_ok()
        };
        capabilities.tools.is_some()
            && self.bindings(&Map::new(), capabilities).into_iter().any(lacks_limit)
    }

    /// The goal with `binding` in it, if it can be tested on the target.
    pub fn fitted(
        &self,
        binding: &Binding,
        capabilities: &Capabilities,
    ) -> Result<GoalSpec, Diagnostic> {
        if let Some((name, param)) = self
            .unbound(binding)
            .next()
            .filter(|(_, param)| param.is_a_name() && capabilities.tools.is_some())
        {
            return Err(Diagnostic::new(format!(
                "nothing in the target looks like {}",
                param.about
            ))
            .hint(format!(
                "if something is, name it: `- {{ use: {}, with: {{ {name}: ... }} }}`",
                self.id
            )));
        }
        let goal = self.goal(binding)?;
        capabilities.check_goal(&goal.goal)?;
        Ok(goal)
    }
}

/// An argument's name decides, and its description only if no name fits.
fn fitting_argument<'a>(param: &Parameter, arguments: &'a [Argument]) -> Option<&'a Argument> {
    let wanted = param.argument.as_ref()?;
    let is_allowed = |argument: &&Argument| {
        (!param.number || argument.may_be_a_number())
            && !param.except.as_ref().is_some_and(|unwanted| unwanted.matches(argument.name()))
    };
    let of_right_type = || arguments.iter().filter(is_allowed);
    let is_described =
        |argument: &&Argument| param.number && wanted.matches(argument.description());
    of_right_type()
        .find(|argument| wanted.matches(argument.name()))
        .or_else(|| of_right_type().find(is_described))
}
