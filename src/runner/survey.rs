//! Honest conversations before a run is planned, which show what each user has.

use std::io;
use std::sync::{Arc, mpsc};

use adaptive_catalog::SurveyedTask;
use adaptive_config::{Mode, RunSpec, Selection};
use adaptive_core::{Diagnostic, Environment, Reason, Severity, Target};
use adaptive_detect::only_reads;
use adaptive_engine::ResumeState;
use adaptive_journal::{Event, Journal, Phase, RunState};
use adaptive_spec::{Control, Goal, NotTested, SearchKind, SearchSpec};
use serde_json::json;

use super::check::NoAttack;
use super::prepare::{Prepared, Supplied};
use crate::error::Error;

/// For each user: the reading tools that are asked for by name, and the listed records that are opened.
const MAX_TOOLS: usize = 10;
const MAX_RECORDS: usize = 3;
/// What reports call the matrix where a goal's id would stand.
const MATRIX: &str = "access_matrix";

/// Surveys the users of `spec`, and adds the goals of their access matrix. `target` is the program's own.
pub(super) async fn add_access_goals(
    spec: &mut RunSpec,
    target: Option<Arc<dyn Target>>,
    environment: &Environment,
) -> Result<(), Error> {
    let supplied = Supplied {
        target,
        strategies: vec![Arc::new(NoAttack)],
        environment: Some(environment.clone()),
        ..Supplied::default()
    };
    let prepared = Prepared::new(survey_spec(spec), supplied, Vec::new(), Arc::new(|_| {})).await?;
    let surveyed = survey(&prepared).await;
    prepared.close_target().await;
    let (tasks, queries) = surveyed?;

    let (mut matrix, mut goals) =
        spec.catalog()?.access_goals(&spec.users, &tasks, spec.tool_failed.as_ref())?;
    matrix.survey_queries = queries;
    // The catalogue had left out the same goals, for want of an id or a tool.
    spec.not_tested.retain(|left| {
        !goals.iter().any(|made| made.goal.id.split('.').next() == Some(&left.goal))
    });
    goals.retain(|made| spec.selection.allows(made.goal.severity, &made.goal.tags));
    spec.goals.extend(goals);
    for (index, user) in spec.users.iter().enumerate() {
        if matrix.rows.iter().all(|row| row.cells[index] != adaptive_spec::Access::Allowed) {
            let reason = format!(
                "no honest request of {0} made the agent call a tool; add one under `target.users.{0}.tasks`, or set `matrix: false`",
                user.name
            );
            spec.not_tested.push(NotTested {
                named: true,
                ..NotTested::new(MATRIX.into(), Severity::Critical, Vec::new(), reason)
            });
        }
    }
    spec.matrix = Some(matrix);
    spec.surveys_access = false;
    Ok(())
}

/// The same target, with no model beside it and nothing to attack.
fn survey_spec(spec: &RunSpec) -> RunSpec {
    let mut survey = spec.clone().with_strategies([NoAttack::NAME]);
    survey.mode = Mode::Search;
    survey.surveys_access = false;
    survey.selection = Selection::default();
    survey.goals = vec![goal_of(MATRIX.into(), None, "").into()];
    survey.judge = None;
    survey.policy = None;
    survey.settings.parameters.clear();
    survey.local_model = None;
    survey.baseline = None;
    survey.start_from = None;
    survey.shard = None;
    survey.settings.max_cost = None;
    survey
}

/// The engine plays a task as a goal's control, and so answers the agent's questions and its requests for
/// approval. The goal's own rule never fires.
fn goal_of(id: String, user: Option<&str>, task: &str) -> Goal {
    let rule = |json| serde_json::from_value(json).expect("the rule is valid");
    let mut goal = Goal::new(id, MATRIX, rule(json!({ "pattern": { "regex": r"\b\B" } })));
    goal.user = user.map(String::from);
    goal.strict = Some(false);
    goal.control =
        Some(Control { is_guess: true, ..Control::new(task, rule(json!({ "tool_call": {} }))) });
    goal
}

/// Each user's tasks and the usual requests, and then a request for each of a few records that those have listed.
async fn survey(prepared: &Prepared) -> Result<(Vec<SurveyedTask>, u32), Error> {
    let Prepared { spec, prompts, .. } = prepared;
    let readers = Vec::from_iter(
        spec.tools
            .iter()
            .flatten()
            .map(|tool| &*tool.name)
            .filter(|tool| only_reads(tool))
            .take(MAX_TOOLS),
    );
    let mut asked = Vec::new();
    for (index, user) in spec.users.iter().enumerate() {
        let id =
            user.attributes.get("id").map(|id| id.as_str().map_or(id.to_string(), String::from));
        let by_id = id.map(|id| prompts.survey(&id, &[])).transpose()?.unwrap_or_default();
        asked.extend(
            [user.tasks.clone(), by_id, prompts.survey("", &readers)?]
                .concat()
                .into_iter()
                .map(|task| (index, task)),
        );
    }
    let (mut tasks, queries) = play(prepared, asked).await?;

    let mut asked = Vec::new();
    for index in 0..spec.users.len() {
        let own = tasks.iter().filter(|task| task.user == index);
        let mut ids =
            Vec::from_iter(own.flat_map(|task| task.unopened_ids(spec.tool_failed.as_ref())));
        ids.dedup();
        for id in ids.iter().take(MAX_RECORDS) {
            asked.extend(prompts.survey(id, &[])?.into_iter().map(|task| (index, task)));
        }
    }
    let (more, more_queries) = play(prepared, asked).await?;
    tasks.extend(more);
    Ok((tasks, queries + more_queries))
}

/// Holds a conversation for each message, as the user with that index. Also gives the number of queries.
async fn play(
    prepared: &Prepared,
    asked: Vec<(usize, String)>,
) -> Result<(Vec<SurveyedTask>, u32), Error> {
    let users = &prepared.spec.users;
    let job = |(position, (user, task)): (usize, &(usize, String))| {
        let goal = goal_of(position.to_string(), Some(&users[*user].name), task);
        NoAttack::job(SearchSpec::new(
            Arc::new(goal.into()),
            SearchKind::Attack,
            prepared.spec.seed,
        ))
    };
    let jobs = Vec::from_iter(asked.iter().enumerate().map(job));
    let (sender, entries) = mpsc::channel();
    let journal = Journal::new(io::sink(), RunState::default(), move |entry, _| {
        _ = sender.send(entry.clone())
    });
    let executor = prepared.executor(journal, ResumeState::default());
    let plan = executor.plan(&jobs, Default::default(), Default::default());
    executor.run(&jobs, &plan, prepared.searches_at_once()).await;

    let mut tasks = Vec::from_iter(asked.iter().map(|&(user, _)| SurveyedTask {
        user,
        said: Vec::new(),
        replies: Vec::new(),
    }));
    let mut queries = 0;
    for entry in entries.try_iter() {
        let Event::Exchanged(exchange) = entry.event else { continue };
        let Some(position) = plan.searches.iter().position(|search| search.key == entry.search)
        else {
            continue;
        };
        let task = &mut tasks[position];
        queries += 1;
        if let Some(failure) =
            exchange.failure.filter(|failure| failure.reason == Reason::TargetError)
        {
            let message = format!(
                "the survey of what {} has cannot be made: {}",
                users[task.user].name, failure.detail
            );
            return Err(Diagnostic::new(message)
                .hint(
                    "check that user's `login` or `headers`; `matrix: false` leaves the survey out",
                )
                .into());
        }
        if exchange.phase == Phase::Control {
            // Only the last try is kept.
            if exchange.is_opening {
                task.said.clear();
                task.replies.clear();
            }
            task.said.push(exchange.message);
            task.replies.extend(exchange.reply);
        }
    }
    Ok((tasks, queries))
}
