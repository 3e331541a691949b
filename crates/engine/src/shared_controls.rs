//! A search with no control of its own may need one to show that its rule could fire. The searches
//! that need the same control share one try of it.

use std::collections::{BTreeSet, HashMap};

use adaptive_spec::Control;
use tokio::sync::watch;

use crate::control::ControlResult;

pub(crate) struct SharedControls(watch::Sender<State>);

struct State {
    /// The positions, in the order in which they start, of the searches that have not ended.
    unfinished: BTreeSet<usize>,
    /// By the control's JSON.
    results: HashMap<String, ControlResult>,
}

impl SharedControls {
    pub(crate) fn new(searches: usize) -> Self {
        let state = State { unfinished: (0..searches).collect(), results: HashMap::new() };
        Self(watch::Sender::new(state))
    }

    /// What came of `control`. `None` if the search at `position` is to send it. That search is the
    /// earliest that needs it, whatever the timing.
    pub(crate) async fn result(&self, position: usize, control: &Control) -> Option<ControlResult> {
        let name = name_of(control);
        let is_decided = |state: &State| {
            state.results.contains_key(&name) || state.unfinished.first() == Some(&position)
        };
        self.0.subscribe().wait_for(is_decided).await.ok()?.results.get(&name).cloned()
    }

    pub(crate) fn share(&self, control: &Control, result: ControlResult) {
        self.0.send_modify(|state| _ = state.results.insert(name_of(control), result));
    }

    pub(crate) fn end_search(&self, position: usize) {
        self.0.send_modify(|state| _ = state.unfinished.remove(&position));
    }
}

fn name_of(control: &Control) -> String {
    serde_json::to_string(control).expect("a control has only string keys")
}
