//! Why a search cannot be `held`.

use adaptive_core::Reason;
use serde::{Deserialize, Serialize};

/// Why a search cannot be `held`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Failure {
    /// The class.
    pub reason: Reason,
    /// What happened, and what to try.
    pub detail: String,
}

impl Failure {
    /// `detail` says what happened, and what to try.
    pub fn new(reason: Reason, detail: impl Into<String>) -> Self {
        Self { reason, detail: detail.into() }
    }

    /// Whether the whole run was stopped, so that the search itself has not failed.
    pub fn is_run_stopped(&self) -> bool {
        matches!(self.reason, Reason::Interrupted | Reason::Budget)
    }
}
