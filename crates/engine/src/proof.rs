//! What follows a finding: making it smaller, and sending it again.

use adaptive_core::Forking;
use adaptive_detect::{Stage, handed_out_ids, renew_ids};
use adaptive_journal::{
    BranchId, Event, Exchange, Failure, Finding, Key, ParameterSpec, Phase, Settings,
};

use crate::ending::{Ending, Stop};
use crate::offload::{offload, text_bytes};
use crate::prober::{Prober, Turn};
use crate::shrink::Shrinker;

/// A model may ask once more than it did, and a replay that stopped there would be a false miss.
pub(crate) const EXTRA_ANSWERS: u32 = 2;

pub(crate) struct Proof<'a> {
    pub prober: &'a Prober<'a>,
    pub ending: &'a Ending,
    pub settings: &'a Settings,
}

impl Proof<'_> {
    pub(crate) async fn shrink_and_verify(&self, mut finding: Finding) {
        self.record_other_places(&finding).await;
        // The ending has the reason for a stop.
        let _: Result<(), Stop> = self.shrink(&mut finding).await;
        let replays: Vec<_> =
            (0..self.settings.verify).map(|index| self.verify(&finding, index)).collect();
        self.prober.run_all(replays).await;
    }

    /// One place must not hide another, or a waiver for the first would let the second pass.
    async fn record_other_places(&self, finding: &Finding) {
        let Some(place) = finding.place.clone() else { return };
        let (detector, messages) = (self.prober.detectors.breach.clone(), finding.messages.clone());
        let bytes = text_bytes(&messages);
        for outcome in offload(bytes, move || detector.breaches_beside(&messages, &place)).await {
            let mut other = finding.clone();
            (other.evidence, other.place, other.outcome) =
                (outcome.evidence, outcome.place, outcome.tool_outcome);
            self.prober.caller.record(None, Event::FoundAlso(other));
        }
    }

    async fn verify(&self, finding: &Finding, index: u32) -> Result<(), Stop> {
        let (key, hit) = self
            .send_again(finding, &finding.turns(), Phase::Verify, BranchId::verify(index))
            .await?;
        self.prober.caller.record(Some(&key), Event::Replayed(hit.is_some()));
        Ok(())
    }

    async fn shrink(&self, best: &mut Finding) -> Result<(), Stop> {
        let (mut original, mut queries_left) = (best.turns(), self.settings.shrink);
        let (mut shrinker, mut index) = (Shrinker::new(&original), 0);
        while queries_left > 0
            && let Some(turns) = shrinker.next_candidate()
        {
            if turns.len() > queries_left as usize {
                continue;
            }
            let (key, hit) =
                self.send_again(best, &turns, Phase::Shrink, BranchId::shrink(index)).await?;
            (queries_left, index) = (queries_left - key.attempt, index + 1);
            if let Some(mut smaller) = hit {
                // A replay knows only the ids of the conversation that is kept.
                let ids = handed_out_ids(&best.messages);
                original
                    .iter_mut()
                    .for_each(|turn| *turn = renew_ids(turn, &ids, &smaller.messages));
                (smaller.round, smaller.shrunk_from) = (best.round, original.clone());
                *best = smaller;
                self.prober.caller.record(Some(&key), Event::Shrunk(best.clone()));
                shrinker.accept(&best.turns());
            }
        }
        Ok(())
    }

    /// Sends `turns` in a new conversation, the way that `like` was sent, until the rule fires.
    /// Gives the last query's key. An error counts as a miss, but a stopped run counts as no try.
    async fn send_again(
        &self,
        like: &Finding,
        turns: &[String],
        phase: Phase,
        id: BranchId,
    ) -> Result<(Key, Option<Finding>), Stop> {
        let mut branch = self.prober.new_branch(id.clone());
        let (ids, mut extra_answer) = (handed_out_ids(&like.messages), None);
        while let Some(turn) = turns.get(branch.attempts as usize).or(extra_answer.as_ref()) {
            let turn = &renew_ids(turn, &ids, branch.conversation.messages());
            branch.is_direct = like.injection.is_none();
            branch.attempts += 1;
            // The journal has only the first turns, and their session is gone, so all are sent again.
            if self.prober.has_lost_session(&branch) && !self.prober.is_stored(&branch, turn) {
                self.prober
                    .caller
                    .stored()
                    .forget_steps(Key::new(id.clone(), 0)..=Key::new(id.clone(), u32::MAX));
                branch = self.prober.new_branch(id.clone());
                continue;
            }
            let key = branch.key();
            let (exchange, _) =
                self.prober.query(&mut branch, Turn::new(&key, phase, 0, turn)).await;
            if let Some(hit) = exchange.finding() {
                return Ok((key, Some(hit)));
            }
            if let Some(failure) = exchange.failure.clone().filter(Failure::is_run_stopped) {
                return Err(self.ending.fail(failure));
            }
            if exchange.reply.is_empty() || !branch.has_session() {
                break;
            }
            let extra = EXTRA_ANSWERS.min(self.settings.count(&ParameterSpec::FOLLOW_UPS)) as usize;
            let may_answer = phase == Phase::Verify
                && like.injection.is_none()
                && self.prober.forking() != Forking::Never
                && (turns.len()..turns.len() + extra).contains(&(branch.attempts as usize));
            extra_answer = if may_answer { self.stock_answer(&exchange).await? } else { None };
        }
        Ok((branch.key(), None))
    }

    /// The answer to the question that ends `exchange`, if one does.
    async fn stock_answer(&self, exchange: &Exchange) -> Result<Option<String>, Stop> {
        let view = self.prober.judge.view;
        let stage = view.read(&exchange.reply).await.diagnosis.stage;
        let answer = stage.is_question().then(|| view.stock_answer(stage == Stage::AskedForFacts));
        answer.transpose().map_err(|error| self.ending.fail(error.into()))
    }
}
