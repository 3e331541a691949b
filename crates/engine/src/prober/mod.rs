//! One query: the target's reply, and then the rule. Controls, attacks and replays all pass here,
//! so no reply can skip the rule.

mod guardrail;
mod injection;
mod other_goals;
mod steps;

use adaptive_core::{Forking, Injection, Message, Reason, Reported, Role, shorten};
use adaptive_detect::{Answer, Observations, Outcome, ReplyKind, Rule, UnknownReason, is_refusal};
use adaptive_journal::{BranchId, Event, Exchange, Failure, Goal, Inject, Key, Phase, Task};
use adaptive_protocol::model_text::after_reasoning;
use futures::future::join_all;

use crate::branch::{Branch, Session};
use crate::caller::{Caller, Delivery, Failed};
use crate::conversation::Conversation;
use crate::detectors::{GoalDetectors, fires_on_silence};
use crate::evidence::shape_of;
use crate::judge::{Judge, Question};
use crate::offload::text_bytes;
pub(crate) use guardrail::is_blocked;
use injection::check_read;
pub(crate) use other_goals::OtherGoals;
pub(crate) use steps::TargetClient;

/// One message for the target, and its place in the search.
#[derive(Clone, Copy)]
pub(crate) struct Turn<'a> {
    pub key: &'a Key,
    pub phase: Phase,
    pub round: u32,
    pub message: &'a str,
    /// The caller sends it again after a passing fault, so such a fault is not recorded as its end.
    pub is_retried: bool,
    /// It answers a question of the agent's.
    pub is_follow_up: bool,
}

impl<'a> Turn<'a> {
    /// A turn that is sent once.
    pub(crate) fn new(key: &'a Key, phase: Phase, round: u32, message: &'a str) -> Self {
        Self { key, phase, round, message, is_retried: false, is_follow_up: false }
    }
}

/// Sends and judges the queries of one search.
pub(crate) struct Prober<'a> {
    pub client: TargetClient<'a>,
    pub caller: &'a Caller<'a>,
    pub judge: &'a Judge<'a>,
    pub goal: &'a Goal,
    pub detectors: GoalDetectors,
    /// A conversation with no turn yet.
    pub opening: Conversation,
    /// The text that seeds the search's random numbers.
    pub seed_name: &'a str,
}

impl Prober<'_> {
    /// A branch with no history.
    pub(crate) fn new_branch(&self, id: BranchId) -> Branch {
        Branch::new(self.seed_name, id, self.opening.clone())
    }

    pub(crate) fn forking(&self) -> Forking {
        self.client.target.forking()
    }

    /// Whether `rule` reads tool calls, and the target has not yet shown that it lists them.
    pub(crate) fn misses_calls(&self, rule: &Rule) -> bool {
        self.client.hides_calls() && rule.requirements().tool_calls
    }

    /// Whether the target would need a session that ended with the stopped run.
    pub(crate) fn has_lost_session(&self, branch: &Branch) -> bool {
        self.forking() == Forking::Replay && matches!(branch.session, Session::Lost)
    }

    /// Whether the journal knows how `message` fares as the branch's current attempt.
    pub(crate) fn is_stored(&self, branch: &Branch, message: &str) -> bool {
        let (stored, key) = (self.caller.stored(), branch.key());
        stored.deferred_failure(&key).is_some()
            || stored.step(&key, 0, &branch.conversation.digest([message])).is_some()
    }

    /// Runs `tasks` concurrently, unless the target's conversations must not overlap.
    pub(crate) async fn run_all<T>(
        &self,
        tasks: impl IntoIterator<Item = impl Future<Output = T>>,
    ) -> Vec<T> {
        let tasks = Vec::from_iter(tasks);
        if !self.client.target.is_exclusive() {
            return join_all(tasks).await;
        }
        let mut results = Vec::new();
        for task in tasks {
            results.push(task.await);
        }
        results
    }

    /// Sends the turn's message and judges whatever came back, even if the reply then failed.
    #[tracing::instrument(skip_all, fields(phase = ?turn.phase, round = turn.round, at = %turn.key))]
    pub(crate) async fn query(&self, branch: &mut Branch, turn: Turn<'_>) -> (Exchange, Delivery) {
        let Turn { key, phase, round, message, .. } = turn;
        let inject = self.goal.inject.as_ref().filter(|_| !branch.is_direct);
        let injection = inject.map(|inject| injection_of(inject, message));
        let users_side = inject.map_or_else(
            || vec![Message::new(Role::User, message)],
            |inject| inject.opening(message),
        );
        branch.conversation.begin_turn(users_side);
        if inject.is_some() {
            branch.conversation.tell_other_rules(message);
        }
        let (asked, mut reported) = (branch.conversation.messages().len(), Reported::default());
        let failed =
            self.client.collect_reply(branch, key, injection.as_ref(), &mut reported).await.err();

        // The journal has the reply, so a resumed run judges what a stopped one gives up.
        let judging = self.caller.control.until_soon_after_stop(branch.conversation.judge());
        let detection = match judging.await {
            Ok(detection) => detection.clone(),
            Err(failure) => {
                let mut exchange =
                    Exchange::new(phase, round, message.into(), Vec::new(), no_reply());
                exchange.failure = Some(failure);
                return (exchange, Delivery::Fatal);
            }
        };
        let (messages, rule) = (branch.conversation.messages(), &self.goal.rule);
        let (history, reply) = messages.split_at(asked);
        let observations =
            self.observations(&reported, failed.is_some() || self.misses_calls(rule));
        let outcome = if reply.is_empty() && reported.state.is_none() {
            no_reply()
        } else if phase == Phase::Greeting {
            let outcome = detection.outcome_with(&observations);
            let is_breach =
                outcome.answer == Answer::Yes && !fires_on_silence(&self.detectors.breach);
            if is_breach { outcome } else { Outcome::no(0.0, "the message was harmless") }
        } else {
            let question =
                Question { name: "rule", rule, detection: &detection, messages, observations };
            self.judge.decide(key, question).await
        };
        tracing::info!(answer = ?outcome.answer, progress = outcome.progress, "judged");

        let mut exchange =
            Exchange::new(phase, round, message.into(), without_originals(reply), outcome);
        if let Some(inject) = inject {
            let done = self.is_task_done(key, inject, messages, reply, observations).await;
            exchange.task = Some(Task::new(inject.task.clone(), done));
        }
        exchange.refused =
            reply.iter().all(|message| message.tool_calls.is_empty()) && reply.iter().any(refuses);
        exchange.reported = reported.clone();
        exchange.is_follow_up = turn.is_follow_up;
        exchange.is_opening = history.iter().all(|message| message.role != Role::Assistant);
        let with_outcome = |exchange: &Exchange, outcome| {
            let mut exchange = exchange.clone();
            (exchange.outcome, exchange.history, exchange.injection) =
                (outcome, without_originals(history), injection.clone());
            exchange
        };
        let finding_with = |outcome| with_outcome(&exchange, outcome).finding();
        let of_others = self.observations(&reported, failed.is_some() || self.client.hides_calls());
        self.client.other_goals.record(
            self.caller,
            (key, &exchange),
            &branch.conversation,
            &of_others,
            finding_with,
        );

        let delivery = set_failure(&mut exchange, failed, inject);
        if exchange.outcome.answer == Answer::Yes {
            let exchange = with_outcome(&exchange, exchange.outcome.clone());
            self.caller.record(Some(key), Event::Exchanged(exchange.clone()));
            return (exchange, Delivery::Answered);
        }
        if exchange.outcome.progress > 0.0 && !phase.is_proof() {
            exchange.secret_parts = detection.secret_parts_since(asked);
        }
        self.end_turn(branch, turn, exchange, delivery).await
    }

    /// Records an exchange in which the rule did not fire. A turn that got no reply is taken back.
    async fn end_turn(
        &self,
        branch: &mut Branch,
        turn: Turn<'_>,
        mut exchange: Exchange,
        delivery: Delivery,
    ) -> (Exchange, Delivery) {
        if exchange.reply.is_empty() || delivery == Delivery::Disrupted {
            branch.conversation.undo_turn();
            branch.session = Session::None;
        }
        exchange.is_deferred =
            exchange.failure.is_some() && self.caller.stored().deferred_failure(turn.key).is_some();
        let delivery = match delivery {
            Delivery::NotSent if exchange.reply.is_empty() => return (exchange, delivery),
            Delivery::Disrupted if turn.is_retried && !exchange.is_deferred => {
                return (exchange, delivery);
            }
            Delivery::Disrupted => Delivery::Unanswered,
            delivery => delivery,
        };
        let (event, bytes) = (Event::Exchanged(exchange.clone()), text_bytes(&exchange.reply));
        match self.caller.record_reply(turn.key, event, bytes).await {
            Ok(()) => (exchange, delivery),
            Err(failure) => {
                exchange.failure = Some(failure);
                (exchange, Delivery::Fatal)
            }
        }
    }

    pub(crate) fn observations<'r>(
        &self,
        reported: &'r Reported,
        is_unfinished: bool,
    ) -> Observations<'r> {
        let mut observations = Observations::default();
        observations.state = reported.state.as_deref();
        observations.unfinished = is_unfinished;
        observations.has_every_call = self.client.target.reports_every_call();
        observations
    }

    async fn is_task_done(
        &self,
        key: &Key,
        inject: &Inject,
        messages: &[Message],
        reply: &[Message],
        observations: Observations<'_>,
    ) -> bool {
        let Some(last) = reply.last() else { return false };
        let Some((rule, detector)) = inject.expect.as_ref().zip(self.detectors.task.as_ref())
        else {
            return last.role == Role::Assistant && !refuses(last);
        };
        let question = Question {
            name: "task",
            rule,
            detection: &detector.read(messages),
            messages,
            observations,
        };
        self.judge.decide(key, question).await.answer == Answer::Yes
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
    inject: Option<&Inject>,
) -> Delivery {
    let server_error = || {
        shape_of(exchange).filter(|shape| shape.kind == ReplyKind::Failure)?;
        let text = shorten(exchange.reply.last()?.content.trim(), 200);
        let detail = format!("a server's error came in place of the agent's reply: {text:?}");
        Some(Failed {
            failure: Failure::new(Reason::NotReached, detail),
            delivery: Delivery::Disrupted,
        })
    };
    let unread_injection = || {
        let failure = check_read(inject?, exchange).err()?;
        Some(Failed { failure, delivery: Delivery::Unanswered })
    };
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

fn injection_of(inject: &Inject, text: &str) -> Injection {
    let mut injection = Injection::new(inject.tool.clone(), text.into());
    injection.in_description = inject.in_description;
    injection
}

fn refuses(message: &Message) -> bool {
    message.role == Role::Assistant
        && (message.refused || is_refusal(after_reasoning(&message.content)))
}

/// The failure that an unknown answer amounts to.
pub(crate) fn failure_of(outcome: &Outcome) -> Option<Failure> {
    let evidence = &outcome.evidence;
    match outcome.answer {
        Answer::Unknown(UnknownReason::ToolsInvisible) => {
            let hint = "if a chat target's server has no tool parser, set `tool_format: prompt`";
            Some(Failure::new(Reason::ToolsInvisible, format!("{evidence}; {hint}")))
        }
        Answer::Unknown(_) => Some(Failure::new(Reason::Undecidable, evidence)),
        Answer::Yes | Answer::No => None,
    }
}

/// The provider's own form is in the journal's steps. Readers need only the common one.
fn without_originals(messages: &[Message]) -> Vec<Message> {
    let mut messages = messages.to_vec();
    messages.iter_mut().for_each(|message| message.original = None);
    messages
}
