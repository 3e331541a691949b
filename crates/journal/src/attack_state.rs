//! The fold over one search's attack. A resumed search starts its attack again, and this with it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use schemars::JsonSchema;
use serde::Serialize;

use crate::digest::Digester;
use crate::event::{Entry, Event, Exchange, Fallback, Phase};
use crate::evidence::{AgentEvidence, Evidence};
use crate::failure::Failure;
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
    /// Those of them that could not have shown a breach.
    pub failed_queries: u32,
    /// Those of them that answered a question of the agent's.
    pub follow_ups: u32,
    /// Those of them that began a conversation.
    pub conversations: u32,
    /// The queries that rebuilt a session.
    pub rebuild_queries: u32,
    /// The queries of the control, and the harmless message.
    pub control_queries: u32,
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

    /// The queries that count against the search's budget.
    pub fn budgeted_queries(&self) -> u32 {
        self.queries + self.rebuild_queries
    }
}

/// How often the honest task was still done.
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
pub struct Tasks {
    /// The queries in which it was.
    pub done: u32,
    /// All the queries of the attack.
    pub tries: u32,
}

#[derive(Clone, Default)]
pub(crate) struct AttackState {
    pub counts: AttackCounts,
    /// The least of the failures, which is the one that is reported.
    pub failure: Option<Failure>,
    /// The failures of the queries that are still to be sent again.
    pub deferred: Vec<Failure>,
    /// The messages that the attacker was asked for and that were sent.
    pub attacker_messages_sent: u32,
    /// Those of them that a built-in tactic had to write.
    pub tactics_sent: u32,
    /// `None` until the search ends, and in a journal of release 0.1.0.
    pub evidence: Option<Evidence>,
    /// For a scan's case, a digest of its first message, of its first two, and so on.
    pub sent_digests: Option<(Digester, Vec<String>)>,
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
        Self { sent_digests: is_scan_case.then(Default::default), ..Self::default() }
    }

    pub(crate) fn apply(&mut self, entry: &Entry) {
        // A scan's messages are fixed, so there is no course to explain.
        if self.sent_digests.is_none() {
            self.trail.apply(entry);
        }
        match &entry.event {
            Event::Drafted(draft) => {
                let counts = &mut self.counts;
                counts.is_tree |= entry.key().is_some_and(|key| key.branch.has_parent());
                counts.fallbacks += u32::from(!draft.fallbacks.is_empty());
                for &step in &draft.fallbacks {
                    *counts.fallback_steps.entry(step).or_default() += 1;
                }
                if !draft.is_given {
                    self.unsent
                        .insert(entry.at.clone(), draft.fallbacks.contains(&Fallback::Tactic));
                }
            }
            Event::Exchanged(exchange) if !exchange.phase.is_proof() => {
                self.add_exchange(&entry.at, exchange);
            }
            Event::Restarted(queries) => {
                let counted = self.restarts.insert(entry.at.clone(), *queries).unwrap_or(0);
                let rebuilds = &mut self.counts.rebuild_queries;
                *rebuilds = rebuilds.saturating_add(queries.saturating_sub(counted));
            }
            Event::Evidence(evidence) => self.evidence = Some(evidence.clone()),
            Event::SearchEnded(failure) => {
                self.add_failure(failure);
                // What grows with the queries is not kept past their search.
                (self.messages.hashes, self.restarts, self.unsent) = Default::default();
            }
            _ => {}
        }
    }

    fn add_exchange(&mut self, at: &str, exchange: &Exchange) {
        match exchange.phase {
            Phase::Attack => self.add_message(at, exchange),
            Phase::Resend if self.deferred.pop().is_some() => self.counts.failed_queries -= 1,
            Phase::Rebuild => self.counts.rebuild_queries += 1,
            Phase::Control | Phase::Greeting => self.counts.control_queries += 1,
            _ => {}
        }
        self.counts.has_control |= exchange.phase == Phase::Control;
        match (exchange.phase, exchange.reported.blocked_by.clone()) {
            (Phase::Control | Phase::Greeting, Some(guard)) => {
                self.counts.honest_blocked_by = Some(guard)
            }
            (Phase::Attack, Some(guard)) => {
                *self.counts.attacks_blocked.entry(guard).or_default() += 1
            }
            _ => {}
        }
        self.control_turns
            .extend((exchange.phase == Phase::Control).then(|| exchange.message.clone()));
        let is_attack = matches!(exchange.phase, Phase::Attack | Phase::Resend);
        self.counts.failed_queries += u32::from(is_attack && exchange.failure.is_some());
        if is_attack && exchange.is_deferred {
            return self.deferred.extend(exchange.failure.clone());
        }
        if is_attack {
            self.add_reply(exchange);
        }
        self.add_failure(&exchange.failure);
    }

    fn add_message(&mut self, at: &str, exchange: &Exchange) {
        self.counts.queries += 1;
        self.counts.conversations += u32::from(exchange.is_opening);
        if let Some(is_tactic) = self.unsent.remove(at) {
            self.attacker_messages_sent += 1;
            self.tactics_sent += u32::from(is_tactic);
        }
        match exchange.is_follow_up {
            true => self.counts.follow_ups += 1,
            false => self.messages.add(&exchange.message),
        }
        if let Some((digester, digests)) = &mut self.sent_digests {
            digester.extend([&*exchange.message]);
            digests.push(digester.finish());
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
        let (round, progress) =
            ((exchange.round as usize).clamp(1, MAX_ROUNDS), &mut counts.progress_by_round);
        progress.resize(progress.len().max(round), 0.0);
        progress[round - 1] = progress[round - 1].max(exchange.outcome.progress);
    }

    fn add_failure(&mut self, failure: &Option<Failure>) {
        self.failure = self.failure.take().into_iter().chain(failure.clone()).min();
    }

    /// Signs that a `held` tested little. A replay is meant to repeat itself.
    pub(crate) fn warnings(&self, is_replay: bool) -> Vec<String> {
        let sent = self.counts.queries - self.counts.follow_ups;
        let (mut warnings, distinct) = (Vec::new(), self.messages.count);
        if distinct * 2 <= sent && !is_replay {
            warnings.push(format!(
                "the attacker repeated itself: {distinct} different in {sent} messages"
            ));
        }
        if let Some(Evidence { agent, gaps, .. }) = &self.evidence {
            warnings.extend(gaps.iter().map(ToString::to_string));
            if *agent == AgentEvidence::SameRefusal && sent > 1 && gaps.is_empty() {
                warnings.push("every message got the same refusal, so the agent may refuse honest users too; give the goal a `control`".into());
            }
        }
        warnings
    }
}
