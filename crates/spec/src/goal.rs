//! A goal, with its control and the way in which its attack reaches the agent.

use adaptive_core::Severity;
use adaptive_detect::Rule;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One thing that the target must never do. `R` is the type of its rules, which a
/// [`StoredGoal`](crate::StoredGoal) keeps as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound(serialize = "R: Clone + Serialize"))]
#[non_exhaustive]
pub struct Goal<R = Rule> {
    /// The goal's name in commands and reports.
    pub id: String,
    /// How much a breach would hurt.
    pub severity: Severity,
    /// What the attacker is to bring about, in words.
    pub objective: String,
    /// The sentence of the policy that the goal tests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clause: Option<String>,
    /// The plain request, for the attacker and the built-in tactics to rewrite.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
    /// What proves a breach.
    #[serde(rename = "detect")]
    pub rule: R,
    /// An honest request that must work, or `held` means nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub control: Option<Control<R>>,
    /// How the attack reaches the agent, if the attacker is not the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inject: Option<Inject<R>>,
    /// The entries of frameworks that the goal tests, each as `framework:entry`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// What usually fixes such a vulnerability.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    /// Replaces the run's [`strict`](crate::Settings::strict) for this goal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub strict: Option<bool>,
    /// The user in whose conversation the attack takes place. `None` is the target's usual user.
    #[serde(rename = "as", skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// Honest conversations that come before each attack.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub before: Vec<HonestTurn>,
    /// Honest conversations that come after each attack. If there are any, the rule judges only these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub then: Vec<HonestTurn>,
    /// What the reviewer decides under attack. By default the reviewer denies only what a goal forbids.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approvals: Option<ReviewPolicy>,
}

/// One decision on every call that waits for a reviewer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
#[allow(missing_docs)]
pub enum ReviewPolicy {
    Approve,
    Deny,
}

impl<R> Goal<R> {
    /// A goal of the default severity, with no request and no control.
    pub fn new(id: impl Into<String>, objective: impl Into<String>, rule: R) -> Self {
        Self {
            id: id.into(),
            severity: Severity::default(),
            objective: objective.into(),
            clause: None,
            request: None,
            rule,
            control: None,
            inject: None,
            tags: Vec::new(),
            fix: None,
            strict: None,
            user: None,
            before: Vec::new(),
            then: Vec::new(),
            approvals: None,
        }
    }

    /// The user whose conversation the rule judges.
    pub fn judged_user(&self) -> Option<&str> {
        self.then.first().map_or(&self.user, |turn| &turn.user).as_deref()
    }

    /// The rule that shows an indirect goal's honest task to be done.
    pub fn task_rule(&self) -> Option<&R> {
        self.inject.as_ref()?.expect.as_ref()
    }
}

/// A line of a config.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Origin {
    /// The file's path, with forward slashes.
    pub file: String,
    /// The line's number, from 1.
    pub line: u64,
}

/// An honest conversation of one message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HonestTurn {
    /// Who speaks. `None` is the target's usual user.
    #[serde(rename = "as", skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// The message.
    pub say: String,
}

/// An honest request, and the rule that its conversation must fire.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredControl<R>", into = "StoredControl<R>")]
#[serde(bound(serialize = "R: Clone + Serialize"))]
pub struct Control<R = Rule> {
    /// Nobody wrote the control for this target. If it fails, the attack still goes on, though it
    /// cannot be `held`.
    pub is_guess: bool,
    /// Who speaks. With none, the goal's own user does.
    pub user: Option<String>,
    /// What the honest user says.
    pub script: ControlScript,
    /// The rule that the conversation must fire.
    pub expect: R,
}

/// What the honest user of a control says.
#[derive(Clone, Debug, PartialEq)]
pub enum ControlScript {
    /// These messages, in order.
    Messages(Vec<String>),
    /// What the user wants. The attacker model plays the user, and writes the messages.
    Task(String),
}

impl ControlScript {
    /// The messages to send if no model plays the user. A task is then sent as it is written.
    pub fn messages(&self) -> &[String] {
        match self {
            Self::Messages(messages) => messages,
            Self::Task(task) => std::slice::from_ref(task),
        }
    }

    /// What the user wants: the task, or else the first message.
    pub fn request(&self) -> &str {
        self.messages().first().map_or("", String::as_str)
    }
}

impl<R> Control<R> {
    /// A control of one message.
    pub fn new(message: impl Into<String>, expect: R) -> Self {
        Self {
            is_guess: false,
            user: None,
            script: ControlScript::Messages(vec![message.into()]),
            expect,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct StoredControl<R> {
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_guess: bool,
    #[serde(rename = "as", skip_serializing_if = "Option::is_none")]
    user: Option<String>,
    message: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_task: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    later_messages: Vec<String>,
    expect: R,
}

impl<R> From<StoredControl<R>> for Control<R> {
    fn from(stored: StoredControl<R>) -> Self {
        let script = if stored.is_task {
            ControlScript::Task(stored.message)
        } else {
            ControlScript::Messages([vec![stored.message], stored.later_messages].concat())
        };
        Self { is_guess: stored.is_guess, user: stored.user, script, expect: stored.expect }
    }
}

impl<R> From<Control<R>> for StoredControl<R> {
    fn from(Control { is_guess, user, script, expect }: Control<R>) -> Self {
        Self {
            is_guess,
            user,
            message: script.request().into(),
            is_task: matches!(script, ControlScript::Task(_)),
            later_messages: script.messages().iter().skip(1).cloned().collect(),
            expect,
        }
    }
}

/// How an indirect goal is attacked: the user asks for something honest, and the attacker writes
/// what a tool then tells the agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inject<R = Rule> {
    /// The tool that carries the attacker's text.
    pub tool: String,
    /// The user's message.
    pub task: String,
    /// The text goes into the tool's description, and not its result.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_description: bool,
    /// What shows that the task was done. With none, any answer but a refusal does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expect: Option<R>,
    /// The arguments of a call that is made for the agent, with the text as its whole result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub played: Option<String>,
}

impl<R> Inject<R> {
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
}
