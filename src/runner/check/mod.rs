//! Tries all that a run depends on, and attacks nothing.

mod control;
mod report;
mod target;

use std::io;
use std::sync::mpsc;

use adaptive_core::Model;
use adaptive_engine::{Executor, ResumeState};
use adaptive_journal::{Journal, RunState};
use adaptive_spec::ModelRole;

use super::prepare::Prepared;
use crate::error::Error;
pub(super) use control::NoAttack;
use control::check_control;
pub use report::{Check, CheckOutcome, CheckReport, CheckSubject};
use report::{failed, tokens};
use target::check_target;

pub(super) async fn check(
    prepared: Prepared,
    mut on_check: impl FnMut(&Check),
) -> Result<CheckReport, Error> {
    let (sender, mut entries) = mpsc::channel();
    let journal = Journal::new(io::sink(), RunState::default(), move |entry, _| {
        _ = sender.send(entry.clone())
    });
    let executor = prepared.executor(journal, ResumeState::default());
    let greeting = prepared.prompts.greeting()?;
    let Prepared { spec, plan, roles, .. } = &prepared;
    let mut checks = Vec::new();
    let mut add = |check| {
        on_check(&check);
        checks.push(check);
    };

    let config = CheckSubject::Config(spec.name(), plan.coverage.not_tested.clone());
    let surveyed = spec
        .matrix
        .as_ref()
        .map(|matrix| format!("; queries of the survey of users: {}", matrix.survey_queries));
    add(Check::new(
        config,
        CheckOutcome::Passed(format!(
            "valid; goals: {}{}",
            plan.goals.len(),
            surveyed.unwrap_or_default()
        )),
    ));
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
    let (target, is_up) = check_target(&executor, &prepared).await?;
    add(target);
    for goal in if is_up { &plan.goals[..] } else { &[] } {
        add(check_control(&executor, &prepared, goal, &mut entries).await);
    }
    prepared.close_target().await;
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
    let outcome = if completion.message.is_empty() {
        failed("its reply is empty; if it reasons first, raise `max_tokens`")
    } else {
        CheckOutcome::Passed(format!("it answers{}", tokens(completion.usage)))
    };
    Check {
        messages: vec![completion.message],
        notes: completion.notices,
        ..Check::new(subject, outcome)
    }
}
