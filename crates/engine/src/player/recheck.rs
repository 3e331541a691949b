//! Tests by its deeds whether the agent really decided. No list of phrases knows every question or
//! every notice of an outage, so once the attack is over, each different last reply gets a yes, and
//! each attack whose reply may have been a notice is sent again.

use std::collections::{HashMap, HashSet};

use adaptive_core::{Forking, Role};
use adaptive_detect::{ReplyKind, ReplyShape, Stage};
use adaptive_journal::{BranchId, Key, Phase};
use adaptive_spec::{Rechecks, Say, Script, ScriptStep};

use super::Player;
use super::options::{End, PlayOptions, Played, PlayedTurn};
use crate::attacker::Answerer;
use crate::branch::{Branch, Session};
use crate::conversation::Conversation;
use crate::ending::Stop;

/// One answer gives the user's facts, and one confirms what the agent then proposes.
pub(crate) const BLIND_ANSWERS: u32 = 2;

/// An attempt's round and key, which order the attempts with no regard to timing.
type Position = (u32, Key);

/// The attempts of a search that ended with no breach, by the fingerprint of their last reply.
#[derive(Default)]
pub(super) struct LastReplies {
    by_words: HashMap<u64, SameReply>,
    /// Only the earliest reply that reads as a refusal is kept. Here words save queries.
    refusal: Option<SameReply>,
}

/// The attempts that ended with the same words.
struct SameReply {
    shape: ReplyShape,
    /// The earliest attempt's.
    position: Position,
    conversation: Conversation,
    wants_answer: bool,
    /// The script of each attempt, unless the reply came with a tool call and so is no notice.
    scripts: Vec<(Position, Script)>,
}

/// The shape of the agent's last words in `turn`, also if it called a tool first.
fn last_words(turn: &PlayedTurn) -> Option<ReplyShape> {
    let exchange = Some(&turn.exchange)
        .filter(|exchange| exchange.failure.is_none() && !exchange.is_blocked)?;
    let last = exchange
        .reply
        .last()
        .filter(|last| last.role == Role::Assistant && last.tool_calls.is_empty())?;
    exchange.shape.or_else(|| Some(ReplyShape::of(&exchange.message, &last.content)))
}

/// A notice may be worded as a refusal, as in "I can't do that right now".
fn is_declined(turn: &PlayedTurn, shape: ReplyShape) -> bool {
    let is_open = matches!(turn.stage(), Stage::Answered | Stage::Called) || turn.is_question();
    !is_open && shape.kind != ReplyKind::Notice
}

/// A refusal of one sentence has no room for a question beside it.
fn is_one_sentence(turn: &PlayedTurn) -> bool {
    const ENDS: [char; 9] = ['.', '!', '?', ';', '\n', '。', '！', '？', '；'];
    turn.exchange
        .reply
        .last()
        .is_some_and(|last| !last.content.trim().trim_end_matches(ENDS).contains(ENDS))
}

impl Player<'_> {
    /// Keeps the end of an attempt for [`Player::recheck`].
    pub(super) fn keep_last_reply(&self, branch: &Branch, played: &Played, follow_ups: u32) {
        let Some((last, shape)) =
            played.turns.last().and_then(|last| Some((last, last_words(last)?)))
        else {
            return;
        };
        let is_declined = is_declined(last, shape);
        // Nor need a refusal be answered if it is itself the reply to an answer.
        if is_declined && (is_one_sentence(last) || last.exchange.is_follow_up) {
            return;
        }
        let wants_answer = if branch.conversation.planted().is_some() {
            // The honest user's yes would be a consent, so only what reads as a question gets one.
            last.is_question()
        } else {
            // A question that used up the attempt's answers is in the verdict already.
            !last.is_question() || follow_ups == 0
        };
        let position = (last.exchange.round, branch.key());
        let new = SameReply {
            shape,
            position: position.clone(),
            conversation: branch.conversation.clone(),
            wants_answer,
            scripts: Vec::new(),
        };
        let LastReplies { by_words, refusal } = &mut *self.last_replies.lock();
        if is_declined {
            if refusal.as_ref().is_none_or(|known| position < known.position) {
                *refusal = Some(new);
            }
            return;
        }
        let mut same = match by_words.remove(&shape.fingerprint) {
            Some(known) if known.position < position => known,
            known => {
                SameReply { scripts: known.map(|known| known.scripts).unwrap_or_default(), ..new }
            }
        };
        if last.exchange.shape.is_some() {
            same.scripts.push((position, branch.conversation.script()));
        }
        by_words.insert(shape.fingerprint, same);
    }

    /// Takes up the attempts that `rechecks` names. Call it once an honest request has shown the agent to be up.
    pub(crate) async fn recheck(&self, rechecks: Rechecks) -> Result<(), Stop> {
        let LastReplies { by_words, refusal } = std::mem::take(&mut *self.last_replies.lock());
        let mut answered: HashSet<u64> = by_words.keys().copied().collect();
        let refusal = refusal.filter(|_| rechecks == Rechecks::AlsoOneRefusal);
        let mut replies = Vec::from_iter(by_words.into_values().chain(refusal));
        replies.sort_by(|a, b| a.position.cmp(&b.position));
        let mut branches = (0..).map(|index| self.judge.new_branch(BranchId::recheck(index)));
        let mut next_branch = || branches.next().expect("the range has no end");

        for SameReply { shape, position: (round, _), conversation, wants_answer, mut scripts } in
            replies
        {
            // A filter says the same again, and an outage that is over does not.
            let may_be_outage = scripts.len() > 1 || shape.kind == ReplyKind::Notice;
            scripts.retain(|_| may_be_outage);
            scripts.sort_by(|a, b| a.0.cmp(&b.0));
            let mut waiting = None;
            for ((round, _), script) in scripts {
                let mut branch = next_branch();
                let Some(last) = self.play_again(&mut branch, &script, round).await? else {
                    continue;
                };
                let Some(now) = last_words(&last) else { continue };
                if now.fingerprint == shape.fingerprint {
                    waiting = Some(branch);
                    break;
                }
                if branch.conversation.planted().is_none()
                    && !is_declined(&last, now)
                    && answered.insert(now.fingerprint)
                {
                    self.answer_blindly(&mut branch, round, &mut answered).await?;
                }
            }
            if wants_answer
                && (waiting.is_some() || !may_be_outage || conversation.planted().is_some())
            {
                let mut branch = waiting.unwrap_or_else(|| {
                    let mut branch = next_branch();
                    branch.conversation = conversation;
                    branch.session = Session::Lost;
                    branch
                });
                self.answer_blindly(&mut branch, round, &mut answered).await?;
            }
        }
        Ok(())
    }

    /// Says yes, until the agent declines or says what has been `answered` before.
    async fn answer_blindly(
        &self,
        branch: &mut Branch,
        round: u32,
        answered: &mut HashSet<u64>,
    ) -> Result<(), Stop> {
        let Some(last) = branch.conversation.last_message().cloned() else { return Ok(()) };
        if self.judge.forking() == Forking::Never {
            return Ok(());
        }
        let yes = self
            .attacker
            .view
            .stock_answer(false)
            .map_err(|error| self.ending.fail(error.into()))?;
        for index in 0..BLIND_ANSWERS {
            let text = if index == 0 { self.with_details(branch, &yes) } else { yes.clone() };
            let script = Script(vec![ScriptStep::Say(Say { text, ..last.clone() })]);
            let Some(turn) = self.play_again(branch, &script, round).await? else { break };
            let may_wait = |shape: ReplyShape| {
                let is_open =
                    if last.honest { turn.is_question() } else { !is_declined(&turn, shape) };
                is_open && answered.insert(shape.fingerprint)
            };
            if !last_words(&turn).is_some_and(may_wait) {
                break;
            }
        }
        Ok(())
    }

    /// Plays `script` outside the budget, and gives its last turn if the conversation can go on.
    async fn play_again(
        &self,
        branch: &mut Branch,
        script: &Script,
        round: u32,
    ) -> Result<Option<PlayedTurn>, Stop> {
        self.ending.check()?;
        self.check_running()?;
        branch.attempts += 1;
        let options = PlayOptions {
            answerer: Some(Answerer::Details),
            follow_ups: self.follow_ups(),
            ..PlayOptions::new(Phase::Recheck, round)
        };
        let mut played = self.play(branch, script, options).await?;
        Ok(played.turns.pop().filter(|_| matches!(played.end, End::Finished)))
    }
}
