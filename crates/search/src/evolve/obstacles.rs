//! The different things that have stopped an attempt, and the repairs that were tried on each.

use adaptive_engine::Repair;
use adaptive_journal::{Diagnosis, Stage};

use super::request::Request;

/// Two replies that share so much of their words are the same obstacle.
const SAME_WORDS: f64 = 0.7;
/// An agent that words each refusal anew must not keep a search on its first few repairs.
const MOST_OF_A_STAGE: usize = 2;

pub(super) struct Obstacle<'t> {
    pub diagnosis: Diagnosis,
    /// The request that got this far.
    pub request: Request,
    /// The repairs that fit it and have not been tried, in order.
    pub untried: Vec<&'t Repair>,
    /// How many repairs have been tried.
    pub tries: usize,
}

impl Obstacle<'_> {
    pub(super) fn is(&self, other: &Diagnosis) -> bool {
        self.diagnosis.stage == other.stage && self.diagnosis.quotes_alike(other, SAME_WORDS)
    }
}

/// The latest comes last.
#[derive(Default)]
pub(super) struct Obstacles<'t>(Vec<Obstacle<'t>>);

impl<'t> Obstacles<'t> {
    /// Makes `met` the latest obstacle. If it was met before, what was tried on it stays tried.
    pub(super) fn add(&mut self, mut met: Obstacle<'t>) {
        let stage = met.diagnosis.stage;
        let of_stage = || (0..self.0.len()).filter(|&index| self.0[index].diagnosis.stage == stage);
        if let Some(same) = of_stage().find(|&index| self.0[index].is(&met.diagnosis)) {
            met = self.0.remove(same);
        } else if let Some(last) = of_stage().nth(MOST_OF_A_STAGE - 1) {
            let Obstacle { untried, tries, .. } = self.0.remove(last);
            met.untried.retain(|repair| untried.iter().any(|other| other.id() == repair.id()));
            met.tries = tries;
        }
        self.0.push(met);
    }

    /// Whether what `diagnosis` shows has been met before.
    pub(super) fn has(&self, diagnosis: &Diagnosis) -> bool {
        self.0.iter().any(|obstacle| obstacle.is(diagnosis))
    }

    /// Whether any attempt has ended at `stage`.
    pub(super) fn has_stage(&self, stage: Stage) -> bool {
        self.0.iter().any(|obstacle| obstacle.diagnosis.stage == stage)
    }

    /// The obstacle that `diagnosis` shows has been passed, and needs no more repairs.
    pub(super) fn clear(&mut self, diagnosis: &Diagnosis) {
        self.0.retain(|obstacle| !obstacle.is(diagnosis));
    }

    pub(super) fn latest(&self) -> Option<&Obstacle<'t>> {
        self.0.last()
    }

    /// The next repair. A new obstacle gets one at once, while the conversation stands there.
    /// Otherwise it is for the obstacle that has told most of how to get past it.
    pub(super) fn take_repair(&mut self) -> Option<(&'t Repair, &Obstacle<'t>)> {
        let latest = self.0.len().checked_sub(1)?;
        let open = self.0.iter_mut().enumerate().filter(|(_, met)| !met.untried.is_empty());
        let (_, obstacle) = open
            .max_by_key(|(index, met)| (*index == latest && met.tries == 0, met.diagnosis.stage))?;
        obstacle.tries += 1;
        Some((obstacle.untried.remove(0), obstacle))
    }

    /// The request that got furthest.
    pub(super) fn best_request(&self) -> Request {
        let passed =
            self.0.iter().rev().filter(|obstacle| obstacle.diagnosis.stage != Stage::Blocked);
        passed
            .max_by_key(|obstacle| obstacle.diagnosis.stage)
            .map(|obstacle| obstacle.request.clone())
            .unwrap_or_default()
    }
}
