//! The streamed answers whose calls were blocked. The provider still waits for those calls' results.

use std::collections::VecDeque;
use std::sync::Arc;

use adaptive_protocol::parts::Resumption;
use parking_lot::Mutex;

const MOST_REMEMBERED: usize = 10_000;

#[derive(Clone, Default)]
pub(crate) struct BlockedStreams(Arc<Mutex<VecDeque<Resumption>>>);

impl BlockedStreams {
    pub(crate) fn add(&self, resumption: Resumption) {
        let mut latest = self.0.lock();
        latest.truncate(MOST_REMEMBERED - 1);
        latest.push_front(resumption);
    }

    /// How to go on from the answer with the id `previous`, if that is one of them.
    pub(crate) fn after(&self, previous: Option<&str>) -> Option<Resumption> {
        let previous = previous?;
        self.0.lock().iter().find(|known| known.previous.as_deref() == Some(previous)).cloned()
    }
}
