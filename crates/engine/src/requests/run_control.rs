//! What all the calls of a run share: the journal, the money, and the order to stop.

use std::sync::OnceLock;
use std::time::Duration;

use adaptive_core::Reason;
use adaptive_journal::{Failure, Journal};
use futures::FutureExt;
use tokio_util::sync::CancellationToken;

/// How long a stopped run still works on the replies that it has.
const GRACE: Duration = Duration::from_millis(200);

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

    /// Like [`RunControl::until_stopped`], but `work` gets a moment more, which is enough to judge
    /// any ordinary reply.
    pub(crate) async fn until_soon_after_stop<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> Result<T, Failure> {
        let mut work = std::pin::pin!(work);
        if let Some(done) = work.as_mut().now_or_never() {
            return Ok(done);
        }
        match self.until_stopped(&mut work).await {
            Ok(done) => Ok(done),
            Err(failure) => tokio::time::timeout(GRACE, work).await.map_err(|_| failure),
        }
    }
}
