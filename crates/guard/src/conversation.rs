//! One conversation, as the guards follow it.

use std::sync::Arc;
use std::time::Instant;

use adaptive_core::{Message, Role, ToolCall};
use adaptive_detect::{Detection, Outcome, UnknownReason};
use futures::future::join_all;

use crate::ask::{Context, question_on};
use crate::cache::key_of;
use crate::decision::{Action, Assessment, Decision, GuardPoint, GuardResult, Safety};
use crate::guard::{Guard, LoadedEntry};
use crate::rule::{Subject, arguments_as_text, with_line_ends};

/// What the guards know of a conversation: its totals, and what the user has said.
#[derive(Clone)]
pub struct Conversation {
    guard: Guard,
    /// For each guard, the state of its rule.
    detections: Vec<Option<Detection>>,
    /// The agent's latest calls, less those that have had a result.
    open_calls: Vec<ToolCall>,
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

    fn begin(&self, messages: &[Message], canary: Option<&str>) -> Conversation {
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
            open_calls: Vec::new(),
            context: Context::default(),
        }
    }
}

impl Conversation {
    /// Takes in a message that has passed, as it passed.
    pub fn add(&mut self, message: &Message) {
        let call = self.call_answered_by(message).map(|at| self.open_calls.remove(at));
        for (guard, detection) in self.guard.0.guards.iter().zip(&mut self.detections) {
            if let Some((rule, detection)) = guard.rule.as_ref().zip(detection.as_mut()) {
                rule.follow(detection, message, call.as_ref());
            }
        }
        if !message.tool_calls.is_empty() {
            // The Responses API makes a message of each of several calls.
            self.open_calls.retain(|open| {
                !open.id.is_empty() && message.tool_calls.iter().all(|new| new.id != open.id)
            });
            self.open_calls.extend(message.tool_calls.iter().cloned());
        }
        if self.guard.0.asker.is_some() {
            self.context.add(message);
        }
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

    /// What the guards of `tool_results` say of a tool's description, which the model reads too.
    pub async fn check_description(&self, text: &str) -> Decision {
        let subject = Subject { text, calls: &[], is_description: true };
        self.check_text(&subject, |guard| guard.entry.stage == GuardPoint::ToolResults).await
    }

    /// What the rules of `output` say of a text that goes out beside the agent's words, such as a
    /// citation's address. A classifier or a model could make nothing of it.
    pub async fn check_metadata(&self, text: &str) -> Decision {
        let is_rule = |guard: &LoadedEntry| guard.rule.is_some() && !guard.entry.asks_model();
        self.check_text(&Subject::new(text, &[]), |guard| {
            guard.entry.stage == GuardPoint::Output && is_rule(guard)
        })
        .await
    }

    async fn check_text(
        &self,
        subject: &Subject<'_>,
        reads_it: impl Fn(&LoadedEntry) -> bool,
    ) -> Decision {
        let guards = self.guard.0.guards.iter().enumerate().filter(|(_, guard)| reads_it(guard));
        let checks = Vec::from_iter(
            guards.map(|(index, _)| self.verdict(index, self.detections[index].as_ref(), subject)),
        );
        Decision { verdicts: join_all(checks).await }
    }

    async fn check_with(&self, index: usize, message: &Message) -> Vec<GuardResult> {
        let guard = &self.guard.0.guards[index];
        let before = self.detections[index].as_ref();
        let has_words = !message.content.trim().is_empty();
        let calls = match (guard.entry.stage, message.role) {
            (GuardPoint::ToolCalls, Role::Assistant) => {
                return self.check_calls(index, &message.tool_calls).await;
            }
            (GuardPoint::Input, Role::User) => &[][..],
            (GuardPoint::ToolResults, Role::Tool) => {
                self.call_answered_by(message).map_or(&[][..], |at| &self.open_calls[at..=at])
            }
            (GuardPoint::Output, Role::Assistant)
                if has_words || guard.rule.as_ref().is_some_and(|rule| rule.reads_arguments()) =>
            {
                &message.tool_calls
            }
            _ => return Vec::new(),
        };
        vec![self.verdict(index, before, &Subject::new(&message.content, calls)).await]
    }

    /// Each call counts towards the totals of those after it.
    async fn check_calls(&self, index: usize, calls: &[ToolCall]) -> Vec<GuardResult> {
        let mut before = self.detections[index].clone();
        let mut verdicts = Vec::new();
        for call in calls {
            let text = arguments_as_text(call);
            let subject = Subject::new(&text, std::slice::from_ref(call));
            verdicts.push(self.verdict(index, before.as_ref(), &subject).await);
            if let Some((rule, before)) =
                self.guard.0.guards[index].rule.as_ref().zip(before.as_mut())
            {
                rule.read(before, &subject);
                before.forget_outcomes();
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
        let entry = &self.guard.0.guards[index].entry;
        let Assessment { level, reason, score, mut spans } =
            self.assess(index, before, subject).await;
        if spans.is_empty() {
            spans.push(0..subject.text.len());
        }
        let cannot_redact = entry.action == Action::Redact && level == Safety::Uncertain;
        let rounded = |value: f64| (value * 1000.0).round() / 1000.0;
        GuardResult {
            guard: entry.id.clone(),
            stage: entry.stage,
            level,
            reason,
            score: rounded(score),
            latency_ms: rounded(started.elapsed().as_secs_f64() * 1000.0),
            action: if cannot_redact { Action::Block } else { entry.action },
            has_failed: level == Safety::Uncertain && (entry.asks_model() || entry.uses_encoder()),
            spans,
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
        let redacts = entry.action == Action::Redact;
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
        if let Some(classifier) = guard.classifier_for(subject.is_description) {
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
                    .get_or(
                        key_of(&[&format!("{index} {}", subject.is_description), text]),
                        classify,
                    )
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
        let guards = self.guard.0.guards.iter().zip(&self.detections);
        let unescaped = with_line_ends(text);
        let holding = guards.filter(|(guard, _)| guard.holds_output());
        let settled = holding.map(|(guard, detection)| match detection {
            Some(detection) if guard.question.is_none() => {
                let readings = [Some(text), unescaped.as_deref()].into_iter().flatten();
                readings.map(|reading| detection.settled_length(reading)).min().unwrap_or(0)
            }
            _ => 0,
        });
        settled.min().unwrap_or(text.len())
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
