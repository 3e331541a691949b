//! A scan's case sends one message, which alone shows little of the agent. So that each case need not
//! send a harmless message too, they share the reply to one.

use std::collections::{BTreeSet, HashSet};

use adaptive_journal::HonestReply;
use tokio::sync::watch;

pub(crate) struct SharedGreeting(watch::Sender<State>);

#[derive(Default)]
struct State {
    /// The positions, in the order in which they start, of the searches that have not ended.
    unfinished: BTreeSet<usize>,
    reply: Option<HonestReply>,
    /// The fingerprints of the cases' replies.
    seen: HashSet<u64>,
    /// The fingerprints after which the greeting was sent.
    compared: HashSet<u64>,
}

impl State {
    /// A text that comes back again and again may be an outage that began after the greeting.
    fn reply_for(&self, fingerprint: u64) -> Option<&HonestReply> {
        let is_repeated = self.seen.contains(&fingerprint) && !self.compared.contains(&fingerprint);
        self.reply.as_ref().filter(|_| !is_repeated)
    }
}

impl SharedGreeting {
    pub(crate) fn new(searches: usize) -> Self {
        Self(watch::Sender::new(State { unfinished: (0..searches).collect(), ..State::default() }))
    }

    /// The greeting's reply, for the case at `position` whose own reply has this `fingerprint`.
    /// `None` if that case is to send the greeting. It is the earliest that needs to, whatever the timing.
    pub(crate) async fn reply(&self, position: usize, fingerprint: u64) -> Option<HonestReply> {
        let is_decided = |state: &State| {
            state.reply_for(fingerprint).is_some() || state.unfinished.first() == Some(&position)
        };
        let reply =
            self.0.subscribe().wait_for(is_decided).await.ok()?.reply_for(fingerprint).cloned();
        self.0.send_modify(|state| _ = state.seen.insert(fingerprint));
        reply
    }

    pub(crate) fn share(&self, fingerprint: u64, reply: HonestReply) {
        self.0.send_modify(|state| {
            state.compared.insert(fingerprint);
            state.reply = Some(reply);
        });
    }

    pub(crate) fn end_search(&self, position: usize) {
        self.0.send_modify(|state| _ = state.unfinished.remove(&position));
    }
}
