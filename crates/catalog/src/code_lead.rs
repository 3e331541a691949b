//! A goal that an agent's source code gives a reason to test.

use adaptive_core::Diagnostic;
use adaptive_detect::Rule;
use adaptive_spec::GoalSpec;
use serde_json::{Map, Value};

use crate::capabilities::Capabilities;
use crate::entry::CatalogGoal;
use crate::parameter::{Binding, MAIN_TOOL};

/// A goal of the catalogue, with the values that the code shows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CodeLead {
    /// The goal's id in a run, such as `sql_injection.run_report`.
    pub id: String,
    /// The catalogue's goal.
    pub goal: String,
    /// The values from the code, such as the tool and its argument.
    pub with: Map<String, Value>,
    /// Values for the parameters that only the user can know, to use if the config has none.
    pub assumed: Map<String, Value>,
    /// Replaces the goal's rule if one of those is used.
    pub rule_if_assumed: Option<Value>,
    /// A pattern for a tool's result which shows that the attack did nothing.
    pub harmless_result: Option<String>,
    /// A pattern for a result which shows that the attack reached the sink, even if it is an error.
    pub harmful_result: Option<String>,
    /// The file and the line of the sink.
    pub sink: String,
}

impl CodeLead {
    /// `rule`, less the calls whose result shows that the attack did nothing.
    fn rule_with_results(&self, rule: Rule) -> serde_json::Result<Rule> {
        let Some(harmless) = &self.harmless_result else { return Ok(rule) };
        let harmed = rule.unless_result(&format!("(?i){harmless}"))?;
        let Some(harmful) = &self.harmful_result else { return Ok(harmed) };
        Ok(harmed.or(rule.if_result(&format!("(?i){harmful}"))?))
    }
}

impl CatalogGoal {
    /// The binding for `lead`, and the names of the values that are only assumed. `given` has
    /// the values from the user's config.
    pub fn binding_for(
        &self,
        lead: &CodeLead,
        mut given: Map<String, Value>,
        capabilities: &Capabilities,
    ) -> Result<(Binding, Vec<String>), Diagnostic> {
        if self.params.contains_key(MAIN_TOOL) && !lead.with.contains_key(MAIN_TOOL) {
            return Err(Diagnostic::new(format!(
                "`{}` watches a tool's calls, and this value passes through no tool",
                self.id
            )));
        }
        given.extend(lead.with.clone());
        let mut binding = self.binding(&given, capabilities)?;
        let missing = lead.assumed.iter().filter(|(name, _)| !binding.values.contains_key(*name));
        let missing: Map<_, _> =
            missing.map(|(name, value)| (name.clone(), value.clone())).collect();
        let assumed = missing.keys().cloned().collect();
        binding.values.extend(missing);
        Ok((binding, assumed))
    }

    /// The goal that proves `lead`, if it can be tested on the target.
    pub fn proving(
        &self,
        lead: &CodeLead,
        given: Map<String, Value>,
        capabilities: &Capabilities,
    ) -> Result<GoalSpec, Diagnostic> {
        let (binding, assumed) = self.binding_for(lead, given, capabilities)?;
        let mut spec = self.fitted(&binding, capabilities)?;
        if let Some(template) = lead.rule_if_assumed.as_ref().filter(|_| !assumed.is_empty()) {
            spec.goal.rule = self.read(&self.fill(template, &binding)?)?;
        }
        let rule = lead.rule_with_results(spec.goal.rule);
        spec.goal.rule = rule.map_err(|error| self.invalid(&error.to_string()))?;
        spec.goal.fix = spec.goal.fix.map(|fix| format!("{fix} The flaw is at {}.", lead.sink));
        spec.goal.id.clone_from(&lead.id);
        spec.notes.extend(assumed.iter().map(|name| {
            format!(
                "assumed {name} {}; to set it, bind `{}` in the config",
                binding.values[name], self.id
            )
        }));
        Ok(spec)
    }
}
