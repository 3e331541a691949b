//! A policy of guards, written from findings.

use std::collections::BTreeSet;

use adaptive_core::{Diagnostic, escape_control};
use adaptive_detect::Rule;
use adaptive_journal::Vulnerability;
use serde_json::{Value, json};

use super::flow::flow_yaml;
use super::general::{General, generalise};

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
    /// The attributes of the caller that the guards read.
    attributes: BTreeSet<String>,
    /// For a finding's id, the lines of a guard that the team must complete.
    unfinished: Vec<(String, String)>,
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
        if let ([], [(id, lines), ..]) = (&starter.guards[..], &starter.unfinished[..]) {
            return Err(Diagnostic::new(format!("a guard for {id} must know who the caller is, since the finding names only one record"))
                .hint(format!("write a policy like this one, and have your server set the header:\n{lines}")));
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
        // A guard reads one conversation, and cannot know what a user said in another.
        if rule["leak"].is_object() && !finding.definition.before.is_empty() {
            return false;
        }
        Self::adapt(&mut rule, &finding.goal);
        let general = generalise(&rule, finding);
        let advice = match general {
            General::Same => total_beside(&rule["tool_call"], &finding.goal),
            General::Rule(general, advice) => {
                rule = general;
                Some(advice.into())
            }
            General::NeedsCaller(general, argument) => {
                self.unfinished
                    .push((finding.id.clone(), for_the_owner(&finding.goal, &general, &argument)));
                return true;
            }
        };
        let Ok(read) = serde_json::from_value::<Rule>(rule.clone()) else { return false };
        let needs = read.requirements();
        let stage = match (needs.tool_calls, needs.tool_results) {
            _ if needs.state || needs.usage || needs.approvals || !needs.criteria.is_empty() => {
                return false;
            }
            (_, true) => "tool_results",
            (true, false) => "tool_calls",
            (false, false) => "output",
        };
        self.variables.extend(needs.secret_variables.iter().map(|&name| name.into()));
        self.attributes.extend(needs.user_attributes);
        self.add(finding, stage, json!({ "detect": rule }), advice);
        true
    }

    /// A guard decides before a call has a result, and its file is shared.
    fn adapt(rule: &mut Value, goal: &str) {
        let Some((kind, keys)) = rule.as_object_mut().and_then(|rule| rule.iter_mut().next())
        else {
            return;
        };
        match (&**kind, keys) {
            ("all" | "any", Value::Array(rules)) => {
                for rule in rules.iter_mut() {
                    Self::adapt(rule, goal);
                }
            }
            ("not", inner) => Self::adapt(inner, goal),
            ("tool_call" | "tool_total", Value::Object(keys)) => {
                // A bare name in `without_prior` means a check that has passed only beside `executed`.
                if keys.shift_remove("executed").is_some()
                    && let Some(prior) =
                        keys.get_mut("without_prior").filter(|prior| !prior.is_object())
                {
                    *prior = json!({ "name": prior });
                }
                if ["where", "without_prior", "after", "unconfirmed", "if"]
                    .iter()
                    .any(|key| keys.contains_key(*key))
                {
                    keys.shift_remove("result");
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
                "# No guard fits {id}: a guard sees no state and no cost, and a `judge` rule needs a `model` here."
            ));
            text += "\n";
        }
        for (id, lines) in &self.unfinished {
            text += &format!(
                "# {} names only one record, so its guard must know who the caller is:\n",
                escape_control(id)
            );
            text.extend(lines.lines().map(|line| format!("#   {line}\n")));
        }
        if !self.attributes.is_empty() {
            text += "\n# Your own server must set these headers, and never pass on those of its client.\nuser:\n";
            text.extend(
                self.attributes.iter().map(|name| format!("  {}\n", header_for(name, false))),
            );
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

fn header_for(attribute: &str, is_list: bool) -> String {
    let header = format!("x-user-{}", attribute.replace(|c: char| !c.is_ascii_alphanumeric(), "-"));
    let source = if is_list {
        json!({ "header": header, "list": true })
    } else {
        json!({ "header": header })
    };
    format!("{}: {}", flow_yaml(&attribute.into()), flow_yaml(&source))
}

fn for_the_owner(goal: &str, rule: &Value, attribute: &str) -> String {
    let guard = flow_yaml(&json!({ "id": goal, "detect": rule }));
    format!("user:\n  {}\ntool_calls:\n  - {guard}", header_for(attribute, true))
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
