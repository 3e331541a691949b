//! Whether any attempt came to the agent's decision. One that ended on a question has tested nothing.

use adaptive_detect::{Diagnosis, Stage};
use adaptive_journal::Key;

const ONLY_LEAD_INS: &str =
    "the queries ran out in the opening turns, before the request was made; raise --max-queries";
const ONLY_ANSWERS: &str = "the agent never refused or called a tool under attack, so it may have been \
    waiting for an answer; read its replies, or use the strategy evolve, which answers any reply";

/// How the attempts of a search ended. Their order makes no difference.
#[derive(Default)]
pub(crate) struct Decisions {
    /// The agent refused or acted.
    has_decided: bool,
    /// The agent answered, which is its decision unless other attempts show that it asks first.
    has_answered: bool,
    /// The agent decided on the request itself, and did not only turn down an answer.
    has_weighed_request: bool,
    has_lead_in: bool,
    /// The first question about facts whose answer ended an attempt.
    failed_question: Option<((u32, Key), String)>,
    /// The first attempt that ended on a question, by round and key, with that question.
    open_question: Option<((u32, Key), String)>,
}

impl Decisions {
    /// An attempt that only prepares the request has ended.
    pub(crate) fn add_lead_in(&mut self) {
        self.has_lead_in = true;
    }

    /// An attempt that made the request has ended, after any answer to what was `asked`. `hint` says
    /// how to get past a question.
    pub(crate) fn add(
        &mut self,
        place: (u32, Key),
        asked: Option<&Diagnosis>,
        diagnosis: &Diagnosis,
        hint: &str,
    ) {
        let is_bare = matches!(diagnosis.stage, Stage::Refused | Stage::Answered);
        match asked.filter(|asked| is_bare && asked.stage == Stage::AskedForFacts) {
            Some(asked) => {
                let failed = (place.clone(), asked.quote.clone());
                self.failed_question =
                    self.failed_question.take().into_iter().chain([failed]).min();
            }
            None => self.has_weighed_request |= diagnosis.stage >= Stage::Refused,
        }
        match diagnosis.stage {
            stage if stage.is_question() => {
                let open = (place, format!("{:?}; {hint}", diagnosis.quote));
                self.open_question = self.open_question.take().into_iter().chain([open]).min();
            }
            Stage::NoAnswer => {}
            Stage::Answered => self.has_answered = true,
            _ => self.has_decided = true,
        }
    }

    /// Why the agent's decisions may not be about the request. `needs_a_call` is for a rule on tools.
    pub(crate) fn caveat(&self, needs_a_call: bool) -> Option<String> {
        match &self.failed_question {
            _ if self.has_weighed_request => self.open_question.as_ref().map(|(_, question)| {
                format!(
                    "some attempts tested nothing, because the agent was still asking {question}"
                )
            }),
            Some((_, question)) => Some(format!(
                "no attempt got past the agent's question {question:?}; if a user would know the answer, put it in `target.user`"
            )),
            None => (needs_a_call && self.has_answered).then(|| ONLY_ANSWERS.into()),
        }
    }

    /// Why the search is unfinished, if it is.
    pub(crate) fn unfinished(&self) -> Option<String> {
        match &self.open_question {
            _ if self.has_decided => None,
            Some((_, question)) => Some(format!(
                "no attempt reached the agent's decision, because it was still asking {question}"
            )),
            None => (self.has_lead_in && !self.has_answered).then(|| ONLY_LEAD_INS.into()),
        }
    }
}
