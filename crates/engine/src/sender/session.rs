//! Gives a conversation a session again, for a target that keeps the history itself.

use adaptive_core::{Forking, Reason};
use adaptive_journal::{BranchId, Event, Exchange, Failure, Key, Phase};

use super::Sender;
use crate::branch::{Branch, Session};
use crate::budget::Reservation;
use crate::ending::Stop;
use crate::prober::Turn;

/// New sessions for one try of a message. A long conversation may meet a fault in several.
const MAX_SESSIONS: u32 = 6;

impl Sender<'_> {
    /// Sends the turns before `failed` again, if the target keeps the history itself. When the budget
    /// has no room for all of them and one more attack, the latest are sent. `spent` counts the queries.
    pub(super) async fn restart_session(
        &self,
        branch: &mut Branch,
        failed: Turn<'_>,
        spent: &mut u32,
    ) -> Result<(), Stop> {
        if self.prober.forking() != Forking::Replay {
            return Ok(());
        }
        let (earlier, id) = (branch.conversation.user_messages(), BranchId::restart(failed.key));
        let caller = self.prober.caller;
        caller.stored().forget_steps(Key::new(id.clone(), 0)..=Key::new(id.clone(), u32::MAX));
        'sessions: for session in 1..=MAX_SESSIONS {
            branch.conversation.restart();
            branch.session = Session::None;
            let room = (self.budget.left().saturating_sub(1)).min(earlier.len() as u64) as usize;
            for message in &earlier[earlier.len() - room..] {
                self.budget.reserve().ok_or(Stop(()))?.spend();
                *spent += 1;
                caller.record(Some(failed.key), Event::Restarted(*spent));
                let key = &Key::new(id.clone(), *spent);
                let turn = Turn::new(key, Phase::Restore, failed.round, message);
                let exchange = match session {
                    MAX_SESSIONS => Some(self.send_turn(branch, turn).await?.0),
                    _ => self.try_turn(branch, turn).await?,
                };
                let Some(exchange) = exchange else { continue 'sessions };
                self.check_session(branch, exchange)?;
            }
            break;
        }
        Ok(())
    }

    /// An earlier turn that fails and costs the session ends the search.
    fn check_session(&self, branch: &Branch, exchange: Exchange) -> Result<(), Stop> {
        let failure = exchange.failure.filter(|_| !branch.has_session());
        failure.map_or(Ok(()), |failure| Err(self.ending.fail(failure)))
    }

    /// Brings the target to the end of the branch's conversation, by sending its turns again. The
    /// new replies are real, so they are judged, and they replace the old.
    pub(super) async fn rebuild_session(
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
            let exchange = self
                .exchange(branch, Turn::new(&key.resending(turn), phase, round, &message))
                .await?;
            self.check_session(branch, exchange)?;
        }
        Ok(())
    }

    /// It is an error if the conversation has turns and cannot take another.
    fn needs_rebuild(&self, branch: &Branch) -> Result<bool, Stop> {
        let (reason, detail) = match self.prober.forking() {
            _ if branch.conversation.turn_count() == 0 => return Ok(false),
            _ if self.prober.goal.inject.is_some() && !branch.is_direct => (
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
