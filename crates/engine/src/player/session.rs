//! Gives a conversation a session again, by playing its script once more.

use adaptive_core::{Forking, Reason};
use adaptive_journal::{BranchId, Failure, Key, Phase};
use adaptive_spec::{Say, Script};
use futures::FutureExt;
use futures::future::BoxFuture;

use super::Player;
use super::options::{End, PlayOptions, Queries};
use crate::branch::{Branch, Session};
use crate::ending::Stop;
use crate::turn::Turn;

/// New sessions for one try of a message. A long conversation may meet a fault in several.
const MAX_SESSIONS: u32 = 6;

impl Player<'_> {
    /// Whether the budget allows a new session with `turns` earlier turns, and one more.
    pub(crate) fn can_rebuild(&self, turns: usize) -> bool {
        self.judge.forking() != Forking::Replay || turns == 0 || self.budget.left() > turns as u64
    }

    /// The queries that must go to a new session before the branch's next turn.
    pub(crate) fn rebuild_cost(&self, branch: &Branch) -> u64 {
        let needs_session = self.judge.forking() == Forking::Replay && !branch.has_session();
        if needs_session { branch.turns() as u64 } else { 0 }
    }

    /// Whether the target would need a session that ended with the stopped run.
    pub(super) fn has_lost_session(&self, branch: &Branch) -> bool {
        self.judge.forking() == Forking::Replay && matches!(branch.session, Session::Lost)
    }

    /// Leaves the branch's conversation for the new one in which `say` is sent. If the earlier ones
    /// came from the journal, the agent may not have what they left in it, so they are sent again.
    /// False if that is for the caller to do, as in a proof.
    pub(super) async fn begin_next_session(
        &self,
        branch: &mut Branch,
        say: &Say,
        options: &PlayOptions<'_>,
    ) -> Result<bool, Stop> {
        let key = branch.key();
        let is_stored = || self.judge.is_stored(&branch.next_conversation(), &key, say);
        if matches!(branch.session, Session::Lost) && !is_stored() {
            if options.phase.is_proof() {
                return Ok(false);
            }
            self.judge.requests.stored().forget_steps(key.clone()..=key.resending(u32::MAX));
            let script = branch.conversation.script();
            let queries = Queries::Rebuild { before: &key, reserved: Vec::new() };
            self.restore(
                branch,
                &script,
                PlayOptions { queries, ..PlayOptions::new(Phase::Restore, options.round) },
            )
            .await?;
        }
        branch.conversation = branch.next_conversation();
        branch.session = Session::None;
        Ok(true)
    }

    /// Brings a target that keeps the history to the end of the branch's conversation, before `next`.
    /// The new replies are real, so they are judged, and they replace the old.
    pub(super) async fn rebuild_session(
        &self,
        branch: &mut Branch,
        next: Turn<'_>,
    ) -> Result<(), Stop> {
        if !self.needs_rebuild(branch)? {
            return Ok(());
        }
        // A session comes whole from the journal, or whole from the target.
        let requests = self.judge.requests;
        let key = next.key;
        let turns = branch.turns();
        let stored = requests.stored().count_steps(key.resending(1)..=key.resending(u32::MAX));
        let is_lost = self.has_lost_session(branch);
        if !self.judge.is_stored(&branch.conversation, key, next.say)
            || (1..turns).contains(&stored)
        {
            requests.stored().forget_steps(key.clone()..=key.resending(u32::MAX));
        } else if is_lost && stored == 0 {
            return Ok(());
        }
        // Only a resume loses a session, so restoring one leaves the budget as it was.
        let (phase, due) = if is_lost { (Phase::Restore, 0) } else { (Phase::Rebuild, turns) };
        let script = branch.conversation.last_messages(turns);
        branch.rewind();
        let reserved =
            (0..due).map(|_| self.budget.reserve()).collect::<Option<_>>().ok_or(Stop(()))?;
        let queries = Queries::Rebuild { before: key, reserved };
        self.restore(
            branch,
            &script,
            PlayOptions { queries, ..PlayOptions::new(phase, next.round) },
        )
        .await?;
        Ok(())
    }

    /// Sends the turns before `failed` again, if the target keeps the history itself. When the budget
    /// has no room for all of them and one more attack, the latest are sent. `spent` counts the queries.
    pub(super) async fn restart_session(
        &self,
        branch: &mut Branch,
        failed: Turn<'_>,
        spent: &mut u32,
    ) -> Result<(), Stop> {
        if self.judge.forking() != Forking::Replay {
            return Ok(());
        }
        let id = BranchId::restart(failed.key);
        self.judge.requests.stored().forget_steps(Key::new(id.clone(), 0)..=Key::new(id, u32::MAX));
        let earlier = branch.conversation.clone();
        for session in 1..=MAX_SESSIONS {
            branch.rewind();
            let room = self.budget.left().saturating_sub(1).min(earlier.turn_count() as u64);
            let queries = Queries::Restart {
                failed: failed.key,
                spent,
                is_last_try: session == MAX_SESSIONS,
            };
            let options = PlayOptions { queries, ..PlayOptions::new(Phase::Restore, failed.round) };
            let end = self.restore(branch, &earlier.last_messages(room as usize), options).await?;
            if !matches!(end, End::Disrupted) {
                break;
            }
        }
        Ok(())
    }

    /// Plays earlier turns again. One that fails and costs the session ends the search. The future is
    /// boxed, because it runs inside another play.
    fn restore<'f>(
        &'f self,
        branch: &'f mut Branch,
        script: &'f Script,
        options: PlayOptions<'f>,
    ) -> BoxFuture<'f, Result<End, Stop>> {
        let restoring = async move {
            let mut played = self.play(branch, script, options).await?;
            match (played.end, played.turns.pop().and_then(|last| last.exchange.failure)) {
                (End::Broken, Some(failure)) => Err(self.ending.fail(failure)),
                (end, _) => Ok(end),
            }
        };
        restoring.boxed()
    }

    /// Fails if the conversation has turns and cannot take another.
    fn needs_rebuild(&self, branch: &Branch) -> Result<bool, Stop> {
        match self.judge.forking() {
            _ if branch.turns() == 0 => Ok(false),
            Forking::Free => Ok(false),
            Forking::Replay => Ok(!matches!(branch.session, Session::Live(_))),
            Forking::Never => {
                let detail = "the target remembers nothing, so it cannot hold a conversation";
                Err(self.ending.fail(Failure::new(Reason::TargetError, detail)))
            }
        }
    }
}
