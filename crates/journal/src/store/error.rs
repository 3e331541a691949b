use std::io;
use std::path::PathBuf;

use adaptive_core::Diagnostic;

use crate::vulnerability::Vulnerability;
use crate::writer::JournalError;

/// Why a run's files cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum StoreError {
    #[error("cannot read {}: {error}", path.display())]
    Journal { path: PathBuf, error: JournalError },
    #[error("cannot read {}: {error}", path.display())]
    Unreadable { path: PathBuf, error: io::Error },
    #[error("cannot write {}: {error}", path.display())]
    Unwritable { path: PathBuf, error: io::Error },
    #[error("cannot write to {}: {error}", path.display())]
    UnusableFolder { path: PathBuf, error: io::Error },
    #[error("{} already holds a run", .0.display())]
    HoldsARun(PathBuf),
    #[error("a run would replace {}", .0.display())]
    WouldReplace(PathBuf),
    #[error("{} is in use by another run", .0.display())]
    InUse(PathBuf),
    #[error("the run in {} did not start", .0.display())]
    NotStarted(PathBuf),
    #[error("{} and {} are not shards of one run; this differs: {difference}", first.display(), second.display())]
    DifferentRuns { first: PathBuf, second: PathBuf, difference: String },
    #[error("{} and {} are each {part}", first.display(), second.display())]
    SameShard { first: PathBuf, second: PathBuf, part: String },
    #[error("{} holds no run and no finding", .0.display())]
    NoFindings(PathBuf),
    #[error("{} has format {format}, and this version reads up to {}", path.display(), Vulnerability::FORMAT)]
    NewerFinding { path: PathBuf, format: u32 },
    #[error("{} is redacted, so its attacks are no longer those that were sent", .0.display())]
    Redacted(PathBuf),
    #[error("{} has no attack to send", .0.display())]
    NoAttack(PathBuf),
    #[error("{} is not a finding or a report: {error}", path.display())]
    NotAFinding { path: PathBuf, error: serde_json::Error },
}

impl From<&StoreError> for Diagnostic {
    fn from(error: &StoreError) -> Self {
        let hint = match error {
            StoreError::Journal { error: JournalError::Newer(_), .. }
            | StoreError::NewerFinding { .. } => "a later version of adaptive wrote it; upgrade",
            StoreError::Journal { error: JournalError::Damaged(2.., _), .. } => {
                "restore the file; or cut it off before that line, and a resume does the rest again"
            }
            StoreError::Journal { .. } => "name a run's folder",
            StoreError::UnusableFolder { .. } | StoreError::WouldReplace(_) => {
                "choose another folder"
            }
            StoreError::HoldsARun(_) => "resume that run, or choose another folder",
            StoreError::InUse(_) => "wait for that to end, or stop it",
            StoreError::NotStarted(_) => "a resume starts it",
            StoreError::DifferentRuns { .. } => "give every shard the same config and settings",
            StoreError::SameShard { .. } => "name only one of them",
            StoreError::NoFindings(_) => "a run's findings are in its `findings` folder",
            StoreError::Redacted(_) => "name the run's folder, or its `findings` folder",
            StoreError::NoAttack(_) => "`attacks` needs an item, and each item `turns`",
            StoreError::NotAFinding { .. } => {
                "name a run's folder, or a file from its `findings` folder; docs/release.md has the format"
            }
            StoreError::Unreadable { .. } | StoreError::Unwritable { .. } => {
                return Self::new(error.to_string());
            }
        };
        Self::new(error.to_string()).hint(hint)
    }
}
