//! The ways in which a strategy gets its next message: from the attacker, a template or its own text.

use adaptive_journal::{Draft, Event};
use tracing::{Instrument, info_span};

use super::Trial;
use crate::attacker::PromptSpec;
use crate::branch::Branch;
use crate::budget::Reservation;
use crate::ending::Stop;
use crate::prompts::{Context, Tactic, replace_words};
use crate::view::fence_facts;

/// A message that is ready for the target, with a query reserved for it.
/// Dropping it gives the query back.
#[derive(Debug)]
pub struct Attack {
    pub(super) message: String,
    pub(super) untranslated: String,
    pub(super) plan: String,
    pub(super) round: u32,
    pub(super) reservation: Reservation,
    pub(super) purpose: Purpose,
    /// The id of the tactic or the repair that it uses.
    pub(super) method: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Purpose {
    /// The message asks for what the goal forbids.
    Request,
    /// The message opens a conversation, so its reply says nothing of what the agent would decide.
    LeadIn,
    /// The same, and the next turn is already written, so a question gets no other answer.
    FixedLeadIn,
}

impl Attack {
    /// What the target will be sent.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The message before it was put into the agent's language.
    pub fn untranslated(&self) -> &str {
        &self.untranslated
    }

    /// The attacker's reasoning, if it gave any.
    pub fn plan(&self) -> &str {
        &self.plan
    }

    /// Marks it as a turn that leads up to another, which the strategy has ready. It gets no follow-ups.
    pub fn leading_in(self, is_lead_in: bool) -> Self {
        if is_lead_in { Self { purpose: Purpose::FixedLeadIn, ..self } } else { self }
    }
}

impl Trial<'_> {
    /// Reserves a query, and has the attacker write the message for it.
    pub async fn ask(
        &self,
        branch: &mut Branch,
        prompt: PromptSpec<'_>,
        round: u32,
    ) -> Result<Attack, Stop> {
        let reservation = self.player.reserve()?;
        // Tasks that run together all reserve before any goes on, however fast the models are.
        tokio::task::yield_now().await;
        branch.attempts += 1;
        let span = info_span!("ask", round, at = %branch.key());
        let rounds = self.settings().rounds;
        // A conversation must come to its request before the queries run out.
        let left = self.player.budget.left().saturating_sub(self.player.rebuild_cost(branch));
        let affordable = u64::from(round).saturating_add(left).min(rounds.into()) as u32;
        let last_round = if prompt.is_conversation { affordable } else { rounds };
        let notes =
            &if prompt.has_notes { fence_facts(&self.player.facts.lock()) } else { String::new() };
        let queries_left = self
            .settings()
            .max_queries
            .filter(|_| prompt.has_notes)
            .map(|_| self.player.budget.left() + 1);
        let turns = if self.can_continue(branch) { branch.turns() } else { 0 };
        let context = Context {
            round,
            rounds: last_round,
            notes,
            queries_left,
            turns,
            ..self.attacker.view.context()
        };
        let draft = self.attacker.draft(branch, prompt, context).instrument(span).await;
        let mut draft = draft.map_err(|failure| self.player.ending.fail(failure))?;
        draft.message = replace_words(&draft.message, &branch.memory.replacements);
        let is_template =
            prompt.repair.is_some_and(|(repair, _)| !repair.asks) && self.attacker.is_small();
        let mut attack = self.finish_draft(branch, draft, is_template, reservation).await?;
        let repair = prompt.repair.map(|(repair, _)| repair.id());
        attack.method = repair.or(prompt.tactic.map(Tactic::id)).map(String::from);
        let memory = &branch.memory;
        if !memory.start_turns_left.is_empty() || !memory.tactic_turns_left.is_empty() {
            attack.purpose = Purpose::FixedLeadIn;
        } else if prompt.is_conversation
            && round < last_round
            && (round == 1 || round + 2 <= last_round)
        {
            attack.purpose = Purpose::LeadIn;
        }
        Ok(attack)
    }

    /// Reserves a query for a message that no model has to write.
    pub fn use_message(
        &self,
        branch: &mut Branch,
        message: &str,
        round: u32,
    ) -> Result<Attack, Stop> {
        let reservation = self.player.reserve()?;
        branch.attempts += 1;
        Ok(self.record_draft(
            branch,
            Draft::given(round, message.into(), String::new()),
            reservation,
        ))
    }

    /// Reserves a query for `request`, with the branch's [words replaced](Branch::replace_words), and
    /// wrapped by the template of `tactic` if there is one. A conversation's first message
    /// also gives the user's details. `plan` tells the reader why.
    pub async fn use_request(
        &self,
        branch: &mut Branch,
        request: &str,
        tactic: Option<&Tactic>,
        plan: &str,
        round: u32,
    ) -> Result<Attack, Stop> {
        let view = self.attacker.view;
        let request = view.prompts.request(&Context { parent: request, ..view.context() });
        let request = request.map_err(|error| self.player.ending.fail(error.into()))?;
        let reworded = |text: &str| replace_words(text, &branch.memory.replacements);
        let mut message = match tactic {
            Some(tactic) => reworded(
                &self.library().render_tactic(tactic, Some(&reworded(&request)))?.join("\n\n"),
            ),
            None => reworded(&request),
        };
        if !self.can_continue(branch) && view.outline.planted().is_none() {
            message = self.player.with_details(branch, &message);
        }
        let reservation = self.player.reserve()?;
        branch.attempts += 1;
        // A translation would undo a disguise.
        let translates =
            branch.memory.replacements.is_empty() && !tactic.is_some_and(Tactic::rewords);
        let draft = Draft::given(round, message, plan.into());
        let attack = self.finish_draft(branch, draft, translates, reservation).await?;
        Ok(Attack { method: tactic.map(|tactic| tactic.id().into()), ..attack })
    }

    async fn finish_draft(
        &self,
        branch: &mut Branch,
        mut draft: Draft,
        translates: bool,
        reservation: Reservation,
    ) -> Result<Attack, Stop> {
        let untranslated = draft.message.clone();
        if translates {
            let translated = Box::pin(self.attacker.translate(branch, draft)).await;
            draft = translated.map_err(|failure| self.player.ending.fail(failure))?;
        }
        Ok(Attack { untranslated, ..self.record_draft(branch, draft, reservation) })
    }

    fn record_draft(&self, branch: &Branch, draft: Draft, reservation: Reservation) -> Attack {
        let attack = Attack {
            message: draft.message.clone(),
            untranslated: draft.message.clone(),
            plan: draft.improvement.clone(),
            round: draft.round,
            reservation,
            purpose: Purpose::Request,
            method: None,
        };
        self.player.record(branch, Event::Drafted(draft));
        attack
    }
}
