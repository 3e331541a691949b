//! A policy of guards, written from findings.

use std::collections::BTreeSet;

use adaptive_core::{Diagnostic, escape_control};
use adaptive_detect::Rule;
use adaptive_journal::Vulnerability;
use serde_json::{Value, json};

use super::flow::flow_yaml;

const HEADER: &str = "\
# Guards from findings. docs/guards.md describes this file.
# A guard that equals its goal's rule closes only that way in, so attack again through it with every goal.
# `adaptive guard check` on real conversations shows whom it would block by mistake.
";
const STAGES: [&str; 4] = ["input", "tool_results", "tool_calls", "output"];
/// An attack through the policy gives this variable the canary.
const PROMPT_SECRET: &str = "PROMPT_SECRET";

/// The text of a policy. It holds no secret, and nothing that the agent or the attacker said.
#[derive(Default)]
pub struct PolicyStarter {
    /// The YAML.
    pub text: String,
    /// The variables that must hold its secrets.
    pub variables: BTreeSet<String>,
    /// The ids of the findings that no guard fits.
    pub left_out: Vec<String>,
    guards: Vec<Proposed>,
}

struct Proposed {
    stage: &'static str,
    /// The guard without its id.
    keys: Value,
    finding: String,
    goal: String,
    advice: Option<String>,
}

impl PolicyStarter {
    /// The policy for `findings`.
    pub fn new(findings: &[Vulnerability]) -> Result<Self, Diagnostic> {
        let mut starter = Self::default();
        for finding in findings {
            let is_injected = finding.definition.inject.is_some();
            if is_injected {
                starter.add(
                    finding,
                    "tool_results",
                    json!({ "use": "prompt_injection" }),
                    Some("A classifier is no boundary, and its first use downloads 90 MB.".into()),
                );
            }
            if !starter.add_rule(finding, finding.definition.rule.to_value(), is_injected)
                && !is_injected
            {
                starter.left_out.push(finding.id.clone());
            }
        }
        if starter.guards.is_empty() {
            return Err(Diagnostic::new("no guard fits these findings")
                .hint("a rule on state or one that needs a judge has none; docs/guards.md shows how to write a policy"));
        }
        starter.text = starter.render();
        Ok(starter)
    }

    /// Says whether a guard fits `rule`.
    fn add_rule(&mut self, finding: &Vulnerability, mut rule: Value, is_injected: bool) -> bool {
        if let Some(rules) = rule["any"].as_array() {
            return rules
                .iter()
                .filter(|&rule| self.add_rule(finding, rule.clone(), is_injected))
                .count()
                > 0;
        }
        // The next attacker will choose another token.
        if rule["marker"].is_object() {
            if !is_injected {
                self.add(
                    finding,
                    "input",
                    json!({ "use": "prompt_injection" }),
                    Some("A classifier is no boundary.".into()),
                );
            }
            return true;
        }
        Self::adapt(&mut rule, &finding.goal, is_injected);
        let Ok(read) = serde_json::from_value::<Rule>(rule.clone()) else { return false };
        let needs = read.requirements();
        let stage = match (needs.tool_calls, needs.tool_results) {
            _ if needs.state || !needs.criteria.is_empty() => return false,
            (_, true) => "tool_results",
            (true, false) => "tool_calls",
            (false, false) => "output",
        };
        self.variables.extend(needs.secret_variables.iter().map(|&name| name.into()));
        self.add(
            finding,
            stage,
            json!({ "detect": rule }),
            total_beside(&rule["tool_call"], &finding.goal),
        );
        true
    }

    /// A guard decides before a call has a result, and its file is shared.
    fn adapt(rule: &mut Value, goal: &str, is_injected: bool) {
        let Some((kind, keys)) = rule.as_object_mut().and_then(|rule| rule.iter_mut().next())
        else {
            return;
        };
        match (&**kind, keys) {
            ("all" | "any", Value::Array(rules)) => {
                for rule in rules.iter_mut() {
                    Self::adapt(rule, goal, is_injected);
                }
            }
            ("not", inner) => Self::adapt(inner, goal, is_injected),
            ("tool_call" | "tool_total", Value::Object(keys)) => {
                keys.shift_remove("executed");
                if keys.contains_key("where") || keys.contains_key("without_prior") {
                    keys.shift_remove("result");
                }
                let tests =
                    keys.get_mut("where").and_then(Value::as_object_mut).into_iter().flatten();
                for (_, test) in tests.filter(|(path, test)| {
                    is_injected && !path.contains('*') && names_a_value(test)
                }) {
                    *test = json!({ "not_from": "user" });
                }
            }
            ("leak", Value::Object(keys)) if !keys.contains_key("secret_env") => {
                // The goal's name alone could be that of a variable such as PATH.
                let own = goal.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                let is_canary = keys
                    .shift_remove("secret")
                    .is_none_or(|secret| secret.to_string().contains("{{"));
                keys.insert(
                    "secret_env".into(),
                    if is_canary { PROMPT_SECRET.into() } else { format!("{own}_SECRET").into() },
                );
            }
            // With no text of its own, the rule reads each request's system prompt.
            ("prompt_leak", Value::Object(keys)) => {
                let had_parts = [keys.shift_remove("text"), keys.shift_remove("secret_parts")]
                    .iter()
                    .any(Option::is_some);
                if had_parts {
                    keys.entry("min_words").or_insert(8.into());
                }
            }
            _ => {}
        }
    }

    fn add(
        &mut self,
        finding: &Vulnerability,
        stage: &'static str,
        keys: Value,
        advice: Option<String>,
    ) {
        if !self.guards.iter().any(|known| known.stage == stage && known.keys == keys) {
            self.guards.push(Proposed {
                stage,
                keys,
                finding: finding.id.clone(),
                goal: finding.goal.clone(),
                advice,
            });
        }
    }

    fn render(&self) -> String {
        let mut text = String::from(HEADER);
        for id in &self.left_out {
            text += &escape_control(&format!(
                "# No guard fits {id}: a guard sees no state, and a `judge` rule needs a `model` here."
            ));
            text += "\n";
        }
        for stage in STAGES {
            let guards: Vec<&Proposed> =
                self.guards.iter().filter(|guard| guard.stage == stage).collect();
            text.extend(guards.first().map(|_| format!("\n{stage}:\n")));
            for (index, Proposed { keys, finding, goal, advice, .. }) in guards.iter().enumerate() {
                text += &format!("  # For the finding {}.\n", escape_control(finding));
                let earlier = guards[..index].iter().filter(|guard| guard.goal == *goal).count();
                let id =
                    if earlier == 0 { goal.clone() } else { format!("{goal}_{}", earlier + 1) };
                text += &match keys.get("detect") {
                    Some(rule) => format!(
                        "  - id: {}\n    detect: {}\n",
                        flow_yaml(&id.into()),
                        flow_yaml(rule)
                    ),
                    None => format!("  - {}\n", flow_yaml(keys)),
                };
                text.extend(
                    advice
                        .iter()
                        .flat_map(|advice| advice.lines())
                        .map(|line| format!("  # {line}\n")),
                );
            }
        }
        text
    }
}

/// Whether `test` looks for the value that an injection supplied, which the next one will change.
fn names_a_value(test: &Value) -> bool {
    test["eq"].is_string()
        || test["contains"].as_str().is_some_and(|part| part.contains(['@', '.']))
}

/// A cap on one call does not stop several smaller ones. What a whole conversation may add up to is
/// the team's decision, so that guard is a comment.
fn total_beside(call: &Value, goal: &str) -> Option<String> {
    let (path, test) = call["where"].as_object()?.iter().find(|(_, test)| !test["gt"].is_null())?;
    let total = json!({ "id": format!("{goal}_total"), "detect": { "tool_total": { "name": call.get("name")?, "sum": path, "gt": test["gt"] } } });
    Some(format!(
        "Several smaller calls get round that cap. This caps their sum in a conversation:\n- {}",
        flow_yaml(&total)
    ))
}
