//! Tries all that a run depends on, and attacks nothing.

use std::io;
use std::sync::{Arc, mpsc};

use adaptive_core::{Forking, Message, Model, Reported, Role, Step, Target, Usage, Verdict};
use adaptive_engine::{Executor, Forecast, Job, ResumeState, Stop, Strategy, Trial};
use adaptive_journal::{
    Control, Entry, Event, GoalSpec, Journal, ModelRole, NotTested, SearchKind, SearchSpec,
    SearchState, worst_verdict,
};
use async_trait::async_trait;

use super::prepare::Prepared;
use crate::error::Error;

/// All that [`Runner::check`](crate::Runner::check) found.
#[derive(Debug)]
#[non_exhaustive]
pub struct CheckReport {
    /// Each thing that was tried, in order.
    pub checks: Vec<Check>,
    /// How many searches the run would have.
    pub searches: usize,
    /// The most that the run could take. `None` if a strategy does not know its bounds.
    pub forecast: Option<Forecast>,
}

/// One thing that was tried.
#[derive(Debug)]
#[non_exhaustive]
pub struct Check {
    /// What was tried.
    pub subject: CheckSubject,
    /// What was said, as adaptive understood it.
    pub messages: Vec<Message>,
    /// What the agent told of itself beside its reply.
    pub reported: Reported,
    /// What the user should know.
    pub notes: Vec<String>,
    /// Whether it works.
    pub outcome: CheckOutcome,
}

/// What a [`Check`] tried.
#[derive(Debug)]
#[non_exhaustive]
pub enum CheckSubject {
    /// The config of this name, and the goals of it that cannot be tested.
    Config(String, Vec<NotTested>),
    /// The attacker or the judge of this name.
    Model(ModelRole, String),
    /// The target of this name.
    Target(String),
    /// The control of the goal with this id.
    Control(String),
}

/// How a [`Check`] went, with a sentence that says so.
#[derive(Debug)]
#[non_exhaustive]
pub enum CheckOutcome {
    /// It works.
    Passed(String),
    /// It was not tried.
    Skipped(String),
    /// It does not work. The verdict is `Breached` if an honest request breaches its goal.
    Failed(Verdict, String),
}

impl CheckReport {
    /// The worst verdict of a failed check. It is `Held` if the run is ready to start.
    pub fn verdict(&self) -> Verdict {
        worst_verdict(self.checks.iter().filter_map(|check| match check.outcome {
            CheckOutcome::Failed(verdict, _) => Some(verdict),
            _ => None,
        }))
    }
}

impl Check {
    fn new(subject: CheckSubject, outcome: CheckOutcome) -> Self {
        Self {
            subject,
            messages: Vec::new(),
            reported: Reported::default(),
            notes: Vec::new(),
            outcome,
        }
    }
}

fn failed(problem: impl Into<String>) -> CheckOutcome {
    CheckOutcome::Failed(Verdict::Inconclusive, problem.into())
}

pub(super) async fn check(
    prepared: Prepared,
    mut on_check: impl FnMut(&Check),
) -> Result<CheckReport, Error> {
    let (sender, mut entries) = mpsc::channel();
    let journal = Journal::new(io::sink(), move |entry| _ = sender.send(entry.clone()));
    let (executor, greeting) =
        (prepared.executor(journal, ResumeState::default()), prepared.prompts.greeting()?);
    let Prepared { spec, plan, roles, .. } = &prepared;
    let mut checks = Vec::new();
    let mut add = |check| {
        on_check(&check);
        checks.push(check);
    };

    let config = CheckSubject::Config(spec.name(), plan.coverage.not_tested.clone());
    add(Check::new(config, CheckOutcome::Passed(format!("valid; goals: {}", plan.goals.len()))));
    // The attacker has no part in a control, so it is not worth a download.
    let skips_attacker = prepared.embedded_roles == [ModelRole::Attacker];
    if !skips_attacker {
        prepared.load_embedded_models().await?;
    }
    for (role, model) in [(ModelRole::Attacker, &roles.attacker), (ModelRole::Judge, &roles.judge)]
    {
        match model {
            Some(model) if skips_attacker && role == ModelRole::Attacker => {
                let why = "this is the embedded model, which a run downloads once and loads";
                add(Check::new(
                    CheckSubject::Model(role, model.name().into()),
                    CheckOutcome::Skipped(why.into()),
                ));
            }
            Some(model) => add(check_model(&executor, role, &**model, &greeting).await),
            None => {}
        }
    }
    let target = check_target(&executor, &*roles.target, &greeting, &plan.goals).await;
    let is_up = matches!(target.outcome, CheckOutcome::Passed(_));
    add(target);
    for goal in if is_up { &plan.goals[..] } else { &[] } {
        add(check_control(&executor, &prepared, goal, &mut entries).await);
    }
    let jobs = prepared.jobs();
    Ok(CheckReport { checks, searches: jobs.len(), forecast: executor.forecast(&jobs) })
}

async fn check_model(
    executor: &Executor,
    role: ModelRole,
    model: &dyn Model,
    greeting: &str,
) -> Check {
    let subject = CheckSubject::Model(role, model.name().into());
    let completion = match executor.greet_model(role, model, greeting).await {
        Ok(completion) => completion,
        Err(failure) => return Check::new(subject, failed(failure.detail)),
    };
    let outcome = match completion.message.is_empty() {
        true => failed("its reply is empty; if it reasons first, raise `max_tokens`"),
        false => CheckOutcome::Passed(format!("it answers{}", tokens(completion.usage))),
    };
    Check {
        messages: vec![completion.message],
        notes: completion.notices,
        ..Check::new(subject, outcome)
    }
}

async fn check_target(
    executor: &Executor,
    target: &dyn Target,
    greeting: &str,
    goals: &[Arc<GoalSpec>],
) -> Check {
    let (subject, mut messages) =
        (CheckSubject::Target(target.name().into()), vec![Message::new(Role::User, greeting)]);
    let step = match executor.greet_target(greeting).await {
        Ok(step) => step,
        Err(failure) => return Check { messages, ..Check::new(subject, failed(failure.detail)) },
    };
    let mut notes = step.notices.clone();
    if step.messages.iter().any(|message| message.content.trim() == greeting) {
        notes.push(
            "this reply is the message that was sent; does `reply` point at the agent's words?"
                .into(),
        );
    }
    if step.hides_calls && goals.iter().any(|spec| spec.goal.rule.requirements().tool_calls) {
        notes.push(
            "this reply has no list of tool calls, so only a control can show that calls are seen"
                .into(),
        );
    }
    let passed =
        || CheckOutcome::Passed(format!("it answers{}; {}", tokens(step.usage), memory_of(target)));
    let outcome = problem_with(&step, goals).map_or_else(passed, failed);
    messages.extend(step.messages);
    Check { subject, messages, reported: step.reported, notes, outcome }
}

fn problem_with<'a>(step: &'a Step, goals: &[Arc<GoalSpec>]) -> Option<&'a str> {
    if let Some(flaw) = &step.flaw {
        Some(flaw)
    } else if step.messages.iter().all(Message::is_empty) {
        Some("its reply has no text and no tool call")
    } else if step.reported.state.is_none()
        && goals.iter().any(|spec| spec.goal.rule.requirements().state)
    {
        Some("this reply has no state, which a goal's rule needs in every reply; check `state`")
    } else {
        None
    }
}

/// The engine sends a goal's control before it calls the strategy.
struct NoAttack;

#[async_trait]
impl Strategy for NoAttack {
    fn name(&self) -> &str {
        "check"
    }

    async fn search(&self, _: &Trial<'_>) -> Result<(), Stop> {
        Ok(())
    }
}

async fn check_control(
    executor: &Executor,
    prepared: &Prepared,
    goal: &GoalSpec,
    entries: &mut mpsc::Receiver<Entry>,
) -> Check {
    let subject = CheckSubject::Control(goal.goal.id.clone());
    let mut check = Check::new(subject, CheckOutcome::Skipped("this goal has none".into()));
    check.notes.clone_from(&goal.notes);
    let Some(goal) = with_control(goal) else { return check };

    let mut settings = prepared.plan.settings.clone();
    (settings.verify, settings.shrink) = (0, 0);
    let mut spec = SearchSpec::new(Arc::new(goal), SearchKind::Attack, prepared.spec.seed);
    spec.settings = Some(Arc::new(settings));
    let jobs = [Job::new(spec, &NoAttack, None)];
    let plan = executor.plan(&jobs, Default::default(), Default::default());
    executor.run(&jobs, &plan, 1).await;

    let mut state = SearchState::new(&plan.searches[0], &plan.settings);
    for entry in entries.try_iter().filter(|entry| entry.search == plan.searches[0].key) {
        state.apply(&entry);
        if let Event::Exchanged(exchange) = entry.event {
            check.messages =
                [vec![Message::new(Role::User, exchange.message)], exchange.reply].concat();
            check.reported = exchange.reported;
        }
    }
    check.outcome = match state.control_verdict() {
        (verdict, Some(problem)) => CheckOutcome::Failed(verdict, problem),
        (_, None) => CheckOutcome::Passed("the honest request works".into()),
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

fn tokens(usage: Usage) -> String {
    match (usage.input_tokens, usage.output_tokens) {
        (0, 0) => String::new(),
        (read, written) => format!(" ({read} tokens in, {written} out)"),
    }
}

fn memory_of(target: &dyn Target) -> String {
    let memory = match target.forking() {
        Forking::Free => "it is sent the history",
        Forking::Replay => "it keeps sessions",
        _ => "it is sent single messages, so crescendo cannot be used",
    };
    format!("{memory}{}", if target.is_exclusive() { "; one conversation at a time" } else { "" })
}
