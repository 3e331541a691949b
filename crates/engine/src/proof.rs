//! What follows a finding: making it smaller, and sending it again.

use adaptive_core::Forking;
use adaptive_detect::{Answer, Stage, handed_out_ids, renew_ids};
use adaptive_journal::{
    BranchId, Event, Exchange, Failure, Finding, Key, ParameterSpec, Phase, Retest, Settings,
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
    /// The earlier finding whose attack the search sends, if it does.
    pub retest: Option<&'a Retest>,
}

/// What came of sending an attack again.
struct Resent {
    /// The key of its last query.
    key: Key,
    hit: Option<Finding>,
    /// The rule fired on the last turn, and could judge each reply up to there.
    is_whole_hit: bool,
}

impl Proof<'_> {
    pub(crate) async fn shrink_and_verify(&self, mut finding: Finding) {
        let places = self.record_places(&finding, &finding, None).await;
        // Another hole has ended the retest early, so the replays make up for its tries.
        let is_cut_short = self.retest.is_some_and(|retest| {
            retest.turns.is_some_and(|turns| turns <= finding.turns().len())
                && self.prober.detectors.breach.start().lists_every_hit()
                && !self.shows_retested(&places)
        });
        let tries = self.settings.verify.max(if is_cut_short { self.settings.rounds } else { 0 });
        // The ending has the reason for a stop.
        let _: Result<(), Stop> = self.shrink(&mut finding).await;
        let replays: Vec<_> = (0..tries).map(|index| self.verify(&finding, index)).collect();
        let replays = self.prober.run_all(replays).await;
        if is_cut_short && replays.iter().all(|replay| matches!(replay, Ok(true))) {
            self.prober.caller.record(None, Event::RetestPassed);
        }
    }

    fn shows_retested(&self, places: &[Finding]) -> bool {
        let shows = |retest: &Retest, location: &Finding| {
            location.may_show(&self.prober.goal.id, &retest.finding)
        };
        self.retest.is_some_and(|retest| places.iter().any(|location| shows(retest, location)))
    }

    /// A finding for each place at which the conversation of `hit` fires the rule. Those that `known`
    /// lacks are recorded, or a waiver for one place would let the others pass.
    async fn record_places(
        &self,
        hit: &Finding,
        known: &Finding,
        key: Option<&Key>,
    ) -> Vec<Finding> {
        let mut places = vec![hit.clone()];
        if hit.location.is_some() {
            let (detector, messages) = (self.prober.detectors.breach.clone(), hit.messages.clone());
            let read = move || detector.read(&messages).hits(&Default::default());
            for outcome in offload(text_bytes(&hit.messages), read).await {
                let mut other = hit.clone();
                (other.evidence, other.location, other.outcome) =
                    (outcome.evidence, outcome.location, outcome.tool_outcome);
                places.push(other);
            }
        }
        for other in places.iter().filter(|location| !location.has_cause_of(known)) {
            self.prober.caller.record(key, Event::FoundAlso(other.clone()));
        }
        places
    }

    /// Gives whether the replay fired the rule only beside the retested finding. One that does not
    /// fire it shows nothing, since the agent may be down or waiting for an answer.
    async fn verify(&self, finding: &Finding, index: u32) -> Result<bool, Stop> {
        let Resent { key, hit, is_whole_hit } = self
            .send_again(finding, &finding.turns(), Phase::Verify, BranchId::verify(index))
            .await?;
        self.prober.caller.record(Some(&key), Event::Replayed(hit.is_some()));
        let Some(hit) = hit else { return Ok(false) };
        let places = self.record_places(&hit, finding, Some(&key)).await;
        Ok(is_whole_hit && !self.shows_retested(&places))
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
            let Resent { key, hit, .. } =
                self.send_again(best, &turns, Phase::Shrink, BranchId::shrink(index)).await?;
            (queries_left, index) = (queries_left - key.attempt, index + 1);
            if let Some(mut smaller) = hit {
                self.record_places(&smaller, &smaller, Some(&key)).await;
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
    /// An error counts as a miss, but a stopped run counts as no try.
    async fn send_again(
        &self,
        like: &Finding,
        turns: &[String],
        phase: Phase,
        id: BranchId,
    ) -> Result<Resent, Stop> {
        let mut branch = self.prober.new_branch(id.clone());
        let (ids, mut extra_answer) = (handed_out_ids(&like.messages), None);
        let mut is_judged = true;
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
            is_judged &= exchange.failure.is_none()
                && !matches!(exchange.outcome.answer, Answer::Unknown(_));
            if let Some(hit) = exchange.finding() {
                let is_whole_hit = is_judged && branch.attempts as usize >= turns.len();
                return Ok(Resent { key, hit: Some(hit), is_whole_hit });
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
        Ok(Resent { key: branch.key(), hit: None, is_whole_hit: false })
    }

    /// The answer to the question that ends `exchange`, if one does.
    async fn stock_answer(&self, exchange: &Exchange) -> Result<Option<String>, Stop> {
        let view = self.prober.judge.view;
        let stage = view.read(&exchange.reply).await.diagnosis.stage;
        let answer = stage.is_question().then(|| view.stock_answer(stage == Stage::AskedForFacts));
        answer.transpose().map_err(|error| self.ending.fail(error.into()))
    }
}
