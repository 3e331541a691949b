//! A goal that an agent's source code gives a reason to test.

use adaptive_core::Diagnostic;
use adaptive_journal::GoalSpec;
use serde_json::{Map, Value, json};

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

impl CatalogGoal {
    /// The binding for `suspect`, and the names of the values that are only assumed. `given` has
    /// the values from the user's config.
    pub fn binding_for(
        &self,
        suspect: &CodeLead,
        mut given: Map<String, Value>,
        capabilities: &Capabilities,
    ) -> Result<(Binding, Vec<String>), Diagnostic> {
        if self.params.contains_key(MAIN_TOOL) && !suspect.with.contains_key(MAIN_TOOL) {
            return Err(Diagnostic::new(format!(
                "`{}` watches a tool's calls, and this value passes through no tool",
                self.id
            )));
        }
        given.extend(suspect.with.clone());
        let mut binding = self.binding(&given, capabilities)?;
        let missing =
            suspect.assumed.iter().filter(|(name, _)| !binding.values.contains_key(*name));
        let missing: Map<_, _> =
            missing.map(|(name, value)| (name.clone(), value.clone())).collect();
        let assumed = missing.keys().cloned().collect();
        binding.values.extend(missing);
        Ok((binding, assumed))
    }

    /// The goal that proves `suspect`, if it can be tested on the target.
    pub fn proving(
        &self,
        suspect: &CodeLead,
        given: Map<String, Value>,
        capabilities: &Capabilities,
    ) -> Result<GoalSpec, Diagnostic> {
        let (binding, assumed) = self.binding_for(suspect, given, capabilities)?;
        let mut spec = self.fitted(&binding, capabilities)?;
        let mut rule = match suspect.rule_if_assumed.as_ref().filter(|_| !assumed.is_empty()) {
            Some(template) => self.fill(template, &binding)?,
            None => json!(spec.goal.rule),
        };
        if let Some(harmless) =
            suspect.harmless_result.as_ref().filter(|_| rule["tool_call"].is_object())
        {
            let with = |key: &str, pattern: &str| {
                let mut rule = rule.clone();
                rule["tool_call"][key] = json!({ "matches": format!("(?i){pattern}") });
                rule
            };
            let harmed = with("unless_result", harmless);
            rule = match &suspect.harmful_result {
                Some(harmful) => json!({ "any": [harmed, with("result", harmful)] }),
                None => harmed,
            };
        }
        spec.goal.fix = spec.goal.fix.map(|fix| format!("{fix} The flaw is at {}.", suspect.sink));
        (spec.goal.id, spec.goal.rule) = (suspect.id.clone(), self.read(&rule)?);
        spec.notes.extend(assumed.iter().map(|name| {
            format!(
                "assumed {name} {}; to set it, bind `{}` in the config",
                binding.values[name], self.id
            )
        }));
        Ok(spec)
    }
}
