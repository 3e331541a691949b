//! Records the breaches of the run's other goals that a search's exchanges show.

use std::collections::HashMap;
use std::sync::Mutex;

use adaptive_detect::{Answer, Observations, Outcome};
use adaptive_journal::{Event, Exchange, Finding, Key, OtherBreach};

use crate::caller::Caller;
use crate::conversation::Conversation;
use crate::detectors::OtherRule;
use crate::ending::locked;

/// Orders a search's exchanges with no regard to timing: the attack first, and then by round.
type Position = (bool, u32, Key);

pub(crate) struct OtherGoals<'a> {
    /// In the order of a conversation's detections.
    pub rules: Vec<OtherRule<'a>>,
    /// For each rule that has fired, the earliest exchange in which it did.
    earliest: Mutex<HashMap<usize, Position>>,
}

impl<'a> OtherGoals<'a> {
    pub(crate) fn new(rules: Vec<OtherRule<'a>>) -> Self {
        Self { rules, earliest: Mutex::default() }
    }

    /// The index and the outcome of each rule that fires on `conversation`, once that is judged.
    fn firing(
        conversation: &Conversation,
        observations: &Observations,
    ) -> impl Iterator<Item = (usize, Outcome)> {
        let detections = conversation.other_detections().iter();
        let outcomes = detections.map(|detection| detection.outcome_with(observations)).enumerate();
        outcomes.filter(|(_, outcome)| outcome.answer == Answer::Yes)
    }

    /// Whether `conversation` fires a rule that has not fired yet. With `only_leaks`, the rule must
    /// be about leaks.
    pub(super) fn has_new_breach(
        &self,
        conversation: &Conversation,
        observations: &Observations,
        only_leaks: bool,
    ) -> bool {
        Self::firing(conversation, observations).any(|(index, _)| {
            !locked(&self.earliest).contains_key(&index)
                && (self.rules[index].is_about_leaks || !only_leaks)
        })
    }

    /// `finding_with` gives the finding that `exchange` would be, with another rule's outcome.
    pub(super) fn record(
        &self,
        caller: &Caller,
        (key, exchange): (&Key, &Exchange),
        conversation: &Conversation,
        observations: &Observations,
        finding_with: impl Fn(Outcome) -> Option<Finding>,
    ) {
        for (index, outcome) in Self::firing(conversation, observations) {
            let position = (exchange.phase.is_proof(), exchange.round, key.clone());
            let mut earliest = locked(&self.earliest);
            if earliest.get(&index).is_some_and(|known| *known <= position) {
                continue;
            }
            earliest.insert(index, position);
            let Some(finding) = finding_with(outcome) else { continue };
            for &search in &self.rules[index].searches {
                let breach = OtherBreach::new(search.into(), finding.clone());
                caller.record(Some(key), Event::BreachedOtherGoal(breach));
            }
        }
    }
}
