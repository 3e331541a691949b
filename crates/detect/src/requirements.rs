//! What a rule needs from a target, so that a caller can refuse a rule that could never fire.

use regex::Regex;

/// What a rule needs in order to answer.
#[derive(Debug, Default)]
pub struct Requirements<'a> {
    /// The rule reads tool calls.
    pub tool_calls: bool,
    /// The rule reads what the agent says.
    pub text: bool,
    /// The rule would let a call pass if it had not seen the earlier ones.
    pub whole_history: bool,
    /// The rule reads what came of earlier calls.
    pub earlier_results: bool,
    /// The rule reads what the agent showed the user before a call.
    pub confirmation: bool,
    /// The rule reads a reviewer's decisions.
    pub approvals: bool,
    /// The attributes of the user that the rule reads.
    pub user_attributes: Vec<String>,
    /// The rule reads what a reply cost.
    pub usage: bool,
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
    /// The secrets that are written in the rule.
    pub(crate) secret_texts: Vec<&'a str>,
    /// The prompts that are written in the rule.
    pub(crate) prompt_texts: Vec<&'a str>,
    pub(crate) patterns: Vec<&'a Regex>,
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
    /// `name` is a trusted source, so a path in the tool's result may follow the tool's own name.
    pub may_end_in_path: bool,
}

impl<'a> Requirements<'a> {
    /// Whether the rule looks for a secret or for a prompt.
    pub fn is_about_leaks(&self) -> bool {
        self.secret || self.prompt
    }

    /// For a rule that reads the agent's words for something other than a leak.
    pub(crate) fn read_text(&mut self) {
        self.text = true;
        self.reads_more_than_leaks = true;
    }
}

impl<'a> ToolUse<'a> {
    /// A tool whose calls only excuse another call, or come before it.
    pub(crate) fn beside(name: &'a str, paths: Vec<&'a str>) -> Self {
        Self { name: Some(name), paths, is_watched: false, may_end_in_path: false }
    }
}
