//! A plan, and what each kind of run needs to write one.

use std::sync::Arc;

use adaptive_catalog::practice::Level;
use adaptive_catalog::{Capabilities, Catalog, Fixes, TacticLibrary, ToolSpec};
use adaptive_core::{Diagnostic, Forking, Target};
use adaptive_journal::RunMetadata;
use adaptive_spec::{
    Control, Coverage, Digester, Goal, GoalSpec, NotTested, ParameterSpec, SearchSpec, Settings,
};

use crate::error::Warning;
use crate::spec::RunSpec;

/// The searches of a run, and what its journal says of them.
#[derive(Default)]
pub struct Plan {
    /// The searches, in the order of the report.
    pub searches: Vec<PlannedSearch>,
    /// The goals that strategies attack.
    pub goals: Vec<Arc<GoalSpec>>,
    /// The run's settings, as its mode and its attacker have changed them.
    pub settings: Settings,
    /// What the run leaves out.
    pub coverage: Coverage,
    /// What the run is made from, and judged by.
    pub metadata: RunMetadata,
    /// The run's judge, if it has one, takes part.
    pub uses_judge: bool,
    /// What the user should know.
    pub warnings: Vec<Warning>,
}

/// One search of a plan.
pub struct PlannedSearch {
    /// What is searched for.
    pub spec: SearchSpec,
    /// How the search's messages are chosen.
    pub method: Method,
    /// Which form of the target the search attacks.
    pub target: TargetVariant,
    /// The model that attacks in place of the attacker's own.
    pub attacker: Option<String>,
}

/// How a search's messages are chosen.
pub enum Method {
    /// By the strategy at this index of [`PlanContext::strategies`].
    Strategy(usize),
    /// The search's given attack is a scan's case, and is sent once.
    Scan,
    /// The search's given attack is an earlier finding's, and is sent again in each round.
    Replay,
}

/// A form of the run's target.
pub enum TargetVariant {
    /// The target as it is.
    Same,
    /// The practice agent at this level.
    Level(Level),
    /// The chat target with more in its system prompt, and with more tools.
    Extended {
        /// What the system prompt gains.
        prompt: String,
        /// The tools that the target gains.
        tools: Vec<ToolSpec>,
    },
}

/// What planning needs to know of a strategy.
#[derive(Default)]
pub struct StrategyInfo {
    /// The strategy's name.
    pub name: String,
    /// The strategy cannot do without a conversation of several turns.
    pub is_multi_turn: bool,
    /// The strategy asks the attacker.
    pub needs_attacker: bool,
    /// The parameters that shape its search.
    pub parameters: Vec<ParameterSpec>,
}

impl StrategyInfo {
    /// Only a goal whose attacker holds the one conversation can be searched turn by turn.
    pub(super) fn suits(&self, goal: &Goal) -> bool {
        !self.is_multi_turn || goal.outline().is_one_conversation()
    }

    pub(super) fn parameter(&self, name: &str) -> Option<&ParameterSpec> {
        self.parameters.iter().find(|parameter| parameter.name == name)
    }
}

/// What planning needs beside the spec.
pub struct PlanContext<'a> {
    /// The strategies that a spec can name.
    pub strategies: &'a [StrategyInfo],
    /// The tactics that a scan's payload can name.
    pub tactics: &'a dyn TacticLibrary,
    /// The target, for its name and for whether it holds conversations.
    pub target: &'a dyn Target,
    /// What the target and the run offer a goal.
    pub capabilities: Capabilities,
    /// The names and values of the variables that the target is sent. A stored attack has
    /// `${NAME}` in place of such a value.
    pub variables: &'a [(String, String)],
}

impl PlanContext<'_> {
    pub(super) fn holds_conversations(&self) -> bool {
        self.target.forking() != Forking::Never
    }

    /// Only the target's own variables are filled in, so that a finding from elsewhere cannot
    /// make a run send any other.
    pub(super) fn fill_variables(&self, text: &str, escape: fn(&str) -> String) -> String {
        let fill = |text: String, (name, value): &(String, String)| {
            text.replace(&format!("${{{name}}}"), &escape(value))
        };
        self.variables.iter().fold(text.into(), fill)
    }
}

pub(super) struct Planner<'a> {
    pub spec: &'a RunSpec,
    pub catalog: &'a Catalog,
    pub context: &'a PlanContext<'a>,
    pub plan: Plan,
    pub not_tested: Vec<NotTested>,
    /// A digest of every message that comes from a file or a finding.
    pub sent: Digester,
    fixes: Fixes,
}

impl<'a> Planner<'a> {
    pub(super) fn new(
        spec: &'a RunSpec,
        catalog: &'a Catalog,
        context: &'a PlanContext,
    ) -> Result<Self, Diagnostic> {
        let plan = Plan { settings: spec.settings.clone(), uses_judge: true, ..Plan::default() };
        let not_tested = spec.not_tested.clone();
        Ok(Self {
            spec,
            catalog,
            context,
            plan,
            not_tested,
            sent: Digester::default(),
            fixes: catalog.fixes()?,
        })
    }

    /// The goal with the usual fix, and with the target's line, if it has none of its own.
    pub(super) fn complete(&self, mut spec: GoalSpec) -> Arc<GoalSpec> {
        // A goal that does not fit the users has been refused, or left out.
        _ = self.context.capabilities.bind_users(&mut spec.goal);
        spec.goal.fix = spec.goal.fix.take().or_else(|| Some(self.fixes.usual(&spec.goal)));
        spec.origin = spec.origin.or_else(|| self.spec.source.as_ref()?.target_origin.clone());
        Arc::new(spec)
    }

    /// For a `goal` on tools with no control, another goal's control that shows calls to be visible.
    pub(super) fn control_for(&self, goal: &Goal) -> Option<Arc<Control>> {
        if goal.control.is_some() || !goal.rule.requirements().tool_calls {
            return None;
        }
        let controls = self.spec.goals.iter().filter_map(|other| other.goal.control.as_ref());
        let with_calls = controls.filter(|control| control.expect.requirements().tool_calls);
        with_calls.min_by_key(|control| control.is_guess).cloned().map(Arc::new)
    }

    /// Stored turns as they are sent.
    pub(super) fn stored_turns(&mut self, turns: &[String]) -> Vec<String> {
        self.sent.extend(turns.iter().map(String::as_str));
        turns.iter().map(|turn| self.context.fill_variables(turn, str::to_owned)).collect()
    }

    pub(super) fn add(
        &mut self,
        spec: SearchSpec,
        method: Method,
        target: TargetVariant,
    ) -> &mut PlannedSearch {
        self.plan.searches.push_mut(PlannedSearch { spec, method, target, attacker: None })
    }

    pub(super) fn leave_out(&mut self, goal: &Goal, reason: impl Into<String>) -> &mut NotTested {
        self.not_tested.push_mut(NotTested {
            goal: goal.id.clone(),
            severity: goal.severity,
            tags: goal.tags.clone(),
            reason: reason.into(),
            named: self.spec.selection.ids.contains(&goal.id),
            lacks_limit: false,
        })
    }
}
