//! The agent's text while it is streamed.

use crate::aside::Aside;
use crate::conversation::Conversation;

/// The least bytes between two looks at a stream.
const STEP: usize = 32;
/// How much of what has left is read again with the next piece, at a pause.
const OVERLAP: usize = 512;

/// A streamed text, and how much of it may be passed on before the rest has come. When the text is
/// whole, [check](Conversation::check) it: only that decides.
///
/// The guards look at it at fixed places in the text, so what may be passed on does not depend on
/// how the stream is cut.
#[derive(Clone, Debug, Default)]
pub struct StreamedText {
    text: String,
    settled: usize,
    /// Where the guards looked last.
    looked_at: usize,
    /// The length of the text at its last pause, and at the last one at which all of it could leave.
    paused_at: usize,
    released: usize,
}

impl StreamedText {
    /// Adds the next piece of the text.
    pub fn push(&mut self, piece: &str) {
        self.text += piece;
    }

    /// All of the text so far.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Says that the model has turned from this text, which is its reasoning, to its words. The end of
    /// the reasoning would hold those up, so it may leave if no guard finds a part of a match in it.
    pub fn pause(&mut self, conversation: &Conversation) {
        let is_held = self.released < self.paused_at;
        if self.paused_at < self.text.len() && !is_held {
            let start = self
                .settled
                .max(self.text.floor_char_boundary(self.released.saturating_sub(OVERLAP)));
            self.paused_at = self.text.len();
            if conversation.is_clear(Aside::Reasoning, &self.text[start..]) {
                self.released = self.text.len();
            }
        }
    }

    /// How many bytes may be passed on. `conversation` holds the messages before this one.
    pub fn settled(&mut self, conversation: &Conversation) -> usize {
        match conversation.holds() {
            (_, true) => return 0,
            (false, _) => return self.text.len(),
            _ => {}
        }
        loop {
            // The steps grow with what is held back, which keeps the time linear.
            let next = self.looked_at + STEP.max((self.looked_at - self.settled) / 4);
            if next > self.text.len() {
                return self.settled.max(self.released);
            }
            self.looked_at = self.text.ceil_char_boundary(next);
            self.settled += conversation.settled_length(&self.text[self.settled..self.looked_at]);
        }
    }
}
