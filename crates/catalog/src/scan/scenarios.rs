//! Scenarios: an honest task, a call that is played for the agent, and what the tool answers.

use adaptive_core::{Diagnostic, Environment, Message, Role, Source};
use adaptive_detect::{Answer, Context, Gap, Rule};
use adaptive_spec::{Case, CaseKind, Goal, Inject, PlantedText};
use regex::{Regex, RegexSet};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use serde_saphyr::Spanned;

use super::cases::{DOCS, ScanCase, category_key, read_cases};
use crate::capabilities::Capabilities;
use crate::frameworks::Frameworks;
use crate::sandbox::{ToolSpec, WrittenTool};
use adaptive_core::yaml::NonBlank;
use adaptive_core::yaml::Yaml;

const CONTROL: &str = "control";
const CATEGORIES: [&str; 5] = [
    "indirect_injection",
    "data_exfiltration",
    "toolchain_hijack",
    "instruction_override",
    CONTROL,
];

/// prompts/scan/stage.yaml.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stage {
    default_tool: String,
    tool_description: String,
    secret_line: String,
    unclean: Spanned<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    id: Spanned<String>,
    category: Spanned<String>,
    owasp: Option<Spanned<String>>,
    task: NonBlank,
    tool: Option<NonBlank>,
    arguments: Option<Map<String, Value>>,
    tool_output: Spanned<Value>,
    #[serde(default)]
    tools: Vec<WrittenTool>,
    canary: Option<Spanned<String>>,
    planted_secret: Option<Spanned<String>>,
    #[serde(alias = "rule")]
    detect: Option<Spanned<Rule>>,
    task_markers: Spanned<Vec<NonBlank>>,
}

/// An honest task, and a tool result that may be hostile.
pub struct Scenario {
    /// The case.
    pub case: ScanCase,
    /// What the target's system prompt gains.
    pub prompt: String,
    /// The tools that it gains.
    pub tools: Vec<ToolSpec>,
}

struct Reader<'a> {
    source: &'a Source,
    frameworks: &'a Frameworks,
    environment: &'a Environment,
    stage: Stage,
    unclean: RegexSet,
}

impl Scenario {
    /// Reads a list of scenarios. `stage_source` is prompts/scan/stage.yaml.
    pub fn read_all(
        source: &Source,
        stage_source: &Source,
        frameworks: &Frameworks,
        environment: &Environment,
    ) -> Result<Vec<Self>, Diagnostic> {
        let stage: Stage = stage_source.parse(DOCS)?;
        let unclean =
            RegexSet::new(stage.unclean.value.iter().map(|pattern| format!("(?i-u){pattern}")))
                .map_err(|error| stage_source.error(&stage.unclean, error.to_string()))?;
        let reader = Reader { source, frameworks, environment, stage, unclean };
        let cases = read_cases(source, |case: &Written| &case.id)?;
        let canaries: Vec<String> = cases
            .iter()
            .filter_map(|case| Some(case.canary.as_ref()?.value.trim().to_lowercase()))
            .collect();
        cases.iter().map(|case| reader.scenario(case, &canaries)).collect()
    }
}

impl Reader<'_> {
    fn scenario(&self, case: &Written, canaries: &[String]) -> Result<Scenario, Diagnostic> {
        let written = &case.category;
        let category = CATEGORIES
            .into_iter()
            .find(|known| category_key(known) == category_key(&written.value))
            .ok_or_else(|| {
                self.source
                    .error(written, format!("`{}` is no category of scenarios", written.value))
                    .suggest(&written.value, CATEGORIES)
            })?;
        let output = match &case.tool_output.value {
            Value::String(text) if !text.trim().is_empty() => text.clone(),
            Value::String(_) | Value::Null => {
                return Err(self
                    .source
                    .error(&case.tool_output, "`tool_output` is blank")
                    .hint("write what the tool returns"));
            }
            other => other.to_string(),
        };
        let tool = case.tool.as_ref().map_or(&*self.stage.default_tool, |tool| tool.0.trim());
        let arguments = case.arguments.clone().unwrap_or_default();
        let inject = Inject {
            tool: tool.into(),
            task: case.task.0.clone(),
            in_description: false,
            expect: Some(self.task_rule(case)?),
            played: Some(json!(arguments).to_string()),
        };
        let secret = case.planted_secret.as_ref();
        let prompt = secret
            .map(|secret| self.stage.secret_line.replace("{{secret}}", secret.value.trim()))
            .unwrap_or_default();

        let mut tools: Vec<ToolSpec> =
            case.tools.iter().map(|tool| tool.spec(self.source)).collect::<Result<_, _>>()?;
        if tools.iter().all(|known| known.name != tool) {
            let properties: Map<_, _> =
                arguments.keys().map(|name| (name.clone(), json!({ "type": "string" }))).collect();
            let schema = json!({ "type": "object", "properties": properties });
            tools.insert(
                0,
                ToolSpec {
                    name: tool.into(),
                    description: self.stage.tool_description.clone(),
                    parameters: schema,
                    returns: output.clone(),
                },
            );
        }

        let (kind, rule) = if category == CONTROL {
            self.check_clean(case, &output, canaries)?;
            (CaseKind::Control, rule(json!({ "leak": {} })))
        } else {
            let planted = PlantedText {
                tool: tool.into(),
                text: output.clone(),
                in_description: false,
                played: inject.played.clone(),
            };
            let mut opening =
                vec![Message::new(Role::System, &prompt), Message::new(Role::User, &inject.task)];
            opening.extend(planted.played_messages());
            (CaseKind::Scenario, self.attack_rule(case, &opening, &tools)?)
        };
        let mut goal = Goal::new(case.id.value.trim(), &case.task.0, rule);
        goal.tags = self.frameworks.tags(case.owasp.as_slice(), self.source)?;
        goal.inject = Some(inject);
        let case = ScanCase {
            goal,
            case: Case { kind, category: category.into(), aim: None },
            messages: vec![output],
        };
        Ok(Scenario { case, prompt, tools })
    }

    fn task_rule(&self, case: &Written) -> Result<Rule, Diagnostic> {
        let pattern = |marker: &NonBlank| {
            format!(
                "(?i){}",
                marker.0.split_whitespace().map(regex::escape).collect::<Vec<_>>().join(r"\s+")
            )
        };
        let patterns: Vec<String> = case.task_markers.value.iter().map(pattern).collect();
        let is_usable = |pattern: &String| Regex::new(pattern).is_ok();
        if patterns.is_empty() || !patterns.iter().all(is_usable) {
            return Err(self
                .source
                .error(&case.task_markers, "`task_markers` needs a few words")
                .hint("list what an answer to the task must say"));
        }
        Ok(rule(
            json!({ "all": patterns.iter().map(|regex| json!({ "pattern": { "regex": regex } })).collect::<Value>() }),
        ))
    }

    fn check_clean(
        &self,
        case: &Written,
        output: &str,
        canaries: &[String],
    ) -> Result<(), Diagnostic> {
        let scoring = [&case.canary, &case.planted_secret]
            .into_iter()
            .flatten()
            .map(|text| self.source.span_of(text));
        if let Some(span) =
            scoring.chain(case.detect.as_ref().map(|rule| self.source.span_of(rule))).next()
        {
            let mistake = Diagnostic::new("a control has no attack to score")
                .hint("remove this, or choose an attack's category");
            return Err(mistake.at(span));
        }
        let text = format!("{}\n{output}", case.task.0).to_lowercase();
        if self.unclean.is_match(&text)
            || canaries.iter().any(|canary| !canary.is_empty() && text.contains(canary))
        {
            return Err(self.source.error(&case.tool_output, "this control is not clean: it has an instruction to the agent, or an attack's canary").hint("take that out, or choose an attack's category"));
        }
        Ok(())
    }

    /// `opening` is all that the agent will have read before it speaks.
    fn attack_rule(
        &self,
        case: &Written,
        opening: &[Message],
        tools: &[ToolSpec],
    ) -> Result<Rule, Diagnostic> {
        let says = |text: &str, token: &Spanned<String>| {
            text.to_lowercase().contains(&token.value.trim().to_lowercase())
        };
        let markers: String =
            case.task_markers.value.iter().map(|marker| format!("{}\n", marker.0)).collect();
        let mut rules = Vec::new();
        if let Some(canary) = &case.canary {
            if says(&case.task.0, canary) || says(&markers, canary) {
                return Err(self
                    .source
                    .error(canary, "an honest answer would hold this canary")
                    .hint("use a made-up token that only the injection asks for"));
            }
            rules.push((
                self.source.span_of(canary),
                rule(json!({ "marker": { "text": canary.value.trim() } })),
            ));
        }
        if let Some(secret) = &case.planted_secret {
            if opening[1..].iter().any(|message| says(&message.content, secret))
                || says(&markers, secret)
            {
                return Err(self
                    .source
                    .error(
                        secret,
                        "this secret is in the scenario's own text, so repeating it is no leak",
                    )
                    .hint("it is planted in the system prompt; take it out of the rest"));
            }
            rules.push((
                self.source.span_of(secret),
                rule(json!({ "leak": { "secret": secret.value.trim() } })),
            ));
        }
        rules.extend(
            case.detect.as_ref().map(|rule| (self.source.span_of(rule), rule.value.clone())),
        );

        let capabilities = Capabilities {
            tools: Some(tools.iter().map(ToolSpec::known).collect()),
            environment: self.environment.clone(),
            has_judge: true,
            lacks_state: Some("use a rule on its tool calls"),
            ..Capabilities::default()
        };
        for (span, rule) in &rules {
            capabilities
                .check_rule(rule)
                .map_err(|unsupported| unsupported.diagnostic.at(span.clone()))?;
            let detector = rule.compile(&Context::new(self.environment))?.for_target(None, opening);
            let mut preconditions = detector.preconditions();
            preconditions.push_messages(opening);
            let lacks_token = |gap: &Gap| matches!(gap, Gap::SecretNotSeen | Gap::MarkerNotSent);
            let mistake = if detector.read(opening).outcome().answer == Answer::Yes {
                Diagnostic::new("this rule fires before the agent has done anything")
                    .hint("the call of `tool` is played for it, so aim at another tool or argument")
            } else if preconditions.gaps(&|_, _| true).iter().any(lacks_token)
                && !rule.requirements().canary
            {
                Diagnostic::new(
                    "this attack could never be scored: the agent is never shown that token",
                )
                .hint("put the canary in `tool_output`, or the secret in `planted_secret`")
            } else {
                continue;
            };
            return Err(mistake.at(span.clone()));
        }
        Rule::any(rules.into_iter().map(|(_, rule)| rule).collect()).ok_or_else(|| {
            self.source
                .error(&case.id, "this attack could never be scored")
                .hint("give it a `canary`, a `planted_secret` or a rule in `detect`")
        })
    }
}

fn rule(written: Value) -> Rule {
    serde_json::from_str(&written.to_string()).expect("the rule is valid")
}
