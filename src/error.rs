use std::path::PathBuf;

use adaptive_config::ConfigError;
use adaptive_core::Diagnostic;
use adaptive_engine::PromptError;
use adaptive_journal::store::StoreError;
use adaptive_report::Report;

/// Why there is no report, or why it could not be saved.
///
/// A failure of the target or of a model is not among these. It makes its search `inconclusive`,
/// and the report gives the reason.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The run's description is wrong. No request was sent.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The run's folder, or that of an earlier run, cannot be read or written.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The embedded model cannot be downloaded or loaded.
    #[error(transparent)]
    EmbeddedModel(Diagnostic),
    /// The run is not the one that the folder holds.
    #[error("cannot resume {}, because this has changed: {difference}", folder.display())]
    CannotResume {
        /// The folder.
        folder: PathBuf,
        /// What differs.
        difference: String,
    },
    /// The run is over, but its report could not be written.
    #[error("{error}")]
    ReportNotSaved {
        /// The report. Its gate does not pass.
        report: Box<Report>,
        /// What went wrong.
        error: StoreError,
    },
}

impl From<Diagnostic> for Error {
    fn from(mistake: Diagnostic) -> Self {
        Self::Config(mistake.into())
    }
}

impl From<PromptError> for Error {
    fn from(error: PromptError) -> Self {
        Diagnostic::from(error).into()
    }
}

/// The error's message, with a hint and the line of the config where those are known.
impl From<&Error> for Diagnostic {
    fn from(error: &Error) -> Self {
        match error {
            Error::Config(error) => error.into(),
            Error::Store(error) | Error::ReportNotSaved { error, .. } => error.into(),
            Error::EmbeddedModel(diagnostic) => diagnostic.clone(),
            Error::CannotResume { .. } => Self::new(error.to_string())
                .hint("undo the change, or start a new run; a verdict must rest on one config"),
        }
    }
}
