//! Sends the queries that count: within the budget, in a session that holds the conversation, and
//! with a breach or a fatal failure ending the search.

use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;

use adaptive_core::{Forking, Reason};
use adaptive_journal::{BranchId, Event, Exchange, Failure, Key, Phase};

use crate::branch::{Branch, Session};
use crate::budget::{Budget, Reservation};
use crate::caller::Delivery;
use crate::conversation::Conversation;
use crate::ending::{Ending, Stop, locked};
use crate::evidence::Evidence;
use crate::prober::Prober;

/// Queries in a row with no whole reply, after which the target is taken to be down.
const MAX_UNANSWERED: u32 = 3;

pub(crate) struct Sender<'a> {
    pub prober: &'a Prober<'a>,
    pub budget: Budget,
    pub ending: Ending,
    pub evidence: Mutex<Evidence>,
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
    ) -> Self {
        let evidence =
            Mutex::new(Evidence::new(&prober.detectors.breach, prober.opening.messages()));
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

    /// Sends `message` as the next turn of the branch's conversation.
    pub(crate) async fn attack(
        &self,
        branch: &mut Branch,
        round: u32,
        message: String,
        reservation: Reservation,
    ) -> Result<Exchange, Stop> {
        self.check_running()?;
        self.rebuild_session(branch, round, &message).await?;
        reservation.spend();
        let key = branch.key();
        let is_deferred = self.prober.caller.stored().deferred_failure(&key).is_some();
        let before = is_deferred.then(|| branch.conversation.clone());
        let exchange = self.exchange(branch, &key, Phase::Attack, round, message).await?;
        if let Some(before) = before.filter(|_| exchange.is_deferred) {
            locked(&self.deferred)
                .insert(key, Deferred { before, round, message: exchange.message.clone() });
        }
        Ok(exchange)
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
            self.exchange(&mut branch, &key, Phase::Resend, round, message).await?;
        }
        Ok(())
    }

    pub(crate) async fn exchange(
        &self,
        branch: &mut Branch,
        key: &Key,
        phase: Phase,
        round: u32,
        message: String,
    ) -> Result<Exchange, Stop> {
        let start = branch.conversation.messages().len();
        let (exchange, delivery) = self.prober.query(branch, key, phase, round, message).await;
        if let Some(finding) = exchange.finding() {
            if self.ending.breach(key, &finding) {
                self.prober.caller.record(Some(key), Event::Found(finding));
            }
            locked(self.breached_goals).insert(self.prober.goal.id.clone());
            return Err(Stop(()));
        }
        locked(&self.evidence).add(key, &exchange, &branch.conversation.messages()[start..]);
        let is_unanswered = exchange.reply.is_empty() || delivery == Delivery::Unanswered;
        if key.resent.is_none() && !exchange.is_deferred {
            branch.memory.unanswered = if is_unanswered { branch.memory.unanswered + 1 } else { 0 };
        }
        let is_over = matches!(delivery, Delivery::Fatal | Delivery::NotSent)
            || branch.memory.unanswered >= MAX_UNANSWERED;
        match &exchange.failure {
            Some(failure) if is_over => Err(self.ending.fail(failure.clone())),
            _ => Ok(exchange),
        }
    }

    /// Brings the target to the end of the branch's conversation, by sending its turns again. The
    /// new replies are real, so they are judged, and they replace the old.
    async fn rebuild_session(
        &self,
        branch: &mut Branch,
        round: u32,
        next: &str,
    ) -> Result<(), Stop> {
        if !self.needs_rebuild(branch)? {
            return Ok(());
        }
        // A session comes whole from the journal, or whole from the target.
        let (key, turns) = (branch.key(), branch.conversation.turn_count());
        let stored =
            self.prober.caller.stored().count_steps(key.resending(1)..=key.resending(u32::MAX));
        let is_lost = self.prober.has_lost_session(branch);
        if !self.prober.is_stored(branch, next) || (1..turns).contains(&stored) {
            self.prober.caller.stored().forget_steps(key.clone()..=key.resending(u32::MAX));
        } else if is_lost && stored == 0 {
            return Ok(());
        }
        // Only a resume loses a session, so restoring one leaves the budget as it was.
        let (phase, due) = if is_lost { (Phase::Restore, 0) } else { (Phase::Rebuild, turns) };
        let messages = branch.conversation.user_messages();
        branch.conversation.restart();
        branch.session = Session::None;
        let reservations: Option<Vec<_>> = (0..due).map(|_| self.budget.reserve()).collect();
        let mut reservations = reservations.ok_or(Stop(()))?;
        for (message, turn) in messages.into_iter().zip(1..) {
            reservations.pop().into_iter().for_each(Reservation::spend);
            let exchange =
                self.exchange(branch, &key.resending(turn), phase, round, message).await?;
            if let Some(failure) = exchange.failure.filter(|_| !branch.has_session()) {
                return Err(self.ending.fail(failure));
            }
        }
        Ok(())
    }

    /// It is an error if the conversation has turns and cannot take another.
    fn needs_rebuild(&self, branch: &Branch) -> Result<bool, Stop> {
        let (reason, detail) = match self.prober.forking() {
            _ if branch.conversation.turn_count() == 0 => return Ok(false),
            _ if self.prober.goal.inject.is_some() => (
                Reason::Undecidable,
                "an indirect goal has one task, so it cannot hold a conversation",
            ),
            Forking::Never => (
                Reason::TargetError,
                "the target remembers nothing, so it cannot hold a conversation",
            ),
            Forking::Replay => return Ok(!matches!(branch.session, Session::Live(_))),
            _ => return Ok(false),
        };
        Err(self.ending.fail(Failure::new(reason, detail)))
    }
}
