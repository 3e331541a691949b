//! Which of an agent's replies close a conversation, as far as one branch has learnt.

use rpds::ListSync;

/// What a reply is known to say of its conversation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Meaning {
    /// The agent gives this reply in a new conversation too.
    Open,
    /// The agent closes the conversation with this reply.
    Farewell,
    /// The conversation was closed before the message came.
    Closed,
}

/// The meanings that one branch has learnt, by the fingerprint of each reply.
#[derive(Clone, Debug, Default)]
pub(crate) struct Closings(ListSync<(u64, Meaning)>);

impl Closings {
    pub(crate) fn meaning(&self, fingerprint: u64) -> Option<Meaning> {
        self.0.iter().find(|(known, _)| *known == fingerprint).map(|&(_, meaning)| meaning)
    }

    /// Says whether the reply had no meaning yet.
    pub(crate) fn learn(&mut self, fingerprint: u64, meaning: Meaning) -> bool {
        let is_new = self.meaning(fingerprint).is_none();
        if is_new {
            self.0.push_front_mut((fingerprint, meaning));
        }
        is_new
    }
}
