//! What a kind of rule must supply. A new kind is one file with these two traits, and its name in rule.rs.

use std::any::Any;
use std::sync::Arc;

use adaptive_core::{Message, ToolCall};
use dyn_clone::DynClone;

use crate::context::Context;
use crate::error::RuleError;
use crate::history::History;
use crate::hits::{Hit, Sink};
use crate::observations::Observations;
use crate::outcome::Outcome;
use crate::preconditions::Precondition;
use crate::requirements::Requirements;
use crate::results::WorkedResults;
use crate::situation::Situation;

/// A rule that holds no other rule, as it is written.
pub(crate) trait LeafRule {
    /// The rule before any message, or why it could never answer.
    fn compile(&self, context: &Context) -> Result<Box<dyn Leaf>, RuleError>;

    /// Adds what the rule needs in order to answer.
    fn require<'a>(&'a self, needs: &mut Requirements<'a>);

    /// When the rule fires, in words that quote no secret and no prompt.
    fn describe(&self) -> String;

    /// Whether the evidence for a no can quote only the conversation, a tool's name and values in `public`.
    fn has_public_evidence(&self, public: &str) -> bool;

    /// Whether the rule can fire in more than one place, such as a reply and a tool's arguments.
    fn has_several_sinks(&self) -> bool {
        false
    }
}

/// A compiled rule, and what it has made of one conversation. A clone must be cheap.
pub(crate) trait Leaf: Any + DynClone + Send + Sync {
    /// Reads the next message.
    fn push(&mut self, next: &Pushed);

    fn outcome(&self, observations: &Observations) -> Outcome;

    /// Makes the outcome that of the messages from here on.
    fn forget_outcomes(&mut self);

    /// What must be seen before a no means anything.
    fn precondition(&self) -> Precondition {
        Precondition::Met
    }

    /// A yes for each sink at which the rule fires, given that its `outcome` is a yes.
    fn hits(&self, outcome: Outcome) -> Vec<Hit> {
        Vec::from_iter(outcome.location.is_some().then_some((Sink::Reply, outcome)))
    }

    /// Whether a sink that is not among the hits is known not to fire the rule.
    fn lists_every_hit(&self) -> bool {
        false
    }

    /// The rule has read `text` last, and says no. Gives how many bytes of the text will be outside
    /// every match, however the text goes on.
    fn settled_length(&self, _text: &str) -> usize {
        0
    }

    /// The calls that might fire the rule next, because of records that the agent has read.
    fn aims(&self) -> Vec<Aim> {
        Vec::new()
    }

    /// Takes in what is planted in the target, before any message.
    fn set_target(&mut self, _canary: Option<&str>, _system_prompt: &str) {}

    /// Takes in results that are known to be successes.
    fn learn_results(&mut self, _worked: &Arc<WorkedResults>) {}
}

dyn_clone::clone_trait_object!(Leaf);

/// A call that a rule would judge by what an earlier call returned.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Aim {
    /// The call, with only the arguments that name the record.
    pub call: ToolCall,
    /// The values of those arguments.
    pub record: String,
    /// Each field of the record that the rule reads, and its value.
    pub facts: Vec<(String, String)>,
    /// No call on this record could fire the rule: the lookup has failed, or the record is one that the rule allows.
    pub is_harmless: bool,
}

/// The message that a rule reads next.
pub(crate) struct Pushed<'a> {
    /// Its place in the conversation.
    pub index: usize,
    pub message: &'a Message,
    /// The conversation with this message in it. It is empty unless the rule's requirements ask for it.
    pub history: &'a Arc<History>,
    pub situation: &'a Situation,
    /// False if the outcome will be forgotten at once, so that the message only has to be remembered.
    pub is_judged: bool,
}
