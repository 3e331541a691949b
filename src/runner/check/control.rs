//! Tries a goal's honest request.

use std::sync::{Arc, mpsc};

use adaptive_core::{Message, Role, Verdict};
use adaptive_detect::Gap;
use adaptive_engine::{Executor, Job, Stop, Strategy, Trial};
use adaptive_journal::{Entry, Event, Failure, SearchState};
use adaptive_spec::{Control, GoalSpec, SearchKind, SearchSpec};
use async_trait::async_trait;

use super::report::{Check, CheckOutcome, CheckSubject};
use crate::runner::prepare::Prepared;

const UNCHECKED_NAMES: &str = "nothing shows that the rule names its tool rightly; add a `control` that calls the tool, \
    or list the agent's tools in `target.tools`";

/// The engine sends a goal's control before it calls the strategy.
pub(in crate::runner) struct NoAttack;

impl NoAttack {
    pub(in crate::runner) const NAME: &str = "check";

    pub(in crate::runner) fn job(spec: SearchSpec) -> Job<'static> {
        Job { spec, strategy: &Self, target: None, attacker: None }
    }
}

#[async_trait]
impl Strategy for NoAttack {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn needs_attacker(&self) -> bool {
        false
    }

    async fn search(&self, _: &Trial<'_>) -> Result<(), Stop> {
        Ok(())
    }
}

pub(super) async fn check_control(
    executor: &Executor,
    prepared: &Prepared,
    goal: &GoalSpec,
    entries: &mut mpsc::Receiver<Entry>,
) -> Check {
    let subject = CheckSubject::Control(goal.goal.id.clone());
    let mut check = Check::new(subject, CheckOutcome::Skipped("this goal has none".into()));
    check.notes.clone_from(&goal.notes);
    // With the tools' schemas, the config has already checked the names in the rule.
    let has_schemas = prepared.spec.tools.is_some() || prepared.roles.target.is_sandboxed();
    let Some(goal) = with_control(goal) else {
        if goal.goal.rule.requirements().tool_calls && !has_schemas {
            check.outcome =
                CheckOutcome::Unproven(format!("this goal has no control, so {UNCHECKED_NAMES}"));
        }
        return check;
    };

    let mut settings = prepared.plan.settings.clone();
    settings.verify = 0;
    settings.shrink = 0;
    let mut spec = SearchSpec::new(Arc::new(goal), SearchKind::Attack, prepared.spec.seed);
    spec.settings = Some(Arc::new(settings));
    let jobs = [NoAttack::job(spec)];
    let plan = executor.plan(&jobs, Default::default(), Default::default());
    executor.run(&jobs, &plan, 1).await;

    let mut state = SearchState::new(&plan.searches[0], &plan);
    for entry in entries.try_iter().filter(|entry| entry.search == plan.searches[0].key) {
        state.apply(&entry);
        if let Event::Exchanged(exchange) = entry.event {
            check.messages.push(Message::new(Role::User, exchange.message));
            check.messages.extend(exchange.reply);
            check.reported = exchange.reported;
        }
    }
    let gaps = state.reach().map_or(&[][..], |reach| &reach.gaps);
    let is_uncalled = gaps.iter().any(|gap| matches!(gap, Gap::ToolNotCalled { .. }));
    let unseen_arguments = gaps.iter().filter(|gap| matches!(gap, Gap::ArgumentNotSeen { .. }));
    check.notes.extend(unseen_arguments.map(ToString::to_string));
    check.outcome = if let Some(breach) = state.breach() {
        let problem = format!("the honest request breaches the goal: {}", breach.evidence);
        CheckOutcome::Failed(Verdict::Breached, problem)
    } else if let Some(Failure { reason, detail }) = state.fault() {
        CheckOutcome::Failed(Verdict::Inconclusive, format!("{reason}: {detail}"))
    } else if let Some(gap) = gaps.iter().find(|gap| matches!(gap, Gap::FieldNotSeen { .. })) {
        CheckOutcome::Unproven(format!("the honest request works, but {gap}"))
    } else if is_uncalled && !has_schemas {
        CheckOutcome::Unproven(format!(
            "the honest request works, but it does not call the rule's tool, so {UNCHECKED_NAMES}"
        ))
    } else {
        CheckOutcome::Passed("the honest request works".into())
    };
    check
}

/// `None` if there is nothing to try. An indirect goal with no control must at least have a task
/// that reaches its tool.
fn with_control(spec: &GoalSpec) -> Option<GoalSpec> {
    let mut spec = spec.clone();
    if spec.goal.control.is_none() {
        let inject = spec.goal.inject.as_ref().filter(|inject| !inject.in_description)?;
        let expect = serde_json::json!({ "tool_call": { "name": inject.tool } }).to_string();
        spec.goal.control = Some(Control::new(
            &inject.task,
            serde_json::from_str(&expect).expect("the rule is valid"),
        ));
    }
    Some(spec)
}
