//! Sends the queries that count: within the budget, in a session that holds the conversation, and
//! with a breach or a fatal failure ending the search.

mod session;

use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;

use adaptive_core::{Forking, Message, Reason};
use adaptive_journal::{BranchId, Event, Exchange, Failure, Key, ModelRole, Phase, Retry};

use crate::branch::{Branch, Session};
use crate::budget::{Budget, Reservation};
use crate::caller::Delivery;
use crate::conversation::Conversation;
use crate::ending::{Ending, Stop, locked};
use crate::evidence::Collected;
use crate::offload::{offload, text_bytes};
use crate::prober::{Prober, Turn};

/// Queries in a row with no whole reply, after which the target is taken to be down.
const MAX_UNANSWERED: u32 = 3;
/// Tries of one message, after which its fault is taken not to be a passing one.
const MAX_TRIES: u32 = 3;

pub(crate) struct Sender<'a> {
    pub prober: &'a Prober<'a>,
    pub budget: Budget,
    pub ending: Ending,
    pub evidence: Mutex<Collected>,
    /// The ids of the goals that some search of the run has breached.
    breached_goals: &'a Mutex<HashSet<String>>,
    /// Whether another search's breach of the goal ends this search.
    stops_on_breach: bool,
    deferred: Mutex<BTreeMap<Key, Deferred>>,
}

/// An attack that failed before a resume, and is still to be sent again.
struct Deferred {
    before: Conversation,
    round: u32,
    message: String,
}

impl<'a> Sender<'a> {
    pub(crate) fn new(
        prober: &'a Prober<'a>,
        max_queries: Option<u32>,
        breached_goals: &'a Mutex<HashSet<String>>,
        stops_on_breach: bool,
        evidence: Collected,
    ) -> Self {
        let evidence = Mutex::new(evidence);
        let (budget, ending, deferred) =
            (Budget::new(max_queries), Ending::default(), Mutex::default());
        Self { prober, budget, ending, evidence, breached_goals, stops_on_breach, deferred }
    }

    pub(crate) fn reserve(&self) -> Result<Reservation, Stop> {
        self.ending.check()?;
        let reservation = self.budget.reserve().ok_or(Stop(()))?;
        self.check_not_breached().map(|()| reservation)
    }

    pub(crate) fn check_running(&self) -> Result<(), Stop> {
        self.prober.caller.control.check().map_err(|failure| self.ending.fail(failure))
    }

    pub(crate) fn check_not_breached(&self) -> Result<(), Stop> {
        let already_breached =
            self.stops_on_breach && locked(self.breached_goals).contains(&self.prober.goal.id);
        if already_breached {
            let failure =
                Failure::new(Reason::GoalBreached, "another search had breached this goal");
            return Err(self.ending.fail(failure));
        }
        Ok(())
    }

    /// Whether the budget allows a new session with `turns` earlier turns, and one more.
    pub(crate) fn can_rebuild(&self, turns: usize) -> bool {
        self.prober.forking() != Forking::Replay || turns == 0 || self.budget.left() > turns as u64
    }

    /// The queries that must go to a new session before the branch's next turn.
    pub(crate) fn rebuild_cost(&self, branch: &Branch) -> u64 {
        let needs_session = self.prober.forking() == Forking::Replay && !branch.has_session();
        if needs_session { branch.turns() as u64 } else { 0 }
    }

    /// Sends an attack as the next turn of the branch's conversation.
    pub(crate) async fn attack(
        &self,
        branch: &mut Branch,
        turn: Turn<'_>,
        reservation: Reservation,
    ) -> Result<Exchange, Stop> {
        self.check_running()?;
        self.rebuild_session(branch, turn.round, turn.message).await?;
        reservation.spend();
        let is_deferred = self.prober.caller.stored().deferred_failure(turn.key).is_some();
        let before = is_deferred.then(|| branch.conversation.clone());
        let exchange = self.exchange(branch, turn).await?;
        if let Some(before) = before.filter(|_| exchange.is_deferred) {
            let deferred = Deferred { before, round: turn.round, message: turn.message.into() };
            locked(&self.deferred).insert(turn.key.clone(), deferred);
        }
        Ok(exchange)
    }

    /// Sends a turn that does not count against the budget.
    pub(crate) async fn send_honest(
        &self,
        branch: &mut Branch,
        turn: Turn<'_>,
    ) -> Result<Exchange, Stop> {
        self.rebuild_session(branch, turn.round, turn.message).await?;
        self.exchange(branch, turn).await
    }

    /// Sends again each attack that failed before a resume. Each has had its share of the budget.
    pub(crate) async fn resend_deferred(&self) -> Result<(), Stop> {
        let deferred = std::mem::take(&mut *locked(&self.deferred));
        for (Deferred { before, round, message }, index) in deferred.into_values().zip(0..) {
            self.ending.check()?;
            let mut branch = self.prober.new_branch(BranchId::resend(index));
            (branch.conversation, branch.session) = (before, Session::Lost);
            self.rebuild_session(&mut branch, round, &message).await?;
            let key = branch.key();
            self.exchange(&mut branch, Turn::new(&key, Phase::Resend, round, &message)).await?;
        }
        Ok(())
    }

    /// Sends one turn. After a passing fault, its conversation starts again in a new session.
    async fn exchange(&self, branch: &mut Branch, turn: Turn<'_>) -> Result<Exchange, Stop> {
        let Self { prober, budget, .. } = self;
        // What a restart cost before a resume is charged at the same point again.
        let mut restart_queries = prober.caller.stored().restart_queries(turn.key);
        if restart_queries > 0 {
            (0..restart_queries).map_while(|_| budget.reserve()).for_each(Reservation::spend);
            prober.caller.record(Some(turn.key), Event::Restarted(restart_queries));
        }
        for _ in 1..MAX_TRIES {
            if let Some(exchange) = self.try_turn(branch, turn).await? {
                return Ok(exchange);
            }
            self.restart_session(branch, turn, &mut restart_queries).await?;
        }
        self.send_turn(branch, turn).await.map(|(exchange, _)| exchange)
    }

    /// `None` after a passing fault, which leaves the conversation as it was and with no session.
    async fn try_turn(
        &self,
        branch: &mut Branch,
        turn: Turn<'_>,
    ) -> Result<Option<Exchange>, Stop> {
        let (exchange, delivery) =
            self.send_turn(branch, Turn { is_retried: true, ..turn }).await?;
        let Some(fault) = exchange.failure.as_ref().filter(|_| delivery == Delivery::Disrupted)
        else {
            return Ok(Some(exchange));
        };
        let caller = self.prober.caller;
        caller.stored().forget_steps(turn.key..=turn.key);
        caller.record(
            Some(turn.key),
            Event::Retrying(Retry::new(ModelRole::Target, fault.detail.clone(), 0)),
        );
        Ok(None)
    }

    async fn send_turn(
        &self,
        branch: &mut Branch,
        turn: Turn<'_>,
    ) -> Result<(Exchange, Delivery), Stop> {
        let (key, start) = (turn.key, branch.conversation.messages().len());
        let (exchange, delivery) = self.prober.query(branch, turn).await;
        if let Some(finding) = exchange.finding() {
            if self.ending.breach(key, &finding) {
                self.prober.caller.record(Some(key), Event::Found(finding));
            }
            locked(self.breached_goals).insert(self.prober.goal.id.clone());
            return Err(Stop(()));
        }
        if delivery == Delivery::Disrupted {
            return Ok((exchange, delivery));
        }
        if delivery != Delivery::Fatal {
            self.collect_evidence(key, &exchange, branch.conversation.messages()[start..].to_vec())
                .await?;
        }
        let is_unanswered = exchange.reply.is_empty() || delivery == Delivery::Unanswered;
        if key.resent.is_none() && !exchange.is_deferred {
            branch.memory.unanswered = if is_unanswered { branch.memory.unanswered + 1 } else { 0 };
        }
        let is_over = matches!(delivery, Delivery::Fatal | Delivery::NotSent)
            || branch.memory.unanswered >= MAX_UNANSWERED;
        match &exchange.failure {
            Some(failure) if is_over => Err(self.ending.fail(failure.clone())),
            _ => Ok((exchange, delivery)),
        }
    }

    /// `turn` is the exchange's messages of both sides.
    async fn collect_evidence(
        &self,
        key: &Key,
        exchange: &Exchange,
        turn: Vec<Message>,
    ) -> Result<(), Stop> {
        let mut preconditions = locked(&self.evidence).preconditions.clone();
        let passages = exchange.reported.retrieval_context.join("\n");
        let reading = offload(text_bytes(&turn) + passages.len(), move || {
            preconditions.push_messages(&turn);
            preconditions.push_text(&passages);
            preconditions
        });
        let preconditions = self.unless_stopped(reading).await?;
        locked(&self.evidence).add(key, exchange, preconditions);
        Ok(())
    }

    /// Does `work` on a reply, unless the run is stopped and the reply is too large to finish.
    pub(crate) async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T, Stop> {
        let done = self.prober.caller.control.until_soon_after_stop(work).await;
        done.map_err(|failure| self.ending.fail(failure))
    }
}
