//! What all the calls of a run share: the journal, the money, and the order to stop.

use std::sync::OnceLock;

use adaptive_core::Reason;
use adaptive_journal::{Failure, Journal};
use tokio_util::sync::CancellationToken;

pub(crate) struct RunControl {
    pub journal: Journal,
    stopping: CancellationToken,
    /// Why `stopping` was cancelled.
    reason: OnceLock<Failure>,
}

impl RunControl {
    pub(crate) fn new(journal: Journal) -> Self {
        Self { journal, stopping: CancellationToken::new(), reason: OnceLock::new() }
    }

    /// Makes each call in flight give up, and refuses new ones.
    pub(crate) fn stop(&self, reason: Reason, detail: String) {
        self.reason.get_or_init(|| Failure::new(reason, detail));
        self.stopping.cancel();
    }

    /// The failure of a journal that cannot be written.
    pub(crate) fn journal_failure(&self) -> Option<Failure> {
        self.journal.failure().map(|failure| Failure::new(Reason::Interrupted, failure))
    }

    /// An error once the run has been stopped, or its journal has failed.
    pub(crate) fn check(&self) -> Result<(), Failure> {
        self.journal_failure().or_else(|| self.reason.get().cloned()).map_or(Ok(()), Err)
    }

    pub(crate) async fn until_stopped<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> Result<T, Failure> {
        let done = self.stopping.run_until_cancelled(work).await;
        done.ok_or_else(|| self.check().expect_err("the reason is set before the cancellation"))
    }
}
