//! Why a search must stop.

use adaptive_journal::{Breach, Failure, Key};
use parking_lot::Mutex;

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
    /// The breach, and its key as text.
    breach: Option<(String, Box<Breach>)>,
    /// The same for a known vulnerability, which does not end the search.
    known_breach: Option<(String, Box<Breach>)>,
}

impl Ending {
    /// Ends the search. Of several failures, the one whose reason comes first is kept.
    pub(crate) fn fail(&self, failure: Failure) -> Stop {
        let kept = &mut self.0.lock().failure;
        *kept = kept.take().into_iter().chain([failure]).min();
        Stop(())
    }

    /// Ends the search. Of several breaches, the earliest by round and key is kept, as in the journal.
    pub(crate) fn breach(&self, key: &Key, breach: Box<Breach>) -> Stop {
        keep_earliest(&mut self.0.lock().breach, key, breach);
        Stop(())
    }

    /// Keeps a known vulnerability's breach, to be proved if the search finds no other.
    pub(crate) fn pass_known(&self, key: &Key, breach: Box<Breach>) {
        keep_earliest(&mut self.0.lock().known_breach, key, breach);
    }

    /// `Stop` once the search has ended.
    pub(crate) fn check(&self) -> Result<(), Stop> {
        let state = self.0.lock();
        if state.failure.is_some() || state.breach.is_some() { Err(Stop(())) } else { Ok(()) }
    }

    pub(crate) fn has_known_breach(&self) -> bool {
        self.0.lock().known_breach.is_some()
    }

    pub(crate) fn is_breached(&self) -> bool {
        self.0.lock().breach.is_some()
    }

    /// The breach with its real text. The journal's copy has its secrets masked.
    pub(crate) fn take_breach(&self) -> Option<Box<Breach>> {
        let state = &mut *self.0.lock();
        state.breach.take().or(state.known_breach.take()).map(|(_, breach)| breach)
    }

    pub(crate) fn failure(&self) -> Option<Failure> {
        self.0.lock().failure.clone()
    }
}

fn keep_earliest(kept: &mut Option<(String, Box<Breach>)>, key: &Key, breach: Box<Breach>) {
    let key = key.to_string();
    if kept.as_ref().is_none_or(|(kept_key, kept)| (breach.round, &key) < (kept.round, kept_key)) {
        *kept = Some((key, breach));
    }
}
