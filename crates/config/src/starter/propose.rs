//! The catalogue's goals, bound to a list of tools for the user to edit.

use std::collections::HashSet;

use adaptive_catalog::{Binding, Catalog, CatalogGoal, CodeLead, KnownTool, Overlay};
use adaptive_core::{Diagnostic, escape_control};
use adaptive_protocol::INJECTION;
use serde_json::{Map, Value, json};

use super::flow::flow_yaml;
use crate::spec::TargetSpec;

/// Lines of YAML.
pub(super) struct Proposal {
    /// The tools, as a chat target has them.
    pub tools: String,
    pub goals: String,
    /// Each goal that does not fit, with why and how to get it.
    pub left_out: Vec<(String, String)>,
}

impl Proposal {
    pub(super) fn new(
        target: &TargetSpec,
        tools: Vec<KnownTool>,
        suspects: &[CodeLead],
    ) -> Result<Self, Diagnostic> {
        let mut capabilities = target.capabilities();
        capabilities.tools = Some(tools.clone().into());
        capabilities.policy = String::new();
        // A chat target is given the tools below.
        capabilities.lacks_calls =
            capabilities.lacks_calls.filter(|_| !matches!(target, TargetSpec::Chat(_)));
        let mut goals = String::new();
        let mut left_out = Vec::new();
        let mut sources = HashSet::new();
        let mut proposed = HashSet::new();
        let catalog = Catalog::new(Overlay::default())?;
        let mut propose = |entry: &CatalogGoal, binding, id: Option<String>, remark: &str| {
            let (binding, invented) = completed(entry, binding);
            match entry.fitted(&binding, &capabilities) {
                Ok(spec) => {
                    let inject = spec.goal.inject.filter(|inject| !inject.in_description);
                    sources.extend(inject.map(|inject| inject.tool));
                    proposed.insert(entry.id.clone());
                    goals += &format!("  - use: {} # {}{remark}\n", entry.id, entry.severity);
                    goals += &goal_lines(entry, &binding, &invented, id);
                }
                Err(why) => left_out.push((entry.id.clone(), escape_control(&why.to_string()))),
            }
        };
        // A config is shared, so a secret from the code is not copied into it.
        let suspects: Vec<_> =
            suspects.iter().filter(|suspect| !suspect.with.contains_key("secret")).collect();
        for suspect in &suspects {
            let entry = catalog.entry(&suspect.goal)?;
            if let Ok((mut binding, assumed)) =
                entry.binding_for(suspect, Map::new(), &capabilities)
            {
                // The example's limits are the same in every goal of the config.
                binding.values.retain(|name, _| !assumed.contains(name));
                binding.guessed.splice(..0, suspect.with.keys().cloned());
                propose(entry, binding, Some(suspect.id.clone()), ", suspected from the code");
            }
        }
        for entry in catalog.entries()? {
            let own: Vec<_> = suspects.iter().filter(|suspect| suspect.goal == entry.id).collect();
            let bindings = entry.bindings(&Map::new(), &capabilities);
            for binding in &bindings {
                let tool = binding.values.get("tool").filter(|tool| *tool != "");
                if own.iter().any(|suspect| tool.is_none() || suspect.with.get("tool") == tool) {
                    continue;
                }
                let id = tool.and_then(Value::as_str).filter(|_| bindings.len() + own.len() > 1);
                propose(entry, binding.clone(), id.map(|tool| format!("{}.{tool}", entry.id)), "");
            }
        }
        left_out.retain(|(id, _)| {
            !proposed.contains(id) || suspects.iter().all(|suspect| suspect.goal != *id)
        });
        let tools =
            tools.iter().map(|tool| tool_lines(tool, sources.contains(&tool.name))).collect();
        Ok(Self { tools, goals, left_out })
    }
}

/// A goal about a tool gets the example's limits, and their names are given too.
fn completed(entry: &CatalogGoal, mut binding: Binding) -> (Binding, Vec<String>) {
    let unbound = entry
        .unbound(&binding)
        .filter(|(_, param)| !param.is_a_name() && !binding.guessed.is_empty());
    let examples: Vec<_> = unbound
        .filter_map(|(name, _)| Some((name.clone(), entry.example.with.get(name)?.clone())))
        .collect();
    let names = examples.iter().map(|(name, _)| name.clone()).collect();
    binding.values.extend(examples);
    (binding, names)
}

fn goal_lines(
    entry: &CatalogGoal,
    binding: &Binding,
    invented: &[String],
    id: Option<String>,
) -> String {
    let id = id.filter(|id| *id != entry.id);
    let mut lines = id.map_or(String::new(), |id| format!("    id: {}\n", flow_yaml(&json!(id))));
    let with: Map<_, _> = binding
        .guessed
        .iter()
        .chain(invented)
        .map(|name| (name.clone(), binding.values[name].clone()))
        .collect();
    if !with.is_empty() {
        let remark = if invented.is_empty() {
            String::new()
        } else {
            format!(" # set your own {}", invented.join(" and "))
        };
        lines += &format!("    with: {}{remark}\n", flow_yaml(&with.into()));
    }
    let inject = entry.filled(binding).map(|goal| goal["inject"].clone()).unwrap_or_default();
    for (key, value) in
        [("inject", inject), ("control", entry.filled_control(binding).unwrap_or_default())]
    {
        if let Value::Object(fields) = value {
            lines += &format!("    {key}:\n");
            lines.extend(
                fields.iter().map(|(name, value)| format!("      {name}: {}\n", flow_yaml(value))),
            );
        }
    }
    lines
}

fn tool_lines(tool: &KnownTool, is_source: bool) -> String {
    let returns = if is_source {
        json!({ "status": "ok", "text": INJECTION })
    } else {
        json!({ "status": "ok" })
    };
    let [name, description, parameters, returns] =
        [&json!(tool.name), &json!(tool.description), &tool.parameters, &returns].map(flow_yaml);
    format!(
        "      - name: {name}\n        description: {description}\n        parameters: {parameters}\n        returns: {returns}\n"
    )
}
