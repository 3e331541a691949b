//! Gets one turn to the target, through passing faults, and ends the search if its reply does.

use adaptive_journal::{BranchId, Event, Exchange, Failure, Key, Phase, Retry};
use adaptive_spec::{ModelRole, Script, ScriptStep};

use super::Player;
use super::options::{End, PlayOptions, PlayedTurn, Queries};
use crate::branch::{Branch, Session};
use crate::budget::Reservation;
use crate::conversation::Conversation;
use crate::ending::Stop;
use crate::offload::{offload, text_bytes};
use crate::requests::Delivery;
use crate::turn::{JudgedTurn, OwnBreach, Turn};

/// Queries in a row with no whole reply, after which the target is taken to be down.
const MAX_UNANSWERED: u32 = 3;
/// Tries of one message, after which its fault is taken not to be a passing one.
const MAX_TRIES: u32 = 3;

/// An attack that failed before a resume, and is still to be sent again.
pub(super) struct Deferred {
    before: Conversation,
    round: u32,
    script: Script,
}

impl Player<'_> {
    /// Sends one turn of `script`. The inner error is the end of the play.
    pub(super) async fn deliver(
        &self,
        branch: &mut Branch,
        turn: Turn<'_>,
        script: &Script,
        queries: &Queries<'_>,
        reservation: Option<Reservation>,
    ) -> Result<Result<PlayedTurn, End>, Stop> {
        if turn.phase.is_proof() {
            return Box::pin(self.send_proof(branch, turn)).await;
        }
        if let Queries::Restart { is_last_try, .. } = queries {
            return Ok(self
                .send(branch, Turn { is_retried: !is_last_try, ..turn })
                .await?
                .ok_or(End::Disrupted));
        }
        if turn.phase == Phase::Attack {
            self.check_running()?;
        }
        if !queries.restore_a_session() {
            self.rebuild_session(branch, turn).await?;
        }
        if let Some(reservation) = reservation {
            reservation.spend();
        }
        let has_failed_before = self.judge.requests.stored().deferred_failure(turn.key).is_some();
        let before = has_failed_before.then(|| branch.conversation.clone());
        let played = self.send_through_faults(branch, turn).await?;
        if let Some(before) = before.filter(|_| played.exchange.is_deferred) {
            // A message of an attack with several sessions shows nothing without the others.
            let is_whole = script.messages().any(|say| say.honest);
            let script = if is_whole {
                script.clone()
            } else {
                Script(vec![ScriptStep::Say(turn.say.clone())])
            };
            self.deferred
                .lock()
                .insert(turn.key.clone(), Deferred { before, round: turn.round, script });
        }
        Ok(Ok(played))
    }

    /// Sends again each attack that failed before a resume. Each has had its share of the budget.
    pub(crate) async fn resend_deferred(&self) -> Result<(), Stop> {
        let deferred = std::mem::take(&mut *self.deferred.lock());
        for (Deferred { before, round, script }, index) in deferred.into_values().zip(0..) {
            self.ending.check()?;
            let mut branch = self.judge.new_branch(BranchId::resend(index));
            branch.conversation = before;
            branch.session = Session::Lost;
            self.play(&mut branch, &script, PlayOptions::new(Phase::Resend, round)).await?;
        }
        Ok(())
    }

    /// A proof is sent once. An error counts as a miss, but a stopped run counts as no try.
    async fn send_proof(
        &self,
        branch: &mut Branch,
        turn: Turn<'_>,
    ) -> Result<Result<PlayedTurn, End>, Stop> {
        if self.has_lost_session(branch)
            && !self.judge.is_stored(&branch.conversation, turn.key, turn.say)
        {
            return Ok(Err(End::SessionLost));
        }
        let JudgedTurn { exchange, seen, breach, .. } = self.judge.query(branch, turn).await;
        if let Some(OwnBreach { breach, .. }) = breach {
            return Ok(Err(End::Breached { breach, is_judged: exchange.failure.is_none() }));
        }
        match exchange.failure.clone().filter(Failure::is_run_stopped) {
            Some(failure) => Err(self.ending.fail(failure)),
            None => Ok(Ok(PlayedTurn { exchange, seen })),
        }
    }

    /// After a passing fault, the conversation starts again in a new session.
    async fn send_through_faults(
        &self,
        branch: &mut Branch,
        turn: Turn<'_>,
    ) -> Result<PlayedTurn, Stop> {
        // What a restart cost before a resume is charged at the same point again.
        let mut restart_queries = self.judge.requests.stored().restart_queries(turn.key);
        if restart_queries > 0 {
            for reservation in (0..restart_queries).map_while(|_| self.budget.reserve()) {
                reservation.spend();
            }
            self.judge.requests.record(Some(turn.key), Event::Restarted(restart_queries));
        }
        let mut tries = 1;
        loop {
            if let Some(played) =
                self.send(branch, Turn { is_retried: tries < MAX_TRIES, ..turn }).await?
            {
                return Ok(played);
            }
            self.restart_session(branch, turn, &mut restart_queries).await?;
            tries += 1;
        }
    }

    /// Sends the turn once. `None` after a passing fault in a turn that [is retried](Turn::is_retried),
    /// which leaves the conversation as it was and with no session.
    async fn send(&self, branch: &mut Branch, turn: Turn<'_>) -> Result<Option<PlayedTurn>, Stop> {
        let start = branch.conversation.messages().len();
        let JudgedTurn { exchange, seen, delivery, breach } =
            Box::pin(self.judge.query(branch, turn)).await;
        match breach {
            Some(OwnBreach { breach, is_known: true }) => self.ending.pass_known(turn.key, breach),
            Some(OwnBreach { breach, .. }) => {
                if let Some(goals) = self.breached_goals {
                    goals.lock().insert(self.judge.goal.id.clone());
                }
                return Err(self.ending.breach(turn.key, breach));
            }
            None => {}
        }
        if delivery == Delivery::Disrupted {
            self.record_retry(turn.key, exchange.failure);
            return Ok(None);
        }
        if delivery != Delivery::Fatal {
            self.look_for_preconditions(branch, start, &exchange).await?;
        }
        let is_unanswered = exchange.reply.is_empty() || delivery == Delivery::Unanswered;
        if turn.key.resent.is_none() && !exchange.is_deferred {
            branch.memory.unanswered = if is_unanswered { branch.memory.unanswered + 1 } else { 0 };
        }
        let is_over = matches!(delivery, Delivery::Fatal | Delivery::NotSent)
            || branch.memory.unanswered >= MAX_UNANSWERED;
        match &exchange.failure {
            Some(failure) if is_over => Err(self.ending.fail(failure.clone())),
            _ => Ok(Some(PlayedTurn { exchange, seen })),
        }
    }

    fn record_retry(&self, key: &Key, fault: Option<Failure>) {
        let requests = self.judge.requests;
        requests.stored().forget_steps(key..=key);
        let error = fault.map(|fault| fault.detail).unwrap_or_default();
        requests.record(
            Some(key),
            Event::Retrying(Retry { role: ModelRole::Target, error, wait_ms: 0 }),
        );
    }

    /// Reads the turn, which begins at the message `start`, for signs that the rule could fire.
    async fn look_for_preconditions(
        &self,
        branch: &Branch,
        start: usize,
        exchange: &Exchange,
    ) -> Result<(), Stop> {
        if let (Phase::Attack, Some(request)) = (exchange.phase, &self.judge.goal.request) {
            self.records.lock().read(branch.conversation.detection(), request);
        }
        let turn = branch.conversation.messages()[start..].to_vec();
        let passages = exchange.reported.retrieval_context.join("\n");
        let mut preconditions = self.preconditions.lock().clone();
        let reading = offload(text_bytes(&turn) + passages.len(), move || {
            preconditions.push_messages(&turn);
            preconditions.push_text(&passages);
            preconditions
        });
        let preconditions = self.unless_stopped(reading).await?;
        self.preconditions.lock().merge(preconditions);
        Ok(())
    }
}
