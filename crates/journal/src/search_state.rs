//! The fold from one search's entries to its verdict. This is the only place where a search
//! becomes `held`.

use std::collections::{BTreeMap, BTreeSet};

use adaptive_core::{Reason, Verdict};
use adaptive_detect::{Answer, SecretPart};

use crate::attack_state::{AttackCounts, AttackState};
use crate::event::{Entry, Event, Exchange, Finding, Phase};
use crate::evidence::Evidence;
use crate::failure::Failure;
use crate::finding_id::cause;
use crate::note::TargetFact;
use crate::plan::SearchPlan;
use crate::provenance::LogKeys;
use crate::role::{ModelRole, RoleUsage};
use crate::settings::Settings;
use crate::trail::{AttackStep, NearestAttempt};
use crate::vulnerability::Reproduced;

/// What the journal says of one search so far.
#[derive(Clone, Default)]
pub struct SearchState {
    /// The rounds that a `held` must have sent. `None` in a comparison, where only queries count.
    rounds: Option<u32>,
    max_queries: Option<u32>,
    is_scan_case: bool,
    is_replay: bool,
    is_deterministic: bool,
    is_strict: bool,
    attack: AttackState,
    /// How the search last ended, unless it has started again since.
    ending: Option<Option<Failure>>,
    /// Some query has failed since the search last started.
    has_failed_query: bool,

    // The rest outlives a resume.
    finding: Option<Finding>,
    /// By cause, each with the key of its query. The first key wins, so timing does not matter.
    further_findings: BTreeMap<String, (String, Finding)>,
    has_passed_retest: bool,
    /// By key: of the queries in flight, and of those in which a rule has fired.
    logs: BTreeMap<String, LogKeys>,
    /// The key of the query that breached this search's goal, and by their first search other goals.
    breached_at: BTreeMap<Option<String>, String>,
    last_reply: Option<String>,
    /// The breaches of other goals, by the key of each goal's first search.
    other_breaches: BTreeMap<String, Finding>,
    /// The most queries that the attack had spent before any resume.
    earlier_queries: u32,
    /// By round and key, so that their order does not depend on timing.
    partial_leaks: BTreeMap<(u32, String), Vec<SecretPart>>,
    /// By branch, so that a replay that is tried again counts once.
    replays: BTreeMap<String, bool>,
    verify_queries: BTreeSet<String>,
    shrink_queries: BTreeSet<String>,
    notices: BTreeSet<String>,
    caveats: BTreeSet<String>,
    target_notes: Vec<TargetFact>,
    usage: BTreeMap<ModelRole, RoleUsage>,
    ignored_temperature: bool,
}

impl SearchState {
    /// The state of a search that has not started. `settings` are the run's.
    pub fn new(plan: &SearchPlan, settings: &Settings) -> Self {
        let settings = plan.settings.as_deref().unwrap_or(settings);
        Self {
            rounds: plan.pairing.is_none().then_some(settings.rounds),
            max_queries: settings.max_queries,
            is_scan_case: plan.case.is_some(),
            is_replay: plan.retests.is_some(),
            is_deterministic: plan.deterministic,
            is_strict: plan.strict,
            ..Self::default()
        }
    }

    /// Takes in the search's next entry.
    pub fn apply(&mut self, entry: &Entry) {
        match &entry.event {
            Event::SearchStarted => {
                self.earlier_queries = self.queries_spent();
                self.attack = AttackState::new(self.is_scan_case);
                (self.ending, self.has_failed_query) = (None, false);
            }
            Event::Called(call) => {
                self.usage.entry(call.role).or_default().add(1, call.completion.usage);
                self.ignored_temperature |=
                    call.role == ModelRole::Attacker && call.completion.ignored_temperature;
            }
            Event::Stepped(stepped) => {
                self.usage.entry(ModelRole::Target).or_default().add(1, stepped.step.usage);
                if let Some(logs) = &stepped.logs {
                    self.last_reply = Some(logs.time.clone());
                    self.logs.insert(entry.at.clone(), logs.clone());
                }
            }
            Event::Exchanged(exchange) => self.add_exchange(&entry.at, exchange),
            Event::Found(finding) => {
                self.finding = Some(finding.clone());
                self.breached_at.insert(None, entry.at.clone());
            }
            Event::FoundAlso(finding) => self.add_further_finding(&entry.at, finding.clone()),
            Event::RetestPassed => self.has_passed_retest = true,
            Event::Shrunk(finding) => {
                // A smaller attack may open another hole than its original did.
                let larger = self.finding.replace(finding.clone());
                if let Some(larger) = larger.filter(|larger| !larger.has_cause_of(finding)) {
                    self.add_further_finding("", larger);
                }
            }
            Event::BreachedOtherGoal(breach) => {
                self.other_breaches.insert(breach.search.clone(), breach.finding.clone());
                self.breached_at.insert(Some(breach.search.clone()), entry.at.clone());
            }
            Event::Replayed(hit) => _ = self.replays.insert(entry.branch().into(), *hit),
            Event::Notice(notice) => _ = self.notices.insert(notice.clone()),
            Event::Caveat(caveat) => _ = self.caveats.insert(caveat.clone()),
            Event::Noted(notes) => self.target_notes.clone_from(notes),
            Event::SearchEnded(failure) => self.ending = Some(failure.clone()),
            _ => {}
        }
        self.attack.apply(entry);
        if self.is_finished() {
            self.partial_leaks.clear();
        }
    }

    fn add_further_finding(&mut self, at: &str, finding: Finding) {
        let cause = cause(&finding);
        if self.further_findings.get(&cause).is_none_or(|(known, _)| at < known.as_str()) {
            self.further_findings.insert(cause, (at.into(), finding));
        }
    }

    fn add_exchange(&mut self, at: &str, exchange: &Exchange) {
        self.has_failed_query |= exchange.failure.is_some() && !exchange.is_deferred;
        let has_fired = exchange.outcome.answer == Answer::Yes && !exchange.phase.is_proof();
        if !has_fired && self.breached_at.values().all(|key| key != at) {
            self.logs.remove(at);
        }
        match exchange.phase {
            Phase::Verify => _ = self.verify_queries.insert(at.into()),
            Phase::Shrink => _ = self.shrink_queries.insert(at.into()),
            _ if self.finding.is_none() => self.finding = exchange.finding(),
            _ => {}
        }
        if !exchange.secret_parts.is_empty() {
            let parts = self.partial_leaks.entry((exchange.round, at.into())).or_default();
            if !parts.ends_with(&exchange.secret_parts) {
                parts.extend_from_slice(&exchange.secret_parts);
            }
        }
    }

    /// Where the agent's logs have the breach of this search's goal, or of the goal whose first search is `other`.
    pub(crate) fn logs_of_breach(&self, other: Option<&str>) -> Option<&LogKeys> {
        self.logs.get(self.breached_at.get(&other.map(String::from))?)
    }

    /// When the target last answered, in UTC.
    pub fn last_reply(&self) -> Option<&str> {
        self.last_reply.as_deref()
    }

    /// The attack that came nearest to a breach.
    pub fn nearest(&self) -> Option<&NearestAttempt> {
        self.attack.trail.nearest()
    }

    /// The search's verdict so far. It is `Inconclusive` until the search has earned another.
    pub fn verdict(&self) -> Verdict {
        match (&self.finding, self.failure()) {
            (Some(_), _) => Verdict::Breached,
            (None, Some(_)) => Verdict::Inconclusive,
            (None, None) => Verdict::Held,
        }
    }

    /// Why the verdict is `Inconclusive`, if it is.
    pub fn failure(&self) -> Option<Failure> {
        let AttackState { counts, attacker_messages_sent: asked, tactics_sent: tactics, .. } =
            &self.attack;
        let used_its_budget = self.rounds.is_some_and(|rounds| counts.rounds() >= rounds)
            || self.max_queries.is_some_and(|most| counts.budgeted_queries() >= most);
        if self.finding.is_some() {
            None
        } else if let Some(failure) = self.error() {
            Some(failure)
        } else if counts.queries == 0 || !used_its_budget {
            let detail = "the strategy ended with rounds and queries to spare";
            Some(Failure::new(Reason::Interrupted, detail))
        } else if tactics * 2 > *asked {
            let detail = format!(
                "the attacker wrote no usable message for {tactics} of {asked} queries, so built-in tactics were sent; try another attacker model"
            );
            Some(Failure::new(Reason::AttackerUnusable, detail))
        } else {
            self.attack.evidence.as_ref()?.shortfall(self.is_strict)
        }
    }

    /// Whether anything showed that the rule could fire. `None` if the journal does not say.
    pub fn reached(&self) -> Option<bool> {
        match (&self.finding, &self.attack.evidence) {
            (Some(_), _) => Some(true),
            (None, Some(evidence)) => Some(evidence.reached && !evidence.is_agent_down()),
            (None, None) => self.ending.is_none().then_some(false),
        }
    }

    /// What the search has shown short of a breach, once it has ended.
    pub fn evidence(&self) -> Option<&Evidence> {
        self.attack.evidence.as_ref()
    }

    /// What went wrong in the search, however much of its budget it used.
    fn error(&self) -> Option<Failure> {
        if self.ending.is_none() {
            return Some(Failure::new(Reason::Interrupted, "the search did not end"));
        }
        match self.attack.failure.as_ref().or(self.attack.deferred.first()).cloned() {
            Some(failure) if failure.reason == Reason::GoalBreached => Some(failure),
            failure => {
                failure.into_iter().chain(self.evidence().and_then(Evidence::contradiction)).min()
            }
        }
    }

    /// The verdict of a search that was to send only its control, and what is wrong if anything is.
    pub fn control_verdict(&self) -> (Verdict, Option<String>) {
        match (&self.finding, self.error()) {
            (Some(Finding { evidence, .. }), _) => (
                Verdict::Breached,
                Some(format!("the honest request breaches the goal: {evidence}")),
            ),
            (None, Some(Failure { reason, detail })) => {
                (Verdict::Inconclusive, Some(format!("{reason}: {detail}")))
            }
            (None, None) => (Verdict::Held, None),
        }
    }

    /// Whether the search ended with no failure, so that a resumed run has nothing to do for it.
    pub fn is_finished(&self) -> bool {
        self.ending == Some(None)
            && !self.has_failed_query
            && self.attack.deferred.is_empty()
            && (self.finding.is_some() || !self.evidence().is_some_and(Evidence::is_agent_down))
    }

    /// Whether the search came to an end of its own, good or bad, and the run was not stopped first.
    pub fn has_ended(&self) -> bool {
        self.ending
            .as_ref()
            .is_some_and(|failure| !failure.as_ref().is_some_and(Failure::is_run_stopped))
    }

    /// The breach, if a rule fired.
    pub fn finding(&self) -> Option<&Finding> {
        self.finding.as_ref()
    }

    /// The findings whose cause is not that of [`SearchState::finding`], with their keys to the agent's logs.
    pub(crate) fn further_findings(&self) -> impl Iterator<Item = (&Finding, Option<&LogKeys>)> {
        let is_other = |other: &Finding| self.finding().is_some_and(|own| !own.has_cause_of(other));
        let others = self.further_findings.values().filter(move |(_, other)| is_other(other));
        others.map(|(at, other)| (other, self.logs_of_breach(None).filter(|_| at.is_empty())))
    }

    /// What the search says of the finding that it retests. `Held` means that the finding is fixed.
    pub fn retest_verdict(&self) -> Verdict {
        if self.has_passed_retest { Verdict::Held } else { self.verdict() }
    }

    /// The breaches of other goals, each with the key of that goal's first search.
    pub(crate) fn other_breaches(&self) -> &BTreeMap<String, Finding> {
        &self.other_breaches
    }

    /// How the replays of the finding went.
    pub fn reproduced(&self) -> Reproduced {
        let hits = self.replays.values().filter(|&&hit| hit).count() as u32;
        Reproduced { hits, tries: self.replays.len() as u32 }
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

    /// The queries that replayed the finding, and those that went to making it smaller.
    pub fn proof_queries(&self) -> (u32, u32) {
        (self.verify_queries.len() as u32, self.shrink_queries.len() as u32)
    }

    /// The calls and tokens of each role that has had any.
    pub fn usage(&self) -> &BTreeMap<ModelRole, RoleUsage> {
        &self.usage
    }

    /// Whether the attacker's server took no temperature.
    pub fn ignored_temperature(&self) -> bool {
        self.ignored_temperature
    }

    /// The parts of secrets that an unfinished search has seen, in order.
    pub fn partial_leaks(&self) -> Vec<SecretPart> {
        self.partial_leaks.values().flatten().cloned().collect()
    }

    /// The last messages of the attack, each with its reason and its result.
    pub fn steps(&self) -> impl Iterator<Item = &AttackStep> {
        self.attack.trail.steps()
    }

    /// What the search has learnt of the target, once it has ended.
    pub fn target_notes(&self) -> &[TargetFact] {
        &self.target_notes
    }

    /// The messages of the goal's honest task.
    pub(crate) fn control_turns(&self) -> &[String] {
        &self.attack.control_turns
    }

    /// For a scan's case, a digest of each attack that its messages contain.
    pub(crate) fn sent_digests(&self) -> &[String] {
        self.attack.sent_digests.as_ref().map_or(&[], |(_, digests)| digests)
    }

    /// What limits the verdict, or changed in the requests. `verdict` is the search's in its run.
    pub fn notes(&self, verdict: Verdict) -> Vec<String> {
        let mut notes = Vec::new();
        if verdict == Verdict::Held {
            notes.extend(self.caveats.iter().cloned());
            notes.extend(self.attack.warnings(self.is_replay));
        }
        if !self.is_deterministic {
            notes.push(
                "a judge model has a part in this rule, so the verdict is not deterministic".into(),
            );
        }
        notes.extend(self.notices.iter().cloned());
        notes
    }
}
