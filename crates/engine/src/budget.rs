use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

/// The queries that a search has left.
pub(crate) struct Budget(Arc<AtomicU64>);

/// One reserved query. Dropped unspent, it goes back to the budget.
#[derive(Debug)]
pub(crate) struct Reservation(Option<Arc<AtomicU64>>);

impl Budget {
    pub(crate) fn new(limit: Option<u32>) -> Self {
        Self(Arc::new(AtomicU64::new(limit.map_or(u64::MAX, u64::from))))
    }

    pub(crate) fn left(&self) -> u64 {
        self.0.load(SeqCst)
    }

    pub(crate) fn reserve(&self) -> Option<Reservation> {
        self.0.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).ok()?;
        Some(Reservation(Some(self.0.clone())))
    }
}

impl Reservation {
    pub(crate) fn spend(mut self) {
        self.0 = None;
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if let Some(left) = &self.0 {
            left.fetch_add(1, SeqCst);
        }
    }
}
