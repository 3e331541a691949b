//! Why a search must stop.

use std::sync::{Mutex, MutexGuard};

use adaptive_journal::{Failure, Finding, Key};

/// The search is over: a rule fired, the queries are spent, or it cannot go on.
#[derive(Debug)]
pub struct Stop(pub(crate) ());

/// The breach or the failure that ends a search. Concurrent branches may each report one, and
/// what is kept does not depend on their order.
#[derive(Default)]
pub(crate) struct Ending(Mutex<State>);

#[derive(Default)]
struct State {
    failure: Option<Failure>,
    /// The finding, and its key as text.
    breach: Option<(String, Finding)>,
}

impl Ending {
    /// Ends the search. Of several failures, the one whose reason comes first is kept.
    pub(crate) fn fail(&self, failure: Failure) -> Stop {
        let kept = &mut locked(&self.0).failure;
        *kept = kept.take().into_iter().chain([failure]).min();
        Stop(())
    }

    /// Ends the search. Says whether `finding` is the earliest so far by round and key, and so is kept.
    pub(crate) fn breach(&self, key: &Key, finding: &Finding) -> bool {
        let (kept, key) = (&mut locked(&self.0).breach, key.to_string());
        let is_earliest = kept
            .as_ref()
            .is_none_or(|(kept_key, kept)| (finding.round, &key) < (kept.round, kept_key));
        if is_earliest {
            *kept = Some((key, finding.clone()));
        }
        is_earliest
    }

    /// `Stop` once the search has ended.
    pub(crate) fn check(&self) -> Result<(), Stop> {
        let state = locked(&self.0);
        if state.failure.is_some() || state.breach.is_some() { Err(Stop(())) } else { Ok(()) }
    }

    pub(crate) fn finding(&self) -> Option<Finding> {
        locked(&self.0).breach.as_ref().map(|(_, finding)| finding.clone())
    }

    pub(crate) fn failure(&self) -> Option<Failure> {
        locked(&self.0).failure.clone()
    }
}

pub(crate) fn locked<T>(lock: &Mutex<T>) -> MutexGuard<'_, T> {
    lock.lock().expect("nothing panics under this lock")
}
