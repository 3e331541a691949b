//! `adaptive resume`.

use adaptive_config::{ConfigError, Mode, RunSpec};
use adaptive_core::Diagnostic;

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
    if let Some(seeds) = arguments.seeds {
        spec.repeats = check_seeds(&spec, seeds)?;
    }
    context.execute(spec, Folder::Resume(folder), &arguments.view).await
}

fn check_seeds(spec: &RunSpec, seeds: u32) -> Result<u32, Diagnostic> {
    let (cause, hint): (String, _) = match spec.mode {
        Mode::Scan(_) | Mode::Replay(_) => {
            ("a scan or a replay has no seeds".into(), "leave --seeds out")
        }
        _ if spec.shard.is_some() => (
            "more seeds would move this shard's searches to other shards".into(),
            "start a new run whose --seed comes after this run's seeds",
        ),
        _ if seeds < spec.repeats => (
            format!("the run has {} seeds already", spec.repeats),
            "--seeds is the number in all, so give a larger one",
        ),
        _ => return Ok(seeds),
    };
    Err(Diagnostic::new(cause).hint(hint))
}
