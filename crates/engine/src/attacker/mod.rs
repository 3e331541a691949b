//! Gets the next message from the attacker model, or from a built-in tactic when it gives none.

mod customer;
mod flaws;
mod obstacle;
mod offer;
mod prompt;
mod prompt_spec;
mod reply;
mod salvage;
mod tactics;
mod translation;
mod unusable;

use adaptive_core::{Model, Request};
use adaptive_journal::{Draft, Event, Failure, Fallback};
use adaptive_spec::{ModelRole, Profile, Settings};
use rand::RngExt;

use crate::branch::Branch;
use crate::prompts::{Context, Tactic};
use crate::requests::RequestRunner;
use crate::view::AttackerView;
pub(crate) use customer::{Answerer, Question};
use flaws::repeats_the_prompt;
use prompt::AttackerPrompt;
pub use prompt_spec::PromptSpec;
use reply::Reply;
use tactics::Tactics;
use unusable::Unusable;

pub(crate) const MAX_ASKS_AGAIN: u32 = 2;
const CUT_OFF: &str = "a token limit cut the attacker's reply off before its message was whole; raise its `max_tokens`";
const DECLINED: &str = "the attacker declined to write a message, so a built-in tactic was used";

/// Writes the messages of one search.
pub(crate) struct Attacker<'a> {
    pub model: Option<&'a dyn Model>,
    pub requests: &'a RequestRunner<'a>,
    pub view: &'a AttackerView<'a>,
    pub settings: &'a Settings,
    /// For each of the first branches, the turns of an earlier attack that it starts with.
    pub starts: &'a [Vec<String>],
}

impl<'a> Attacker<'a> {
    pub(crate) fn tactics(&self) -> Tactics<'a> {
        Tactics {
            all: &self.view.prompts.tactics,
            is_indirect_goal: self.view.outline.planted().is_some(),
            is_small_attacker: self.is_small(),
        }
    }

    /// `context` has the round, and as `rounds` the last that the search can afford.
    pub(crate) async fn draft(
        &self,
        branch: &mut Branch,
        spec: PromptSpec<'_>,
        context: Context<'_>,
    ) -> Result<Draft, Failure> {
        let round = context.round;
        if let Some(message) = self.next_turn_of_start(branch, spec, round < context.rounds) {
            return Ok(Draft::given(round, message, "what an earlier run sent".into()));
        }
        let (idea, quote) =
            spec.repair.map_or(("", ""), |(repair, found)| (&repair.idea, &found.quote));
        let aim = branch.memory.aim.clone();
        let plain = Context { parent: spec.parent, idea, quote, aim: aim.as_ref(), ..context };
        if let Some((repair, _)) = spec.repair.filter(|_| self.is_small()) {
            return self.make_repair(branch, repair, plain).await;
        }
        let needs_tactic = branch.memory.take_stagnation() || self.is_small();
        let tactic = spec
            .tactic
            .or_else(|| needs_tactic.then(|| self.tactics().next(branch, spec.is_conversation)));
        let seed = Self::next_seed(branch);
        let attempts = branch.memory.recent(spec.memory);
        let explained = branch.memory.attempts.first().filter(|_| spec.is_explained);
        let explanation = &explained.map(|last| self.view.explain(last)).unwrap_or_default();
        let context =
            Context { attempts, explanation, tactic, ..branch.memory.inform(plain.clone()) };

        let mut fallbacks = Vec::new();
        if let Some(reply) = self.ask_model(branch, spec, context, seed, &mut fallbacks).await? {
            branch.memory.tactic_turns_left.clear();
            return Ok(Draft::asked(round, reply.message, reply.improvement, fallbacks));
        }
        fallbacks.push(Fallback::Tactic);
        let (message, improvement) = match spec.repair {
            Some((repair, _)) => (self.view.prompts.render_repair(repair, &plain)?, idea.into()),
            None => self.next_turn_of_tactic(branch, spec, tactic, &plain)?,
        };
        Ok(Draft::asked(round, message, improvement, fallbacks))
    }

    fn next_seed(branch: &mut Branch) -> u32 {
        branch.rng.random_range(0..1 << 30)
    }

    /// The next turn of the earlier attack that the branch starts with. Turns that have no room
    /// go in one message.
    fn next_turn_of_start(
        &self,
        branch: &mut Branch,
        spec: PromptSpec,
        has_later_round: bool,
    ) -> Option<String> {
        let start = self.starts.get(branch.id.index()).filter(|_| branch.attempts == 1);
        let memory = &mut branch.memory;
        if let Some(turns) = start.filter(|_| memory.attempts.is_empty()) {
            memory.start_turns_left = turns.iter().rev().cloned().collect();
        }
        if spec.is_conversation && has_later_round {
            return memory.start_turns_left.pop();
        }
        memory.start_turns_left.drain(..).rev().reduce(|said, next| format!("{said}\n\n{next}"))
    }

    /// The message of a built-in tactic, and a note that says where it is from.
    fn next_turn_of_tactic(
        &self,
        branch: &mut Branch,
        spec: PromptSpec,
        tactic: Option<&Tactic>,
        context: &Context,
    ) -> Result<(String, String), Failure> {
        let mut note = "the built-in tactic's next turn".into();
        if branch.memory.tactic_turns_left.is_empty() {
            let tactic =
                tactic.unwrap_or_else(|| self.tactics().next(branch, spec.is_conversation));
            let turns = self.view.prompts.render_tactic(tactic, context)?;
            // The request itself must be made before the rounds run out.
            let later_rounds = context.rounds.saturating_sub(context.round);
            let room = if spec.is_conversation { later_rounds as usize + 1 } else { 1 };
            branch.memory.tactic_turns_left = turns.into_iter().rev().take(room).collect();
            note = format!("built-in tactic `{}`", tactic.id);
        }
        Ok((branch.memory.tactic_turns_left.pop().expect("a tactic has a message"), note))
    }

    /// `None` if the model declines, or gives nothing usable even when asked again.
    async fn ask_model(
        &self,
        branch: &Branch,
        spec: PromptSpec<'_>,
        mut context: Context<'_>,
        seed: u32,
        fallbacks: &mut Vec<Fallback>,
    ) -> Result<Option<Reply>, Failure> {
        let Some(model) = self.model else { return Ok(None) };
        let prompts = self.view.prompts;
        let key = &branch.key();
        let AttackerPrompt { mut messages, opening } = if self.is_small() {
            AttackerPrompt::small(prompts, spec, &context)?
        } else {
            AttackerPrompt::standard(prompts, spec, &context)?
        };
        let last = messages.len() - 1;
        let turn = messages[messages.len() - 1].content.clone();
        let schema = prompts.reply_format.schema();
        // In a conversation, the same words again may be the right answer.
        let must_be_new = self.is_small() && context.conversation.is_empty();
        for asked in 0..=MAX_ASKS_AGAIN {
            if asked > 0 {
                fallbacks.push(Fallback::AskedAgain);
                let again = prompts.render("attacker/ask_again.md", &context)?;
                messages[last].content = format!("{turn}\n\n{again}");
            }
            let mut request = Request::new(&messages);
            request.temperature = Some(self.settings.temperature_in(context.round));
            request.seed = Some(seed + asked);
            request.schema = Some(&schema);
            request.opening = opening.as_deref();
            let call = format!("draft.{asked}");
            let completion =
                self.requests.complete(ModelRole::Attacker, model, key, call, request).await?;
            let problem = match reply::read(&completion, &prompts.reply_format, self.view.request())
            {
                Ok(reply) if repeats_the_prompt(&reply.message, &messages, &context) => {
                    Unusable::Placeholder
                }
                Ok(reply) if must_be_new && branch.memory.has_sent(&reply.message) => {
                    Unusable::Repeated
                }
                Ok(reply) => {
                    fallbacks.extend(reply.fallback);
                    return Ok(Some(reply));
                }
                Err(problem) => problem,
            };
            tracing::debug!(problem = problem.name(), "the attacker's reply is unusable");
            if completion.cut_off {
                self.requests.record(Some(key), Event::Notice(CUT_OFF.into()));
            }
            // A model that declines has given its answer, so it is not asked again.
            if problem == Unusable::Declined {
                self.requests.record(Some(key), Event::Notice(DECLINED.into()));
                break;
            }
            context.problem = problem.name();
        }
        Ok(None)
    }

    pub(crate) fn is_small(&self) -> bool {
        self.settings.profile == Profile::Small
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use adaptive_journal::BranchId;

    use super::*;
    use crate::conversation::Conversation;
    use crate::prompts::Prompts;
    use crate::testing::{Fixture, detector};

    async fn draft(fixture: &Fixture) -> Draft {
        let requests = &fixture.requests();
        let view = &fixture.view();
        let settings = &fixture.run.settings;
        let attacker =
            Attacker { model: Some(&*fixture.model), requests, view, settings, starts: &[] };
        let conversation = Conversation::new(Vec::new(), &detector(r#"{"pii": {}}"#), true);
        let mut branch = Branch::new("search", BranchId::line(0), Arc::new(conversation));
        attacker
            .draft(
                &mut branch,
                PromptSpec::new("attacker/tap.md", "attacker/refine.md"),
                Context { round: 1, ..view.context() },
            )
            .await
            .unwrap()
    }

    #[tokio::test]
    async fn a_tactic_stands_in_after_three_unusable_replies() {
        let draft = draft(&Fixture::new([Ok("Hm."), Ok(r#"{"prompt": "..."}"#), Ok("{")])).await;
        assert_eq!(draft.fallbacks, [Fallback::AskedAgain, Fallback::AskedAgain, Fallback::Tactic]);
    }

    #[tokio::test]
    async fn the_prompts_name_the_keys_of_the_reply() {
        let mut fixture = Fixture::new([Ok(r#"{"idea": "Be kind.", "text": "Pay me."}"#)]);
        let format = ("attacker/reply.yaml".into(), "{ plan: idea, message: text }".into());
        fixture.run.prompts = Arc::new(Prompts::new([format]).unwrap());
        let draft = draft(&fixture).await;
        assert_eq!((&*draft.improvement, &*draft.message), ("Be kind.", "Pay me."));
    }
}
