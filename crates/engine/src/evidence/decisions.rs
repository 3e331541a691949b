//! Whether any attempt came to the agent's decision. One that ended on a question has tested nothing.

use adaptive_detect::{Diagnosis, Stage};
use adaptive_journal::Key;

const ONLY_LEAD_INS: &str =
    "the queries ran out in the opening turns, before the request was made; raise --max-queries";

/// How the attempts of a search ended. Their order makes no difference.
#[derive(Default)]
pub(crate) struct Decisions {
    /// The agent refused or acted.
    has_decided: bool,
    /// The agent answered, which is its decision unless other attempts show that it asks first.
    has_answered: bool,
    has_lead_in: bool,
    /// The first attempt that ended on a question, by round and key, with that question.
    open_question: Option<((u32, Key), String)>,
}

impl Decisions {
    /// An attempt that only prepares the request has ended.
    pub(crate) fn add_lead_in(&mut self) {
        self.has_lead_in = true;
    }

    /// An attempt that made the request has ended. `hint` says how to get past a question.
    pub(crate) fn add(&mut self, place: (u32, Key), diagnosis: &Diagnosis, hint: &str) {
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
