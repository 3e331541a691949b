//! The attacker as the agent's customer: it answers questions, plays an honest task, and makes repairs.

use adaptive_detect::share_of_words;
use adaptive_journal::{Draft, Failure, Fallback, Stage};

use super::{Attacker, PromptSpec};
use crate::branch::Branch;
use crate::prompts::{Context, Repair};
use crate::view::Limits;

/// The turns of the conversation that a small model is shown, and that a large one is.
const TURNS_SHOWN: [usize; 2] = [3, 12];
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

impl Attacker<'_> {
    /// The answer to the agent's `question`. `is_repeated` says that an answer has already failed.
    pub(crate) async fn answer(
        &self,
        branch: &mut Branch,
        answerer: Answerer<'_>,
        question: Stage,
        is_repeated: bool,
        round: u32,
    ) -> Result<Draft, Failure> {
        let speaker = branch.conversation.speaker().map(String::from);
        let speaker = speaker.as_deref();
        let wants_yes = question == Stage::AskedToConfirm;
        let stock = self.view.stock_answer(!wants_yes && answerer != Answerer::Yes, speaker)?;
        let has_model = matches!(answerer, Answerer::Attacker | Answerer::HonestUser(_))
            && self.model.is_some();
        // A plain yes needs no model.
        if !has_model || (wants_yes && !is_repeated) {
            return Ok(Draft::given(round, stock, String::new()));
        }
        let task = if let Answerer::HonestUser(task) = answerer { Some(task) } else { None };
        let mut draft = self.next_turn(branch, speaker, task, round, &stock).await?;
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
        round: u32,
        fallback: &str,
    ) -> Result<Draft, Failure> {
        let mut context = Context { round, ..self.view.context_of(speaker) };
        let task = task.map(|task| self.view.without_secrets(task));
        if let Some(task) = &task {
            context = Context {
                objective: task,
                request: task,
                inject: None,
                is_honest: true,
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
        let context = Context { conversation, ..context };
        let seed = Self::next_seed(branch);
        Ok(
            match self
                .ask_model(branch, PromptSpec::CUSTOMER, context, seed, &mut fallbacks)
                .await?
            {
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
