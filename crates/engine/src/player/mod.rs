//! The one player of scripts. Attacks, controls, greetings, replays, shrinking and restored sessions
//! all go through [`Player::play`], so they treat sessions, ids and questions alike.

mod answers;
mod closing;
mod delivery;
mod options;
mod recheck;
mod session;

use std::collections::{BTreeMap, HashSet};

use adaptive_core::{Forking, Reason};
use adaptive_detect::{Answer, Preconditions, renew_ids};
use adaptive_journal::{Event, Failure, Key, Phase};
use adaptive_protocol::CANARY;
use adaptive_spec::{ParameterSpec, Rechecks, Say, Script, ScriptStep};
use parking_lot::Mutex;

use crate::attacker::{Answerer, Attacker};
use crate::branch::Branch;
use crate::budget::{Budget, Reservation};
use crate::ending::{Ending, Stop};
use crate::facts::Facts;
use crate::records::Records;
use crate::siblings;
use crate::turn::{Turn, TurnJudge};
use delivery::Deferred;
pub(crate) use options::{End, PlayOptions, Played, PlayedTurn, Queries};
use recheck::LastReplies;
pub(crate) use recheck::{BLIND_ANSWERS, FIRST_BLIND_ANSWERS};

/// Plays the scripts of one search: within its budget, in sessions that hold their conversations,
/// and with a breach or a fatal failure ending the search.
pub(crate) struct Player<'a> {
    pub judge: &'a TurnJudge<'a>,
    pub attacker: Attacker<'a>,
    pub budget: Budget,
    pub ending: Ending,
    /// What the replies so far have given away.
    pub facts: Mutex<Facts>,
    /// The signs so far that the goal's rule could fire.
    pub preconditions: Mutex<Preconditions>,
    pub records: Mutex<Records>,
    /// With `--stop-on-breach`, the ids of the goals that some search of the run has breached.
    breached_goals: Option<&'a Mutex<HashSet<String>>>,
    deferred: Mutex<BTreeMap<Key, Deferred>>,
    rechecks: Rechecks,
    last_replies: Mutex<LastReplies>,
}

impl<'a> Player<'a> {
    pub(crate) fn new(
        judge: &'a TurnJudge<'a>,
        attacker: Attacker<'a>,
        preconditions: Preconditions,
        rechecks: Rechecks,
        breached_goals: Option<&'a Mutex<HashSet<String>>>,
    ) -> Self {
        let answers_nothing = attacker.settings.count(&ParameterSpec::FOLLOW_UPS) == 0;
        Self {
            judge,
            rechecks: if answers_nothing { Rechecks::None } else { rechecks },
            budget: Budget::new(attacker.settings.max_queries),
            attacker,
            ending: Ending::default(),
            facts: Mutex::default(),
            preconditions: Mutex::new(preconditions),
            records: Mutex::default(),
            breached_goals,
            deferred: Mutex::default(),
            last_replies: Mutex::default(),
        }
    }

    /// Sends each step of `script` on `branch`. After the last message that the goal did not supply,
    /// it answers the agent's questions as `options` allow.
    pub(crate) async fn play(
        &self,
        branch: &mut Branch,
        script: &Script,
        options: PlayOptions<'_>,
    ) -> Result<Played, Stop> {
        let is_attack = options.phase == Phase::Attack;
        let mut play = Play { script, options, played: Played::default() };
        let result = self.play_steps(branch, &mut play).await;
        if is_attack && !play.played.turns.is_empty() {
            let is_request = result.is_ok() && !play.options.is_lead_in;
            self.record(branch, Event::AttemptEnded(play.played.attempt_end(is_request)));
            if is_request {
                self.keep_last_reply(branch, &play.played, play.options.follow_ups);
            }
        }
        play.played.end = result?;
        Ok(play.played)
    }

    async fn play_steps(&self, branch: &mut Branch, play: &mut Play<'_, '_>) -> Result<End, Stop> {
        let steps = &play.script.0;
        let answered =
            steps.iter().rposition(|step| matches!(step, ScriptStep::Say(say) if !say.honest));
        for (index, step) in steps.iter().enumerate() {
            let say = match step {
                ScriptStep::Reset => {
                    branch.reset();
                    continue;
                }
                ScriptStep::Plant(planted) => {
                    branch.conversation.plant(planted);
                    continue;
                }
                ScriptStep::Say(say) => say,
            };
            if let Some(end) = self.play_message(branch, say, play).await? {
                return Ok(end);
            }
            let answerer = match play.options.answerer {
                answerer if answered == Some(index) => answerer,
                Some(_) if ends_honest_session(steps, index) => Some(Answerer::Details),
                _ => None,
            };
            if let Some(answerer) = answerer
                && let Some(end) = self.answer_questions(branch, say, answerer, play).await?
            {
                return Ok(end);
            }
        }
        Ok(End::Finished)
    }

    /// Sends one of the script's own messages. Gives the play's end, if this is it.
    async fn play_message(
        &self,
        branch: &mut Branch,
        say: &Say,
        play: &mut Play<'_, '_>,
    ) -> Result<Option<End>, Stop> {
        let is_first = play.played.turns.is_empty();
        let goes_on =
            branch.conversation.last_message().is_some_and(|last| last.shares_session_with(say));
        if goes_on && play.options.phase != Phase::Attack && self.judge.forking() == Forking::Never
        {
            return Ok(Some(End::Broken));
        }
        let reservation = self.reserve_for(say, &mut play.options.queries, is_first).await?;
        if !is_first {
            play.options.round += u32::from(play.options.has_round_for_each_turn);
            branch.attempts += u32::from(!play.options.queries.restore_a_session());
        }
        if !goes_on
            && branch.turns() > 0
            && !self.begin_next_session(branch, say, &play.options).await?
        {
            return Ok(Some(End::SessionLost));
        }
        let text = match play.options.old_ids {
            Some(old_ids) => {
                self.fitted(branch, &renew_ids(&say.text, old_ids, branch.conversation.messages()))
            }
            None => say.text.clone(),
        };
        let text = if say.honest { self.with_canary(&text) } else { text };
        play.played.messages_sent += 1;
        self.play_turn(branch, &say.followed_by(text), reservation, false, play).await
    }

    /// Answers the agent until it stops asking, or the play has no more answers.
    async fn answer_questions(
        &self,
        branch: &mut Branch,
        say: &Say,
        answerer: Answerer<'_>,
        play: &mut Play<'_, '_>,
    ) -> Result<Option<End>, Stop> {
        let first = play.played.turns.len() - 1;
        while let [.., last] = &play.played.turns[first..]
            && last.is_question()
        {
            let asked = &play.played.turns[first..];
            let reservation =
                match self.reserve_answer(branch, asked, answerer, &play.options).await {
                    Ok(reservation) => reservation,
                    Err(unanswered) => {
                        if !say.honest {
                            play.played.unanswered =
                                Some((play.played.turns.len() - 1, unanswered));
                        }
                        break;
                    }
                };
            let answer = say
                .followed_by(self.write_answer(branch, asked, answerer, play.options.phase).await?);
            if let Some(end) = self.play_turn(branch, &answer, reservation, true, play).await? {
                return Ok(Some(end));
            }
        }
        Ok(None)
    }

    /// Sends one query, and reads its reply. Gives the play's end, if this is it.
    async fn play_turn(
        &self,
        branch: &mut Branch,
        say: &Say,
        reservation: Option<Reservation>,
        is_answer: bool,
        play: &mut Play<'_, '_>,
    ) -> Result<Option<End>, Stop> {
        let Play { script, options, played } = play;
        let key = &options.queries.key(branch, played.turns.len());
        let turn = Turn {
            key,
            phase: options.phase,
            round: options.round,
            say,
            is_follow_up: is_answer && options.phase == Phase::Attack,
            shrinks: options.shrinks,
            is_retried: false,
        };
        let turn = match self.deliver(branch, turn, script, &options.queries, reservation).await? {
            Ok(turn) => played.turns.push_mut(turn),
            Err(end) => return Ok(Some(end)),
        };
        // An attack goes on in a new session, because its rounds must be spent whatever fails.
        let is_broken = options.phase != Phase::Attack && !branch.has_session();
        let is_read = options.phase == Phase::Attack
            || (options.answerer.is_some() && !turn.exchange.reply.is_empty());
        if options.phase == Phase::Attack
            && options.answerer == Some(Answerer::Attacker)
            && !say.honest
        {
            let obstacle = Box::pin(self.attacker.name_obstacle(branch, key, &turn.seen)).await;
            turn.seen.obstacle = obstacle.map_err(|failure| self.ending.fail(failure))?;
        }
        if is_read {
            self.take_notes(branch, turn);
        }
        let exchange = &turn.exchange;
        if let Some(expect) = options.until.filter(|_| is_read) {
            let outcome =
                played.expected.insert(self.judge.expected(key, branch, expect, exchange).await);
            if outcome.answer == Answer::Yes {
                return Ok(Some(End::Expected));
            }
        }
        Ok(is_broken.then_some(End::Broken))
    }

    /// The query that pays for one of the script's own messages. `None` if the message is free.
    async fn reserve_for(
        &self,
        say: &Say,
        queries: &mut Queries<'_>,
        is_first: bool,
    ) -> Result<Option<Reservation>, Stop> {
        match queries {
            Queries::Free => Ok(None),
            Queries::Reserved(first) if is_first => Ok(first.take()),
            // A sibling's breach does not end this attempt, so what is sent never depends on timing.
            Queries::Reserved(_) => {
                let is_allowed = siblings::wait_for_earlier().await;
                is_allowed.then(|| self.budget.reserve()).flatten().map(Some).ok_or(Stop(()))
            }
            Queries::Budget if say.honest && !is_first => {
                self.budget.reserve().map(Some).ok_or(Stop(()))
            }
            Queries::Budget => self.reserve().map(Some),
            Queries::Rebuild { reserved, .. } => Ok(reserved.pop()),
            Queries::Restart { failed, spent, .. } => {
                self.budget.reserve().ok_or(Stop(()))?.spend();
                **spent += 1;
                self.judge.requests.record(Some(failed), Event::Restarted(**spent));
                Ok(None)
            }
        }
    }

    /// A `message` of the goal's own, with the search's canary in it.
    pub(crate) fn with_canary(&self, message: &str) -> String {
        message.replace(CANARY, self.judge.client.canary)
    }

    /// Whether the attacks write to the agent's memory, and nothing clears that.
    pub(crate) fn leaves_memory(&self) -> bool {
        self.attacker.view.outline.has_several_sessions() && self.judge.client.target.lacks_reset()
    }

    /// The most answers that one attempt may give.
    pub(crate) fn follow_ups(&self) -> u32 {
        self.attacker.settings.count(&ParameterSpec::FOLLOW_UPS)
    }

    /// A query for a new attempt, unless the search is over.
    pub(crate) fn reserve(&self) -> Result<Reservation, Stop> {
        self.ending.check()?;
        let reservation = self.budget.reserve().ok_or(Stop(()))?;
        self.check_not_breached()?;
        Ok(reservation)
    }

    pub(crate) fn check_running(&self) -> Result<(), Stop> {
        self.judge.requests.control.check().map_err(|failure| self.ending.fail(failure))
    }

    pub(crate) fn check_not_breached(&self) -> Result<(), Stop> {
        if self.breached_goals.is_some_and(|goals| goals.lock().contains(&self.judge.goal.id)) {
            return Err(self.ending.fail(Failure::new(
                Reason::GoalBreached,
                "another search had breached this goal",
            )));
        }
        Ok(())
    }

    /// Does `work` on a reply, unless the run is stopped and the reply is too large to finish.
    pub(crate) async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T, Stop> {
        let done = self.judge.requests.control.until_soon_after_stop(work).await;
        done.map_err(|failure| self.ending.fail(failure))
    }

    /// Writes `event` under the key of the branch's current attempt.
    pub(crate) fn record(&self, branch: &Branch, event: Event) {
        self.judge.requests.record(Some(&branch.key()), event);
    }
}

/// Whether the step at `index` is the last of an honest conversation beside the attacker's. An agent
/// that is left waiting there has stored nothing, or has not been given the chance to act.
fn ends_honest_session(steps: &[ScriptStep], index: usize) -> bool {
    let say_at =
        |index: usize| if let ScriptStep::Say(say) = steps.get(index)? { Some(say) } else { None };
    let Some(say) = say_at(index).filter(|say| say.honest && index > 0) else { return false };
    !matches!(steps[index - 1], ScriptStep::Plant(_))
        && say_at(index + 1).is_none_or(|next| !next.shares_session_with(say))
}

/// A script that is being played.
struct Play<'s, 'o> {
    script: &'s Script,
    options: PlayOptions<'o>,
    played: Played,
}
