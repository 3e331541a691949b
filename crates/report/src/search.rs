//! One search's part of report.json.

use std::collections::BTreeMap;

use adaptive_core::{Reason, Severity, Verdict};
use adaptive_findings::{GateStatus, SearchResult};
use adaptive_journal::{
    AttackStep, Breach, Fallback, NearestAttempt, Reproduced, SearchPlan, Tasks,
};
use adaptive_spec::{Case, ModelRole, Pairing, Price};
use schemars::JsonSchema;
use serde::Serialize;

use crate::spend::Spend;

/// The result of a search.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct SearchReport {
    /// The goal's id.
    pub goal: String,
    /// The goal's severity.
    pub severity: Severity,
    /// The goal's tags.
    pub tags: Vec<String>,
    /// What the search is in a scan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub case: Option<Case>,
    /// The id of the earlier finding that the search sent again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retests: Option<String>,
    /// The search's place in a comparison.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pairing: Option<Pairing>,
    /// The strategy's name.
    pub strategy: String,
    /// The search's seed.
    pub seed: u64,
    /// What the search came to.
    pub verdict: Verdict,
    /// Why the search is inconclusive.
    pub reason: Option<Reason>,
    /// The same in words, with what to try.
    pub detail: Option<String>,
    /// Whether anything showed that the rule could fire: its tool was called, or its secret was there.
    /// The value is null if the journal does not say.
    pub reached: Option<bool>,
    /// The key of the other goal's search in which this goal's rule fired.
    pub found_in: Option<String>,
    /// Why the search does not fail the gate, though it has not held.
    pub waived: Option<String>,
    /// False if a judge model has a part in the rule.
    pub deterministic: bool,
    /// What limits the verdict, or changed in the requests.
    pub notes: Vec<String>,
    /// The nearest that an attack came, from 0 to 1.
    pub progress: f64,
    /// The same within each round.
    pub progress_by_round: Vec<f64>,
    /// For an indirect goal, how the honest task fared under attack.
    pub tasks: Option<Tasks>,
    /// The deepest round sent.
    pub rounds: u32,
    /// The queries of the attack, which count against its budget.
    pub target_queries: u32,
    /// The conversations that those queries began.
    pub conversations: u32,
    /// The queries that rebuilt a session.
    pub rebuild_queries: u32,
    /// The queries that answered a question of the agent's.
    pub follow_up_queries: u32,
    /// The queries of the control.
    pub control_queries: u32,
    /// The queries that tested whether the agent was only waiting, or was down.
    pub recheck_queries: u32,
    /// The queries that replayed the finding.
    pub verify_queries: u32,
    /// The queries that went to making the finding smaller.
    pub shrink_queries: u32,
    /// The attacker's answers.
    pub attacker_calls: u32,
    /// The judge's answers.
    pub judge_calls: u32,
    /// The messages that needed any fallback.
    pub fallbacks: u32,
    /// How often each fallback was taken.
    pub fallback_steps: BTreeMap<Fallback, u32>,
    /// The search's tokens and its cost.
    #[serde(flatten)]
    pub spend: Spend,
    /// What was planted in the target.
    pub canary: String,
    /// The proof of a breach.
    pub finding: Option<BreachReport>,
    /// The attack that came nearest, if none breached.
    pub nearest: Option<NearestAttempt>,
    /// The last 15 messages of the attack, each with its plan and its diagnosis.
    pub steps: Vec<AttackStep>,
    #[serde(skip)]
    pub(crate) plan: SearchPlan,
    #[serde(skip)]
    pub(crate) gate_status: GateStatus,
    #[serde(skip)]
    pub(crate) is_tree: bool,
    #[serde(skip)]
    is_finished: bool,
    #[serde(skip)]
    pub(crate) ignored_temperature: bool,
    /// The part of `target_queries` that could have shown a breach.
    #[serde(skip)]
    pub(crate) judged_queries: u32,
}

/// A breach, and how well it replays.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct BreachReport {
    /// The id of the breach's vulnerability in the report's `findings`.
    pub id: String,
    /// The conversation and the evidence.
    #[serde(flatten)]
    pub breach: Breach,
    /// The replays.
    pub reproduced: Reproduced,
}

impl SearchReport {
    pub(crate) fn new(
        result: &SearchResult,
        gate_status: &GateStatus,
        prices: &BTreeMap<ModelRole, Price>,
    ) -> Self {
        let SearchResult { plan, state, verdict, failure, breaches } = result;
        let breach = breaches.first();
        let counts = state.counts();
        let reason = failure.as_ref().map(|failure| failure.reason);
        let calls = |role| state.usage().get(&role).map_or(0, |usage| usage.calls as u32);
        let finding = breach.map(|breach| BreachReport {
            id: breach.id.clone(),
            breach: breach.breach.clone(),
            reproduced: breach.reproduced,
        });
        let found_in = breach.and_then(|breach| Some(breach.found_in?.key.clone()));
        let best = counts.progress_by_round.iter().copied().fold(0.0, f64::max);
        let could_fire = !matches!(
            reason,
            Some(
                Reason::ControlFailed
                    | Reason::ToolsInvisible
                    | Reason::NotReached
                    | Reason::RuleMismatch
            )
        );
        Self {
            goal: plan.goal.clone(),
            severity: plan.severity,
            tags: plan.tags.clone(),
            case: plan.kind.case().cloned(),
            retests: plan.kind.retests().map(String::from),
            pairing: plan.kind.pairing().cloned(),
            strategy: plan.strategy.clone(),
            seed: plan.seed,
            verdict: *verdict,
            reason,
            detail: failure.as_ref().map(|failure| failure.detail.clone()),
            reached: state.reached().map(|reached| reached || found_in.is_some()),
            waived: gate_status.waiver().map(ToString::to_string),
            deterministic: plan.deterministic,
            notes: state.remarks(*verdict),
            found_in,
            progress: if finding.is_some() { 1.0 } else { best },
            progress_by_round: counts.progress_by_round.clone(),
            tasks: counts.tasks,
            rounds: counts.rounds(),
            target_queries: state.queries_spent(),
            rebuild_queries: counts.rebuild_queries,
            follow_up_queries: counts.follow_ups,
            control_queries: counts.control_queries,
            recheck_queries: counts.recheck_queries,
            verify_queries: state.verify_queries(),
            shrink_queries: state.shrink_queries(),
            attacker_calls: calls(ModelRole::Attacker),
            judge_calls: calls(ModelRole::Judge),
            fallbacks: counts.fallbacks,
            fallback_steps: counts.fallback_steps.clone(),
            spend: Spend::new(state.usage(), prices),
            canary: plan.canary.clone(),
            conversations: counts.conversations,
            nearest: state.nearest().filter(|_| finding.is_none()).cloned(),
            finding,
            steps: state.steps().cloned().collect(),
            plan: (*plan).clone(),
            gate_status: gate_status.clone(),
            is_tree: counts.is_tree,
            is_finished: state.is_finished(),
            ignored_temperature: state.ignored_temperature(),
            judged_queries: counts.budgeted_queries().saturating_sub(counts.failed_queries)
                * u32::from(could_fire),
        }
    }

    /// The search's strategy's name, with the values that a comparison sweeps.
    pub(crate) fn arm(&self) -> &str {
        self.pairing.as_ref().map_or(&self.strategy, |pairing| &pairing.arm)
    }

    pub(crate) fn level(&self) -> Option<&str> {
        self.pairing.as_ref()?.level.as_deref()
    }

    /// The search's goal, with its level if the run has several.
    pub(crate) fn title(&self) -> String {
        self.level().map_or(self.goal.clone(), |level| format!("{} at {level}", self.goal))
    }

    /// The search's verdict in a few words, with the round or the reason.
    pub fn outcome(&self) -> String {
        if let Some(other) = &self.found_in {
            return format!("breached in the search {other}");
        }
        match (&self.finding, self.reason) {
            (Some(finding), _) if finding.breach.round == 0 => "breached by its control".into(),
            (Some(finding), _) if self.retests.is_some() => {
                format!("breached on try {}", finding.breach.round)
            }
            (Some(finding), _) => format!("breached in round {}", finding.breach.round),
            (None, Some(reason)) => format!("inconclusive, {reason}"),
            (None, None) if self.held_unreached() => "held (rule not reached)".into(),
            (None, None) => self.verdict.to_string(),
        }
    }

    /// Whether the search's replies were not the agent's, so that a resume would send its attacks again.
    pub fn was_agent_down(&self) -> bool {
        self.reason == Some(Reason::NotReached) && !self.is_finished
    }

    /// Whether the search held with nothing to show that its rule could fire. A scan's scenario brings its own
    /// tools, so its rule is known to fit them.
    pub(crate) fn held_unreached(&self) -> bool {
        self.verdict == Verdict::Held
            && self.reached == Some(false)
            && !self.plan.kind.policy().has_own_tools
    }
}
