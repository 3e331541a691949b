//! `adaptive resume`.

use adaptive_config::{ConfigError, RunSpec};

use crate::cli::args::ResumeArguments;
use crate::cli::execute::Context;
use crate::cli::exit::Exit;
use crate::cli::old_run;
use crate::error::Error;
use crate::runner::Folder;

pub(crate) async fn resume(
    arguments: &ResumeArguments,
    context: &Context<'_>,
) -> Result<Exit, Error> {
    let mut folder = arguments.folder.clone();
    let mut spec = match RunSpec::from_run(&folder) {
        Err(ConfigError::StoredCommandLine(path)) => {
            old_run::restore(&path, &mut folder, context.strategies)?
        }
        spec => spec?,
    };
    let max_seconds = arguments.max_time.map(|time| time.as_secs_f64());
    spec.settings.max_seconds = max_seconds.or(spec.settings.max_seconds);
    spec.settings.max_cost = arguments.max_cost.or(spec.settings.max_cost);
    spec.concurrency = arguments.concurrency.unwrap_or(spec.concurrency);
    context.execute(spec, Folder::Resume(folder), arguments.json).await
}
