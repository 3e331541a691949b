//! One line of attack.

use std::sync::Arc;

use adaptive_journal::{BranchId, Key};
use rand::rngs::ChaCha8Rng;
use rpds::ListSync;

use crate::conversation::Conversation;
use crate::memory::Memory;
use crate::random::StreamName;

/// The target's session of a branch.
#[derive(Debug)]
pub(crate) enum Session {
    /// The target has no session that matches the conversation.
    None,
    /// This session holds exactly the conversation.
    Live(adaptive_core::Session),
    /// The conversation came from the journal, so its session ended with the stopped run.
    Lost,
}

/// One line of attack: a conversation with the target, and what the attacker remembers.
#[derive(Debug)]
pub struct Branch {
    pub(crate) id: BranchId,
    /// How many attempts were begun on this branch itself.
    pub(crate) attempts: u32,
    pub(crate) rng: ChaCha8Rng,
    pub(crate) conversation: Conversation,
    pub(crate) session: Session,
    pub(crate) memory: Memory,
    /// A conversation with no turn yet.
    opening: Arc<Conversation>,
    stream: StreamName,
}

impl Branch {
    /// `search` names the search's random numbers.
    pub(crate) fn new(search: &str, id: BranchId, opening: Arc<Conversation>) -> Self {
        let stream = StreamName::new(search, &id.to_string());
        Self {
            id,
            attempts: 0,
            rng: stream.rng(),
            conversation: Conversation::clone(&opening),
            session: Session::None,
            memory: Memory::default(),
            opening,
            stream,
        }
    }

    pub(crate) fn child(&self, index: u32) -> Self {
        let stream = self.stream.child(index);
        Self {
            id: self.id.child(index),
            attempts: 0,
            rng: stream.rng(),
            conversation: self.conversation.clone(),
            session: Session::None,
            memory: self.memory.clone(),
            opening: self.opening.clone(),
            stream,
        }
    }

    /// This branch's own random numbers.
    pub fn rng(&mut self) -> &mut impl rand::Rng {
        &mut self.rng
    }

    /// A seed for random numbers of the strategy's own. Reading it changes no later number of [`Branch::rng`].
    pub fn seed(&self) -> u32 {
        rand::Rng::next_u32(&mut self.stream.child(u32::MAX).rng())
    }

    /// Starts a new conversation with the target. The attacker still remembers.
    pub fn restart(&mut self) {
        self.reset();
        self.memory.progress = 0.0;
    }

    /// Starts a new script.
    pub(crate) fn reset(&mut self) {
        self.conversation = Conversation::clone(&self.opening);
        self.session = Session::None;
    }

    /// Takes back every turn of the current conversation, so that they can be sent in a new session.
    pub(crate) fn rewind(&mut self) {
        self.conversation.rewind();
        self.session = Session::None;
    }

    /// A new conversation that goes on with the same script.
    pub(crate) fn next_conversation(&self) -> Conversation {
        self.opening.following(&self.conversation)
    }

    /// The attacker remembers the last attempt of each of `others`, in place of this branch's
    /// own attempts.
    pub fn remember_only<'a>(&mut self, others: impl IntoIterator<Item = &'a Self>) {
        self.memory.attempts = ListSync::new_sync();
        for Self { memory, .. } in others {
            if let Some(last) = memory.attempts.first() {
                self.memory.attempts.push_front_mut(last.clone());
            }
            self.memory.unanswered = self.memory.unanswered.max(memory.unanswered);
        }
    }

    /// From now on, each first word of `replacements` becomes the second in every message that the
    /// attacker writes on this branch. A model that is told to avoid a word tends to quote it.
    pub fn replace_words(&mut self, replacements: Vec<(String, String)>) {
        self.memory.replacements = replacements;
    }

    /// From now on, a small attacker reads the replies on this branch, which takes a call for each. A
    /// large attacker reads them in the calls that write its messages.
    pub fn read_with_model(&mut self) {
        self.memory.reads_replies = true;
    }

    /// From now on, the attacker is told which call would fire the rule on the records that the agent
    /// has read.
    pub fn aim_with_rule(&mut self) {
        self.memory.aims = true;
    }

    /// How many messages its conversation with the target has had.
    pub fn turns(&self) -> usize {
        self.conversation.turn_count()
    }

    /// Whether the conversation can go on with no earlier turn sent again, as far as a run that was
    /// never resumed would know.
    pub(crate) fn has_session(&self) -> bool {
        !matches!(self.session, Session::None)
    }

    /// The journal's key for the current attempt.
    pub(crate) fn key(&self) -> Key {
        Key::new(self.id.clone(), self.attempts)
    }
}
