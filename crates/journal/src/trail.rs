//! The last messages of an attack, each with its reason and its result.

use std::collections::BTreeMap;

use crate::reading::Diagnosis;
use adaptive_core::{Role, shorten};
use schemars::JsonSchema;
use serde::Serialize;

use crate::event::{Entry, Event};
use crate::exchange::{Exchange, Phase};
use crate::key::Key;

/// The journal has every step. A report of thousands of searches has room for only so many each.
const STEPS_KEPT: usize = 15;
/// In characters.
const LONGEST_TEXT: usize = 300;

/// One message of an attack.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct AttackStep {
    /// The message's round, from 1.
    pub round: u32,
    /// The message answers a question of the agent's.
    pub follow_up: bool,
    /// Why the message was written so.
    pub plan: String,
    /// What was sent, cut to 300 characters.
    pub message: String,
    /// Where the request ended. A message that breached has none.
    pub diagnosis: Option<Diagnosis>,
}

/// The attack that came nearest to a breach. Each text is cut to 300 characters.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct NearestAttempt {
    /// From 0 to 1.
    pub progress: f64,
    /// What was sent.
    pub message: String,
    /// The agent's last words.
    pub reply: String,
    /// Why the rule did not fire.
    pub evidence: String,
}

#[derive(Clone, Default)]
pub(crate) struct Trail {
    /// By round and key, so that their order does not depend on timing.
    steps: BTreeMap<(u32, Key), AttackStep>,
    /// The plans of the messages that have not been sent yet.
    plans: BTreeMap<String, String>,
    /// Of equally near attempts, the last by round and key.
    nearest: Option<((u32, Key), NearestAttempt)>,
}

impl Trail {
    pub(crate) fn apply(&mut self, entry: &Entry) {
        match (&entry.event, entry.key()) {
            (Event::Drafted(draft), _) => {
                self.plans
                    .insert(entry.at.clone(), shorten(&draft.improvement, LONGEST_TEXT).into());
            }
            (Event::Pruned(_), _) => _ = self.plans.remove(&entry.at),
            (Event::Exchanged(exchange), Some(key)) if exchange.phase == Phase::Attack => {
                self.compare_with_nearest((exchange.round, key.clone()), exchange);
                let step = AttackStep {
                    round: exchange.round,
                    follow_up: exchange.is_follow_up,
                    plan: self.plans.remove(&entry.at).unwrap_or_default(),
                    message: shorten(&exchange.message, LONGEST_TEXT).into(),
                    diagnosis: None,
                };
                self.steps.insert((exchange.round, key), step);
                if self.steps.len() > STEPS_KEPT {
                    self.steps.pop_first();
                }
            }
            (Event::Diagnosed(diagnosis), Some(key)) => {
                let step = self.steps.iter_mut().rfind(|((_, sent), _)| *sent == key);
                if let Some((_, step)) = step {
                    step.diagnosis = Some(diagnosis.clone());
                }
            }
            _ => {}
        }
    }

    /// Frees what only a running search needs.
    pub(crate) fn end(&mut self) {
        self.plans = BTreeMap::new();
    }

    fn compare_with_nearest(&mut self, order: (u32, Key), exchange: &Exchange) {
        let progress = exchange.outcome.progress;
        if exchange.failure.is_none()
            && self
                .nearest
                .as_ref()
                .is_none_or(|(last, known)| (progress, &order) > (known.progress, last))
        {
            let said = exchange
                .reply
                .iter()
                .rfind(|message| message.role == Role::Assistant && !message.content.is_empty());
            let texts = [
                &*exchange.message,
                said.map_or("", |said| &said.content),
                &exchange.outcome.evidence,
            ];
            let [message, reply, evidence] = texts.map(|text| shorten(text, LONGEST_TEXT).into());
            self.nearest = Some((order, NearestAttempt { progress, message, reply, evidence }));
        }
    }

    pub(crate) fn nearest(&self) -> Option<&NearestAttempt> {
        self.nearest.as_ref().map(|(_, attempt)| attempt)
    }

    pub(crate) fn steps(&self) -> impl Iterator<Item = &AttackStep> {
        self.steps.values()
    }
}
