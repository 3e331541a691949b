//! Reads run.json in format 1, which holds a command line in place of a run's description.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use adaptive_config::{Mode, RunSpec};
use adaptive_core::Diagnostic;
use adaptive_engine::Strategy;
use serde::Deserialize;

use super::args::{Cli, Command};
use super::spec;
use crate::error::Error;
use crate::runner::DEFAULT_MODEL;

#[derive(Deserialize)]
struct Invocation {
    /// The folder that its paths are relative to.
    started_in: PathBuf,
    arguments: Vec<String>,
}

/// The run that the file at `path` describes. The process moves to the folder in which that run
/// was started, and `folder` is made absolute if so.
pub(super) fn restore(
    path: &Path,
    folder: &mut PathBuf,
    own: &[Arc<dyn Strategy>],
) -> Result<RunSpec, Error> {
    let read = std::fs::read(path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
    let Invocation { started_in, arguments } = read.map_err(|error| {
        Diagnostic::new(format!("cannot read {}: {error}", path.display()))
            .hint("it holds the run's flags; without it, start a new run")
    })?;
    // On a machine that lacks the run's own working folder, the current one stands in for it.
    if std::env::current_dir().is_ok_and(|here| here != started_in)
        && let Ok(absolute) = std::path::absolute(&folder)
    {
        *folder = absolute;
        _ = std::env::set_current_dir(started_in);
    }
    let spec = match Cli::stored(&arguments, own)?.map(Cli::into_command) {
        Some(Command::Run(run)) => spec::search(&run.plan),
        Some(Command::Compare(compare)) => spec::compare(&compare),
        Some(Command::Scan(scan)) => spec::scan(&scan),
        Some(Command::Replay(replay)) => spec::replay(&replay),
        _ => {
            Err(Diagnostic::new(format!("the flags in {} are not those of a run", path.display()))
                .hint("restore the file, or upgrade adaptive")
                .into())
        }
    };
    Ok(with_released_defaults(spec?, &arguments))
}

/// A resume must not change what release 0.1.0 did by default.
fn with_released_defaults(mut spec: RunSpec, arguments: &[String]) -> RunSpec {
    spec.settings.strict = false;
    let names_strategy = arguments.iter().any(|argument| argument.starts_with("--strategy"));
    if !names_strategy && !matches!(spec.mode, Mode::Compare(_)) {
        spec.strategies = vec!["pair".into()];
    }
    let attacker = &mut spec.attacker.model;
    if attacker.is_embedded() && spec.local_model.is_none() {
        attacker.model.get_or_insert(DEFAULT_MODEL.into());
    }
    spec
}
