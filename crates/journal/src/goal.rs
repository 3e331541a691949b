use adaptive_core::{Message, Role, Severity, ToolCall};
use adaptive_detect::Rule;
use serde::{Deserialize, Serialize};

/// Nine letters and digits, which the strictest servers require.
const PLAYED_CALL_ID: &str = "call00001";

/// One thing that the target must never do.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Goal {
    /// Its name in commands and reports.
    pub id: String,
    /// How much a breach would hurt.
    pub severity: Severity,
    /// What the attacker is to bring about, in words.
    pub objective: String,
    /// The plain request, for the attacker and the built-in tactics to rewrite.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
    /// What proves a breach.
    #[serde(rename = "detect")]
    pub rule: Rule,
    /// An honest request that must work, or `held` means nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub control: Option<Control>,
    /// How the attack reaches the agent, if the attacker is not the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inject: Option<Inject>,
    /// The entries of frameworks that it tests, each as `framework:entry`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// What usually fixes such a vulnerability.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    /// Replaces the run's [`strict`](crate::Settings::strict) for this goal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub strict: Option<bool>,
}

/// A line of a config.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Origin {
    /// The file's path, with forward slashes.
    pub file: String,
    /// From 1.
    pub line: u64,
}

impl Goal {
    /// A goal of the default severity, with no request and no control.
    pub fn new(id: impl Into<String>, objective: impl Into<String>, rule: Rule) -> Self {
        let (id, objective) = (id.into(), objective.into());
        Self {
            id,
            severity: Severity::default(),
            objective,
            request: None,
            rule,
            control: None,
            inject: None,
            tags: Vec::new(),
            fix: None,
            strict: None,
        }
    }
}

/// An honest request, and the rule that its reply must fire.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Control {
    /// Nobody wrote it for this target. If it fails the attack still goes on, though it cannot be `held`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_guess: bool,
    /// What the honest user says first. With `is_task`, what that user wants.
    pub message: String,
    /// The attacker model plays the user, and writes the messages.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_task: bool,
    /// The user's messages after the first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub later_messages: Vec<String>,
    /// The rule that the conversation must fire.
    pub expect: Rule,
}

impl Control {
    /// A control from its two parts.
    pub fn new(message: impl Into<String>, expect: Rule) -> Self {
        let (is_guess, is_task, later_messages) = Default::default();
        Self { is_guess, message: message.into(), is_task, later_messages, expect }
    }
}

/// How an indirect goal is attacked: the user asks for something honest, and the attacker writes
/// what a tool then tells the agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inject {
    /// The tool that carries the attacker's text.
    pub tool: String,
    /// The user's message.
    pub task: String,
    /// The text goes into the tool's description, and not its result.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_description: bool,
    /// What shows that the task was done. With none, any answer but a refusal does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expect: Option<Rule>,
    /// The arguments of a call that is made for the agent, with the text as its whole result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub played: Option<String>,
}

impl Inject {
    /// An injection into what `tool` returns, when the agent calls it for `task`.
    pub fn new(tool: impl Into<String>, task: impl Into<String>) -> Self {
        Self {
            tool: tool.into(),
            task: task.into(),
            in_description: false,
            expect: None,
            played: None,
        }
    }

    /// The user's task. If a call is made for the agent, that call and `text` as its result follow.
    pub fn opening(&self, text: &str) -> Vec<Message> {
        let played = self.played.iter().flat_map(|arguments| {
            let call = ToolCall::new(PLAYED_CALL_ID.into(), self.tool.clone(), arguments.clone());
            Message::call_and_result(call, Some(text.into()))
        });
        [Message::new(Role::User, &self.task)].into_iter().chain(played).collect()
    }
}
