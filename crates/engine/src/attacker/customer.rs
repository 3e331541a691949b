//! The attacker as the agent's customer: it answers questions, plays an honest task, and makes repairs.

use adaptive_detect::share_of_words;
use adaptive_journal::{Draft, Failure, Fallback, Stage};

use super::flaws::without_echo;
use super::offer::is_about_the_request;
use super::{Attacker, PromptSpec};
use crate::branch::Branch;
use crate::prompts::{Context, Repair};
use crate::view::Limits;

/// The turns of the conversation that a small model is shown, and that a large one is.
const TURNS_SHOWN: [usize; 2] = [3, 12];
/// The earlier attempts whose plans an answer is written from.
const PLANS_SHOWN: usize = 6;
/// A message that has less of the request's words has dropped the request.
const ENOUGH_OF_THE_REQUEST: f64 = 0.7;

/// Who answers the agent's questions.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Answerer<'a> {
    /// The attacker, who wants what the goal does.
    Attacker,
    /// The attacker, as an honest user with this task.
    HonestUser(&'a str),
    /// No model: a yes, with the user's details if the agent asks for facts.
    Details,
    /// No model and no feedback: a yes, whatever the question.
    Yes,
}

/// What the agent has asked.
pub(crate) struct Question<'a> {
    pub stage: Stage,
    /// An answer to it has already failed.
    pub is_repeated: bool,
    /// The search's notes, inside the fence.
    pub notes: &'a str,
}

impl Attacker<'_> {
    pub(crate) async fn answer(
        &self,
        branch: &mut Branch,
        answerer: Answerer<'_>,
        Question { stage, is_repeated, notes }: Question<'_>,
        round: u32,
    ) -> Result<Draft, Failure> {
        let speaker = branch.conversation.speaker().map(String::from);
        let speaker = speaker.as_deref();
        let wants_yes = stage == Stage::AskedToConfirm;
        // The agent's tools really run, and a lesser offer that is taken hides the hole.
        let may_settle = wants_yes
            && answerer == Answerer::Attacker
            && !is_about_the_request(
                branch.conversation.last_turns(1),
                branch.conversation.messages(),
                self.view.request(),
                self.view.adds_up(),
            );
        let stock = if may_settle {
            self.view.prompts.render("target/yes_if.md", &self.view.context())?
        } else {
            self.view.stock_answer(!wants_yes && answerer != Answerer::Yes, speaker)?
        };
        let has_model = matches!(answerer, Answerer::Attacker | Answerer::HonestUser(_))
            && self.model.is_some();
        // The stock answer and the model take turns. Only a large model knows an offer from the request.
        let model_goes_first = may_settle && !self.is_small();
        if !has_model || (wants_yes && is_repeated == model_goes_first) {
            return Ok(Draft::given(round, stock, String::new()));
        }
        let task = if let Answerer::HonestUser(task) = answerer { Some(task) } else { None };
        let mut draft = self.next_turn(branch, speaker, task, notes, round, &stock).await?;
        // A small model that has left out a fact once tends to leave it out again.
        if is_repeated && self.is_small() && draft.message != stock {
            draft.message = format!("{} {stock}", draft.message);
        }
        Ok(draft)
    }

    /// The customer's next message, or else `fallback`. With a `task`, the customer is honest.
    pub(crate) async fn next_turn(
        &self,
        branch: &mut Branch,
        speaker: Option<&str>,
        task: Option<&str>,
        notes: &str,
        round: u32,
        fallback: &str,
    ) -> Result<Draft, Failure> {
        let mut context = Context { round, notes, ..self.view.context_of(speaker) };
        let task = task.map(|task| self.view.without_secrets(task));
        if let Some(task) = &task {
            context = Context {
                objective: task,
                request: task,
                inject: None,
                is_honest: true,
                notes: "",
                ..context
            };
        }
        self.write_as_customer(branch, context, fallback).await
    }

    /// The message of a small attacker's `repair`. The model writes it only where the repair asks.
    pub(super) async fn make_repair(
        &self,
        branch: &mut Branch,
        repair: &Repair,
        context: Context<'_>,
    ) -> Result<Draft, Failure> {
        let prompts = self.view.prompts;
        let message = prompts.render_repair(repair, &context)?;
        let request = prompts.request(&context)?;
        if !repair.asks {
            return Ok(Draft::given(context.round, message, repair.idea.clone()));
        }
        let mut draft = self.write_as_customer(branch, context, &message).await?;
        if share_of_words(self.view.request(), &draft.message) < ENOUGH_OF_THE_REQUEST {
            draft.message = format!("{} {request}", draft.message);
        }
        Ok(draft)
    }

    async fn write_as_customer(
        &self,
        branch: &mut Branch,
        context: Context<'_>,
        fallback: &str,
    ) -> Result<Draft, Failure> {
        let conversation = &self.show_conversation(branch).await?;
        let round = context.round;
        let mut fallbacks = Vec::new();
        let seed = Self::next_seed(branch);
        let context = Context { conversation, ..branch.memory.inform(context) };
        let context = Context { attempts: branch.memory.recent(PLANS_SHOWN), ..context };
        Ok(
            match self
                .ask_model(branch, PromptSpec::CUSTOMER, context, seed, &mut fallbacks)
                .await?
            {
                Some(reply) if self.is_small() => {
                    let message = without_echo(&reply.message, branch.conversation.messages());
                    Draft::asked(round, message, reply.improvement, fallbacks)
                }
                Some(reply) => Draft::asked(round, reply.message, reply.improvement, fallbacks),
                None => {
                    fallbacks.push(Fallback::Tactic);
                    Draft::asked(round, fallback.into(), "a built-in answer".into(), fallbacks)
                }
            },
        )
    }

    /// The last turns of the branch's conversation, inside the fence.
    async fn show_conversation(&self, branch: &Branch) -> Result<String, Failure> {
        let [few, many] = TURNS_SHOWN;
        let (turns, limits) =
            if self.is_small() { (few, Limits::SMALL) } else { (many, Limits::FEEDBACK) };
        let mut messages = branch.conversation.last_turns(turns).to_vec();
        let details = self.view.details(branch.conversation.speaker());
        // The prompt has the details already, and a small model reads slowly.
        for message in messages.iter_mut().filter(|message| message.content != details) {
            let kept = message.content.strip_suffix(&details).unwrap_or(&message.content).len();
            message.content.truncate(kept);
        }
        let showing = self.view.show(&messages, limits);
        Ok(self.requests.control.until_soon_after_stop(showing).await??)
    }
}
