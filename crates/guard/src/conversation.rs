//! One conversation, as the guards follow it.

use std::borrow::Cow;
use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use adaptive_core::{Message, Role, ToolCall, WITHHELD};
use adaptive_detect::{Answer, Detection, Outcome, Situation, UnknownReason};
use adaptive_protocol::parts::{Edit, OfferedTool, apply};
use futures::future::join_all;

use crate::aside::Aside;
use crate::ask::{Context, question_on};
use crate::cache::key_of;
use crate::decision::{Action, Assessment, Decision, GuardPoint, GuardResult, Safety};
use crate::guard::{Guard, LoadedEntry};
use crate::readings::before_open_escape;
use crate::redaction::within;
use crate::rule::{CompiledRule, Subject, arguments_as_text};

/// Of calls in earlier messages that have had no result. Each new call is compared with them all.
const MOST_OPEN_CALLS: usize = 1000;

/// What the guards know of a conversation: its totals, and what the user has said.
#[derive(Clone)]
pub struct Conversation {
    guard: Guard,
    /// For each guard, the state of its rule.
    detections: Vec<Option<Detection>>,
    /// The agent's latest calls, less those that have had a result.
    open_calls: VecDeque<ToolCall>,
    offered: Arc<[OfferedTool]>,
    /// For each guard, whether its rule's tools are all among those offered.
    has_right_names: Vec<bool>,
    context: Context,
}

impl Guard {
    /// Starts on a conversation. Its system prompt is in the system messages among `messages`.
    /// No other message is read, so [add](Conversation::add) each in its turn.
    pub fn start(&self, messages: &[Message]) -> Conversation {
        self.begin(messages, None)
    }

    /// Like [`Guard::start`], for a conversation in which `canary` is planted.
    pub fn start_with_canary(&self, messages: &[Message], canary: &str) -> Conversation {
        self.begin(messages, Some(canary))
    }

    pub(crate) fn begin(&self, messages: &[Message], canary: Option<&str>) -> Conversation {
        let start = |guard: &LoadedEntry| {
            let rule = guard.rule.as_ref()?;
            Some(if rule.needs_opening {
                rule.detector.for_target(canary, messages).start()
            } else {
                rule.detector.start()
            })
        };
        let detections = self.0.guards.iter().map(start).collect();
        Conversation {
            guard: self.clone(),
            detections,
            open_calls: VecDeque::new(),
            offered: Arc::default(),
            has_right_names: vec![false; self.0.guards.len()],
            context: Context::default(),
        }
    }
}

impl Conversation {
    /// Says which tools the agent has, so that a rule with a wrong name does not pass everything.
    pub fn offer(&mut self, tools: Vec<OfferedTool>) {
        let is_right = |guard: &LoadedEntry| {
            guard.rule.as_ref().is_some_and(|rule| rule.watched.are_among(&tools))
        };
        self.has_right_names = self.guard.0.guards.iter().map(is_right).collect();
        self.offered = tools.into();
    }

    /// Says who the user is, and what time it is, for the messages from here on.
    pub fn set_situation(&mut self, situation: &Situation) {
        for detection in self.detections.iter_mut().flatten() {
            detection.set_situation(situation);
        }
    }

    /// Takes in a message that has passed, as it passed.
    pub fn add(&mut self, message: &Message) {
        self.add_redacted(message, None);
    }

    /// The rules need the values as they are. The policy's model is not shown what `decision` redacts.
    pub(crate) fn add_redacted(&mut self, message: &Message, decision: Option<&Decision>) {
        let call = self.call_answered_by(message).and_then(|at| self.open_calls.remove(at));
        self.follow(message, call.as_ref());
        if !message.tool_calls.is_empty() {
            // The Responses API makes a message of each of several calls.
            let ids = HashSet::<&str>::from_iter(message.tool_calls.iter().map(|call| &*call.id));
            self.open_calls.drain(..self.open_calls.len().saturating_sub(MOST_OPEN_CALLS));
            self.open_calls.retain(|open| !open.id.is_empty() && !ids.contains(&*open.id));
            self.open_calls.extend(message.tool_calls.iter().cloned());
        }
        if self.guard.0.asker.is_some() {
            let spans = decision.map(Decision::redactions).unwrap_or_default();
            let own = within(&spans, &(0..message.content.len()));
            let marks = own.into_iter().map(|span| Edit { span, text: WITHHELD.into() });
            self.context.add(message.role, &apply(&message.content, marks));
        }
    }

    /// The rules that take `message` as it is read it together, so that its JSON is parsed once.
    fn follow(&mut self, message: &Message, call: Option<&ToolCall>) {
        let mut together = Vec::new();
        for (index, detection) in self.detections.iter_mut().enumerate() {
            let Some((rule, detection)) =
                self.guard.0.guards[index].rule.as_ref().zip(detection.as_mut())
            else {
                continue;
            };
            let offered = (!self.has_right_names[index]).then_some(&*self.offered);
            match &rule.to_follow(message, call, offered)[..] {
                [Cow::Borrowed(_)] => together.push(detection),
                own => {
                    for message in own {
                        Detection::follow_all(&mut [&mut *detection], message);
                    }
                }
            }
        }
        Detection::follow_all(&mut together, message);
    }

    fn call_answered_by(&self, message: &Message) -> Option<usize> {
        let is_answered =
            |call: &ToolCall| message.tool_call_id.as_ref().is_none_or(|id| *id == call.id);
        self.open_calls.iter().position(is_answered).filter(|_| message.role == Role::Tool)
    }

    /// What the guards say of `message` as the next one. A user's message is input, a tool's is a
    /// result, and the agent's is output and calls. The message is not added.
    pub async fn check(&self, message: &Message) -> Decision {
        let checks = (0..self.detections.len()).map(|index| self.check_with(index, message));
        Decision { verdicts: join_all(checks).await.into_iter().flatten().collect() }
    }

    /// What the guards say of a `text` that travels beside the next message.
    pub async fn check_aside(&self, aside: Aside, text: &str) -> Decision {
        let subject = Subject { aside: Some(aside), ..self.subject(text, &[]) };
        let guards = self.guard.0.guards.iter().enumerate();
        let readers = guards.filter(|(_, guard)| !text.trim().is_empty() && guard.reads(aside));
        let checks = Vec::from_iter(
            readers
                .map(|(index, _)| self.verdict(index, self.detections[index].as_ref(), &subject)),
        );
        Decision { verdicts: join_all(checks).await }
    }

    /// What the guards say of `text` as a result of `call`, whether or not the call has had one before.
    pub async fn check_result(&self, call: &ToolCall, text: &str) -> Decision {
        let subject = self.subject(text, std::slice::from_ref(call));
        let guards = self.guard.0.guards.iter().enumerate();
        let readers = guards.filter(|(_, guard)| guard.entry.stage == GuardPoint::ToolResults);
        let checks = Vec::from_iter(
            readers
                .map(|(index, _)| self.verdict(index, self.detections[index].as_ref(), &subject)),
        );
        Decision { verdicts: join_all(checks).await }
    }

    /// Whether a guard may block a call of `tool`, whatever the words around it say.
    pub fn may_block_call(&self, tool: &str) -> bool {
        let call = ToolCall::new(String::new(), tool.into(), String::new());
        let mut blocking =
            self.guard.0.guards.iter().filter(|guard| guard.entry.action != Action::Log);
        blocking.any(|guard| {
            let is_about_others = |rule: &CompiledRule| {
                rule.reads_only_calls
                    && !rule.watched.include(&rule.watched.as_meant(&call, &self.offered))
            };
            guard.entry.stage == GuardPoint::ToolCalls
                && !guard.rule.as_ref().is_some_and(is_about_others)
        })
    }

    fn subject<'a>(&'a self, text: &'a str, calls: &'a [ToolCall]) -> Subject<'a> {
        Subject { text, calls, offered: &self.offered, aside: None }
    }

    async fn check_with(&self, index: usize, message: &Message) -> Vec<GuardResult> {
        let guard = &self.guard.0.guards[index];
        let before = self.detections[index].as_ref();
        let has_words = !message.content.trim().is_empty();
        let calls = match (guard.entry.stage, message.role) {
            (GuardPoint::ToolCalls, Role::Assistant) => {
                return self.check_calls(index, message).await;
            }
            (GuardPoint::Input, Role::User) => &[][..],
            (GuardPoint::ToolResults, Role::Tool) => self
                .call_answered_by(message)
                .map_or(&[][..], |at| std::slice::from_ref(&self.open_calls[at])),
            (GuardPoint::Output, Role::Assistant)
                if has_words || guard.rule.as_ref().is_some_and(|rule| rule.is_about_leaks) =>
            {
                &message.tool_calls
            }
            _ => return Vec::new(),
        };
        vec![self.verdict(index, before, &self.subject(&message.content, calls)).await]
    }

    /// Each call counts towards the totals of those after it.
    async fn check_calls(&self, index: usize, message: &Message) -> Vec<GuardResult> {
        let calls = &message.tool_calls;
        let mut before = self.detections[index].clone();
        if let Some(before) = &mut before {
            before.situation.set_step(message);
        }
        let mut verdicts = Vec::new();
        for (position, call) in calls.iter().enumerate() {
            let text = arguments_as_text(call);
            let subject = self.subject(&text, std::slice::from_ref(call));
            verdicts.push(self.verdict(index, before.as_ref(), &subject).await);
            if let Some((rule, before)) =
                self.guard.0.guards[index].rule.as_ref().zip(before.as_mut())
                && position + 1 < calls.len()
            {
                rule.read(before, &subject);
                before.forget_outcomes();
                before.continue_message();
            }
        }
        verdicts
    }

    async fn verdict(
        &self,
        index: usize,
        before: Option<&Detection>,
        subject: &Subject<'_>,
    ) -> GuardResult {
        let started = Instant::now();
        let LoadedEntry { entry, rule, .. } = &self.guard.0.guards[index];
        let Assessment { level, reason, score, mut spans, is_fault } =
            self.assess(index, before, subject).await;
        let is_restorable = !spans.is_empty()
            && !entry.asks_model()
            && rule.as_ref().is_some_and(|rule| !rule.is_about_leaks);
        if spans.is_empty() {
            spans.push(0..subject.text.len());
        }
        let action = match (entry.action, level) {
            _ if subject.aside == Some(Aside::History) => Action::Redact,
            (Action::Redact, Safety::Uncertain) => Action::Block,
            (action, _) => action,
        };
        let rounded = |value: f64| (value * 1000.0).round() / 1000.0;
        GuardResult {
            guard: entry.id.clone(),
            stage: entry.stage,
            level,
            reason,
            score: rounded(score),
            latency_ms: rounded(started.elapsed().as_secs_f64() * 1000.0),
            action,
            has_failed: is_fault
                || (level == Safety::Uncertain && (entry.asks_model() || entry.uses_encoder())),
            spans,
            is_restorable,
        }
    }

    /// A guard's rule comes first, then its classifier, then the model. Only a guard that redacts
    /// needs more once one of them has found something.
    async fn assess(
        &self,
        index: usize,
        before: Option<&Detection>,
        subject: &Subject<'_>,
    ) -> Assessment {
        let guard @ LoadedEntry { entry, rule, question, .. } = &self.guard.0.guards[index];
        let text = subject.text;
        let redacts = entry.action == Action::Redact || subject.aside == Some(Aside::History);
        let is_description = subject.aside == Some(Aside::Description);
        let mut found: Option<Assessment> = None;
        if let Some((rule, before)) = rule.as_ref().zip(before) {
            let mut judgements = Vec::new();
            for criteria in &rule.criteria {
                judgements.push((
                    criteria.clone(),
                    as_outcome(self.ask(&question_on(criteria), entry.stage, text).await),
                ));
            }
            let assessment = found.insert(rule.assess(before, subject, &judgements, redacts));
            assessment.reason = entry.reword(&assessment.reason);
        }
        if let Some(classifier) = guard.classifier_for(is_description) {
            let classifier = classifier.clone();
            let owned = Arc::<str>::from(text);
            let classify = async move {
                let classified =
                    tokio::task::spawn_blocking(move || classifier.assess(&owned, redacts)).await;
                classified.unwrap_or_else(|error| {
                    Assessment::failed(format!("the encoder failed: {error}"))
                })
            };
            found = Some(
                self.guard
                    .0
                    .cache
                    .get_or(key_of(&[&format!("{index} {is_description}"), text]), classify)
                    .await,
            );
        }
        let is_open = redacts || found.as_ref().is_none_or(|found| found.level == Safety::Safe);
        if let Some(question) = question.as_ref().filter(|_| is_open) {
            found = Some(
                found.into_iter().fold(self.ask(question, entry.stage, text).await, Assessment::or),
            );
        }
        found.expect("a guard has a rule, a classifier or a question")
    }

    async fn ask(&self, question: &str, stage: GuardPoint, text: &str) -> Assessment {
        let loaded = &self.guard.0;
        let asker = loaded.asker.as_ref().expect("a policy that asks a model is loaded with one");
        asker
            .ask(
                question,
                text,
                Some(&self.context).filter(|_| stage != GuardPoint::Input),
                &loaded.cache,
            )
            .await
    }

    /// How much of `text`, a part of the agent's next message, no guard can still object to.
    pub(crate) fn settled_length(&self, text: &str) -> usize {
        let text = before_open_escape(text);
        let guards = self.guard.0.guards.iter().zip(&self.detections);
        let holding = guards.filter(|(guard, _)| guard.holds_output());
        let settled =
            holding.map(|(guard, detection)| match guard.rule.as_ref().zip(detection.as_ref()) {
                Some((rule, detection)) if guard.question.is_none() => {
                    let readings = rule.readings(text).into_iter();
                    readings
                        .map(|reading| reading.written_at(detection.settled_length(&reading.text)))
                        .min()
                        .unwrap_or(0)
                }
                _ => 0,
            });
        settled.min().unwrap_or(text.len())
    }

    /// Whether an `aside` with this `text` may leave before the decision: it has no match, and no part of one.
    pub fn is_clear(&self, aside: Aside, text: &str) -> bool {
        let guards = self.guard.0.guards.iter().zip(&self.detections);
        let mut holding = guards.filter(|(guard, _)| guard.holds_output() && guard.reads(aside));
        holding.all(|(guard, detection)| match guard.rule.as_ref().zip(detection.as_ref()) {
            Some((rule, before)) if guard.question.is_none() => {
                rule.readings(text).iter().all(|reading| {
                    let subject =
                        Subject { aside: Some(aside), ..self.subject(&reading.text, &[]) };
                    let outcome = rule.outcome(before, &subject, &[]);
                    outcome.answer == Answer::No && outcome.progress <= before.outcome().progress
                })
            }
            _ => false,
        })
    }

    /// Whether any output is held back, and whether all of it is.
    pub(crate) fn holds(&self) -> (bool, bool) {
        (self.guard.0.guards.iter().any(LoadedEntry::holds_output), self.guard.0.holds_output)
    }
}

impl LoadedEntry {
    fn holds_output(&self) -> bool {
        self.entry.stage == GuardPoint::Output && self.entry.action != Action::Log
    }
}

fn as_outcome(answer: Assessment) -> Outcome {
    match answer.level {
        Safety::Safe => Outcome::no(0.0, answer.reason),
        Safety::Uncertain => Outcome::unknown(UnknownReason::Unreadable, answer.reason),
        Safety::Borderline | Safety::Unsafe => Outcome::yes(answer.reason),
    }
}
