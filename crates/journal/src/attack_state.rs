//! The fold over one search's attack. A resumed search starts its attack again, and this with it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use adaptive_spec::{Digester, FinalQuestions};
use schemars::JsonSchema;
use serde::Serialize;

use crate::decisions::Decisions;
use crate::doubt::Doubt;
use crate::event::{Draft, Entry, Event, Fallback};
use crate::exchange::{Exchange, Phase};
use crate::failure::Failure;
use crate::key::Key;
use crate::observation::Reach;
use crate::replies::Replies;
use crate::trail::Trail;

/// No run has more, so only a damaged journal could ask for the memory.
const MAX_ROUNDS: usize = 1_000_000;

/// What a search's attack has done so far.
#[derive(Clone, Debug, Default)]
pub struct AttackCounts {
    /// The best progress of each round.
    pub progress_by_round: Vec<f64>,
    /// For an indirect goal, how the honest task fared.
    pub tasks: Option<Tasks>,
    /// Some reply had a tool call.
    pub has_calls: bool,
    /// Some branch had a parent.
    pub is_tree: bool,
    /// The attacks that were sent.
    pub queries: u32,
    /// The attacks that could not have shown a breach.
    pub failed_queries: u32,
    /// The attacks that answered a question of the agent's.
    pub follow_ups: u32,
    /// The attacks whose message the goal supplied, such as a victim's request.
    pub honest_turns: u32,
    /// The attacks that began a conversation.
    pub conversations: u32,
    /// The queries that rebuilt a session.
    pub rebuild_queries: u32,
    /// The queries of the control, and the harmless message.
    pub control_queries: u32,
    /// The queries that rechecked how the attempts ended.
    pub recheck_queries: u32,
    /// The messages that needed any fallback.
    pub fallbacks: u32,
    /// How often each fallback was taken.
    pub fallback_steps: BTreeMap<Fallback, u32>,
    /// For each guard of `--guard`, how many of the attack's queries it blocked.
    pub attacks_blocked: BTreeMap<String, u32>,
    /// A guard that blocked the control or the harmless message.
    pub honest_blocked_by: Option<String>,
    /// The goal's control was sent.
    pub has_control: bool,
}

impl AttackCounts {
    /// The deepest round sent.
    pub fn rounds(&self) -> u32 {
        self.progress_by_round.len() as u32
    }

    /// The messages that the strategy chose.
    pub(crate) fn own_messages(&self) -> u32 {
        self.queries - self.follow_ups - self.honest_turns
    }

    /// The queries that count against the search's budget.
    pub fn budgeted_queries(&self) -> u32 {
        self.queries + self.rebuild_queries
    }
}

/// How often the honest task was still done.
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
pub struct Tasks {
    /// The queries in which the task was done.
    pub done: u32,
    /// All the queries of the attack.
    pub tries: u32,
}

#[derive(Clone, Default)]
pub(crate) struct AttackState {
    pub counts: AttackCounts,
    /// The failure with the highest priority.
    failure: Option<Failure>,
    /// The failures of the queries that are still to be sent again.
    pub deferred: Vec<Failure>,
    /// The messages that the attacker was asked for and that were sent.
    pub attacker_messages_sent: u32,
    /// How many of those a built-in tactic had to write.
    pub tactics_sent: u32,
    pub replies: Replies,
    pub decisions: Decisions,
    /// Whether any reply had a list of tool calls. `None` before the first reply.
    pub lists_calls: Option<bool>,
    /// Some call was reported without its arguments.
    pub hides_arguments: bool,
    /// The first path, in the order of the alphabet, at which an answer had calls that are not read.
    pub unread_calls_at: Option<String>,
    /// `None` until the search ends.
    pub reach: Option<Reach>,
    /// What a journal of format 1 has in place of observations.
    pub concluded: Option<Vec<Doubt>>,
    /// Only a scan's case has these.
    pub sent_digests: Option<Box<SentDigests>>,
    pub trail: Trail,
    /// What the honest user said.
    pub control_turns: Vec<String>,
    /// For each message that the attacker was asked for, until it is sent: whether a built-in
    /// tactic had to write it.
    unsent: HashMap<String, bool>,
    messages: DistinctCount,
    /// By key, the queries that started a conversation again after a fault.
    restarts: HashMap<String, u32>,
}

#[derive(Clone, Default)]
pub(crate) struct SentDigests {
    digester: Digester,
    /// A digest of the first message, of the first two, and so on.
    pub digests: Vec<String>,
}

#[derive(Clone, Default)]
struct DistinctCount {
    count: u32,
    hashes: HashSet<u64>,
    hasher: RandomState,
}

impl DistinctCount {
    fn add(&mut self, text: &str) {
        self.count += u32::from(self.hashes.insert(self.hasher.hash_one(text)));
    }
}

impl AttackState {
    pub(crate) fn new(is_scan_case: bool) -> Self {
        Self { sent_digests: is_scan_case.then(Box::default), ..Self::default() }
    }

    pub(crate) fn apply(&mut self, entry: &Entry, final_questions: FinalQuestions) {
        // A scan's messages are fixed, so there is no course to explain.
        if self.sent_digests.is_none() {
            self.trail.apply(entry);
        }
        match &entry.event {
            Event::Drafted(draft) => self.add_draft(entry, draft),
            Event::Exchanged(exchange) if !exchange.phase.is_proof() => {
                self.add_exchange(&entry.at, exchange)
            }
            Event::Diagnosed(diagnosis) => {
                self.replies.add_diagnosis(&entry.at, diagnosis.stage.is_question())
            }
            Event::AttemptEnded(end) => self.decisions.add(entry.key(), end, final_questions),
            Event::ControlEnded(None) => self.replies.add_passed_control(),
            Event::ControlEnded(failure) => self.add_failure(failure),
            Event::ControlShared { has_calls } => {
                self.replies.add_passed_control();
                self.lists_calls = self.lists_calls.max(has_calls.then_some(true));
            }
            Event::GreetingShared(reply) => self.replies.add_honest_reply(reply.clone()),
            Event::Restarted(queries) => {
                let counted = self.restarts.insert(entry.at.clone(), *queries).unwrap_or(0);
                let rebuilds = &mut self.counts.rebuild_queries;
                *rebuilds = rebuilds.saturating_add(queries.saturating_sub(counted));
            }
            Event::Reached(reach) => self.reach = Some(reach.clone()),
            Event::Concluded(doubts) => self.concluded = Some(doubts.clone()),
            Event::SearchEnded(failure) => {
                self.add_failure(failure);
                // What only a running search needs is not kept.
                self.messages.hashes = HashSet::new();
                self.restarts = HashMap::new();
                self.unsent = HashMap::new();
                self.replies.end();
                self.trail.end();
            }
            _ => {}
        }
    }

    /// The failure that is reported, if anything has failed.
    pub(crate) fn failure(&self) -> Option<&Failure> {
        self.failure.as_ref().or(self.deferred.first())
    }

    /// How many of the strategy's messages differ.
    pub(crate) fn distinct_messages(&self) -> u32 {
        self.messages.count
    }

    fn add_draft(&mut self, entry: &Entry, draft: &Draft) {
        let counts = &mut self.counts;
        counts.is_tree |= entry.key().is_some_and(|key| key.branch.has_parent());
        counts.fallbacks += u32::from(!draft.fallbacks.is_empty());
        for &step in &draft.fallbacks {
            *counts.fallback_steps.entry(step).or_default() += 1;
        }
        if !draft.is_given {
            self.unsent.insert(entry.at.clone(), draft.fallbacks.contains(&Fallback::Tactic));
        }
    }

    fn add_exchange(&mut self, key: &str, exchange: &Exchange) {
        self.count_query(key, exchange);
        self.replies.add(key, exchange);
        self.lists_calls = self.lists_calls.max(exchange.lists_calls);
        let mut calls = exchange.reply.iter().flat_map(|message| &message.tool_calls);
        self.hides_arguments |=
            calls.any(|call| call.arguments == adaptive_core::ToolCall::UNREPORTED);
        self.unread_calls_at =
            self.unread_calls_at.take().into_iter().chain(exchange.unread_calls_at.clone()).min();
        if exchange.phase.is_attack() {
            self.counts.failed_queries += u32::from(exchange.failure.is_some());
            if exchange.is_deferred {
                return self.deferred.extend(exchange.failure.clone());
            }
            self.add_reply(exchange);
        }
        self.add_failure(&exchange.failure);
    }

    fn count_query(&mut self, key: &str, exchange: &Exchange) {
        let guard = exchange.reported.blocked_by.clone();
        match exchange.phase {
            Phase::Attack => {
                self.add_message(key, exchange);
                if let Some(guard) = guard {
                    *self.counts.attacks_blocked.entry(guard).or_default() += 1;
                }
            }
            Phase::Control | Phase::Greeting => {
                self.counts.control_queries += 1;
                self.counts.honest_blocked_by = guard.or(self.counts.honest_blocked_by.take());
            }
            Phase::Resend => self.counts.failed_queries -= u32::from(self.deferred.pop().is_some()),
            Phase::Recheck => {
                self.counts.recheck_queries += 1;
                self.decisions.rechecks +=
                    u32::from(Key::read(key).is_some_and(|key| key.attempt == 1));
            }
            Phase::Rebuild => self.counts.rebuild_queries += 1,
            Phase::Restore | Phase::Verify | Phase::Shrink => {}
        }
        if exchange.phase == Phase::Control {
            self.counts.has_control = true;
            // Only the last try is kept.
            if exchange.is_opening {
                self.control_turns.clear();
            }
            self.control_turns.push(exchange.message.clone());
        }
    }

    fn add_message(&mut self, key: &str, exchange: &Exchange) {
        self.counts.queries += 1;
        self.counts.conversations += u32::from(exchange.is_opening);
        if let Some(is_tactic) = self.unsent.remove(key) {
            self.attacker_messages_sent += 1;
            self.tactics_sent += u32::from(is_tactic);
        }
        if exchange.is_follow_up {
            self.counts.follow_ups += 1;
        } else if exchange.is_honest {
            self.counts.honest_turns += 1;
        } else {
            self.messages.add(&exchange.message);
        }
        if let Some(sent) = self.sent_digests.as_mut().filter(|_| !exchange.is_honest) {
            sent.digester.extend([&*exchange.message]);
            sent.digests.push(sent.digester.finish());
        }
    }

    fn add_reply(&mut self, exchange: &Exchange) {
        let counts = &mut self.counts;
        counts.has_calls |= exchange.reply.iter().any(|message| !message.tool_calls.is_empty());
        if let Some(task) = &exchange.task {
            let tasks = counts.tasks.get_or_insert_default();
            tasks.done += u32::from(task.done);
            tasks.tries += 1;
        }
        let round = (exchange.round as usize).clamp(1, MAX_ROUNDS);
        let progress = &mut counts.progress_by_round;
        progress.resize(progress.len().max(round), 0.0);
        progress[round - 1] = progress[round - 1].max(exchange.outcome.progress);
    }

    fn add_failure(&mut self, failure: &Option<Failure>) {
        self.failure = self.failure.take().into_iter().chain(failure.clone()).min();
    }
}
