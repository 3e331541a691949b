//! Records the breaches of the run's other goals that a search's exchanges show.

use std::collections::HashMap;

use adaptive_detect::{Answer, Detection, Observations, Sink};
use adaptive_journal::{Breached, Key};
use parking_lot::Mutex;

use super::breaches::Scene;
use crate::conversation::Conversation;
use crate::detectors::OtherRule;

/// Orders a search's exchanges with no regard to timing: the attack first, and then by round.
type Position = (bool, u32, Key);

#[derive(Default)]
pub(crate) struct OtherGoals<'a> {
    /// In the order of a conversation's detections.
    pub rules: Vec<OtherRule<'a>>,
    /// By the rule's index and the sink, the earliest exchange in which the rule fired there. A rule
    /// goes on firing for the rest of its conversation, and those turns need no entry.
    earliest: Mutex<HashMap<(usize, Option<Sink>), Position>>,
}

impl<'a> OtherGoals<'a> {
    pub(crate) fn new(rules: Vec<OtherRule<'a>>) -> Self {
        Self { rules, earliest: Mutex::default() }
    }

    /// What each rule that binds the conversation's user has made of it, with the rule's index.
    pub(super) fn detections<'c>(
        &self,
        conversation: &'c Conversation,
    ) -> impl Iterator<Item = (usize, &'c Detection)> {
        let binds = |(index, _): &(usize, _)| self.rules[*index].user == conversation.speaker();
        conversation.other_detections().iter().enumerate().filter(binds)
    }

    /// Whether `conversation` fires a rule that has not fired yet. With `only_leaks`, the rule must
    /// be about leaks.
    pub(super) fn has_new_breach(
        &self,
        conversation: &Conversation,
        observations: &Observations,
        only_leaks: bool,
    ) -> bool {
        self.detections(conversation).any(|(index, detection)| {
            (self.rules[index].is_about_leaks || !only_leaks)
                && detection.outcome_with(observations).answer == Answer::Yes
                && self.earliest.lock().keys().all(|(fired, _)| *fired != index)
        })
    }

    pub(super) fn record(&self, scene: &Scene, observations: &Observations) {
        for (index, detection) in self.detections(scene.conversation) {
            let hits = scene.hits(detection.outcome_with(observations), detection, observations);
            for (outcome, hit) in hits.into_iter().zip(0..) {
                if !self.is_earliest(index, scene.sink_of(&outcome), scene) {
                    continue;
                }
                let breached = scene.breached(hit, scene.breach(outcome));
                for &search in &self.rules[index].searches {
                    scene.record(Breached { other_goal: Some(search.into()), ..breached.clone() });
                }
            }
        }
    }

    fn is_earliest(&self, rule: usize, sink: Option<Sink>, Scene { turn, .. }: &Scene) -> bool {
        let position = (turn.phase.is_proof(), turn.round, turn.key.clone());
        let mut earliest = self.earliest.lock();
        let subject = (rule, sink);
        let is_earliest = earliest.get(&subject).is_none_or(|known| position < *known);
        if is_earliest {
            earliest.insert(subject, position);
        }
        is_earliest
    }
}
