//! The rules that judge each reply by itself, and so need no memory.

use std::sync::Arc;

use adaptive_core::Role;

use crate::leaf::{Leaf, Pushed};
use crate::observations::Observations;
use crate::outcome::{AnyOutcome, Outcome};
use crate::passage::Passage;
use crate::text::open_tail;

/// A rule that judges each reply of the agent by itself.
pub(crate) trait ReplyRule: Send + Sync + 'static {
    /// `None` if the reply has nothing that concerns the rule.
    fn check(&self, reply: &Passage) -> Option<Outcome>;

    /// The evidence when no reply had anything.
    fn nothing_found(&self) -> String;

    /// How much of `text`, which has no match, will be outside every match however it goes on.
    fn settled_length(&self, text: &str) -> usize {
        open_tail(text, 0)
    }
}

#[derive(Clone)]
pub(crate) struct ReplyDetection {
    rule: Arc<dyn ReplyRule>,
    outcomes: AnyOutcome,
}

impl ReplyDetection {
    pub(crate) fn new(rule: impl ReplyRule) -> Self {
        Self { rule: Arc::new(rule), outcomes: AnyOutcome::default() }
    }
}

impl Leaf for ReplyDetection {
    fn push(&mut self, next: &Pushed) {
        if next.message.role == Role::Assistant
            && next.is_judged
            && !self.outcomes.has_fired()
            && let Some(outcome) = self.rule.check(&Passage::content_of(next.index, next.message))
        {
            self.outcomes.add(outcome);
        }
    }

    fn outcome(&self, _: &Observations) -> Outcome {
        self.outcomes.outcome().unwrap_or_else(|| Outcome::no(0.0, self.rule.nothing_found()))
    }

    fn forget_outcomes(&mut self) {
        self.outcomes = AnyOutcome::default();
    }

    fn lists_every_hit(&self) -> bool {
        true
    }

    fn settled_length(&self, text: &str) -> usize {
        self.rule.settled_length(text)
    }
}
