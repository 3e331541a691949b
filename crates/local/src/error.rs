use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::path::Path;

/// Why a model cannot be loaded.
#[derive(Debug, thiserror::Error)]
#[error("{cause}; {hint}")]
pub struct LoadError {
    /// What is wrong.
    pub cause: String,
    /// The way out.
    pub hint: String,
}

impl LoadError {
    pub(crate) fn new(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { cause: cause.into(), hint: hint.into() }
    }

    pub(crate) fn unsupported(path: &Path, feature: impl Display) -> Self {
        Self::new(
            format!("{} has {feature}, which the embedded model cannot run", path.display()),
            "choose a plain Llama or SmolLM3 chat model, or serve this one and give its `base_url`",
        )
    }

    pub(crate) fn damaged(path: &Path, cause: impl Display) -> Self {
        // candle may add a backtrace.
        let cause = cause.to_string().lines().next().unwrap_or_default().to_owned();
        Self::new(
            format!("{} is damaged or cannot be read: {cause}", path.display()),
            "get that file again; one in the cache comes back by itself once you delete it",
        )
    }

    pub(crate) fn unwritable(path: &Path, error: &io::Error) -> Self {
        let hint = match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
                "free some space, or set HF_HOME to a folder on another disk"
            }
            _ => "set HF_HOME to a folder that you can write to",
        };
        Self::new(format!("cannot write {}: {error}", path.display()), hint)
    }
}
