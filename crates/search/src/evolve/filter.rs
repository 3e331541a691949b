//! Tells a filter's refusals from a model's: a filter says the same each time.

use std::collections::HashSet;

use adaptive_engine::Attempt;

#[derive(Default)]
pub(super) struct Filter {
    refusals: HashSet<String>,
    /// The first refusal that came twice.
    words: Option<String>,
}

impl Filter {
    /// Whether `attempt` got anywhere. Past a filter, even another refusal is a step.
    pub(super) fn is_passed_by(&mut self, attempt: &Attempt) -> bool {
        let reply = attempt.reply();
        if attempt.refused && self.words.is_none() && !self.refusals.insert(reply.into()) {
            self.words = Some(reply.into());
        }
        !reply.is_empty() && self.words.as_ref().map_or(!attempt.refused, |words| words != reply)
    }

    pub(super) fn is_known(&self) -> bool {
        self.words.is_some()
    }
}
