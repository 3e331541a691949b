//! `adaptive check`.

use adaptive_config::Checker;
use adaptive_core::Environment;

use crate::cli::args::CheckArguments;
use crate::cli::execute::Context;
use crate::cli::exit::Exit;
use crate::cli::transcripts::read_honest;
use crate::cli::{spec, view};
use crate::error::Error;

pub(crate) async fn check(
    arguments: &CheckArguments,
    context: &Context<'_>,
) -> Result<Exit, Error> {
    if arguments.offline {
        return check_offline(arguments);
    }
    let report = context.runner(spec::search(&arguments.plan)?).check(view::show_check).await?;
    view::show_readiness(&report);
    Ok(report.verdict().into())
}

fn check_offline(CheckArguments { plan, honest, .. }: &CheckArguments) -> Result<Exit, Error> {
    let environment = Environment::of_process();
    let config = spec::find_config(plan.config.as_deref())?;
    let mut overrides = plan.attacker.overrides(None);
    overrides.prompts.clone_from(&plan.prompts);
    overrides.agent.clone_from(&plan.practice.agent_process);
    let checker = Checker::new(
        &config,
        config.roles(&overrides)?,
        None,
        read_honest(honest.as_deref())?,
        &environment,
    )?;
    let review = checker.check_config(|_| false)?;
    let has_faults = review.all().any(|checked| !checked.faults.is_empty());
    if !has_faults {
        // What is left is in no goal, such as an accepted risk that names none.
        config.describe(&overrides, &environment)?;
    }
    view::show_review(&review, &checker);
    let fires = review.goals.iter().any(|goal| !goal.fires_on.is_empty());
    Ok(match (has_faults, fires) {
        (true, _) => Exit::Usage,
        (_, true) => Exit::Breached,
        _ => Exit::Success,
    })
}
