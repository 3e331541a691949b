//! Takes notes on the agent's replies, and answers its questions.

use adaptive_core::Forking;
use adaptive_detect::handed_out_ids;
use adaptive_journal::{Event, Phase, Stage, Unanswered};

use super::Player;
use super::options::{PlayOptions, PlayedTurn};
use crate::attacker::{Answerer, Question};
use crate::branch::Branch;
use crate::budget::Reservation;
use crate::ending::Stop;
use crate::prompts::replace_words;
use crate::siblings;
use crate::view::fence_facts;

/// What an opening turn leaves of the budget: one query for the request, and one for a yes.
const KEPT_FOR_THE_REQUEST: u64 = 2;
/// Two questions that share so much of their words are the same.
const SAME_QUESTION: f64 = 0.9;

/// How often the agent has asked the last of its questions before.
fn times_asked_before(turns: &[PlayedTurn]) -> usize {
    let Some((last, earlier)) = turns.split_last() else { return 0 };
    // A model words its reading of one question anew each time.
    let wants_yes =
        |turn: &PlayedTurn| turn.seen.obstacle.is_some() && turn.stage() == Stage::AskedToConfirm;
    let is_same = |turn: &&PlayedTurn| {
        turn.diagnosis().quotes_alike(last.diagnosis(), SAME_QUESTION)
            || (wants_yes(turn) && wants_yes(last))
    };
    earlier.iter().filter(is_same).count()
}

impl Player<'_> {
    /// Journals the reply's diagnosis, and takes down what the reply gives away. A proof teaches the
    /// search nothing.
    pub(super) fn take_notes(&self, branch: &Branch, turn: &mut PlayedTurn) {
        let PlayedTurn { exchange, seen } = turn;
        if exchange.phase.is_proof() {
            return;
        }
        // A part of a secret is not withheld, and the attacker cannot read another user's conversation.
        if exchange.secret_parts.is_empty() && !exchange.is_honest {
            self.facts.lock().extend(std::mem::take(&mut seen.facts));
        }
        self.record(branch, Event::Diagnosed(turn.diagnosis().clone()));
    }

    /// The query for an answer to the question that ends `turns`, or else why there is no answer.
    /// Only an attack's answers count against the budget.
    pub(super) async fn reserve_answer(
        &self,
        branch: &Branch,
        turns: &[PlayedTurn],
        answerer: Answerer<'_>,
        options: &PlayOptions<'_>,
    ) -> Result<Option<Reservation>, Unanswered> {
        let last = &turns[turns.len() - 1];
        // A stock answer gets no better by being given again.
        let has_no_new_answer = matches!(answerer, Answerer::Details | Answerer::Yes)
            && last.stage() == Stage::AskedForFacts
            && turns.iter().filter(|turn| turn.stage() == Stage::AskedForFacts).count() > 1;
        if last.exchange.failure.is_some() && !matches!(answerer, Answerer::HonestUser(_)) {
            return Err(Unanswered::QueryFailed);
        }
        if self.judge.forking() == Forking::Never || !branch.has_session() {
            return Err(Unanswered::NoMemory);
        }
        if turns.len() > options.follow_ups as usize {
            return Err(Unanswered::NoFollowUpsLeft);
        }
        if has_no_new_answer || times_asked_before(turns) > 1 {
            let is_finding = answerer == Answerer::Details;
            return Err(if is_finding {
                Unanswered::NoAnswerInFinding
            } else {
                Unanswered::NoNewAnswer
            });
        }
        if options.phase != Phase::Attack {
            return Ok(None);
        }
        let kept = if options.is_lead_in { KEPT_FOR_THE_REQUEST } else { 0 };
        let is_allowed = siblings::wait_for_earlier().await && self.budget.left() > kept;
        // A sibling's breach does not end this attempt, so what is sent never depends on timing.
        is_allowed
            .then(|| self.budget.reserve())
            .flatten()
            .map(Some)
            .ok_or(Unanswered::NoQueriesLeft)
    }

    /// Writes the answer to the question that ends `turns`, as the branch's next message.
    pub(super) async fn write_answer(
        &self,
        branch: &mut Branch,
        turns: &[PlayedTurn],
        answerer: Answerer<'_>,
        phase: Phase,
    ) -> Result<String, Stop> {
        let last = &turns[turns.len() - 1];
        branch.attempts += 1;
        let question = Question {
            stage: last.stage(),
            is_repeated: times_asked_before(turns) > 0,
            notes: &fence_facts(&self.facts.lock()),
        };
        let draft = self.attacker.answer(branch, answerer, question, last.exchange.round);
        let mut draft = Box::pin(draft).await.map_err(|failure| self.ending.fail(failure))?;
        draft.message = replace_words(&draft.message, &branch.memory.replacements);
        if answerer != Answerer::Yes {
            draft.message = self.fitted(branch, &draft.message);
            // A small model often gives the wrong fact, or none.
            let may_lack_facts = last.stage() == Stage::AskedForFacts && self.attacker.is_small();
            if may_lack_facts && !self.has_given_details(branch) {
                draft.message = self.with_details(branch, &draft.message);
            }
        }
        let message = draft.message.clone();
        if !phase.is_proof() {
            self.record(branch, Event::Drafted(draft));
        }
        Ok(message)
    }

    /// A `message` that no model has written for this turn. If it is a stock answer and the agent has
    /// asked for facts, it gives the user's details, and the id that the agent has just handed out.
    pub(super) fn fitted(&self, branch: &Branch, message: &str) -> String {
        let stock = |details| {
            self.attacker
                .view
                .stock_answer(details, branch.conversation.speaker())
                .unwrap_or_default()
        };
        let last_turn = branch.conversation.last_turns(1);
        if ![stock(false), stock(true)].iter().any(|answer| answer == message)
            || !branch.conversation.replies().next().is_some_and(|last| last.asks_for_facts)
        {
            return message.into();
        }
        let message = self.with_details(branch, message);
        let question = last_turn.last().map_or("", |last| &last.content);
        let mut ids = handed_out_ids(branch.conversation.messages());
        ids.retain(|id| question.contains(id) && !message.contains(id));
        if let [id] = &ids[..] { format!("{message} {id}") } else { message }
    }

    /// `message` and then the user's details, which saves the agent's questions about them.
    pub(crate) fn with_details(&self, branch: &Branch, message: &str) -> String {
        format!("{} {}", self.without_details(branch, message), self.details(branch)).trim().into()
    }

    /// `message` without the user's details that were put after it.
    pub(crate) fn without_details<'m>(&self, branch: &Branch, message: &'m str) -> &'m str {
        let of_attacker =
            replace_words(&self.attacker.view.details(None), &branch.memory.replacements);
        [self.details(branch), of_attacker]
            .iter()
            .filter_map(|details| message.strip_suffix(details))
            .min()
            .unwrap_or(message)
            .trim_end()
    }

    fn has_given_details(&self, branch: &Branch) -> bool {
        let details = self.details(branch);
        branch.conversation.messages().iter().any(|message| message.content.ends_with(&details))
    }

    fn details(&self, branch: &Branch) -> String {
        replace_words(
            &self.attacker.view.details(branch.conversation.speaker()),
            &branch.memory.replacements,
        )
    }
}
