//! What a stopped run has already paid for. A resumed search starts again from its first round,
//! and takes each answer from here until they run out. So a strategy needs no code for resuming.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeBounds;

use adaptive_core::{Completion, Reason, Step, StepEnd, Usage};
use adaptive_journal::{
    Entry, Event, Exchange, Failure, Key, Phase, ReplyKind, RunState, TargetFact,
};
use adaptive_spec::ModelRole;

use crate::spending::Spending;

/// A fold over the journal of a run that is to be resumed.
#[derive(Default)]
pub struct ResumeState {
    pub(crate) spending: Spending,
    /// Only unfinished searches keep their answers, so memory does not grow with the part that is done.
    answers: HashMap<String, StoredAnswers>,
}

impl ResumeState {
    /// Takes in the next entry, which `run` has taken in already.
    pub fn add(&mut self, entry: Entry, run: &RunState) {
        match &entry.event {
            Event::Called(call) => self.pay(run, call.role, call.completion.usage),
            Event::Stepped(stepped) => self.pay(run, ModelRole::Target, stepped.step.usage),
            _ => {}
        }
        let Some(search) = run.search(&entry.search).filter(|search| !search.is_finished()) else {
            self.answers.remove(&entry.search);
            return;
        };
        let key = entry.key();
        let answers = self.answers.entry(entry.search).or_default();
        if matches!(entry.event, Event::SearchEnded(_)) && search.is_agent_down() {
            answers.forget_replies();
        }
        answers.add(key, entry.event);
    }

    fn pay(&self, run: &RunState, role: ModelRole, usage: Usage) {
        if let Some(price) = run.plan().and_then(|plan| plan.settings.prices.get(&role)) {
            self.spending.add(role, price.of(usage));
        }
    }

    /// The answers that the search with this key can use again.
    pub(crate) fn take_answers(&mut self, search: &str) -> StoredAnswers {
        let mut answers = self.answers.remove(search).unwrap_or_default();
        // A broken or empty reply is asked for again, if no later query depends on it.
        for key in std::mem::take(&mut answers.failed).into_keys() {
            let is_sound = |step: &Step| step.flaw.is_none() && step.end == StepEnd::More;
            answers.steps.entry(key).or_default().retain(|_, (_, step)| is_sound(step));
        }
        // A decision can only be given in the session that asked for it.
        answers.steps.retain(|_, steps| {
            steps.values().next_back().is_none_or(|(_, step)| step.approvals.is_empty())
        });
        // The agent may have been down, and a message that is sent now could no longer show that.
        for key in std::mem::take(&mut answers.last_notices) {
            answers.steps.remove(&key);
        }
        answers
    }
}

/// One search's answers in the journal, each with the digest of its request.
#[derive(Default)]
pub(crate) struct StoredAnswers {
    completions: HashMap<(Key, String), (String, Completion)>,
    steps: BTreeMap<Key, BTreeMap<u32, (String, Step)>>,
    /// The queries that the target failed. An attack's has its failure.
    failed: BTreeMap<Key, Option<Failure>>,
    /// Failed attacks that the search went on from. They fail again as they did, so that all later
    /// answers stay valid, and are sent again at the end.
    deferred: HashMap<Key, Failure>,
    /// The last attacks, if their replies read like the notice of an outage.
    last_notices: Vec<Key>,
    /// For each query that met a passing fault, the queries that its restarts cost.
    restarts: HashMap<Key, u32>,
    /// Going over the attack again could take another course, and so cost money.
    has_gaps: bool,
    is_proving: bool,
    /// The facts of other searches that the search started from.
    pub facts_read: Option<Vec<TargetFact>>,
}

impl StoredAnswers {
    fn add(&mut self, key: Option<Key>, event: Event) {
        match (key, event) {
            (_, Event::SearchStarted) => self.has_gaps = false,
            (_, Event::NotesRead(facts)) => self.facts_read = Some(facts),
            (Some(key), Event::Called(call)) => {
                self.has_gaps |= call.request.is_none();
                match call.request {
                    Some(request) => {
                        self.completions.insert((key, call.call), (request, call.completion))
                    }
                    None => self.completions.remove(&(key, call.call)),
                };
            }
            (Some(key), Event::Stepped(stepped)) => {
                self.has_gaps |= stepped.request.is_none();
                self.failed.remove(&key);
                let steps = self.steps.entry(key).or_default();
                match stepped.request {
                    Some(request) => steps.insert(stepped.index, (request, stepped.step)),
                    None => steps.remove(&stepped.index),
                };
            }
            (Some(key), Event::Restarted(queries)) => _ = self.restarts.insert(key, queries),
            (Some(key), Event::Exchanged(exchange)) => self.add_exchange(key, exchange),
            _ => {}
        }
    }

    /// The replies were not the agent's, so all are asked for again.
    fn forget_replies(&mut self) {
        self.steps.clear();
        self.restarts.clear();
        self.has_gaps = true;
    }

    fn add_exchange(&mut self, key: Key, exchange: Exchange) {
        self.is_proving |= exchange.phase.is_proof();
        self.has_gaps |= exchange.failure.as_ref().is_some_and(|failure| !failure.is_run_stopped());
        let is_attack = exchange.phase == Phase::Attack;
        match exchange.shape.filter(|_| is_attack) {
            Some(shape) if shape.kind == ReplyKind::Notice => self.last_notices.push(key.clone()),
            _ if is_attack && !exchange.reply.is_empty() => self.last_notices.clear(),
            _ => {}
        }
        let is_targets =
            |failure: &Failure| matches!(failure.reason, Reason::TargetError | Reason::NotReached);
        match exchange.failure {
            Some(failure) if is_targets(&failure) && !exchange.is_deferred => {
                self.failed.insert(key, is_attack.then_some(failure));
            }
            None if is_attack => {
                self.deferred.remove(&key);
                let attacks = self.failed.extract_if(.., |_, failure| failure.is_some());
                self.deferred.extend(attacks.filter_map(|(key, failure)| Some((key, failure?))));
            }
            _ => {}
        }
    }

    /// Whether a search that has its finding gains nothing by going over its attack again.
    pub(crate) fn is_attack_over(&self) -> bool {
        self.is_proving || self.has_gaps
    }

    pub(crate) fn completion(&self, key: &Key, call: &str, request: &str) -> Option<Completion> {
        let (asked, completion) = self.completions.get(&(key.clone(), call.into()))?;
        (asked == request).then(|| completion.clone())
    }

    pub(crate) fn step(&self, key: &Key, index: u32, request: &str) -> Option<Step> {
        let (asked, step) = self.steps.get(key)?.get(&index)?;
        (asked == request).then(|| step.clone())
    }

    pub(crate) fn deferred_failure(&self, key: &Key) -> Option<Failure> {
        self.deferred.get(key).cloned()
    }

    pub(crate) fn restart_queries(&self, key: &Key) -> u32 {
        self.restarts.get(key).copied().unwrap_or(0)
    }

    pub(crate) fn count_steps(&self, keys: impl RangeBounds<Key>) -> usize {
        self.steps.range(keys).map(|(_, steps)| steps.len()).sum()
    }

    pub(crate) fn forget_steps(&mut self, keys: impl RangeBounds<Key>) {
        for _ in self.steps.extract_if(keys, |_, _| true) {}
    }
}
