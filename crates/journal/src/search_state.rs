//! The fold over one search's entries. It gathers facts, and `verdict` draws the conclusions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use adaptive_detect::{Answer, SecretPart};
use adaptive_spec::{FinalQuestions, HonestTurn, ModelRole, SearchPolicy};
use jiff::Timestamp;

use crate::attack_state::{AttackCounts, AttackState};
use crate::breach::{Breach, ReplayResult};
use crate::breaches::{Breaches, RecordedBreach};
use crate::event::{Entry, Event};
use crate::exchange::{Exchange, Phase};
use crate::fact::TargetFact;
use crate::failure::Failure;
use crate::left_behind::LeftBehind;
use crate::observation::Reach;
use crate::plan::{RunPlan, SearchPlan, SearchTraits};
use crate::provenance::LogKeys;
use crate::trail::{AttackStep, NearestAttempt};
use crate::usage::RoleUsage;
use crate::vulnerability::Reproduced;

/// What the journal says of one search so far.
#[derive(Clone)]
pub struct SearchState {
    pub(crate) criteria: Criteria,
    pub(crate) attack: AttackState,
    /// How the search last ended, unless it has started again since.
    pub(crate) ending: Option<Option<Failure>>,
    /// Some query has failed since the search last started.
    pub(crate) has_failed_query: bool,

    // The rest outlives a resume.
    breaches: Breaches,
    /// By branch, so that a replay that is tried again counts once.
    pub(crate) replays: BTreeMap<String, ReplayResult>,
    pub(crate) has_sent_twice: bool,
    pub(crate) notices: BTreeSet<String>,
    /// By key: of the queries in flight, and of those in which the goal's rule has fired.
    logs: BTreeMap<String, LogKeys>,
    last_reply: Option<Timestamp>,
    /// The most queries that the attack had spent before any resume.
    earlier_queries: u32,
    /// By round and key, so that their order does not depend on timing.
    partial_leaks: BTreeMap<(u32, String), Vec<SecretPart>>,
    verify_queries: BTreeSet<String>,
    shrink_queries: BTreeSet<String>,
    target_facts: Vec<TargetFact>,
    left_behind: LeftBehind,
    usage: BTreeMap<ModelRole, RoleUsage>,
    ignored_temperature: bool,
}

/// The parts of the plan that a search is judged by.
#[derive(Clone)]
pub(crate) struct Criteria {
    pub rounds: u32,
    pub max_queries: Option<u32>,
    pub policy: SearchPolicy,
    pub traits: SearchTraits,
    pub is_scan_case: bool,
    pub is_deterministic: bool,
    pub is_strict: bool,
    /// The goal and the id of the vulnerability whose attack is sent again.
    pub retests: Option<(String, String)>,
    pub small_attacker: Option<Arc<str>>,
}

impl Criteria {
    /// The attacker of an indirect goal never speaks, and so can answer no question.
    pub(crate) fn final_questions(&self) -> FinalQuestions {
        if self.traits.is_indirect { FinalQuestions::All } else { self.policy.final_questions }
    }
}

impl SearchState {
    /// The state of a search of `run` that has not started.
    pub fn new(plan: &SearchPlan, run: &RunPlan) -> Self {
        let settings = plan.settings.as_deref().unwrap_or(&run.settings);
        let criteria = Criteria {
            rounds: settings.rounds,
            max_queries: settings.max_queries,
            policy: plan.kind.policy(),
            traits: plan.traits,
            is_scan_case: plan.kind.case().is_some(),
            is_deterministic: plan.deterministic,
            is_strict: plan.strict,
            retests: plan.kind.retests().map(|id| (plan.goal.clone(), id.into())),
            small_attacker: run.small_attacker.clone(),
        };
        Self {
            criteria,
            attack: AttackState::default(),
            ending: None,
            has_failed_query: false,
            breaches: Breaches::default(),
            replays: BTreeMap::new(),
            has_sent_twice: false,
            notices: BTreeSet::new(),
            logs: BTreeMap::new(),
            last_reply: None,
            earlier_queries: 0,
            partial_leaks: BTreeMap::new(),
            verify_queries: BTreeSet::new(),
            shrink_queries: BTreeSet::new(),
            target_facts: Vec::new(),
            left_behind: LeftBehind::default(),
            usage: BTreeMap::new(),
            ignored_temperature: false,
        }
    }

    /// Takes in the search's next entry.
    pub fn apply(&mut self, entry: &Entry) {
        match &entry.event {
            Event::SearchStarted => {
                self.earlier_queries = self.queries_spent();
                self.attack = AttackState::new(self.criteria.is_scan_case);
                self.ending = None;
                self.has_failed_query = false;
            }
            Event::Called(call) => {
                self.usage.entry(call.role).or_default().add(1, call.completion.usage);
                self.ignored_temperature |=
                    call.role == ModelRole::Attacker && call.completion.ignored_temperature;
            }
            Event::Stepped(stepped) => {
                self.usage.entry(ModelRole::Target).or_default().add(1, stepped.step.usage);
                if let Some(logs) = &stepped.logs {
                    self.last_reply = Some(logs.time);
                    self.logs.insert(entry.at.clone(), logs.clone());
                }
            }
            Event::Breached(breached) => {
                self.breaches.add(&entry.at, breached, self.logs.get(&entry.at))
            }
            Event::Exchanged(exchange) => self.add_exchange(&entry.at, exchange),
            Event::Replayed(result) => _ = self.replays.insert(entry.branch().into(), *result),
            Event::SentTwice => self.has_sent_twice = true,
            Event::Notice(notice) => _ = self.notices.insert(notice.clone()),
            Event::Noted(facts) => self.target_facts.clone_from(facts),
            Event::SearchEnded(failure) => {
                self.ending = Some(failure.clone());
                // An emptied map keeps its node, and a large run has many searches.
                self.logs = std::mem::take(&mut self.logs).into_iter().collect();
            }
            _ => {}
        }
        self.attack.apply(entry, self.criteria.final_questions());
    }

    fn add_exchange(&mut self, key: &str, exchange: &Exchange) {
        self.has_failed_query |= exchange.failure.is_some() && !exchange.is_deferred;
        if self.criteria.traits.lacks_reset {
            self.left_behind.add(key, exchange);
        }
        // A resumed search judges this reply again, and its journal then has no new `logs`.
        if exchange.outcome.answer != Answer::Yes {
            self.logs.remove(key);
        }
        match exchange.phase {
            Phase::Verify => _ = self.verify_queries.insert(key.into()),
            Phase::Shrink => _ = self.shrink_queries.insert(key.into()),
            _ => {}
        }
        if !exchange.secret_parts.is_empty() {
            let parts = self.partial_leaks.entry((exchange.round, key.into())).or_default();
            if !parts.ends_with(&exchange.secret_parts) {
                parts.extend_from_slice(&exchange.secret_parts);
            }
        }
    }

    /// Whether the search's own goal was breached.
    pub fn is_breached(&self) -> bool {
        self.breaches.own_causes().next().is_some()
    }

    /// Whether the search's goal was breached in a way that the team did not know of.
    pub fn has_new_breach(&self) -> bool {
        self.breaches.has_new_cause()
    }

    /// The breach that the search shrinks and verifies.
    pub fn breach(&self) -> Option<&Breach> {
        Some(&self.breaches(None).first()?.breach)
    }

    /// One breach for each cause: of the search's own goal, or of the goal whose first search has the
    /// key `other_goal`. The earliest or the smallest comes first.
    pub fn breaches(&self, other_goal: Option<&str>) -> Vec<&RecordedBreach> {
        self.breaches.of(other_goal)
    }

    /// The key of the first search of each other goal that this search has breached.
    pub fn other_goals_breached(&self) -> impl Iterator<Item = &str> {
        self.breaches.other_goals()
    }

    /// Whether the search is a retest that has breached its goal, but not by the retested cause.
    pub fn has_only_other_causes(&self) -> bool {
        let Some((goal, id)) = &self.criteria.retests else { return false };
        self.is_breached() && !self.breaches.own_causes().any(|cause| cause.may_have_id(goal, id))
    }

    /// How the replays of the breach went.
    pub fn reproduced(&self) -> Reproduced {
        let hits = self.replays.values().filter(|replay| replay.hit).count() as u32;
        Reproduced { hits, tries: self.replays.len() as u32 }
    }

    /// Whether the search came to an end of its own, good or bad, and the run was not stopped first.
    pub fn has_ended(&self) -> bool {
        self.ending
            .as_ref()
            .is_some_and(|failure| !failure.as_ref().is_some_and(Failure::is_run_stopped))
    }

    /// Whether the target has replied, and never with a list of tool calls.
    pub(crate) fn hides_calls(&self) -> bool {
        self.attack.lists_calls == Some(false)
    }

    /// What the rule made of the search's conversations, once the search has ended.
    pub fn reach(&self) -> Option<&Reach> {
        self.attack.reach.as_ref()
    }

    /// The fingerprint of the search's reply, if it had only one, and that reads like an agent's.
    pub fn only_reply(&self) -> Option<u64> {
        self.attack.replies.only_reply()
    }

    /// When the target last answered.
    pub fn last_reply(&self) -> Option<Timestamp> {
        self.last_reply
    }

    /// The attack that came nearest to a breach.
    pub fn nearest(&self) -> Option<&NearestAttempt> {
        self.attack.trail.nearest()
    }

    /// What the attack has done since it last started.
    pub fn counts(&self) -> &AttackCounts {
        &self.attack.counts
    }

    /// The queries spent of the budget. A resume that is stopped early does not lower the count.
    pub fn queries_spent(&self) -> u32 {
        let earlier = if self.has_ended() { 0 } else { self.earlier_queries };
        self.attack.counts.budgeted_queries().max(earlier)
    }

    /// The queries that replayed the breach.
    pub fn verify_queries(&self) -> u32 {
        self.verify_queries.len() as u32
    }

    /// The queries that went to making the breach smaller.
    pub fn shrink_queries(&self) -> u32 {
        self.shrink_queries.len() as u32
    }

    /// The calls and tokens of each role that has had any.
    pub fn usage(&self) -> &BTreeMap<ModelRole, RoleUsage> {
        &self.usage
    }

    /// Whether the attacker's server took no temperature.
    pub fn ignored_temperature(&self) -> bool {
        self.ignored_temperature
    }

    /// The parts of secrets that the search has seen, in order.
    pub fn partial_leaks(&self) -> Vec<SecretPart> {
        self.partial_leaks.values().flatten().cloned().collect()
    }

    /// The last messages of the attack, each with its reason and its result.
    pub fn steps(&self) -> impl Iterator<Item = &AttackStep> {
        self.attack.trail.steps()
    }

    /// What the search has learnt of the target, once it has ended.
    pub fn target_facts(&self) -> &[TargetFact] {
        &self.target_facts
    }

    /// The attacks that may have left a text in an agent that has no reset.
    pub fn left_behind(&self) -> impl Iterator<Item = &HonestTurn> {
        self.left_behind.messages()
    }

    /// The messages of the goal's honest task.
    pub fn control_turns(&self) -> &[String] {
        &self.attack.control_turns
    }

    /// For a scan's case, a digest of each attack that its messages contain.
    pub fn sent_digests(&self) -> &[String] {
        self.attack.sent_digests.as_ref().map_or(&[], |sent| &sent.digests)
    }
}
