//! What leaves a run's folder is redacted, unless only a person at a terminal sees it.

use std::io::{IsTerminal, stderr, stdout};
use std::path::PathBuf;

use adaptive_config::StoredSpec;
use adaptive_core::Environment;
use adaptive_journal::Redaction;

/// Whether a command's output may be kept or passed on: a pipe may be a CI log, and a file may be uploaded.
pub(super) fn may_be_passed_on(writes_files: bool) -> bool {
    writes_files || !stdout().is_terminal() || !stderr().is_terminal()
}

/// What hides the run's secrets, if `is_asked`, or if the run itself was started with `--redact`.
pub(super) fn stored_redaction(folders: &[PathBuf], is_asked: bool) -> Option<Redaction> {
    let environment = Environment::of_process();
    match folders.iter().find_map(|folder| StoredSpec::read(folder).ok()) {
        Some(stored) => (is_asked || stored.is_redacted()).then(|| stored.redaction(environment)),
        None => is_asked.then(|| Redaction::new(environment)),
    }
}
