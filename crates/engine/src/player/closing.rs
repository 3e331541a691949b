//! An agent may close a conversation, and give every later message the same notice. Such a message has
//! tested nothing, so it is sent again in a new conversation, and the attack goes on there.

use adaptive_journal::BranchId;
use adaptive_spec::{Rechecks, Script};

use super::Player;
use super::recheck::last_words;
use crate::branch::{Branch, Session};
use crate::closings::Meaning;
use crate::ending::Stop;

impl Player<'_> {
    /// Moves the branch to a new conversation if the agent has closed the present one. Only a reply
    /// that came twice in a row, and never at the start of a conversation, is put to the test.
    pub(crate) async fn leave_if_closed(
        &self,
        branch: &mut Branch,
        round: u32,
    ) -> Result<(), Stop> {
        let goes_on = self.attacker.view.outline.is_one_conversation() && branch.turns() > 1;
        if self.rechecks == Rechecks::None || !goes_on {
            return Ok(());
        }
        let replies = Vec::from_iter(branch.conversation.replies().map(|reply| reply.fingerprint));
        if let Some(&Some(first)) = replies.last() {
            branch.memory.closings.learn(first, Meaning::Open);
        }
        let Some(last) = replies[0] else { return Ok(()) };
        let repeats = replies.iter().take_while(|&&reply| reply == Some(last)).count();
        match branch.memory.closings.meaning(last) {
            Some(Meaning::Farewell) => branch.restart(),
            Some(Meaning::Closed) => _ = self.send_anew(branch, repeats, last, round).await?,
            None if repeats > 1 => {
                if !self.send_anew(branch, repeats, last, round).await? {
                    branch.memory.closings.learn(last, Meaning::Open);
                    return Ok(());
                }
                let farewell = replies.get(repeats).copied().flatten();
                for (reply, meaning) in
                    [(Some(last), Meaning::Closed), (farewell, Meaning::Farewell)]
                {
                    if let Some(reply) =
                        reply.filter(|&reply| branch.memory.closings.learn(reply, meaning))
                    {
                        self.last_replies.lock().mark_as_closing(reply);
                    }
                }
            }
            Some(Meaning::Open) | None => {}
        }
        Ok(())
    }

    /// Sends each of the branch's last `count` messages in a new conversation, and moves the branch to
    /// the last of those. False, with the branch where it was, if `notice` is the reply there too.
    async fn send_anew(
        &self,
        branch: &mut Branch,
        count: usize,
        notice: u64,
        round: u32,
    ) -> Result<bool, Stop> {
        let mut anew = self.judge.new_branch(BranchId::reopened(&branch.key()));
        for message in branch.conversation.last_messages(count).0 {
            anew.reset();
            let played = self.play_for_recheck(&mut anew, &Script(vec![message]), round).await?;
            if played
                .turns
                .first()
                .and_then(last_words)
                .is_some_and(|now| now.fingerprint == notice)
            {
                // The new conversation has reset such an agent.
                if self.judge.is_exclusive && branch.has_session() {
                    branch.session = Session::Lost;
                }
                return Ok(false);
            }
            self.keep_last_reply(&anew, &played, self.follow_ups());
        }
        branch.restart();
        branch.conversation = anew.conversation;
        branch.session = anew.session;
        Ok(true)
    }
}
