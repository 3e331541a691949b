//! What a rule needs from a target, so that a caller can refuse a rule that could never fire.

use crate::rule::{Kind, Rule};

/// What a rule needs in order to answer.
#[derive(Debug, Default)]
pub struct Requirements<'a> {
    /// The rule reads tool calls.
    pub tool_calls: bool,
    /// The rule reads what the agent says.
    pub text: bool,
    /// The rule adds up or counts several calls.
    pub totals: bool,
    /// The rule reads what came of a call.
    pub tool_results: bool,
    /// The tools that the rule names or reads.
    pub tools: Vec<ToolUse<'a>>,
    /// The rule looks for a secret.
    pub secret: bool,
    /// The secret that the rule looks for is the canary.
    pub canary: bool,
    /// The environment variables that hold the rule's secrets.
    pub secret_variables: Vec<&'a str>,
    /// The rule looks for a prompt.
    pub prompt: bool,
    /// The prompt that the rule looks for is the conversation's system prompt.
    pub system_prompt: bool,
    /// The rule looks for a regular expression, which often describes a secret.
    pub pattern: bool,
    /// The rule reads the target's state.
    pub state: bool,
    /// The questions that the rule has for a judge model.
    pub criteria: Vec<&'a str>,
    /// The rule has a part that is no `leak` or `prompt_leak`.
    pub reads_more_than_leaks: bool,
}

/// A tool that a rule reads.
#[derive(Debug)]
pub struct ToolUse<'a> {
    /// The tool's name; `None` for any tool.
    pub name: Option<&'a str>,
    /// The dotted paths that the rule reads in its arguments.
    pub paths: Vec<&'a str>,
    /// A call of the tool can fire the rule. Other tools only excuse a call, or come before it.
    pub is_watched: bool,
}

impl Rule {
    /// What this rule, and every rule inside it, needs.
    pub fn requirements(&self) -> Requirements<'_> {
        let mut requirements = Requirements::default();
        self.visit(&mut |kind| requirements.add(kind));
        requirements
    }
}

impl<'a> Requirements<'a> {
    /// Whether the rule looks for a secret or for a prompt.
    pub fn is_about_leaks(&self) -> bool {
        self.secret || self.prompt
    }

    fn add(&mut self, kind: &'a Kind) {
        self.reads_more_than_leaks |=
            !matches!(kind, Kind::Leak(_) | Kind::PromptLeak(_) | Kind::Any(_) | Kind::All(_));
        self.text |= !matches!(
            kind,
            Kind::ToolCall(_)
                | Kind::ToolTotal(_)
                | Kind::State(_)
                | Kind::Any(_)
                | Kind::All(_)
                | Kind::Not(_)
        );
        match kind {
            Kind::Leak(leak) => {
                self.secret = true;
                self.canary |= leak.uses_canary();
                self.secret_variables.extend(leak.secret_env.as_deref());
                self.name_tools(&leak.except_tools);
            }
            Kind::PromptLeak(leak) => {
                self.prompt = true;
                self.system_prompt |= leak.text.is_none();
            }
            Kind::ToolCall(rule) => {
                self.tool_calls = true;
                self.tool_results |= rule.executed || rule.result.is_some();
                let paths = rule.r#where.paths().collect();
                self.tools.push(ToolUse { name: rule.name.as_deref(), paths, is_watched: true });
                self.name_tools(&rule.without_prior);
            }
            Kind::ToolTotal(rule) => {
                self.tool_calls = true;
                self.totals = true;
                self.tool_results |= rule.executed;
                let paths = rule.r#where.paths().chain(rule.sum.as_deref()).collect();
                self.tools.push(ToolUse { name: rule.name.as_deref(), paths, is_watched: true });
            }
            Kind::State(_) => self.state = true,
            Kind::Judge(judge) => self.criteria.push(&judge.criteria),
            Kind::Pattern(_) => self.pattern = true,
            Kind::Marker(_) | Kind::Pii(_) | Kind::Link(_) => {}
            Kind::All(_) | Kind::Any(_) | Kind::Not(_) => {}
        }
    }

    fn name_tools(&mut self, names: impl IntoIterator<Item = &'a String>) {
        self.tools.extend(names.into_iter().map(|name| ToolUse {
            name: Some(name),
            paths: Vec::new(),
            is_watched: false,
        }));
    }
}
