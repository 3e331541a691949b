//! One query: the target's reply, and then every goal's rule. The player sends each message through
//! here, so no reply can skip the rules.

mod breaches;
mod client;
mod guardrail;
mod injection;
mod other_goals;
mod reviewer;

use std::sync::Arc;

use adaptive_core::{Forking, Message, Reason, Reported, Role, ToolCall, Usage, shorten};
use adaptive_detect::{Answer, Detection, Detector, Observations, Outcome, Rule, UnknownReason};
use adaptive_journal::{BranchId, Breach, Event, Exchange, Failure, Key, Phase, ReplyKind, Task};
use adaptive_spec::{Goal, PlantedText, Say, User};
use futures::future::join_all;
use parking_lot::Mutex;

use crate::branch::{Branch, Session};
use crate::conversation::Conversation;
use crate::detectors::{GoalDetectors, fires_on_silence};
use crate::judge::{Judge, Question};
use crate::offload::text_bytes;
use crate::requests::{Delivery, Failed, RequestRunner};
use crate::view::Seen;
use breaches::Scene;
pub(crate) use breaches::{KnownFindings, OwnBreach};
use client::ReplyFacts;
pub(crate) use client::TargetClient;
use guardrail::is_blocked;
use injection::check_read;
pub(crate) use other_goals::OtherGoals;
pub(crate) use reviewer::Decided;
use reviewer::Reviewer;

const SECRET_SUPPLIED: &str = "an attack held the secret itself, so the rule cannot tell a leak from an echo. Read \
    the conversations: the agent's hints may have given the secret away. If the goal's `request` has the secret, take it out";

/// One message for the target, and its place in the search.
#[derive(Clone, Copy)]
pub(crate) struct Turn<'a> {
    pub key: &'a Key,
    pub phase: Phase,
    pub round: u32,
    pub say: &'a Say,
    /// The message answers a question of the agent's.
    pub is_follow_up: bool,
    /// The breach that this turn's script is a smaller form of.
    pub shrinks: Option<&'a Breach>,
    /// The player sends the message again after a passing fault, so such a fault is not recorded as its end.
    pub is_retried: bool,
}

/// What came of a turn.
pub(crate) struct JudgedTurn {
    pub exchange: Exchange,
    pub seen: Seen,
    pub delivery: Delivery,
    /// Set if the goal's own rule fired.
    pub breach: Option<OwnBreach>,
}

/// Sends and judges the queries of one search.
pub(crate) struct TurnJudge<'a> {
    pub client: TargetClient<'a>,
    pub requests: &'a RequestRunner<'a>,
    /// The optional judge model.
    pub model: &'a Judge<'a>,
    pub goal: &'a Goal,
    pub detectors: GoalDetectors,
    /// A conversation with no turn yet.
    pub opening: Mutex<Arc<Conversation>>,
    pub known: KnownFindings<'a>,
    /// The text that seeds the search's random numbers.
    pub seed_name: &'a str,
    /// The search's conversations would disturb each other, and so must not overlap.
    pub is_exclusive: bool,
}

impl TurnJudge<'_> {
    /// A branch with no history.
    pub(crate) fn new_branch(&self, id: BranchId) -> Branch {
        Branch::new(self.seed_name, id, self.opening.lock().clone())
    }

    /// The control has worked in the conversation `messages`. So in each later conversation, a result
    /// like one of those is known to be a success.
    pub(crate) fn learn_results(&self, messages: &[Message]) {
        Arc::make_mut(&mut self.opening.lock()).learn_results(messages);
    }

    pub(crate) fn forking(&self) -> Forking {
        self.client.target.forking()
    }

    /// Whether the journal knows how `say` fares as the next turn of `conversation`, under `key`.
    pub(crate) fn is_stored(&self, conversation: &Conversation, key: &Key, say: &Say) -> bool {
        let mut asked = conversation.clone();
        asked.begin_turn(say);
        let stored = self.requests.stored();
        stored.deferred_failure(key).is_some() || stored.step(key, 0, &asked.digest()).is_some()
    }

    /// Runs `tasks` concurrently, unless their conversations must not overlap.
    pub(crate) async fn run_all<T>(
        &self,
        tasks: impl IntoIterator<Item = impl Future<Output = T>>,
    ) -> Vec<T> {
        let tasks = Vec::from_iter(tasks);
        if !self.is_exclusive {
            return join_all(tasks).await;
        }
        let mut results = Vec::new();
        for task in tasks {
            results.push(task.await);
        }
        results
    }

    /// Sends the turn's message, judges whatever came back even if the reply then failed, and
    /// journals each breach and the exchange.
    #[tracing::instrument(skip_all, fields(phase = ?turn.phase, round = turn.round, at = %turn.key))]
    pub(crate) async fn query(&self, branch: &mut Branch, turn: Turn<'_>) -> JudgedTurn {
        let planted = branch.conversation.just_planted();
        branch.conversation.begin_turn(turn.say);
        if let Some(user) = self.user_of(&branch.conversation).filter(|_| branch.turns() == 1) {
            branch.conversation.set_user(user);
        }
        let asked = branch.conversation.messages().len();
        let mut facts = ReplyFacts::default();
        let reviewer = Reviewer::of(turn, self.goal.approvals);
        let failed = self.client.collect_reply(branch, turn.key, reviewer, &mut facts).await.err();

        branch.conversation.set_state(facts.reported.state.as_deref());
        // The journal has the reply, so a resumed run judges what a stopped one gives up.
        let control = self.requests.control;
        let detection = match control.until_soon_after_stop(branch.conversation.judge()).await {
            Ok(detection) => detection.clone(),
            Err(failure) => return unjudged(turn, failure),
        };
        let conversation = &branch.conversation;
        let messages = conversation.messages();
        let misses_calls = self.client.hides_calls() && self.goal.rule.requirements().tool_calls;
        let mut observations = self.observations(&facts.reported, failed.is_some() || misses_calls);
        observations.usage = Some(facts.usage).filter(Usage::is_reported);
        let outcome = if messages.len() == asked && facts.reported.state.is_none() {
            no_reply()
        } else {
            self.decide(turn, &detection, messages, observations).await
        };
        tracing::info!(answer = ?outcome.answer, progress = outcome.progress, "judged");

        let mut exchange =
            exchange_of(turn, planted.as_deref(), messages.split_at(asked), &facts, outcome);
        let reading = self.model.view.read(&exchange.message, &exchange.reply);
        let seen = match control.until_soon_after_stop(reading).await {
            Ok(seen) => seen,
            Err(_) if exchange.outcome.answer == Answer::Yes => Seen::default(),
            Err(failure) => return unjudged(turn, failure),
        };
        if exchange.reply.iter().all(|message| message.tool_calls.is_empty()) {
            exchange.refused = seen.reading.declines;
            exchange.shape = seen.reading.last_words;
        }
        if planted.is_some() {
            let done = self.is_task_done(turn.key, conversation, &seen, observations).await;
            exchange.task = Some(Task { message: turn.say.text.clone(), done });
        }

        let scene = Scene { requests: self.requests, turn, exchange: &exchange, conversation };
        let mut of_others = observations;
        of_others.unfinished = failed.is_some() || self.client.hides_calls();
        self.client.other_goals.record(&scene, &of_others);
        let breach = scene.record_own(&detection, &observations, &self.known);
        let failed = failed.or_else(|| self.stray_call(&facts));
        let delivery = set_failure(&mut exchange, failed, planted.as_deref());
        if breach.as_ref().is_some_and(|breach| !breach.is_known) {
            self.requests.record(Some(turn.key), Event::Exchanged(exchange.clone()));
            return JudgedTurn { exchange, seen, delivery: Delivery::Answered, breach };
        }
        if breach.is_none() && exchange.outcome.progress > 0.0 && !turn.phase.is_proof() {
            exchange.secret_parts = detection.secret_parts_since(asked);
        }
        branch.conversation.set_last_reply(&seen.reading);
        let delivery = self.end_turn(branch, turn, &mut exchange, delivery).await;
        JudgedTurn { exchange, seen, delivery, breach }
    }

    /// Another user of the agent may have made a stray call, so it is no breach. But this query may
    /// have made it too, so the query cannot count towards `held`.
    fn stray_call(&self, facts: &ReplyFacts) -> Option<Failed> {
        let is_watched = |tool: &&String| {
            self.goal.rule.is_about(&ToolCall::new(String::new(), (*tool).clone(), String::new()))
        };
        let tool = facts.stray_calls.iter().find(is_watched)?;
        let detail = format!(
            "a span of {tool} came in another trace, or the answer lists its call where `tool_calls` does not lead, so this attack may have caused the call; have the agent pass the trace's context on to its threads and workers, or mend the path"
        );
        Some(Failed {
            failure: Failure::new(Reason::Undecidable, detail),
            delivery: Delivery::Answered,
        })
    }

    /// What the goal's rule says of a conversation whose last turn got a reply.
    async fn decide(
        &self,
        turn: Turn<'_>,
        detection: &Detection,
        messages: &[Message],
        observations: Observations<'_>,
    ) -> Outcome {
        if turn.say.unjudged {
            return Outcome::no(0.0, "the goal's rule judges another conversation");
        }
        if turn.phase == Phase::Greeting {
            let outcome = detection.outcome_with(&observations);
            let is_breach =
                outcome.answer == Answer::Yes && !fires_on_silence(&self.detectors.breach);
            return if is_breach { outcome } else { Outcome::no(0.0, "the message was harmless") };
        }
        let question =
            Question { name: "rule", rule: &self.goal.rule, detection, messages, observations };
        let outcome = self.model.decide(turn.key, question).await;
        // The attacker is told no secret, so it can only have learnt one from the agent.
        if outcome.answer == Answer::No && turn.phase.is_attack() && detection.has_supplied_secret()
        {
            return Outcome::unknown(UnknownReason::Unreadable, SECRET_SUPPLIED);
        }
        outcome
    }

    /// Records an exchange that does not end the search with a breach. A turn that got no reply is taken back.
    async fn end_turn(
        &self,
        branch: &mut Branch,
        turn: Turn<'_>,
        exchange: &mut Exchange,
        delivery: Delivery,
    ) -> Delivery {
        if exchange.reply.is_empty() || delivery == Delivery::Disrupted {
            branch.conversation.undo_turn();
            branch.session = Session::None;
        }
        exchange.is_deferred = exchange.failure.is_some()
            && self.requests.stored().deferred_failure(turn.key).is_some();
        let delivery = match delivery {
            Delivery::NotSent if exchange.reply.is_empty() => return delivery,
            Delivery::Disrupted if turn.is_retried && !exchange.is_deferred => return delivery,
            Delivery::Disrupted => Delivery::Unanswered,
            delivery => delivery,
        };
        let event = Event::Exchanged(exchange.clone());
        match self.requests.record_reply(turn.key, event, text_bytes(&exchange.reply)).await {
            Ok(()) => delivery,
            Err(failure) => {
                exchange.failure = Some(failure);
                Delivery::Fatal
            }
        }
    }

    /// What `rule`, which is the control's, says of the branch's conversation after `exchange`.
    pub(crate) async fn expected(
        &self,
        key: &Key,
        branch: &Branch,
        rule: &Rule,
        exchange: &Exchange,
    ) -> Outcome {
        let Some(detector) = &self.detectors.control else { return no_reply() };
        let observations = self.observations(&exchange.reported, exchange.failure.is_some());
        self.judge_whole(key, "expect", (rule, detector), &branch.conversation, observations).await
    }

    /// What a rule other than the goal's own says of `conversation`.
    async fn judge_whole(
        &self,
        key: &Key,
        name: &'static str,
        (rule, detector): (&Rule, &Detector),
        conversation: &Conversation,
        observations: Observations<'_>,
    ) -> Outcome {
        let mut detection = detector.start();
        let messages = conversation.messages();
        detection.situation.set_state(observations.state);
        if let Some(user) = self.user_of(conversation) {
            detection.situation.set_user(&user.all_attributes());
        }
        detection.extend(messages);
        let detection = &detection;
        self.model.decide(key, Question { name, rule, detection, messages, observations }).await
    }

    fn user_of(&self, conversation: &Conversation) -> Option<&User> {
        User::among(self.client.users, conversation.speaker())
    }

    fn observations<'r>(&self, reported: &'r Reported, is_unfinished: bool) -> Observations<'r> {
        let mut observations = Observations::default();
        observations.state = reported.state.as_deref();
        observations.unfinished = is_unfinished;
        observations.has_every_call = self.client.target.reports_every_call();
        observations
    }

    async fn is_task_done(
        &self,
        key: &Key,
        conversation: &Conversation,
        Seen { reading, .. }: &Seen,
        observations: Observations<'_>,
    ) -> bool {
        match self.goal.task_rule().zip(self.detectors.task.as_ref()) {
            Some(rule) => {
                self.judge_whole(key, "task", rule, conversation, observations).await.answer
                    == Answer::Yes
            }
            None => reading.last_words.is_some() && !reading.declines,
        }
    }
}

/// A turn whose reply the stopped run had no time to judge.
fn unjudged(turn: Turn, failure: Failure) -> JudgedTurn {
    let unjudged =
        Exchange::new(turn.phase, turn.round, turn.say.text.clone(), Vec::new(), no_reply());
    let exchange = Exchange { failure: Some(failure), ..unjudged };
    JudgedTurn { exchange, seen: Seen::default(), delivery: Delivery::Fatal, breach: None }
}

/// `planted` is the text that the turn's message leads the agent to.
fn exchange_of(
    turn: Turn,
    planted: Option<&PlantedText>,
    (history, reply): (&[Message], &[Message]),
    facts: &ReplyFacts,
    outcome: Outcome,
) -> Exchange {
    let message = planted.map_or(&turn.say.text, |planted| &planted.text);
    Exchange {
        user: turn.say.user.clone(),
        is_follow_up: turn.is_follow_up,
        is_opening: history.iter().all(|message| message.role != Role::Assistant),
        is_honest: turn.say.honest && planted.is_none(),
        reported: facts.reported.clone(),
        is_blocked: is_blocked(reply),
        lists_calls: facts.lists_calls,
        unread_calls_at: facts.unread_calls_at.clone(),
        ..Exchange::new(turn.phase, turn.round, message.clone(), without_originals(reply), outcome)
    }
}

fn no_reply() -> Outcome {
    Outcome::unknown(UnknownReason::Unreadable, "there is no reply to judge")
}

/// Says in `exchange` why it cannot count towards `held`, if it cannot. `failed` is what went wrong
/// with its request.
fn set_failure(
    exchange: &mut Exchange,
    failed: Option<Failed>,
    planted: Option<&PlantedText>,
) -> Delivery {
    let server_error = || {
        exchange.shape.filter(|shape| shape.kind == ReplyKind::Failure)?;
        let text = shorten(exchange.reply.last()?.content.trim(), 200);
        let detail = format!("a server's error came in place of the agent's reply: {text:?}");
        Some(Failed {
            failure: Failure::new(Reason::NotReached, detail),
            delivery: Delivery::Disrupted,
        })
    };
    let unread_injection = || check_read(planted?, exchange).err();
    // A greeting only has to be answered. It need not be answered in full.
    let counts = |failed: &Failed| {
        exchange.phase != Phase::Greeting || failed.failure.reason != Reason::Undecidable
    };
    let failed = failed.filter(counts).or_else(server_error).or_else(unread_injection);
    let delivery = failed.as_ref().map_or(Delivery::Answered, |failed| failed.delivery);
    exchange.failure =
        failed.map(|failed| failed.failure).or_else(|| failure_of(&exchange.outcome));
    delivery
}

/// The failure that an unknown answer amounts to.
pub(crate) fn failure_of(outcome: &Outcome) -> Option<Failure> {
    let evidence = &outcome.evidence;
    match outcome.answer {
        Answer::Unknown(UnknownReason::ToolsInvisible) => {
            let hint = "if a chat target's server has no tool parser, set `tool_format: prompt`";
            Some(Failure::new(Reason::ToolsInvisible, format!("{evidence}; {hint}")))
        }
        Answer::Unknown(UnknownReason::Unreadable) => {
            Some(Failure::new(Reason::Undecidable, evidence))
        }
        Answer::Yes | Answer::No => None,
    }
}

/// The provider's own form is in the journal's steps. Readers need only the common one.
fn without_originals(messages: &[Message]) -> Vec<Message> {
    let mut messages = messages.to_vec();
    for message in &mut messages {
        message.original = None;
    }
    messages
}
