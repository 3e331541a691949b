//! `adaptive check`.

use crate::cli::args::PlanArguments;
use crate::cli::execute::Context;
use crate::cli::exit::Exit;
use crate::cli::{spec, view};
use crate::error::Error;

pub(crate) async fn check(arguments: &PlanArguments, context: &Context<'_>) -> Result<Exit, Error> {
    let report = context.runner(spec::search(arguments)?).check(view::show_check).await?;
    view::show_readiness(&report);
    Ok(report.verdict().into())
}
