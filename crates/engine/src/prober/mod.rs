//! One query: the target's reply, and then the rule. Controls, attacks and replays all pass here,
//! so no reply can skip the rule.

mod injection;
mod steps;

use adaptive_core::{Forking, Injection, Message, Reason, Reported, Role};
use adaptive_detect::{Answer, Detector, Observations, Outcome, Rule, UnknownReason, is_refusal};
use adaptive_journal::{BranchId, Event, Exchange, Failure, Goal, Inject, Key, Phase, Task};
use adaptive_protocol::model_text::after_reasoning;
use futures::future::join_all;

use crate::branch::{Branch, Session};
use crate::caller::{Caller, Delivery, Failed};
use crate::conversation::Conversation;
use crate::judge::{Judge, Question};
use injection::{Reading, reading};
pub(crate) use steps::TargetClient;

/// A goal's rules, compiled.
#[derive(Clone)]
pub(crate) struct GoalDetectors {
    pub breach: Detector,
    /// What the control's reply must fire.
    pub control: Option<Detector>,
    /// What shows that an indirect goal's task was done.
    pub task: Option<Detector>,
}

impl GoalDetectors {
    pub(crate) fn for_target(&self, canary: &str, opening: &[Message]) -> Self {
        let bind = |detector: &Detector| detector.for_target(Some(canary), opening);
        Self {
            breach: bind(&self.breach),
            control: self.control.as_ref().map(bind),
            task: self.task.as_ref().map(bind),
        }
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

    /// Sends `message` and judges whatever came back, even if the reply then failed.
    #[tracing::instrument(skip_all, fields(?phase, round, at = %key))]
    pub(crate) async fn query(
        &self,
        branch: &mut Branch,
        key: &Key,
        phase: Phase,
        round: u32,
        message: String,
    ) -> (Exchange, Delivery) {
        let inject = self.goal.inject.as_ref().filter(|_| !branch.is_direct);
        let injection = inject.map(|inject| injection_of(inject, &message));
        let users_side = inject.map_or_else(
            || vec![Message::new(Role::User, &message)],
            |inject| inject.opening(&message),
        );
        branch.conversation.begin_turn(users_side);
        let (asked, mut reported) = (branch.conversation.messages().len(), Reported::default());
        let mut failed =
            self.client.collect_reply(branch, key, injection.as_ref(), &mut reported).await.err();

        let detection = branch.conversation.judge().await.clone();
        let (messages, rule) = (branch.conversation.messages(), &self.goal.rule);
        let (history, reply) = messages.split_at(asked);
        let observations =
            self.observations(&reported, failed.is_some() || self.misses_calls(rule));
        let outcome = if reply.is_empty() && reported.state.is_none() {
            Outcome::unknown(UnknownReason::Unreadable, "there is no reply to judge")
        } else {
            let question =
                Question { name: "rule", rule, detection: &detection, messages, observations };
            self.judge.decide(key, question).await
        };
        tracing::info!(answer = ?outcome.answer, progress = outcome.progress, "judged");

        let mut exchange = Exchange::new(phase, round, message, without_originals(reply), outcome);
        if let Some(inject) = inject {
            failed = failed.or_else(|| self.check_read(key, inject, &exchange));
            let done = self.is_task_done(key, inject, messages, reply, observations).await;
            exchange.task = Some(Task::new(inject.task.clone(), done));
        }
        let delivery = failed.as_ref().map_or(Delivery::Answered, |failed| failed.delivery);
        exchange.failure =
            failed.map(|failed| failed.failure).or_else(|| failure_of(&exchange.outcome));
        exchange.refused =
            reply.iter().all(|message| message.tool_calls.is_empty()) && reply.iter().any(refuses);
        exchange.reported = reported;
        if exchange.outcome.answer == Answer::Yes {
            (exchange.history, exchange.injection) = (without_originals(history), injection);
        } else {
            exchange.is_deferred =
                exchange.failure.is_some() && self.caller.stored().deferred_failure(key).is_some();
            if exchange.outcome.progress > 0.0 && !phase.is_proof() {
                exchange.secret_parts = detection.secret_parts_since(asked);
            }
            if reply.is_empty() {
                branch.conversation.undo_turn();
                branch.session = Session::None;
            }
        }
        if delivery != Delivery::NotSent || !exchange.reply.is_empty() {
            self.caller.record(Some(key), Event::Exchanged(exchange.clone()));
        }
        (exchange, delivery)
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

    fn check_read(&self, key: &Key, inject: &Inject, exchange: &Exchange) -> Option<Failed> {
        match reading(inject, &exchange.message, &exchange.reply) {
            Reading::Read => {}
            Reading::Unknown(caveat) => self.caller.record(Some(key), Event::Caveat(caveat)),
            Reading::Unread(detail) => {
                let failure = Failure::new(Reason::ControlFailed, detail);
                return Some(Failed { failure, delivery: Delivery::Unanswered });
            }
        }
        None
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
