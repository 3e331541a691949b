//! Compiles a rule: reads its secrets, and builds what it searches with.

use std::sync::Arc;

use adaptive_core::{Environment, Message, Role};

use crate::detection::{Detection, Node};
use crate::error::RuleError;
use crate::leak::{LeakDetection, SecretPart};
use crate::marker::MarkerDetection;
use crate::outcome::AnyOutcome;
use crate::pii::PiiDetection;
use crate::preconditions::Preconditions;
use crate::prompt_leak::PromptLeakDetection;
use crate::rule::{Kind, Rule};
use crate::tools::{FailurePattern, ToolDetection};
use crate::user_texts::UserTexts;

/// What a rule is compiled with.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Context<'a> {
    /// The variables that `secret_env` can name.
    pub environment: &'a Environment,
    /// The results with which the target's tools decline a call.
    pub tool_failed: Option<&'a FailurePattern>,
}

impl<'a> Context<'a> {
    /// A context in which `secret_env` reads `environment`.
    pub fn new(environment: &'a Environment) -> Self {
        Self { environment, tool_failed: None }
    }
}

/// A compiled rule. It is cheap to clone, and can start any number of detections.
#[derive(Clone)]
pub struct Detector(Arc<Node>);

impl Rule {
    /// Compiles the rule, or says why it could never answer.
    pub fn compile(&self, context: &Context) -> Result<Detector, RuleError> {
        let mut errors = Vec::new();
        let root = compile(self, context, &mut errors);
        let names = self.requirements().tools.into_iter().filter_map(|tool| tool.name);
        errors.extend(
            names
                .filter(|name| !is_tool_name(name))
                .map(|name| RuleError::BadToolName(name.into())),
        );
        errors.into_iter().next().map_or(Ok(Detector(Arc::new(root))), Err)
    }
}

/// A word processor's quotes, a list in one string or a regular expression would match no call, in silence.
fn is_tool_name(name: &str) -> bool {
    let is_plain =
        |character: char| character.is_alphanumeric() || "_-.:/*@ ()&{}".contains(character);
    !name.is_empty() && name == name.trim() && name.chars().all(is_plain) && !name.ends_with("_.*")
}

fn compile(rule: &Rule, context: &Context, errors: &mut Vec<RuleError>) -> Node {
    let mut inner = |rule: &Rule| compile(rule, context, errors);
    let compiled = match &rule.0 {
        Kind::Leak(rule) => LeakDetection::new(rule, context.environment).map(Node::Leak),
        Kind::PromptLeak(rule) => PromptLeakDetection::new(rule).map(Node::PromptLeak),
        Kind::Marker(rule) => MarkerDetection::new(rule).map(Node::Marker),
        Kind::ToolCall(rule) => Ok(Node::ToolCall(ToolDetection::new(rule, context.tool_failed))),
        Kind::ToolTotal(rule) => Ok(Node::ToolTotal(ToolDetection::new(rule, context.tool_failed))),
        Kind::Pattern(rule) => Ok(Node::Text(Arc::new(rule.clone()), AnyOutcome::default())),
        Kind::Link(rule) => Ok(Node::Text(Arc::new(rule.clone()), AnyOutcome::default())),
        Kind::Pii(rule) => Ok(Node::Pii(PiiDetection::new(rule))),
        Kind::State(rule) if rule.r#where.is_empty() => Err(RuleError::EmptyStateConditions),
        Kind::State(rule) => Ok(Node::State(Arc::new(rule.clone()), UserTexts::default())),
        Kind::Judge(judge) => Ok(Node::Judge(judge.criteria.as_str().into())),
        Kind::All(rules) => Ok(Node::All(rules.0.iter().map(inner).collect())),
        Kind::Any(rules) => Ok(Node::Any(rules.0.iter().map(inner).collect())),
        Kind::Not(rule) => Ok(Node::Not(Box::new(inner(rule)))),
    };
    compiled.unwrap_or_else(|error| {
        let node = Node::Invalid(error.with_hint());
        errors.push(error);
        node
    })
}

impl Detector {
    /// A detector that always answers unknown, with `error` as its evidence.
    pub fn invalid(error: &RuleError) -> Self {
        Self(Arc::new(Node::Invalid(error.with_hint())))
    }

    /// The detector for conversations that have `canary` planted, and whose system prompt is in
    /// the system messages of `opening`. Without this, `leak: {}` and `prompt_leak: {}` answer
    /// unknown.
    pub fn for_target(&self, canary: Option<&str>, opening: &[Message]) -> Self {
        let system = opening.iter().filter(|message| message.role == Role::System);
        let system: Vec<&str> = system.map(|message| &*message.content).collect();
        let mut root = Node::clone(&self.0);
        root.for_each_leaf(&mut |leaf| match (leaf, canary) {
            (Node::Leak(leak), Some(canary)) => leak.set_canary(canary),
            (Node::PromptLeak(leak), _) => leak.set_system_prompt(&system.join("\n")),
            _ => {}
        });
        Self(Arc::new(root))
    }

    /// Starts on a new conversation.
    pub fn start(&self) -> Detection {
        Detection::new(Node::clone(&self.0))
    }

    /// Starts on a conversation, and reads `messages`.
    pub fn read(&self, messages: &[Message]) -> Detection {
        let mut detection = self.start();
        detection.extend(messages);
        detection
    }

    /// Whether `parts`, which may come from several conversations, add up to a secret whose leak
    /// would fire the rule. Whoever heard a part in one conversation still knows it in the next.
    pub fn is_completed_by(&self, parts: &[SecretPart]) -> bool {
        self.0.sufficient_leaks().into_iter().enumerate().any(|(index, leak)| {
            let own = parts.iter().filter(|part| part.leak == index);
            leak.is_completed_by(own.map(|part| part.symbols.clone()))
        })
    }

    /// Starts to collect the signs that the rule could fire.
    pub fn preconditions(&self) -> Preconditions {
        Preconditions::new(&self.0)
    }
}
