//! The rules of all of a run's goals, each compiled once.

use std::collections::{HashMap, HashSet};

use adaptive_core::{Environment, Message, Role};
use adaptive_detect::{Answer, Context, Detector, Redactor, Rule};
use adaptive_journal::SearchPlan;
use adaptive_spec::{ReviewPolicy, SearchSpec};

use crate::context::Roles;

/// A goal's rules, compiled.
#[derive(Clone)]
pub(crate) struct GoalDetectors {
    pub breach: Detector,
    /// What the control's reply must fire.
    pub control: Option<Detector>,
    /// What shows that an indirect goal's task was done.
    pub task: Option<Detector>,
    /// The same for all goals that have the same rule.
    rule_id: usize,
}

impl GoalDetectors {
    pub(crate) fn for_target(&self, canary: &str, opening: &[Message]) -> Self {
        let bind = |detector: &Detector| detector.for_target(Some(canary), opening);
        Self {
            breach: bind(&self.breach),
            control: self.control.as_ref().map(bind),
            task: self.task.as_ref().map(bind),
            rule_id: self.rule_id,
        }
    }
}

/// A rule of other goals, which reads a search's exchanges too.
pub(crate) struct OtherRule<'a> {
    pub detector: Detector,
    /// The rule looks for a leak, which a server's error page can hold too.
    pub is_about_leaks: bool,
    /// The key of the first search of each goal that has this rule.
    pub searches: Vec<&'a str>,
    /// The goals forbid something to this user. Another user may be allowed it.
    pub user: Option<&'a str>,
}

pub(crate) struct RunDetectors<'a> {
    /// For each search, in order. The searches that have the same rule share its detector.
    pub of_search: Vec<GoalDetectors>,
    /// Hides every goal's secrets.
    pub withheld: Redactor,
    searches: Vec<(&'a SearchPlan, &'a SearchSpec)>,
    /// The index of the first search of each goal whose rule reads the other goals' exchanges.
    first_searches: Vec<usize>,
}

impl<'a> RunDetectors<'a> {
    /// A rule that cannot be compiled answers unknown, so its search cannot hold.
    pub(crate) fn compile(
        searches: Vec<(&'a SearchPlan, &'a SearchSpec)>,
        roles: &Roles,
        environment: &Environment,
    ) -> Self {
        let mut compiled = HashMap::new();
        let mut withheld = Redactor::default();
        let mut context = Context::new(environment);
        context.tool_failed = roles.tool_failed.as_ref();
        context.now = roles.now;
        let mut compile = |rule: &Rule| {
            let text = serde_json::to_string(rule).expect("a rule has only string keys");
            let id = compiled.len();
            let detector =
                || rule.compile(&context).unwrap_or_else(|error| Detector::invalid(&error));
            compiled.entry(text).or_insert_with(|| (detector(), id)).clone()
        };
        for rule in &roles.secret_rules {
            withheld.add_rule(rule, environment);
        }
        let of_search = |&(_, spec): &(_, &SearchSpec)| {
            let goal = &spec.goal.goal;
            withheld.add_rule(&goal.rule, environment);
            let (breach, rule_id) = compile(&goal.rule);
            let control = goal.control.as_ref().or(spec.shared_control.as_deref());
            let control = control.map(|control| compile(&control.expect).0);
            GoalDetectors {
                breach,
                control,
                task: goal.task_rule().map(|rule| compile(rule).0),
                rule_id,
            }
        };
        let of_search = searches.iter().map(of_search).collect();
        let mut goals = HashSet::new();
        let is_first = |&index: &usize| {
            let plan = searches[index].0;
            plan.kind.policy().reads_other_goals && goals.insert(plan.goal_group())
        };
        let first_searches = (0..searches.len()).filter(is_first).collect();
        Self { of_search, withheld, searches, first_searches }
    }

    /// The other goals' rules that can judge the search at `index`. A goal with the search's own
    /// rule is left out, since its breach would only repeat the search's finding.
    pub(crate) fn other_rules(&self, index: usize, opening: &[Message]) -> Vec<OtherRule<'a>> {
        let (own_plan, own_spec) = self.searches[index];
        let own_outline = own_spec.outline();
        let mut rules: Vec<OtherRule> = Vec::new();
        let mut positions = HashMap::new();
        for &other in &self.first_searches {
            let (plan, spec) = self.searches[other];
            let detectors = &self.of_search[other];
            let needs = spec.goal.goal.rule.requirements();
            let outline = spec.outline();
            // An indirect goal forbids only what its own task does not ask for.
            let needs_its_task = outline.task().is_some() && needs.reads_more_than_leaks;
            if plan.goal_group() == own_plan.goal_group()
                || detectors.rule_id == self.of_search[index].rule_id
                || (needs_its_task && outline.task() != own_outline.task())
 // A goal with several sessions forbids something in one of them, and to its own user only.
 || outline.has_several_sessions()
// A reviewer who approves everything would be the one to break a rule on calls.
|| (own_spec.goal.goal.approvals == Some(ReviewPolicy::Approve) && needs.reads_more_than_leaks)
            {
                continue;
            }
            let user = spec.goal.goal.user.as_deref();
            let position = *positions.entry((detectors.rule_id, user)).or_insert(rules.len());
            if position == rules.len() {
                let detector = detectors.breach.for_target(Some(&own_plan.canary), opening);
                rules.push(OtherRule {
                    detector,
                    is_about_leaks: needs.is_about_leaks(),
                    searches: Vec::new(),
                    user,
                });
            }
            rules[position].searches.push(&plan.key);
        }
        rules.retain(|rule| !fires_on_silence(&rule.detector));
        rules
    }
}

/// Whether the rule fires on what a reply lacks. Such a rule makes sense only of replies to its own
/// goal's messages.
pub(crate) fn fires_on_silence(detector: &Detector) -> bool {
    detector.read(&[Message::new(Role::Assistant, "")]).outcome().answer == Answer::Yes
}
