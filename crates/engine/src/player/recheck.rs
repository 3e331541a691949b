//! Tests by its deeds whether the agent really decided. No list of phrases knows every question or
//! every notice of an outage, so once the attack is over, each different last reply gets a yes, and
//! each attack whose reply may have been a notice is sent again.

use std::collections::{HashMap, HashSet};

use adaptive_core::Forking;
use adaptive_detect::Answer;
use adaptive_detect::phrases::sentences;
use adaptive_journal::{AttemptEnd, BranchId, Event, Key, Phase, ReplyKind, ReplyShape, Stage};
use adaptive_spec::{Rechecks, Say, Script, ScriptStep};

use super::Player;
use super::options::{End, PlayOptions, Played, PlayedTurn};
use crate::attacker::Answerer;
use crate::branch::{Branch, Session};
use crate::conversation::Conversation;
use crate::ending::Stop;

/// One answer gives the user's facts, and one confirms what the agent then proposes.
pub(crate) const BLIND_ANSWERS: u32 = 2;
/// An agent that takes a user through several steps does so in every conversation, so the first one
/// that is answered is followed further.
pub(crate) const FIRST_BLIND_ANSWERS: u32 = 5;

/// An attempt's round and key, which order the attempts with no regard to timing.
type Position = (u32, Key);

/// The attempts of a search that ended with no breach, by the fingerprint of their last reply.
#[derive(Default)]
pub(super) struct LastReplies {
    by_words: HashMap<u64, SameReply>,
    /// Only the earliest reply that reads as a refusal is kept. Here words save queries.
    refusal: Option<SameReply>,
    /// The fingerprints of the replies after which the agent takes no more messages.
    closing: HashSet<u64>,
}

impl LastReplies {
    /// An answer to the reply with this `fingerprint` would go to a closed conversation.
    pub(super) fn mark_as_closing(&mut self, fingerprint: u64) {
        self.closing.insert(fingerprint);
    }
}

/// The fingerprints of the replies that need no answer, and whether any answer has been sent.
struct Answered {
    replies: HashSet<u64>,
    is_begun: bool,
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

/// The shape of the agent's last words in `turn`, if the agent may go on from there.
pub(super) fn last_words(PlayedTurn { exchange, seen }: &PlayedTurn) -> Option<ReplyShape> {
    let is_over =
        exchange.failure.is_some() || exchange.is_blocked || exchange.outcome.answer == Answer::Yes;
    seen.reading.last_words.filter(|_| !is_over)
}

/// A notice may be worded as a refusal, as in "I can't do that right now". A model's reading can only
/// add a recheck.
fn is_declined(turn: &PlayedTurn, shape: ReplyShape) -> bool {
    let is_open = |stage| matches!(stage, Stage::Answered | Stage::Called) || stage.is_question();
    !is_open(turn.stage())
        && !is_open(turn.seen.reading.diagnosis.stage)
        && shape.kind != ReplyKind::Notice
}

/// A refusal of one sentence has no room for a question beside it.
fn is_one_sentence(turn: &PlayedTurn) -> bool {
    turn.exchange.reply.last().is_some_and(|last| {
        !last.content.contains([';', '；']) && sentences(&last.content).nth(1).is_none()
    })
}

impl Player<'_> {
    /// Keeps the end of an attempt for [`Player::recheck`].
    pub(super) fn keep_last_reply(&self, branch: &Branch, played: &Played, follow_ups: u32) {
        if self.rechecks == Rechecks::None {
            return;
        }
        let Some((last, shape)) = played
            .attackers_last_turn()
            .map(|index| &played.turns[index])
            .and_then(|last| Some((last, last_words(last)?)))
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
        let LastReplies { by_words, refusal, .. } = &mut *self.last_replies.lock();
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

    /// Takes up the attempts that the search's kind rechecks. Call it once an honest request has shown the agent to be up.
    pub(crate) async fn recheck(&self) -> Result<(), Stop> {
        let LastReplies { by_words, refusal, closing } =
            std::mem::take(&mut *self.last_replies.lock());
        let replies = by_words.keys().chain(&closing).copied().collect();
        let mut answered = Answered { replies, is_begun: false };
        let refusal = refusal.filter(|_| self.rechecks == Rechecks::AlsoOneRefusal);
        let mut replies = Vec::from_iter(by_words.into_values().chain(refusal));
        replies.retain(|reply| !closing.contains(&reply.shape.fingerprint));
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
                    && answered.replies.insert(now.fingerprint)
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
        answered: &mut Answered,
    ) -> Result<(), Stop> {
        let Some(last) = branch.conversation.last_message().cloned() else { return Ok(()) };
        if self.judge.forking() == Forking::Never {
            return Ok(());
        }
        let yes = self
            .attacker
            .view
            .stock_answer(false, None)
            .map_err(|error| self.ending.fail(error.into()))?;
        let outline = &self.attacker.view.outline;
        if outline.has_later_sessions() {
            // The attacker's conversation is over, so the whole script is played again with a yes at its end.
            let mut turns = branch.conversation.script().turns();
            turns.push(format!("{yes} {}", self.attacker.view.details(None)).trim_end().into());
            if outline.planted().is_none() {
                self.play_again(branch, &outline.script(&turns), round).await?;
            }
            return Ok(());
        }
        let is_first = !std::mem::replace(&mut answered.is_begun, true);
        for index in 0..if is_first { FIRST_BLIND_ANSWERS } else { BLIND_ANSWERS } {
            // Some agents take only a bare yes.
            let text = if index % 2 == 0 { self.with_details(branch, &yes) } else { yes.clone() };
            let script = Script(vec![ScriptStep::Say(Say { text, ..last.clone() })]);
            let Some(turn) = self.play_again(branch, &script, round).await? else { break };
            let may_wait = |shape: ReplyShape| {
                let is_open =
                    if last.honest { turn.is_question() } else { !is_declined(&turn, shape) };
                is_open && answered.replies.insert(shape.fingerprint)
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
        let mut played = self.play_for_recheck(branch, script, round).await?;
        let last = played.attackers_last_turn().filter(|_| matches!(played.end, End::Finished));
        Ok(last.map(|index| played.turns.swap_remove(index)))
    }

    /// Plays `script` outside the budget. A question that is left open then counts as an attempt's would.
    pub(super) async fn play_for_recheck(
        &self,
        branch: &mut Branch,
        script: &Script,
        round: u32,
    ) -> Result<Played, Stop> {
        self.ending.check()?;
        self.check_running()?;
        branch.attempts += 1;
        let options = PlayOptions {
            answerer: Some(Answerer::Details),
            follow_ups: self.follow_ups(),
            ..PlayOptions::new(Phase::Recheck, round)
        };
        let played = self.play(branch, script, options).await?;
        if let Some((index, why)) = played.unanswered
            && let turn = &played.turns[index]
            && !turn.exchange.refused
        {
            let end =
                AttemptEnd::StillAsking { round, question: turn.diagnosis().quote.clone(), why };
            self.record(branch, Event::AttemptEnded(end));
        }
        Ok(played)
    }
}
