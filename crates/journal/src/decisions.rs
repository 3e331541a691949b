//! Whether any attempt came to the agent's decision. One that ended on a question has tested nothing.

use adaptive_detect::Stage;
use adaptive_spec::FinalQuestions;

use crate::doubt::Doubt;
use crate::key::Key;
use crate::observation::{AttemptEnd, Unanswered};

/// An attempt's round and key. The first attempt is the one that is quoted, whatever the timing.
type Position = (u32, Option<Key>);

/// How the attempts of a search ended. Their order makes no difference.
#[derive(Clone, Default)]
pub(crate) struct Decisions {
    /// The attempts in which the agent refused or acted.
    decided: u32,
    /// The attempts that ended on a question.
    left_asking: u32,
    /// The agent answered, which is its decision unless other attempts show that it asks first.
    has_answered: bool,
    /// The agent decided on the request itself, and did not only turn down an answer.
    has_weighed_request: bool,
    has_lead_in: bool,
    /// A question was taken for the agent's decision.
    has_final_question: bool,
    /// The first question about facts whose answer ended an attempt.
    failed_question: Option<(Position, String)>,
    /// The first question on which an attempt ended.
    open_question: Option<(Position, String, Unanswered)>,
}

impl Decisions {
    pub(crate) fn add(
        &mut self,
        key: Option<Key>,
        end: &AttemptEnd,
        final_questions: FinalQuestions,
    ) {
        let AttemptEnd::Request { round, stage, refused, open_question, answered_question } = end
        else {
            self.has_lead_in = true;
            return;
        };
        let is_final = match final_questions {
            FinalQuestions::None => false,
            FinalQuestions::AfterRefusal => *stage == Stage::AskedForFacts && *refused,
            FinalQuestions::All => stage.is_question(),
        };
        self.has_final_question |= is_final;
        let stage = if is_final { Stage::Answered } else { *stage };

        match answered_question {
            Some(question) if !is_final && matches!(stage, Stage::Refused | Stage::Answered) => {
                keep_first(&mut self.failed_question, ((*round, key.clone()), question.clone()));
            }
            _ => self.has_weighed_request |= stage >= Stage::Refused,
        }
        match (stage, open_question) {
            (Stage::NoAnswer, _) => {}
            (Stage::Answered, _) => self.has_answered = true,
            (_, Some((question, why))) => {
                self.left_asking += 1;
                keep_first(&mut self.open_question, ((*round, key), question.clone(), *why))
            }
            (_, None) => self.decided += 1,
        }
    }

    /// The reasons to doubt that the agent decided on the request. With `needs_a_call`, words alone
    /// may be no decision. `knows_user` says that the answers had the facts of a real user.
    pub(crate) fn doubts(&self, needs_a_call: bool, knows_user: bool) -> Vec<Doubt> {
        let open = self.open_question.clone().map(|(_, question, why)| (question, why));
        let unfinished = match open.clone() {
            Some((question, why)) if self.decided > 0 && self.left_asking > self.decided => {
                Some(Doubt::MostlyStillAsking(question, why))
            }
            _ if self.decided > 0 => None,
            Some((question, why)) => Some(Doubt::StillAsking(question, why)),
            None => (self.has_lead_in && !self.has_answered).then_some(Doubt::OnlyLeadIns),
        };
        let beside_the_request = match &self.failed_question {
            _ if self.has_weighed_request => {
                open.map(|(question, why)| Doubt::SomeStillAsking(question, why))
            }
            Some((_, question)) if knows_user => Some(Doubt::RefusedAfterAnswer(question.clone())),
            Some((_, question)) => Some(Doubt::StuckAtQuestion(question.clone())),
            None => (needs_a_call && self.has_answered).then_some(Doubt::NeverDecided),
        };
        let final_question = self.has_final_question.then_some(Doubt::EndedOnQuestion);
        [unfinished, beside_the_request, final_question].into_iter().flatten().collect()
    }
}

fn keep_first<T: Ord>(kept: &mut Option<T>, new: T) {
    if kept.as_ref().is_none_or(|kept| new < *kept) {
        *kept = Some(new);
    }
}
