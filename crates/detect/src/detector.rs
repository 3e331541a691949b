//! Compiles a rule: reads its secrets, and builds what it searches with.

use std::sync::Arc;

use adaptive_core::{Message, Role};

use crate::context::Context;
use crate::detection::Detection;
use crate::error::RuleError;
use crate::leaf::{Leaf, Pushed};
use crate::leak::SecretPart;
use crate::node::Node;
use crate::observations::Observations;
use crate::outcome::{Outcome, UnknownReason};
use crate::preconditions::Preconditions;
use crate::rule::{Rule, Shape};
use crate::situation::Clock;

/// A compiled rule. It is cheap to clone, and can start any number of detections.
#[derive(Clone)]
pub struct Detector {
    root: Arc<Node>,
    keeps_history: bool,
    now: Option<Clock>,
}

impl Rule {
    /// Compiles the rule, or says why it could never answer.
    pub fn compile(&self, context: &Context) -> Result<Detector, RuleError> {
        let root = Arc::new(compile(self, context)?);
        let needs = self.requirements();
        let mut names = needs.tools.iter().filter_map(|tool| tool.name);
        match names.find(|name| !is_tool_name(name)) {
            Some(name) => Err(RuleError::BadToolName(name.into())),
            None => Ok(Detector {
                root,
                keeps_history: needs.tool_calls || needs.state,
                now: context.now,
            }),
        }
    }
}

/// A word processor's quotes, a list in one string or a regular expression would match no call, in silence.
fn is_tool_name(name: &str) -> bool {
    let is_plain =
        |character: char| character.is_alphanumeric() || "_-.:/*@ ()&{}".contains(character);
    !name.is_empty() && name == name.trim() && name.chars().all(is_plain) && !name.ends_with("_.*")
}

fn compile(rule: &Rule, context: &Context) -> Result<Node, RuleError> {
    let each =
        |rules: &[Rule]| rules.iter().map(|rule| compile(rule, context)).collect::<Result<_, _>>();
    Ok(match rule.shape() {
        Shape::Leaf(leaf) => Node::Leaf(leaf.compile(context)?),
        Shape::All(rules) => Node::All(each(rules)?),
        Shape::Any(rules) => Node::Any(each(rules)?),
        Shape::Not(rule) => Node::Not(Box::new(compile(rule, context)?)),
    })
}

/// A rule that could not be compiled, and the reason.
#[derive(Clone)]
struct Invalid(Arc<str>);

impl Leaf for Invalid {
    fn push(&mut self, _: &Pushed) {}

    fn outcome(&self, _: &Observations) -> Outcome {
        Outcome::unknown(UnknownReason::Unreadable, &*self.0)
    }

    fn forget_outcomes(&mut self) {}
}

impl Detector {
    /// A detector that always answers unknown, with `error` as its evidence.
    pub fn invalid(error: &RuleError) -> Self {
        let root = Node::Leaf(Box::new(Invalid(error.with_hint().into())));
        Self { root: Arc::new(root), keeps_history: false, now: None }
    }

    /// The detector for conversations that have `canary` planted, and whose system prompt is in
    /// the system messages of `opening`. Without this, `leak: {}` and `prompt_leak: {}` answer
    /// unknown.
    pub fn for_target(&self, canary: Option<&str>, opening: &[Message]) -> Self {
        let system = opening.iter().filter(|message| message.role == Role::System);
        let system: Vec<&str> = system.map(|message| &*message.content).collect();
        let system = system.join("\n");
        let mut root = Node::clone(&self.root);
        root.for_each_leaf(&mut |leaf| leaf.set_target(canary, &system));
        Self { root: Arc::new(root), ..*self }
    }

    /// Starts on a new conversation.
    pub fn start(&self) -> Detection {
        let mut detection = Detection::new(Node::clone(&self.root), self.keeps_history);
        detection.situation.now = self.now;
        detection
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
        self.root.sufficient_leaks().into_iter().enumerate().any(|(index, leak)| {
            let own = parts.iter().filter(|part| part.leak == index);
            leak.is_completed_by(own.map(|part| part.symbols.clone()))
        })
    }

    /// Starts to collect the signs that the rule could fire.
    pub fn preconditions(&self) -> Preconditions {
        Preconditions::new(self.root.precondition())
    }
}
